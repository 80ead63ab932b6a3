/* Attaches to a parent, admits children, and mends the tree when a node is lost. */
#include "lamd/net/overlay.h"

#include "liblam/util/list.h"

#include "lamd/core/daemon.h"
#include "lamd/net/dial.h"
#include "lamd/net/link.h"
#include "lamd/net/members.h"
#include "lamd/net/neighbours.h"
#include "lamd/net/route.h"
#include "liblam/util/text.h"
#include <assert.h>
#include <stdlib.h>

enum {
    UNPROVED_LIMIT = 256, /* Connections that have not proved the key. The oldest makes way. */
    PROOF_MS = 10000,
    ADOPTION_MS = 4000, /* For a lost node's child to attach. Its dial times out sooner. */
    CUT_OFF_DIALS = 3,  /* So many silent parents in a row mean that the fault is ours. */
};

static int unattached_count;
static struct lam_contact contact;
static int parent = -1; /* The slot that we are attached to, or dialling. */
static int silent_dials;
static struct event *adoption_deadline;

static const struct lam_link_events peer_events;

static void drop(struct lam_neighbour *peer)
{
    if (!peer->attached)
        unattached_count--;
    assert(unattached_count >= 0);
    lam_list_remove(&peer->link_in_list);
    lam_link_destroy(peer->link);
    event_free(peer->deadline);
    free(peer->goodbye);
    free(peer);
}

static void fail_to_join(const char *why)
{
    struct lam_error error;
    lam_error_set(&error, "its daemon cannot join that of %s: %s", lam_node_label(parent).text,
                  why);

    lam_daemon_advance(LAM_DAEMON_ON_HALT_NODE, error.text);
}

static void lose_neighbour(struct lam_neighbour *peer, const char *why)
{
    struct lam_error cause;
    if (peer->goodbye)
        lam_error_set(&cause, "its daemon halted, saying \"%s\"", peer->goodbye);
    else if (lam_link_was_hung_up(peer->link))
        lam_error_set(&cause,
                      "its daemon closed the link without notice, as when it is killed or crashes");
    else
        lam_error_set(&cause, "the link to its host failed: %s", why);
    int slot = peer->slot;
    drop(peer);
    lam_members_lose(slot, cause.text);
}

static void on_closed(void *context, const char *why)
{
    struct lam_neighbour *peer = context;
    if (!peer->attached && !peer->dialled) {
        drop(peer);
    } else if (lamd.state == LAM_DAEMON_JOINING) {
        drop(peer);
        fail_to_join(why);
    } else {
        lose_neighbour(peer, why);
    }
    lam_daemon_review();
}

static void on_deadline(evutil_socket_t unused, short what, void *peer)
{
    (void)unused, (void)what;
    on_closed(peer, "it did not answer in time");
}

static struct lam_neighbour *add_unattached(void)
{
    if (unattached_count++ == UNPROVED_LIMIT) {
        LAM_LIST_EACH(oldest, &lam_unattached, struct lam_neighbour, link_in_list)
            if (oldest->slot < 0) {
                drop(oldest);
                break;
            }
    }
    struct lam_neighbour *peer = lam_allocate(1, sizeof *peer);
    peer->slot = -1;
    peer->deadline = evtimer_new(lamd.base, on_deadline, peer);
    lam_timer_start(peer->deadline, PROOF_MS);
    lam_list_append(&lam_unattached, &peer->link_in_list);
    return peer;
}

static void on_accepted(int socket)
{
    struct lam_neighbour *peer = add_unattached();
    peer->link = lam_link_create(socket, LAM_LINK_ACCEPTED, &peer_events, peer);
}

static const char *objection_to(int from, int to, bool newcomer)
{
    if (to != lamd.universe.self || from <= to || from >= LAM_UNIVERSE_NODES)
        return "another node's daemon answered";
    int state = from < lamd.universe.count ? lamd.universe.nodes[from].state : LAM_NODE_EXPECTED;
    if (newcomer && state != LAM_NODE_EXPECTED)
        return "another node was added at the same moment. Try again";
    return state == LAM_NODE_DOWN ? "the universe has given this node up for lost" : NULL;
}

