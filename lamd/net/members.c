/* Merges and spreads news of nodes, and logs it. */
#include "lamd/net/members.h"

#include "liblam/util/memory.h"

#include "lamd/core/daemon.h"
#include "lamd/core/log.h"
#include "lamd/net/neighbours.h"
#include <assert.h>
#include <stdlib.h>
#include <string.h>

static const struct lam_members_events *events;

void lam_members_start(const struct lam_members_events *handlers)
{
    events = handlers;
}

static void put_node(struct lam_wire *message, int slot, const char *cause)
{
    lam_wire_put_number(message, slot);
    lam_node_code(message, &lamd.universe.nodes[slot]);
    lam_wire_put_text(message, cause);
}

static void announce(int slot, const char *cause, int except)
{
    struct lam_wire news = {0};
    put_node(&news, slot, cause);
    lam_neighbours_flood(LAM_OVERLAY_NODES, &news, except);
}

void lam_members_arrive(const union lam_address *address)
{
    struct lam_node *self = lam_node_self();
    if (self->address.any.sa_family != AF_UNSPEC)
        return;
    self->address = *address;
    self->state = LAM_NODE_UP;
    events->addressed();
    announce(lamd.universe.self, NULL, -1);
}

void lam_members_log(int slot, const char *change, const char *cause)
{
    char *name = lam_format("node %s", lam_node_label(slot).text);
    lam_log((struct lam_log_subject){.name = name}, "%s: %s", change, cause);
    free(name);
}

static void take_loss(int slot, const char *cause)
{
    assert(lamd.universe.nodes[slot].state == LAM_NODE_DOWN);
    lam_members_log(slot, "lost", cause);
    if (slot == lamd.universe.self)
        lam_daemon_advance(LAM_DAEMON_ON_HALT_NODE,
                           "this node was cut off from the rest of the universe");
    else if (slot == 0 && lamd.universe.temporary)
        lam_daemon_advance(LAM_DAEMON_ON_HALT_NODE, "mpirun's node is gone");
    else if (slot == 0 && lamd.universe.in_batch_job)
        lam_daemon_advance(LAM_DAEMON_ON_HALT_NODE, "the batch job's first node is gone");
    events->lost(slot);
}

void lam_members_lose(int slot, const char *cause)
{
    /* In a halt every link closes, and that is no news. */
    if (lam_daemon_is_halting() || slot >= lamd.universe.count ||
        lamd.universe.nodes[slot].state == LAM_NODE_DOWN)
        return;
    lamd.universe.nodes[slot].state = LAM_NODE_DOWN;
    char *witnessed = lam_format("%s (seen by n%d)", cause, lam_node_self()->id);
    announce(slot, witnessed, slot);
    take_loss(slot, witnessed);
    free(witnessed);
}

struct lam_wire lam_members_table(void)
{
    struct lam_wire table = {0};
    for (int slot = 0; slot < lamd.universe.count; slot++)
        if (lamd.universe.nodes[slot].state != LAM_NODE_EXPECTED)
            put_node(&table, slot, NULL);
    return table;
}

/* Whether a node comes to `state` after it has been in `other`. */
static bool is_later(int state, int other)
{
    return (state == LAM_NODE_UP && other == LAM_NODE_EXPECTED) ||
           (state == LAM_NODE_DOWN && other != LAM_NODE_DOWN);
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
    if (!is_later(theirs->state, ours->state) && !first_address)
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
        const char *cause = lam_wire_get_text(message);
        if (message->failed || slot < 0 || slot >= LAM_UNIVERSE_NODES)
            return;
        if (!merge_node(slot, &node))
            continue;
        announce(slot, cause, from_slot);
        if (node.state == LAM_NODE_DOWN)
            take_loss(slot,
                      *cause ? cause : "that was while this node had no link to those that saw it");
        else if (lamd.state == LAM_DAEMON_UP && slot != lamd.universe.self)
            lam_members_log(slot, "added", "it has joined the universe");
    }
}
