/* Reliable, ordered delivery over the tree. */
#include "lamd/net/route.h"

#include "liblam/util/list.h"

#include "lamd/core/daemon.h"
#include "lamd/net/link.h"
#include "lamd/net/neighbours.h"
#include <assert.h>
#include <stdlib.h>

enum {
    TICK_MS = 100,             /* Acknowledgements wait this long, to cover several messages. */
    ACK_BYTES = 128 << 10,     /* Once this much has arrived, it is acknowledged at once. */
    FIRST_PATIENCE_TICKS = 10, /* Doubles each time that sending again brings nothing. */
    MAX_PATIENCE_TICKS = 160,
    MAX_HOPS = 255, /* While views of the tree differ, a message may go to and fro. */
};

struct destination {
    int64_t slot, sequence; /* The sequence is 0 for an acknowledgement. */
};

/* A message that has been sent. One copy serves all its destinations. */
struct routed_payload {
    int references;
    enum lam_route_message type;
    struct lam_wire message;
};

/* Holds a payload until one destination has acknowledged it. */
struct unacknowledged {
    struct lam_list link;
    int64_t sequence;
    struct routed_payload *payload;
};

/* The messages to and from one node. */
struct route_stream {
    int64_t sent, taken;            /* The last sequence number in each direction. */
    struct lam_list unacknowledged; /* For this node itself: not yet delivered. */
    int waited_ticks, patience_ticks;
    size_t owed_bytes; /* Received since our last acknowledgement. */
};

static struct route_stream **streams;
static int stream_count;
static lam_route_handler *const *handler_of;
static struct event *tick, *local_delivery;

static struct route_stream *stream_at(int slot)
{
    if (slot >= stream_count) {
        streams = lam_reallocate(streams, slot + 1, sizeof(void *));
        while (stream_count <= slot)
            streams[stream_count++] = NULL;
    }
    if (!streams[slot]) {
        streams[slot] = lam_allocate(1, sizeof **streams);
        streams[slot]->patience_ticks = FIRST_PATIENCE_TICKS;
        lam_list_init(&streams[slot]->unacknowledged);
    }
    return streams[slot];
}

static bool is_reachable(int64_t slot)
{
    return slot >= 0 && slot < lamd.universe.count &&
           lamd.universe.nodes[slot].state != LAM_NODE_DOWN;
}

static void release(struct routed_payload *payload)
{
    assert(payload->references > 0);
    if (--payload->references > 0)
        return;
    lam_wire_destroy(&payload->message);
    free(payload);
}

static void discard(struct unacknowledged *kept)
{
    lam_list_remove(&kept->link);
    release(kept->payload);
    free(kept);
}

static void discard_up_to(struct route_stream *stream, int64_t sequence)
{
    LAM_LIST_EACH(kept, &stream->unacknowledged, struct unacknowledged, link) {
        if (kept->sequence > sequence)
            break;
        discard(kept);
        stream->waited_ticks = 0;
        stream->patience_ticks = FIRST_PATIENCE_TICKS;
    }
}

struct route_header {
    int source, hops, count;
    struct destination *destinations;
    enum lam_route_message type;
    const struct lam_wire *message;
};

/* Passes the message one hop towards each destination other than this node. */
static void forward(const struct route_header *header)
{
    int count = header->count, *hops = lam_allocate(count, sizeof *hops);
    for (int i = 0; i < count; i++) {
        int64_t slot = header->destinations[i].slot;
        bool onward = is_reachable(slot) && slot != lamd.universe.self;
        hops[i] = onward ? lam_universe_next_hop(&lamd.universe, (int)slot) : -1;
    }
    for (int first = 0; first < count; first++) {
        int hop = hops[first];
        struct lam_link *link = hop < 0 ? NULL : lam_neighbour_link(hop);
        if (!link)
            continue;
        struct lam_wire group = {0};
        for (int i = first; i < count; i++)
            if (hops[i] == hop) {
                lam_wire_put_raw(&group, &header->destinations[i], sizeof(struct destination));
                hops[i] = -1;
            }
        lam_link_send(link, LAM_OVERLAY_ROUTED,
                      LAM_WIRE(LAM_NUMBER(header->source), LAM_NUMBER(header->hops + 1),
                               LAM_NUMBER(group.length / sizeof(struct destination)),
                               LAM_REST(&group), LAM_NUMBER(header->type),
                               LAM_REST(header->message)));
        lam_wire_destroy(&group);
    }
    free(hops);
}

static void forward_one(int slot, int64_t sequence, enum lam_route_message type,
                        const struct lam_wire *message)
{
    struct destination destination = {slot, sequence};
    forward(&(struct route_header){lamd.universe.self, 0, 1, &destination, type, message});
}

static void keep_ticking(void)
{
    if (!evtimer_pending(tick, NULL))
        lam_timer_start(tick, TICK_MS);
}

