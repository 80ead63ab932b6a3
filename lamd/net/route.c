/* Reliable, ordered delivery over the tree. */
#include "lamd/net/route.h"

#include "lamd/core/daemon.h"
#include "lamd/net/overlay.h"
#include "liblam/util/list.h"

#include <stdlib.h>

enum {
    TICK_MS = 100,             /* Acknowledgements wait this long, to cover several messages. */
    ACK_BYTES = 128 << 10,     /* ... unless this much has arrived. */
    FIRST_PATIENCE_TICKS = 10, /* Doubles each time that sending again brings nothing. */
    MAX_PATIENCE_TICKS = 160,
    MAX_HOPS = 255, /* While views of the tree differ, a message may go to and fro. */
};

struct destination {
    int64_t slot, sequence; /* The sequence is 0 for an acknowledgement. */
};

/* One copy serves all destinations. */
struct letter {
    int holders;
    enum lam_route_message type;
    struct lam_wire message;
};

struct kept {
    struct lam_list link;
    int64_t sequence;
    struct letter *letter;
};

/* Our dealings with one node. */
struct correspondent {
    int64_t sent, taken;
    struct lam_list unacknowledged; /* For this node itself: not yet delivered. */
    int waited_ticks, patience_ticks;
    size_t owed_bytes; /* Received since our last acknowledgement. */
};

static struct correspondent **correspondents;
static int correspondent_count;
static struct event *tick, *local_delivery;

static struct correspondent *correspondent_at(int slot)
{
    if (slot >= correspondent_count) {
        correspondents = lam_reallocate(correspondents, slot + 1, sizeof(void *));
        while (correspondent_count <= slot)
            correspondents[correspondent_count++] = NULL;
    }
    if (!correspondents[slot]) {
        correspondents[slot] = lam_allocate(1, sizeof **correspondents);
        correspondents[slot]->patience_ticks = FIRST_PATIENCE_TICKS;
        lam_list_init(&correspondents[slot]->unacknowledged);
    }
    return correspondents[slot];
}

static bool is_reachable(int64_t slot)
{
    return slot >= 0 && slot < lamd.universe.count &&
           lamd.universe.nodes[slot].state != LAM_NODE_DOWN;
}

static void release(struct letter *letter)
{
    if (--letter->holders > 0)
        return;
    lam_wire_destroy(&letter->message);
    free(letter);
}

static void discard(struct kept *kept)
{
    lam_list_remove(&kept->link);
    release(kept->letter);
    free(kept);
}

static void discard_up_to(struct correspondent *correspondent, int64_t sequence)
{
    LAM_LIST_EACH(kept, &correspondent->unacknowledged, struct kept, link) {
        if (kept->sequence > sequence)
            break;
        discard(kept);
        correspondent->waited_ticks = 0;
        correspondent->patience_ticks = FIRST_PATIENCE_TICKS;
    }
}

struct envelope {
    int source, hops, count;
    struct destination *destinations;
    enum lam_route_message type;
    const struct lam_wire *message;
};

/* Passes the message one hop towards each destination other than this node. */
static void forward(const struct envelope *envelope)
{
    int count = envelope->count, *hops = lam_allocate(count, sizeof *hops);
    for (int i = 0; i < count; i++) {
        int64_t slot = envelope->destinations[i].slot;
        bool onward = is_reachable(slot) && slot != lamd.universe.self;
        hops[i] = onward ? lam_universe_next_hop(&lamd.universe, (int)slot) : -1;
    }
    for (int first = 0; first < count; first++) {
        int hop = hops[first];
        struct lam_link *link = hop < 0 ? NULL : lam_overlay_link(hop);
        if (!link)
            continue;
        struct lam_wire group = {0};
        for (int i = first; i < count; i++)
            if (hops[i] == hop) {
                lam_wire_put_raw(&group, &envelope->destinations[i], sizeof(struct destination));
                hops[i] = -1;
            }
        lam_link_send(link, LAM_OVERLAY_ROUTED,
                      LAM_WIRE(LAM_NUMBER(envelope->source), LAM_NUMBER(envelope->hops + 1),
                               LAM_NUMBER(group.length / sizeof(struct destination)),
                               LAM_REST(&group), LAM_NUMBER(envelope->type),
                               LAM_REST(envelope->message)));
        lam_wire_destroy(&group);
    }
    free(hops);
}

static void forward_one(int slot, int64_t sequence, enum lam_route_message type,
                        const struct lam_wire *message)
{
    struct destination destination = {slot, sequence};
    forward(&(struct envelope){lamd.universe.self, 0, 1, &destination, type, message});
}

static void keep_ticking(void)
{
    if (!evtimer_pending(tick, NULL))
        lam_timer_start(tick, TICK_MS);
}

