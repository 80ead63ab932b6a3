/* The slots of a relay, and the parcels that carry them. */
#include "libmpi/coll/relay/relay.h"

#include <string.h>

/* The length of a slot that announces a long block. */
enum { LONG = LAM_RELAY_BYTES + 1 };

enum { HOPS_MAX = 32 };

/* Its bytes follow at once, so the next is not aligned. */
struct parcel {
    int32_t slot, length;
};

static const struct parcel last_parcel;

struct lam_relay {
    struct lam_circle circle;
    int first, count;
    bool exact; /* As in the steps, where it is off during the hops. */
    int32_t *lengths;
    char (*blocks)[LAM_RELAY_BYTES];
    char *outgoing, *unused; /* The messages that are on their way lie between these. */
    struct lam_buffer incoming;
};

struct lam_circle_member lam_circle_member_at(struct lam_circle circle, int distance)
{
    const struct lam_comm *comm = circle.comm;
    int own = circle.root == MPI_ROOT ? -1 : comm->rank;
    int place = (own + circle.direction * distance + circle.size) % circle.size;
    if (circle.root == MPI_ROOT || !comm->local)
        return (struct lam_circle_member){comm, place};
    if (place < comm->size)
        return (struct lam_circle_member){comm->local, place};
    return (struct lam_circle_member){comm, circle.root == MPI_UNDEFINED ? place - comm->size
                                                                         : circle.root};
}

static void send_ahead(struct lam_steps *steps, const struct lam_relay *relay,
                       struct lam_buffer data, int distance)
{
    struct lam_circle_member to = lam_circle_member_at(relay->circle, distance);
    lam_steps_send(steps, data, to.rank, to.comm);
}

static void receive_from_behind(struct lam_steps *steps, const struct lam_relay *relay,
                                struct lam_buffer room, int distance)
{
    struct lam_circle_member from = lam_circle_member_at(relay->circle, -distance);
    lam_steps_receive(steps, room, from.rank, from.comm);
}

static size_t bytes_in(struct parcel parcel)
{
    return parcel.length == LONG ? 0 : (size_t)parcel.length;
}

/* Actions */

/* A persistent call comes here at each start. */
static void begin_hops(struct lam_steps *steps, void *state, struct lam_buffer unused, int number)
{
    (void)unused, (void)number;
    struct lam_relay *relay = state;
    memset(relay->lengths, 0, (size_t)relay->count * sizeof *relay->lengths);
    relay->unused = relay->outgoing;
    steps->exact = false;
}

static void end_hops(struct lam_steps *steps, void *state, struct lam_buffer unused, int number)
{
    (void)unused, (void)number;
    const struct lam_relay *relay = state;
    steps->exact = relay->exact;
}

static void fill_slot(struct lam_steps *steps, void *state, struct lam_buffer data, int slot)
{
    struct lam_relay *relay = state;
    int at = slot - relay->first;
    relay->lengths[at] = (int32_t)LAM_MIN(lam_buffer_bytes(data), LONG);
    if (relay->lengths[at] != LONG)
        lam_steps_copy(steps, lam_buffer_of_bytes(relay->blocks[at], LAM_RELAY_BYTES), data);
}

static void send_parcels(struct lam_steps *steps, void *state, struct lam_buffer unused, int bit)
{
    (void)unused;
    struct lam_relay *relay = state;
    char *start = relay->unused, *next = start;
    for (int at = 0; at < relay->count; at++) {
        struct parcel parcel = {relay->first + at, relay->lengths[at]};
        if (parcel.length == 0 || !(parcel.slot & bit))
            continue;
        next = mempcpy(next, &parcel, sizeof parcel);
        next = mempcpy(next, relay->blocks[at], bytes_in(parcel));
        relay->lengths[at] = 0;
    }
    relay->unused = mempcpy(next, &last_parcel, sizeof last_parcel);
    send_ahead(steps, relay, lam_buffer_of_bytes(start, relay->unused - start), bit);
}

static void receive_parcels(struct lam_steps *steps, void *state, struct lam_buffer room, int bit)
{
    memcpy(room.base, &last_parcel, sizeof last_parcel); /* In case the receive fails. */
    receive_from_behind(steps, state, room, bit);
}

