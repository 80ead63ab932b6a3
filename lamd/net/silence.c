/* Spreads and keeps the news of silent nodes. */
#include "lamd/net/silence.h"

#include "liblam/util/list.h"

#include "lamd/core/daemon.h"
#include "lamd/net/members.h"
#include "lamd/net/neighbours.h"
#include <stdlib.h>

struct silence {
    struct lam_list link;
    int slot, witness;
};

static struct lam_list silences = {&silences, &silences};
static void (*on_change)(int slot, bool silent);

void lam_silence_start(void (*changed)(int slot, bool silent))
{
    on_change = changed;
}

static void destroy(struct silence *silence)
{
    lam_list_remove(&silence->link);
    free(silence);
}

static void take(int slot, int witness, bool silent)
{
    bool was_silent = false;
    LAM_LIST_EACH(silence, &silences, struct silence, link)
        if (silence->slot == slot && silence->witness == witness) {
            was_silent = true;
            destroy(silence);
        }
    if (silent) {
        struct silence *silence = lam_allocate(1, sizeof *silence);
        *silence = (struct silence){.slot = slot, .witness = witness};
        lam_list_append(&silences, &silence->link);
    }
    if (silent == was_silent)
        return;
    lam_members_log(slot, silent ? "silent" : "back",
                    silent ? "its neighbour has no link to it" : "the link was made again");
    on_change(slot, silent);
}

/* News that waited for a link would be stale when it arrived. */
static bool can_hear_now(int slot)
{
    return lam_neighbour_link(lam_universe_next_hop(&lamd.universe, slot)) &&
           lam_silence_on_way_to(slot) < 0;
}

void lam_silence_announce(int slot, bool silent)
{
    const struct lam_universe *universe = &lamd.universe;
    int count = 0, *hearers = lam_allocate(universe->count, sizeof *hearers);
    for (int other = 0; other < universe->count; other++)
        if (other != universe->self && universe->nodes[other].state == LAM_NODE_UP &&
            (!silent || can_hear_now(other)))
            hearers[count++] = other;
    lam_route_multicast(hearers, count, LAM_ROUTE_SILENCE,
                        LAM_WIRE(LAM_NUMBER(slot), LAM_NUMBER(silent)));
    free(hearers);
    take(slot, universe->self, silent);
}

void lam_silence_on_message(int source, struct lam_wire *message)
{
    int slot = lam_wire_get_int(message);
    if (slot >= 0 && slot < lamd.universe.count && lamd.universe.nodes[slot].state == LAM_NODE_UP)
        take(slot, source, lam_wire_get_number(message));
}

void lam_silence_lose_node(int slot)
{
    LAM_LIST_EACH(silence, &silences, struct silence, link)
        if (silence->slot == slot || silence->witness == slot)
            destroy(silence);
}

int lam_silence_on_way_to(int slot)
{
    LAM_LIST_EACH(silence, &silences, struct silence, link)
        if (lam_universe_is_on_way(&lamd.universe, silence->slot, slot))
            return silence->slot;
    return -1;
}

struct lam_error lam_silence_describe(int slot, bool silent)
{
    struct lam_error news;
    if (silent)
        lam_error_set(&news,
                      "node %s does not answer. It is given up after %d s of silence "
                      "(boot_patience)",
                      lam_node_label(slot).text, lamd.universe.patience_s);
    else
        lam_error_set(&news, "node %s answers again", lam_node_label(slot).text);
    return news;
}
