/* Merges and spreads news of nodes, and acts on the loss of one. */
#include "lamd/net/members.h"

#include "lamd/core/daemon.h"
#include "lamd/leader/run.h"
#include "lamd/net/overlay.h"
#include "lamd/node/job.h"
#include "lamd/node/launch.h"
#include "lamd/services/staging.h"
#include "liblam/util/list.h"

#include <stdlib.h>
#include <string.h>

/* Someone who waits for a node to leave. */
struct farewell {
    struct lam_list link;
    struct lam_asker asker;
    int slot;
    struct event *deadline;
};

static struct lam_list farewells = {&farewells, &farewells};

static void put_node(struct lam_wire *message, int slot)
{
    lam_wire_put_number(message, slot);
    lam_node_code(message, &lamd.universe.nodes[slot]);
}

static void announce(int slot, int except)
{
    struct lam_wire news = {0};
    put_node(&news, slot);
    lam_overlay_flood(LAM_OVERLAY_NODES, &news, except);
}

void lam_members_arrive(const union lam_address *address)
{
    struct lam_node *self = lam_node_self();
    if (self->address.any.sa_family != AF_UNSPEC)
        return;
    self->address = *address;
    self->state = LAM_NODE_UP;
    lam_launch_readdress();
    announce(lamd.universe.self, -1);
}

static void forget(struct farewell *farewell)
{
    lam_list_remove(&farewell->link);
    event_free(farewell->deadline);
    free(farewell);
}

static void mourn(int slot)
{
    if (slot == lamd.universe.self)
        lam_daemon_halt(false, "this node was cut off from the rest of the universe");
    else if (slot == 0 && lamd.universe.temporary)
        lam_daemon_halt(false, "mpirun's node is gone");
    else if (slot == 0 && lamd.universe.in_batch_job)
        lam_daemon_halt(false, "the batch job's first node is gone");
    lam_overlay_repair();
    lam_route_forget(slot);
    lam_asks_lose_node(slot);
    lam_runs_lose_node(slot);
    lam_node_jobs_lose_node(slot);
    lam_staging_lose_node(slot);
    LAM_LIST_EACH(farewell, &farewells, struct farewell, link)
        if (farewell->slot == slot) {
            lam_answer(farewell->asker, NULL);
            forget(farewell);
        }
}

void lam_members_lose(int slot)
{
    /* In a halt every link closes, and that is no news. */
    if (lamd.halting || slot >= lamd.universe.count ||
        lamd.universe.nodes[slot].state == LAM_NODE_DOWN)
        return;
    lamd.universe.nodes[slot].state = LAM_NODE_DOWN;
    announce(slot, slot);
    mourn(slot);
}

struct lam_wire lam_members_table(void)
{
    struct lam_wire table = {0};
    for (int slot = 0; slot < lamd.universe.count; slot++)
        if (lamd.universe.nodes[slot].state != LAM_NODE_EXPECTED)
            put_node(&table, slot);
    return table;
}

/* Returns whether `theirs` was news. */
static bool merge_node(int slot, const struct lam_node *theirs)
{
    struct lam_universe *universe = &lamd.universe;
    if (slot >= universe->count) {
        universe->nodes = lam_reallocate(universe->nodes, slot + 1, sizeof *universe->nodes);
        memset(&universe->nodes[universe->count], 0,
               (slot + 1 - universe->count) * sizeof *universe->nodes);
        universe->count = slot + 1;
    }
    struct lam_node *ours = &universe->nodes[slot];
    bool first_address = ours->address.any.sa_family == AF_UNSPEC &&
                         theirs->address.any.sa_family != AF_UNSPEC && theirs->state == ours->state;
    if (theirs->state <= ours->state && !first_address)
        return false;
    *ours = *theirs;
    return true;
}

void lam_members_merge(struct lam_wire *message, int from_slot)
{
    while (lam_wire_has_more(message)) {
        struct lam_node node = {0};
        int slot = lam_wire_get_int(message);
        lam_node_code(message, &node);
        if (message->failed || slot < 0 || slot >= LAM_UNIVERSE_NODES)
            return;
        if (!merge_node(slot, &node))
            continue;
        announce(slot, from_slot);
        if (node.state == LAM_NODE_DOWN)
            mourn(slot);
    }
}

static void cut_off(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct farewell *farewell = context;
    int slot = farewell->slot;
    lam_answer_error(farewell->asker,
                     "node %s does not answer, so it was cut off. If its daemon is stopped, "
                     "continue it, and it will halt; or run lamwipe there",
                     lam_node_label(slot).text);
    forget(farewell);
    lam_members_lose(slot);
}

void lam_members_serve_leave(struct lam_asker asker, struct lam_wire *question)
{
    int id = lam_wire_get_int(question), slot = lam_universe_find(&lamd.universe, id);
    if (slot < 0) {
        lam_answer_error(asker, "the universe has no node n%d", id);
        return;
    }
    struct farewell *farewell = lam_allocate(1, sizeof *farewell);
    *farewell = (struct farewell){.asker = asker, .slot = slot};
    farewell->deadline = evtimer_new(lamd.base, cut_off, farewell);
    lam_timer_start(farewell->deadline, LAM_ASK_PATIENCE_MS);
    lam_list_append(&farewells, &farewell->link);
    lam_route_send(slot, LAM_ROUTE_LEAVE, &(struct lam_wire){0});
}

void lam_members_on_leave(int source, struct lam_wire *message)
{
    (void)source, (void)message;
    lam_daemon_halt(false, "this node was removed from the universe");
}