static void on_knock(struct lam_neighbour *peer, struct lam_wire *message)
{
    int from = lam_wire_get_int(message), to = lam_wire_get_int(message);
    const char *objection = objection_to(from, to, lam_wire_get_number(message));
    /* A node that was between parents when the halt went round must halt too. */
    if (!objection && lamd.state == LAM_DAEMON_HALTING_UNIVERSE) {
        lam_link_send(peer->link, LAM_OVERLAY_HALT, NULL);
        return;
    }
    if (objection) {
        lam_link_refuse(peer->link, objection);
        return;
    }
    peer->slot = from;
    lam_link_send(peer->link, LAM_OVERLAY_WELCOME, NULL);
}

/* Our address is the one at which the first link proved to work, with our listener's port. */
static void introduce_ourselves(struct lam_neighbour *peer)
{
    union lam_address used = lam_address_of(lam_link_socket(peer->link));
    int best = 0;
    for (int i = 0; i < contact.count; i++)
        if (lam_address_same_host(&contact.addresses[i], &used))
            best = i;
    if (*lamd.config.interfaces)
        used = contact.addresses[best];
    lam_address_set_port(&used, lam_address_port(&contact.addresses[best]));
    lam_members_arrive(&used);
    struct lam_wire table = lam_members_table();
    lam_link_send(peer->link, LAM_OVERLAY_NODES, &table);
}

static void attach(struct lam_neighbour *peer)
{
    assert(!peer->attached && peer->slot >= 0);
    if (!peer->dialled)
        introduce_ourselves(peer);
    peer->attached = true;
    unattached_count--;
    event_del(peer->deadline);
    lam_list_remove(&peer->link_in_list);
    lam_list_append(&lam_neighbours, &peer->link_in_list);
    lam_daemon_advance(LAM_DAEMON_ON_ATTACHED, "it has attached to its parent");
    lam_route_retry();
}

static void on_message(void *context, uint32_t type, struct lam_wire *message)
{
    struct lam_neighbour *peer = context;
    if (peer->slot < 0) {
        if (type == LAM_OVERLAY_KNOCK)
            on_knock(peer, message);
    } else if (type == LAM_OVERLAY_NODES) {
        if (!peer->attached && lam_daemon_is_halting()) {
            drop(peer);
            return;
        }
        if (!peer->attached)
            attach(peer);
        lam_members_merge(message, peer->slot);
    } else if (type == LAM_OVERLAY_ROUTED) {
        lam_route_receive(message);
    } else if (type == LAM_OVERLAY_GOODBYE && !peer->goodbye) {
        peer->goodbye = lam_text_copy(lam_wire_get_text(message));
    } else if (type == LAM_OVERLAY_HALT) {
        /* The sender waits for us, so we must not wait for it. */
        peer->halts = true;
        peer->awaited = false;
        lam_daemon_advance(LAM_DAEMON_ON_HALT_UNIVERSE, "the universe was halted");
        lam_daemon_review();
    }
}

static const struct lam_link_events peer_events = {.message = on_message, .closed = on_closed};

static void on_dialled(struct lam_link *link, enum lam_dial_failure failure, const char *why)
{
    if (link) {
        struct lam_neighbour *peer = add_unattached();
        peer->slot = parent;
        peer->dialled = true;
        peer->link = link;
        lam_link_hand_over(link, &peer_events, peer);
        silent_dials = 0;
        introduce_ourselves(peer);
    } else if (lamd.state == LAM_DAEMON_JOINING) {
        fail_to_join(why);
    } else if (failure == LAM_DIAL_HALTING) {
        lam_daemon_advance(LAM_DAEMON_ON_HALT_UNIVERSE, "the universe was halted");
    } else if (failure == LAM_DIAL_REJECTED ||
               (failure == LAM_DIAL_SILENT && ++silent_dials == CUT_OFF_DIALS)) {
        lam_daemon_advance(LAM_DAEMON_ON_HALT_NODE,
                           "this node was cut off from the rest of the universe");
    } else {
        struct lam_error cause;
        lam_error_set(&cause, "it was to adopt a lost node's child, but %s", why);
        lam_members_lose(parent, cause.text);
    }
}

