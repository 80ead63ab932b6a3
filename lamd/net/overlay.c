/* Attaches to a parent, admits children, and mends the tree when a link or a node is lost. */
#include "lamd/net/overlay.h"

#include "liblam/util/list.h"

#include "lamd/core/daemon.h"
#include "lamd/net/absence.h"
#include "lamd/net/acceptor.h"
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
};

static int unattached_count;
static struct lam_contact contact;
static int parent = -1; /* The slot that we are attached to, or dialling. */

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

static void take_break(struct lam_neighbour *peer, const char *why)
{
    int slot = peer->slot;
    if (peer->goodbye) {
        struct lam_error cause;
        lam_error_set(&cause, "its daemon halted, saying \"%s\"", peer->goodbye);
        drop(peer);
        lam_members_lose(slot, cause.text);
        return;
    }
    if (lamd.state != LAM_DAEMON_HALTING_NODE)
        lam_absence_begin(slot, peer->link, why);
    lam_link_break(peer->link);
    drop(peer);
}

static void on_closed(void *context, const char *why)
{
    struct lam_neighbour *peer = context;
    if (!peer->attached && !peer->dialled) {
        if (peer->slot >= 0)
            lam_link_break(peer->link);
        drop(peer);
    } else if (lamd.state == LAM_DAEMON_JOINING) {
        drop(peer);
        fail_to_join(why);
    } else {
        take_break(peer, why);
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

static const char *objection_to(int from, int to, enum lam_knock purpose)
{
    int lowest = purpose == LAM_KNOCK_JOIN || purpose == LAM_KNOCK_ATTACH ? to + 1 : 0;
    if (to != lamd.universe.self || from < lowest || from >= LAM_UNIVERSE_NODES)
        return "another node's daemon answered";
    int state = from < lamd.universe.count ? lamd.universe.nodes[from].state : LAM_NODE_EXPECTED;
    if (purpose == LAM_KNOCK_JOIN && state != LAM_NODE_EXPECTED)
        return "another node was added at the same moment. Try again";
    return state == LAM_NODE_DOWN ? "the universe has given this node up for lost" : NULL;
}

static void on_knock(struct lam_neighbour *peer, struct lam_wire *message)
{
    int from = lam_wire_get_int(message), to = lam_wire_get_int(message);
    enum lam_knock purpose = lam_wire_get_int(message);
    const char *objection = objection_to(from, to, purpose);
    if (objection) {
        lam_link_refuse(peer->link, objection);
        return;
    }
    if (purpose == LAM_KNOCK_JOIN && lamd.state == LAM_DAEMON_HALTING_UNIVERSE) {
        lam_link_send(peer->link, LAM_OVERLAY_HALT, NULL);
        return;
    }
    lam_link_send(peer->link, LAM_OVERLAY_WELCOME, NULL);
    if (purpose == LAM_KNOCK_HALT)
        lam_daemon_advance(LAM_DAEMON_ON_HALT_UNIVERSE, "the universe was halted");
    else if (purpose != LAM_KNOCK_PROBE)
        peer->slot = from;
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

static void tell_to_halt(struct lam_neighbour *peer)
{
    peer->awaited = !peer->halts;
    if (peer->awaited)
        lam_link_send(peer->link, LAM_OVERLAY_HALT, NULL);
    lam_link_flush(peer->link);
}

/* Has every daemon on our side of `peer` send again what has not been acknowledged. */
static void spread_mending(const struct lam_neighbour *peer)
{
    lam_route_retry();
    lam_absences_remind();
    lam_neighbours_flood(LAM_OVERLAY_MENDED, &(struct lam_wire){0}, peer->slot);
}

static void attach(struct lam_neighbour *peer)
{
    assert(!peer->attached && peer->slot >= 0);
    /* The child may be the first to notice that a link has broken. */
    LAM_LIST_EACH(old, &lam_neighbours, struct lam_neighbour, link_in_list)
        if (old->slot == peer->slot)
            take_break(old, "the other end has replaced it");
    if (!peer->dialled)
        introduce_ourselves(peer);
    peer->attached = true;
    unattached_count--;
    event_del(peer->deadline);
    lam_list_remove(&peer->link_in_list);
    lam_list_append(&lam_neighbours, &peer->link_in_list);
    lam_daemon_advance(LAM_DAEMON_ON_ATTACHED, "it has attached to its parent");
    if (lam_absence_end(peer->slot))
        spread_mending(peer);
    else
        lam_route_retry();
    /* A node that had no link when the halt went round must halt too. */
    if (lamd.state == LAM_DAEMON_HALTING_UNIVERSE)
        tell_to_halt(peer);
}

static void on_message(void *context, uint32_t type, struct lam_wire *message)
{
    struct lam_neighbour *peer = context;
    if (peer->slot < 0) {
        if (type == LAM_OVERLAY_KNOCK)
            on_knock(peer, message);
    } else if (type == LAM_OVERLAY_NODES) {
        if (!peer->attached && lamd.state == LAM_DAEMON_HALTING_NODE) {
            drop(peer);
            return;
        }
        if (!peer->attached)
            attach(peer);
        lam_members_merge(message, peer->slot);
    } else if (type == LAM_OVERLAY_ROUTED) {
        lam_route_receive(message);
    } else if (type == LAM_OVERLAY_MENDED) {
        spread_mending(peer);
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

static void on_welcomed(int slot, struct lam_link *link)
{
    struct lam_neighbour *peer = add_unattached();
    peer->slot = slot;
    peer->dialled = true;
    peer->link = link;
    lam_link_hand_over(link, &peer_events, peer);
    introduce_ourselves(peer);
}

static void on_first_dial(void *context, struct lam_link *link, enum lam_dial_failure failure,
                          const char *why)
{
    (void)context, (void)failure;
    if (link)
        on_welcomed(parent, link);
    else
        fail_to_join(why);
}

void lam_overlay_start(void)
{
    struct lam_error error;
    parent = lam_universe_parent(&lamd.universe, lamd.universe.self);
    lam_absences_start(on_welcomed);
    if (parent < 0) {
        lam_node_self()->state = LAM_NODE_UP;
        lam_daemon_advance(LAM_DAEMON_ON_ATTACHED, "it is the first node");
    } else if (lam_overlay_listen(&error)) {
        lam_dial(parent, &lamd.config.parent, LAM_KNOCK_JOIN, on_first_dial, NULL);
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

static void drop_lost(struct lam_list *peers)
{
    LAM_LIST_EACH(peer, peers, struct lam_neighbour, link_in_list)
        if (peer->slot >= 0 && peer->slot < lamd.universe.count &&
            lamd.universe.nodes[peer->slot].state == LAM_NODE_DOWN)
            drop(peer);
}

void lam_overlay_repair(void)
{
    drop_lost(&lam_neighbours);
    drop_lost(&lam_unattached);
    int previous = parent;
    parent = lam_universe_parent(&lamd.universe, lamd.universe.self);
    /* Only a daemon that is still booting halts for this. */
    if (parent != previous)
        lam_daemon_advance(LAM_DAEMON_ON_PARENT_LOST, "the boot failed");
    lam_absences_review();
}

void lam_overlay_say_goodbye(const char *cause)
{
    lam_neighbours_flood(LAM_OVERLAY_GOODBYE, LAM_WIRE(LAM_TEXT(cause)), -1);
}

void lam_overlay_halt(void)
{
    LAM_LIST_EACH(peer, &lam_neighbours, struct lam_neighbour, link_in_list)
        tell_to_halt(peer);
    lam_absences_halt();
}

bool lam_overlay_halted(void)
{
    LAM_LIST_EACH(peer, &lam_neighbours, struct lam_neighbour, link_in_list)
        if (peer->awaited)
            return false;
    return lamd.state != LAM_DAEMON_HALTING_UNIVERSE || lam_absences_settled();
}
