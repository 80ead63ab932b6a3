/* Attaches to a parent, admits children, and mends the tree when a node is lost. */
#include "lamd/net/overlay.h"

#include "lamd/core/daemon.h"
#include "lamd/net/dial.h"
#include "lamd/net/members.h"
#include "lamd/net/route.h"
#include "lamd/services/client.h"
#include "liblam/util/list.h"

#include <stdlib.h>

enum {
    UNPROVED_LIMIT = 256, /* Connections that have not proved the key. The oldest makes way. */
    PROOF_MS = 10000,
    ADOPTION_MS = 4000, /* For an orphan to attach. Its dial times out sooner. */
    CUT_OFF_DIALS = 3,  /* So many silent parents in a row mean that the fault is ours. */
};

struct overlay_peer {
    struct lam_list link_in_list; /* In `strangers`, or in `neighbours` once attached. */
    struct lam_link *link;
    struct event *deadline; /* Until it is attached. */
    int slot;               /* -1 until it has knocked. */
    bool attached, dialled;
    bool halts;   /* It told us to halt. */
    bool awaited; /* We told it to halt, and wait for its link to close. */
};

static struct lam_list strangers = {&strangers, &strangers},
                       neighbours = {&neighbours, &neighbours};
static int stranger_count;
static struct lam_contact contact;
static int parent = -1; /* The slot that we are attached to, or dialling. */
static int silent_dials;
static bool joined; /* It has been attached once. */
static bool halting_all;
static struct event *adoption_deadline;

static const struct lam_link_events peer_events;

static void drop(struct overlay_peer *peer)
{
    stranger_count -= !peer->attached;
    lam_list_remove(&peer->link_in_list);
    lam_link_destroy(peer->link);
    event_free(peer->deadline);
    free(peer);
}

static void fail_to_join(const char *why)
{
    struct lam_error error;
    lam_error_set(&error, "its daemon cannot join that of %s: %s", lam_node_label(parent).text,
                  why);
    lam_clients_ready(error.text);
    lam_daemon_halt(false, error.text);
}

static void on_closed(void *context, const char *why)
{
    struct overlay_peer *peer = context;
    int slot = peer->slot;
    bool counted = peer->attached || peer->dialled;
    drop(peer);
    if (counted && !joined)
        fail_to_join(why);
    else if (counted)
        lam_members_lose(slot);
    lam_daemon_review();
}

static void on_deadline(evutil_socket_t unused, short what, void *peer)
{
    (void)unused, (void)what;
    on_closed(peer, "it did not answer in time");
}

static struct overlay_peer *add_stranger(void)
{
    if (stranger_count++ == UNPROVED_LIMIT) {
        LAM_LIST_EACH(oldest, &strangers, struct overlay_peer, link_in_list)
            if (oldest->slot < 0) {
                drop(oldest);
                break;
            }
    }
    struct overlay_peer *peer = lam_allocate(1, sizeof *peer);
    peer->slot = -1;
    peer->deadline = evtimer_new(lamd.base, on_deadline, peer);
    lam_timer_start(peer->deadline, PROOF_MS);
    lam_list_append(&strangers, &peer->link_in_list);
    return peer;
}