void lam_overlay_start(void)
{
    struct lam_error error;
    parent = lam_universe_parent(&lamd.universe, lamd.universe.self);
    if (parent < 0) {

        lam_node_self()->state = LAM_NODE_UP;
        lam_daemon_advance(LAM_DAEMON_ON_ATTACHED, "it is the first node");
    } else if (lam_overlay_listen(&error)) {
        lam_dial(parent, &lamd.config.parent, true, on_dialled);
    } else {
        fail_to_join(error.text);
    }
}

const struct lam_contact *lam_overlay_listen(struct lam_error *error)
{
    if (contact.count > 0)
        return &contact;
    struct lam_contact found;
    if (lam_network_addresses(lamd.config.interfaces, &found, error) < 0)
        return NULL;
    /* With no interface named, one listener serves every address. */
    bool named = *lamd.config.interfaces;
    union lam_address all = {.v6 = {0}};
    for (int i = 0; i < (named ? found.count : 1); i++) {
        int listener =
            lam_network_listen(named ? &found.addresses[i] : &all, lamd.config.ports, error);
        if (listener < 0)
            return NULL;
        lam_acceptor_create(listener, on_accepted);
    }
    for (int i = 0; !named && i < found.count; i++)
        lam_address_set_port(&found.addresses[i], lam_address_port(&all));
    contact = found;
    return &contact;
}

static void end_adoption(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what, (void)context;
    const struct lam_universe *universe = &lamd.universe;
    /* Downwards, so that the children of those we give up on get their own time. */
    for (int slot = universe->count - 1; slot > universe->self; slot--)
        if (universe->nodes[slot].state == LAM_NODE_UP &&
            lam_universe_parent(universe, slot) == universe->self && !lam_neighbour_link(slot))
            lam_members_lose(slot,
                             "its parent was lost, and it did not attach to the next in time");
}

void lam_overlay_repair(void)
{
    const struct lam_universe *universe = &lamd.universe;
    LAM_LIST_EACH(peer, &lam_neighbours, struct lam_neighbour, link_in_list)
        if (peer->slot < universe->count && universe->nodes[peer->slot].state == LAM_NODE_DOWN)
            drop(peer);
    if (lam_daemon_is_halting())
        return;
    if (!adoption_deadline)
        adoption_deadline = evtimer_new(lamd.base, end_adoption, NULL);
    lam_timer_start(adoption_deadline, ADOPTION_MS);

    int wanted = lam_universe_parent(universe, universe->self);
    if (wanted == parent)
        return;
    parent = wanted;
    lam_dial_cancel();
    /* Only a daemon that is still booting halts for this. */
    lam_daemon_advance(LAM_DAEMON_ON_PARENT_LOST, "the boot failed");
    if (!lam_daemon_is_halting() && parent >= 0)
        lam_dial(parent, &(struct lam_contact){1, {universe->nodes[parent].address}}, false,
                 on_dialled);
}

void lam_overlay_say_goodbye(const char *cause)
{
    lam_neighbours_flood(LAM_OVERLAY_GOODBYE, LAM_WIRE(LAM_TEXT(cause)), -1);
}

void lam_overlay_halt(void)
{
    LAM_LIST_EACH(peer, &lam_neighbours, struct lam_neighbour, link_in_list) {
        peer->awaited = !peer->halts;
        if (peer->awaited)
            lam_link_send(peer->link, LAM_OVERLAY_HALT, NULL);
        lam_link_flush(peer->link);
    }
}

bool lam_overlay_halted(void)
{
    LAM_LIST_EACH(peer, &lam_neighbours, struct lam_neighbour, link_in_list)
        if (peer->awaited)
            return false;
    return true;
}
