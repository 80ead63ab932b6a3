/* Waits for a node to leave, and cuts it off if it does not. */
#include "lamd/services/shrink.h"

#include "liblam/util/list.h"

#include "lamd/core/daemon.h"
#include "lamd/net/members.h"
#include <stdlib.h>

struct removal {
    struct lam_list link;
    struct lam_asker asker;
    int slot;
    struct event *deadline;
};

static struct lam_list removals = {&removals, &removals};

static void destroy(struct removal *removal)
{
    lam_list_remove(&removal->link);
    event_free(removal->deadline);
    free(removal);
}

static void cut_off(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct removal *removal = context;
    int slot = removal->slot;
    lam_answer_error(removal->asker,
                     "node %s does not answer, so it was cut off. If its daemon is stopped, "
                     "continue it, and it will halt; or run lamwipe there",
                     lam_node_label(slot).text);
    destroy(removal);
    lam_members_lose(slot, "lamshrink cut it off, since it did not answer");
}

void lam_shrink_serve(struct lam_asker asker, struct lam_wire *question)
{
    int id = lam_wire_get_int(question), slot = lam_universe_find(&lamd.universe, id);
    if (slot < 0) {
        lam_answer_error(asker, "the universe has no node n%d", id);
        return;
    }
    struct removal *removal = lam_allocate(1, sizeof *removal);
    *removal = (struct removal){.asker = asker, .slot = slot};
    removal->deadline = evtimer_new(lamd.base, cut_off, removal);
    lam_timer_start(removal->deadline, LAM_ASK_PATIENCE_MS);
    lam_list_append(&removals, &removal->link);
    lam_route_send(slot, LAM_ROUTE_LEAVE, &(struct lam_wire){0});
}

void lam_shrink_on_leave(int source, struct lam_wire *message)
{
    (void)source, (void)message;
    lam_daemon_advance(LAM_DAEMON_ON_HALT_NODE, "this node was removed from the universe");
}

void lam_shrink_lose_node(int slot)
{
    LAM_LIST_EACH(removal, &removals, struct removal, link)
        if (removal->slot == slot) {
            lam_answer(removal->asker, NULL);
            destroy(removal);
        }
}