static void on_accepted(int socket)
{
    struct overlay_peer *peer = add_stranger();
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

static void on_knock(struct overlay_peer *peer, struct lam_wire *message)
{
    int from = lam_wire_get_int(message), to = lam_wire_get_int(message);
    const char *objection = objection_to(from, to, lam_wire_get_number(message));
    /* An orphan that was between parents when the halt went round must halt too. */
    if (!objection && halting_all) {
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
static void introduce_ourselves(struct overlay_peer *peer)
{
    union lam_address used = lam_address_of(lam_link_socket(peer->link));
    int best = 0;
    for (int i = 0; i < contact.count; i++)
        if (lam_address_same_host(&contact.addresses[i], &used))
            best = i;
    if (*lamd.order.interfaces)
        used = contact.addresses[best];
    lam_address_set_port(&used, lam_address_port(&contact.addresses[best]));
    lam_members_arrive(&used);
    struct lam_wire table = lam_members_table();
    lam_link_send(peer->link, LAM_OVERLAY_NODES, &table);
}

static void attach(struct overlay_peer *peer)
{
    if (!peer->dialled)
        introduce_ourselves(peer);
    peer->attached = true;
    stranger_count--;
    event_del(peer->deadline);
    lam_list_remove(&peer->link_in_list);
    lam_list_append(&neighbours, &peer->link_in_list);
    if (!joined)
        lam_clients_ready(NULL);
    joined = true;
    lam_route_retry();
}

static void on_message(void *context, uint32_t type, struct lam_wire *message)
{
    struct overlay_peer *peer = context;
    if (peer->slot < 0) {
        if (type == LAM_OVERLAY_KNOCK)
            on_knock(peer, message);
    } else if (type == LAM_OVERLAY_NODES) {
        if (!peer->attached && lamd.halting) {
            drop(peer);
            return;
        }
        if (!peer->attached)
            attach(peer);
        lam_members_merge(message, peer->slot);
    } else if (type == LAM_OVERLAY_ROUTED) {
        lam_route_receive(message);
    } else if (type == LAM_OVERLAY_HALT) {
        /* The sender waits for us, so we must not wait for it. */
        peer->halts = true;
        peer->awaited = false;
        lam_daemon_halt(true, "the universe was halted");
        lam_daemon_review();
    }
}

static const struct lam_link_events peer_events = {.message = on_message, .closed = on_closed};

static void on_dialled(struct lam_link *link, enum lam_dial_failure failure, const char *why)
{
    if (link) {
        struct overlay_peer *peer = add_stranger();
        peer->slot = parent;
        peer->dialled = true;
        peer->link = link;
        lam_link_hand_over(link, &peer_events, peer);
        silent_dials = 0;
        introduce_ourselves(peer);
    } else if (!joined) {
        fail_to_join(why);
    } else if (failure == LAM_DIAL_HALTING) {
        lam_daemon_halt(true, "the universe was halted");
    } else if (failure == LAM_DIAL_REJECTED ||
               (failure == LAM_DIAL_SILENT && ++silent_dials == CUT_OFF_DIALS)) {
        lam_daemon_halt(false, "this node was cut off from the rest of the universe");
    } else {
        lam_members_lose(parent);
    }
}

void lam_overlay_start(void)
{
    struct lam_error error;
    parent = lam_universe_parent(&lamd.universe, lamd.universe.self);
    if (parent < 0) {
        joined = true;
        lam_node_self()->state = LAM_NODE_UP;
        lam_clients_ready(NULL);
    } else if (lam_overlay_listen(&error)) {
        lam_dial(parent, &lamd.order.parent, true, on_dialled);
    } else {
        fail_to_join(error.text);
    }
}

const struct lam_contact *lam_overlay_listen(struct lam_error *error)
{
    if (contact.count > 0)
        return &contact;
    struct lam_contact found;
    if (lam_network_addresses(lamd.order.interfaces, &found, error) < 0)
        return NULL;
    /* With no interface named, one listener serves every address. */
    bool named = *lamd.order.interfaces;
    union lam_address all = {.v6 = {0}};
    for (int i = 0; i < (named ? found.count : 1); i++) {
        int listener =
            lam_network_listen(named ? &found.addresses[i] : &all, lamd.order.ports, error);
        if (listener < 0)
            return NULL;
        lam_acceptor_create(listener, on_accepted);
    }
    for (int i = 0; !named && i < found.count; i++)
        lam_address_set_port(&found.addresses[i], lam_address_port(&all));
    contact = found;
    return &contact;
}

struct lam_link *lam_overlay_link(int slot)
{
    LAM_LIST_EACH(peer, &neighbours, struct overlay_peer, link_in_list)
        if (peer->slot == slot)
            return peer->link;
    return NULL;
}

void lam_overlay_flood(enum lam_overlay_message type, struct lam_wire *message, int except)
{
    LAM_LIST_EACH(peer, &neighbours, struct overlay_peer, link_in_list)
        if (peer->slot != except)
            lam_link_copy(peer->link, type, message);
    /* A parent that has our table, but has not yet answered, must not miss what follows it. */
    LAM_LIST_EACH(peer, &strangers, struct overlay_peer, link_in_list)
        if (peer->dialled)
            lam_link_copy(peer->link, type, message);
    lam_wire_destroy(message);
}

static void give_up_on_orphans(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what, (void)context;
    const struct lam_universe *universe = &lamd.universe;
    /* Downwards, so that the orphans of those we give up on get their own time. */
    for (int slot = universe->count - 1; slot > universe->self; slot--)
        if (universe->nodes[slot].state == LAM_NODE_UP &&
            lam_universe_parent(universe, slot) == universe->self && !lam_overlay_link(slot))
            lam_members_lose(slot);
}

void lam_overlay_repair(void)
{
    const struct lam_universe *universe = &lamd.universe;
    LAM_LIST_EACH(peer, &neighbours, struct overlay_peer, link_in_list)
        if (peer->slot < universe->count && universe->nodes[peer->slot].state == LAM_NODE_DOWN)
            drop(peer);
    if (lamd.halting)
        return;
    if (!adoption_deadline)
        adoption_deadline = evtimer_new(lamd.base, give_up_on_orphans, NULL);
    lam_timer_start(adoption_deadline, ADOPTION_MS);

    int wanted = lam_universe_parent(universe, universe->self);
    if (wanted == parent)
        return;
    parent = wanted;
    lam_dial_cancel();
    if (!lamd.committed)
        lam_daemon_halt(false, "the boot failed");
    else if (parent >= 0)
        lam_dial(parent, &(struct lam_contact){1, {universe->nodes[parent].address}}, false,
                 on_dialled);
}

void lam_overlay_halt(void)
{
    halting_all = true;
    LAM_LIST_EACH(peer, &neighbours, struct overlay_peer, link_in_list) {
        peer->awaited = !peer->halts;
        if (peer->awaited)
            lam_link_send(peer->link, LAM_OVERLAY_HALT, NULL);
        lam_link_flush(peer->link);
    }
}

bool lam_overlay_halted(void)
{
    LAM_LIST_EACH(peer, &neighbours, struct overlay_peer, link_in_list)
        if (peer->awaited)
            return false;
    return true;
}

bool lam_overlay_flush(void)
{
    bool flushed = true;
    LAM_LIST_EACH(peer, &neighbours, struct overlay_peer, link_in_list)
        flushed &= lam_link_flush(peer->link);
    return flushed;
}