void lam_route_multicast(const int *slots, int count, enum lam_route_message type,
                         struct lam_wire *message)
{
    struct letter *letter = lam_allocate(1, sizeof *letter);
    *letter = (struct letter){1, type, *message};
    *message = (struct lam_wire){0};
    struct envelope envelope = {lamd.universe.self, .type = type, .message = &letter->message};
    envelope.destinations = lam_allocate(count, sizeof *envelope.destinations);
    for (int i = 0; i < count; i++) {
        if (slots[i] != lamd.universe.self && !is_reachable(slots[i]))
            continue;
        struct correspondent *correspondent = correspondent_at(slots[i]);
        struct kept *kept = lam_allocate(1, sizeof *kept);
        *kept = (struct kept){.sequence = ++correspondent->sent, .letter = letter};
        letter->holders++;
        lam_list_append(&correspondent->unacknowledged, &kept->link);
        envelope.destinations[envelope.count++] = (struct destination){slots[i], kept->sequence};
        if (slots[i] == lamd.universe.self)
            event_active(local_delivery, EV_TIMEOUT, 0);
        else
            keep_ticking();
    }
    forward(&envelope);
    free(envelope.destinations);
    release(letter);
}

void lam_route_send(int slot, enum lam_route_message type, struct lam_wire *message)
{
    lam_route_multicast(&slot, 1, type, message);
}

static void deliver_locally(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what, (void)context;
    struct lam_list *queue = &correspondent_at(lamd.universe.self)->unacknowledged;
    while (!lam_list_empty(queue)) {
        struct kept *kept = LAM_CONTAINER(queue->next, struct kept, link);
        struct letter *letter = kept->letter;
        struct lam_wire reader = lam_wire_borrow(letter->message.bytes, letter->message.length);
        lam_dispatch(lamd.universe.self, letter->type, &reader);
        lam_wire_destroy(&reader);
        discard(kept);
    }
    if (lamd.halting)
        lam_daemon_review();
}

bool lam_route_idle(void)
{
    return lam_list_empty(&correspondent_at(lamd.universe.self)->unacknowledged);
}

bool lam_route_settled(void)
{
    for (int slot = 0; slot < correspondent_count; slot++)
        if (correspondents[slot] && !lam_list_empty(&correspondents[slot]->unacknowledged))
            return false;
    return true;
}

static void acknowledge(int slot)
{
    struct lam_wire message = *LAM_WIRE(LAM_NUMBER(correspondents[slot]->taken));
    forward_one(slot, 0, LAM_ROUTE_ACK, &message);
    lam_wire_destroy(&message);
    correspondents[slot]->owed_bytes = 0;
}

static void take(const struct envelope *envelope, int64_t sequence, struct lam_wire *message)
{
    struct correspondent *correspondent = correspondent_at(envelope->source);
    if (envelope->type == LAM_ROUTE_ACK) {
        discard_up_to(correspondent, lam_wire_get_number(message));
        return;
    }
    bool next = sequence == correspondent->taken + 1;
    correspondent->taken += next;
    correspondent->owed_bytes += message->length;
    if (correspondent->owed_bytes >= ACK_BYTES)
        acknowledge(envelope->source);
    else
        keep_ticking();
    if (next)
        lam_dispatch(envelope->source, envelope->type, message);
}

void lam_route_receive(struct lam_wire *message)
{
    struct envelope envelope = {.message = message};
    envelope.source = lam_wire_get_int(message);
    envelope.hops = lam_wire_get_int(message);
    envelope.destinations =
        lam_wire_code_array(message, NULL, &envelope.count, sizeof *envelope.destinations);
    lam_wire_get_raw(message, envelope.destinations, envelope.count * sizeof(struct destination));
    envelope.type = lam_wire_get_int(message);
    if (message->failed || envelope.hops > MAX_HOPS || !is_reachable(envelope.source) ||
        (unsigned)envelope.type >= LAM_ROUTE_MESSAGES)
        return;
    forward(&envelope);
    for (int i = 0; i < envelope.count; i++)
        if (envelope.destinations[i].slot == lamd.universe.self)
            take(&envelope, envelope.destinations[i].sequence, message);
}

static void send_again(int slot)
{
    /* Behind a link that is still busy, nothing can be said to be lost. */
    struct lam_link *link = lam_overlay_link(lam_universe_next_hop(&lamd.universe, slot));
    if (!link || lam_link_backlog(link) > 0)
        return;
    struct correspondent *correspondent = correspondents[slot];
    LAM_LIST_EACH(kept, &correspondent->unacknowledged, struct kept, link)
        forward_one(slot, kept->sequence, kept->letter->type, &kept->letter->message);
    correspondent->waited_ticks = 0;
    correspondent->patience_ticks = LAM_MIN(2 * correspondent->patience_ticks, MAX_PATIENCE_TICKS);
}

static void on_tick(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what, (void)context;
    for (int slot = 0; slot < correspondent_count; slot++) {
        struct correspondent *correspondent = correspondents[slot];
        if (!correspondent || slot == lamd.universe.self)
            continue;
        if (correspondent->owed_bytes > 0)
            acknowledge(slot);
        if (lam_list_empty(&correspondent->unacknowledged))
            continue;
        if (++correspondent->waited_ticks >= correspondent->patience_ticks)
            send_again(slot);
        keep_ticking();
    }
}

void lam_route_retry(void)
{
    for (int slot = 0; slot < correspondent_count; slot++)
        if (correspondents[slot])
            correspondents[slot]->patience_ticks = 1;
}

void lam_route_forget(int slot)
{
    if (slot != lamd.universe.self)
        discard_up_to(correspondent_at(slot), INT64_MAX);
    lam_route_retry();
}

void lam_route_start(void)
{
    tick = evtimer_new(lamd.base, on_tick, NULL);
    local_delivery = event_new(lamd.base, -1, 0, deliver_locally, NULL);
}