void lam_route_multicast(const int *slots, int count, enum lam_route_message type,
                         struct lam_wire *message)
{
    assert(type != LAM_ROUTE_ACK && handler_of[type]);
    struct routed_payload *payload = lam_allocate(1, sizeof *payload);
    *payload = (struct routed_payload){1, type, *message};
    *message = (struct lam_wire){0};
    struct route_header header = {lamd.universe.self, .type = type, .message = &payload->message};
    header.destinations = lam_allocate(count, sizeof *header.destinations);
    for (int i = 0; i < count; i++) {
        if (slots[i] != lamd.universe.self && !is_reachable(slots[i]))
            continue;
        struct route_stream *stream = stream_at(slots[i]);
        struct unacknowledged *kept = lam_allocate(1, sizeof *kept);
        *kept = (struct unacknowledged){.sequence = ++stream->sent, .payload = payload};
        payload->references++;
        lam_list_append(&stream->unacknowledged, &kept->link);
        header.destinations[header.count++] = (struct destination){slots[i], kept->sequence};
        if (slots[i] == lamd.universe.self)
            event_active(local_delivery, EV_TIMEOUT, 0);
        else
            keep_ticking();
    }
    forward(&header);
    free(header.destinations);
    release(payload);
}

void lam_route_send(int slot, enum lam_route_message type, struct lam_wire *message)
{
    lam_route_multicast(&slot, 1, type, message);
}

static void deliver_locally(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what, (void)context;
    struct lam_list *queue = &stream_at(lamd.universe.self)->unacknowledged;
    while (!lam_list_empty(queue)) {
        struct unacknowledged *kept = LAM_CONTAINER(queue->next, struct unacknowledged, link);
        struct routed_payload *payload = kept->payload;
        struct lam_wire reader = lam_wire_borrow(payload->message.bytes, payload->message.length);
        handler_of[payload->type](lamd.universe.self, &reader);
        lam_wire_destroy(&reader);
        discard(kept);
    }
    if (lam_daemon_is_halting())
        lam_daemon_review();
}

bool lam_route_idle(void)
{
    return lam_list_empty(&stream_at(lamd.universe.self)->unacknowledged);
}

bool lam_route_settled(void)
{
    for (int slot = 0; slot < stream_count; slot++)
        if (streams[slot] && !lam_list_empty(&streams[slot]->unacknowledged))
            return false;
    return true;
}

static void acknowledge(int slot)
{
    struct lam_wire message = *LAM_WIRE(LAM_NUMBER(streams[slot]->taken));
    forward_one(slot, 0, LAM_ROUTE_ACK, &message);
    lam_wire_destroy(&message);
    streams[slot]->owed_bytes = 0;
}

static void take(const struct route_header *header, int64_t sequence, struct lam_wire *message)
{
    struct route_stream *stream = stream_at(header->source);
    if (header->type == LAM_ROUTE_ACK) {
        discard_up_to(stream, lam_wire_get_number(message));
        return;
    }
    bool in_order = sequence == stream->taken + 1;
    stream->taken += in_order;
    stream->owed_bytes += message->length;
    if (stream->owed_bytes >= ACK_BYTES)
        acknowledge(header->source);
    else
        keep_ticking();
    if (in_order)
        handler_of[header->type](header->source, message);
}

void lam_route_receive(struct lam_wire *message)
{
    struct route_header header = {.message = message};
    header.source = lam_wire_get_int(message);
    header.hops = lam_wire_get_int(message);
    header.destinations =
        lam_wire_code_items(message, NULL, &header.count, sizeof *header.destinations);
    header.type = lam_wire_get_int(message);
    if (message->failed || header.hops > MAX_HOPS || !is_reachable(header.source) ||
        (unsigned)header.type >= LAM_ROUTE_MESSAGES)
        return;
    forward(&header);
    for (int i = 0; i < header.count; i++)
        if (header.destinations[i].slot == lamd.universe.self)
            take(&header, header.destinations[i].sequence, message);
}

static void send_again(int slot)
{
    /* Behind a link that is still busy, nothing can be said to be lost. */
    struct lam_link *link = lam_neighbour_link(lam_universe_next_hop(&lamd.universe, slot));
    if (!link || lam_link_backlog(link) > 0)
        return;
    struct route_stream *stream = streams[slot];
    LAM_LIST_EACH(kept, &stream->unacknowledged, struct unacknowledged, link)
        forward_one(slot, kept->sequence, kept->payload->type, &kept->payload->message);
    stream->waited_ticks = 0;
    stream->patience_ticks = LAM_MIN(2 * stream->patience_ticks, MAX_PATIENCE_TICKS);
}

static void on_tick(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what, (void)context;
    for (int slot = 0; slot < stream_count; slot++) {
        struct route_stream *stream = streams[slot];
        if (!stream || slot == lamd.universe.self)
            continue;
        if (stream->owed_bytes > 0)
            acknowledge(slot);
        if (lam_list_empty(&stream->unacknowledged))
            continue;
        if (++stream->waited_ticks >= stream->patience_ticks)
            send_again(slot);
        keep_ticking();
    }
}

void lam_route_retry(void)
{
    for (int slot = 0; slot < stream_count; slot++)
        if (streams[slot])
            streams[slot]->patience_ticks = 1;
}

void lam_route_forget(int slot)
{
    if (slot != lamd.universe.self)
        discard_up_to(stream_at(slot), INT64_MAX);
    lam_route_retry();
}

void lam_route_start(lam_route_handler *const handlers[LAM_ROUTE_MESSAGES])
{
    handler_of = handlers;
    tick = evtimer_new(lamd.base, on_tick, NULL);
    local_delivery = event_new(lamd.base, -1, 0, deliver_locally, NULL);
}