static bool fits(const struct lam_relay *relay, struct parcel parcel, ptrdiff_t bytes_left)
{
    return parcel.slot >= relay->first && parcel.slot - relay->first < relay->count &&
           parcel.length > 0 && parcel.length <= LONG &&
           (ptrdiff_t)(bytes_in(parcel) + sizeof last_parcel) <= bytes_left;
}

/* If the ranks disagree about the call, the message may be anything. */
static void store_parcels(struct lam_steps *steps, void *state, struct lam_buffer message,
                          int number)
{
    (void)number;
    struct lam_relay *relay = state;
    relay->unused = relay->outgoing;
    const char *next = message.base, *end = next + message.count;
    for (struct parcel parcel;; next += bytes_in(parcel)) {
        memcpy(&parcel, next, sizeof parcel);
        next += sizeof parcel;
        if (parcel.length == 0)
            return;
        if (!fits(relay, parcel, end - next)) {
            lam_steps_fail_length(steps, -1, 0);
            return;
        }
        relay->lengths[parcel.slot - relay->first] = parcel.length;
        memcpy(relay->blocks[parcel.slot - relay->first], next, bytes_in(parcel));
    }
}

static void empty_slot(struct lam_steps *steps, void *state, struct lam_buffer room, int slot)
{
    struct lam_relay *relay = state;
    int32_t length = relay->lengths[slot - relay->first];
    if (length == LONG) {
        receive_from_behind(steps, relay, room, slot);
        return;
    }
    if (steps->exact && length < lam_buffer_bytes(room))
        lam_steps_fail_length(steps, length, lam_buffer_bytes(room));
    lam_steps_copy(steps, room, lam_buffer_of_bytes(relay->blocks[slot - relay->first], length));
}

/* Steps */

/* Of the room for the worst case, only the pages that are used cost anything. */
struct lam_relay *lam_relay_create(struct lam_steps *steps, struct lam_circle circle, int first,
                                   int count)
{
    int64_t parcels_bytes = count * (int64_t)(sizeof(struct parcel) + LAM_RELAY_BYTES) +
                            HOPS_MAX * (int64_t)sizeof last_parcel;
    struct lam_relay *relay = lam_steps_scratch_bytes(steps, sizeof *relay).base;
    struct lam_relay made = {circle, first, count, .exact = steps->exact};
    made.lengths = lam_steps_scratch_bytes(steps, count * (int64_t)sizeof(int32_t)).base;
    made.blocks = lam_steps_scratch_bytes(steps, count * (int64_t)LAM_RELAY_BYTES).base;
    made.outgoing = lam_steps_scratch_bytes(steps, parcels_bytes).base;
    made.incoming = lam_steps_scratch_bytes(steps, parcels_bytes);
    if (steps->stopped)
        return NULL;
    *relay = made;
    lam_steps_act(steps, begin_hops, relay, lam_buffer_empty(), 0);
    return relay;
}

void lam_relay_load(struct lam_steps *steps, struct lam_relay *relay, int slot,
                    struct lam_buffer data)
{
    if (lam_buffer_bytes(data) > 0)
        lam_steps_act(steps, fill_slot, relay, data, slot);
}

void lam_relay_pass_on(struct lam_steps *steps, struct lam_relay *relay, int bit)
{
    lam_steps_act(steps, send_parcels, relay, lam_buffer_empty(), bit);
}

void lam_relay_take_in(struct lam_steps *steps, struct lam_relay *relay, int bit)
{
    lam_steps_act(steps, receive_parcels, relay, relay->incoming, bit);
    lam_steps_wait(steps);
    lam_steps_act(steps, store_parcels, relay, relay->incoming, 0);
}

void lam_relay_end_hops(struct lam_steps *steps, struct lam_relay *relay)
{
    lam_steps_act(steps, end_hops, relay, lam_buffer_empty(), 0);
}

void lam_relay_send_long(struct lam_steps *steps, const struct lam_relay *relay, int slot,
                         struct lam_buffer data)
{
    if (lam_buffer_bytes(data) > LAM_RELAY_BYTES)
        send_ahead(steps, relay, data, slot);
}

void lam_relay_unload(struct lam_steps *steps, struct lam_relay *relay, int slot,
                      struct lam_buffer room)
{
    lam_steps_act(steps, empty_slot, relay, room, slot);
}
