/* The node table and its tree. */
#include "liblam/universe/universe.h"

#include "liblam/util/memory.h"

#include <assert.h>
#include <stdio.h>

void lam_node_code(struct lam_wire *wire, struct lam_node *node)
{
    lam_wire_code_int(wire, &node->id);
    lam_wire_code_int(wire, &node->cpus);
    lam_wire_code_int(wire, &node->max_ranks);
    lam_wire_code_bool(wire, &node->schedule);
    lam_wire_code_int(wire, &node->state);
    lam_wire_code_raw(wire, &node->address, sizeof node->address);
    const char *host = node->host;
    lam_wire_code_text(wire, &host);
    if (wire->reading)
        snprintf(node->host, sizeof node->host, "%s", host);
}

void lam_universe_code(struct lam_wire *wire, struct lam_universe *universe)
{
    lam_wire_code_raw(wire, &universe->id, sizeof universe->id);
    lam_wire_code_bool(wire, &universe->temporary);
    lam_wire_code_bool(wire, &universe->in_batch_job);
    lam_wire_code_raw(wire, &universe->stands_in_for, sizeof universe->stands_in_for);
    lam_wire_code_int(wire, &universe->fanout);
    lam_wire_code_int(wire, &universe->patience_s);
    lam_wire_code_int(wire, &universe->self);
    universe->nodes =
        lam_wire_code_array(wire, universe->nodes, &universe->count, sizeof *universe->nodes);
    for (int slot = 0; slot < universe->count; slot++)
        lam_node_code(wire, &universe->nodes[slot]);
    if (universe->fanout < 1 || universe->self < 0 || universe->self >= universe->count)
        wire->failed = true;
}

int lam_universe_find(const struct lam_universe *universe, int id)
{
    /* It is asked for each rank of a job. A boot puts a node in the slot of its id, or the next. */
    for (unsigned i = 0; i < (unsigned)universe->count; i++) {
        int slot = (int)(((unsigned)id + i) % (unsigned)universe->count);
        if (universe->nodes[slot].id == id && universe->nodes[slot].state == LAM_NODE_UP)
            return slot;
    }
    return -1;
}

int lam_universe_parent(const struct lam_universe *universe, int slot)
{
    assert(slot >= 0 && slot < universe->count);
    for (int ancestor = slot; ancestor > 0;) {
        ancestor = (ancestor - 1) / universe->fanout;
        if (universe->nodes[ancestor].state != LAM_NODE_DOWN)
            return ancestor;
    }
    for (int lowest = 0; lowest < slot; lowest++)
        if (universe->nodes[lowest].state != LAM_NODE_DOWN)
            return lowest;
    return -1;
}

int lam_universe_next_hop(const struct lam_universe *universe, int slot)
{
    while (slot > universe->self) {
        int parent = lam_universe_parent(universe, slot);
        if (parent == universe->self)
            return slot;
        slot = parent;
    }
    return lam_universe_parent(universe, universe->self);
}

bool lam_universe_is_on_way(const struct lam_universe *universe, int via, int slot)
{
    /* Both ends climb until they meet. */
    int near = universe->self, far = slot;
    while (near != far && near != via && far != via)
        if (near > far)
            near = lam_universe_parent(universe, near);
        else
            far = lam_universe_parent(universe, far);
    return near == via || far == via;
}

int lam_universe_describe(struct lam_channel *channel, struct lam_universe *universe,
                          struct lam_error *error)
{
    struct lam_wire message = {0};
    if (lam_channel_call(channel, LAM_DESCRIBE, &message, error) < 0)
        return -1;
    lam_universe_code(&message, universe);
    bool failed = message.failed;
    universe->nodes =
        failed ? NULL : lam_duplicate(universe->nodes, universe->count, sizeof *universe->nodes);
    lam_wire_destroy(&message);
    return failed ? lam_error_set(error, "the daemon sent a malformed list of nodes") : 0;
}
