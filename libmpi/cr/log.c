/* The log: what crosses this rank's cut, kept in memory until the checkpoint is sealed. */
#include "libmpi/cr/log.h"

#include "liblam/util/array.h"
#include "liblam/util/checksum.h"
#include "libmpi/cr/attempt.h"
#include "libmpi/cr/entry.h"
#include "libmpi/cr/inventory.h"
#include "libmpi/cr/marker.h"
#include "libmpi/engine/engine.h"
#include "rpi/engine/inspect.h"
#include "rpi/engine/replay.h"

#include <assert.h>
#include <stdlib.h>

struct logged {
    struct lam_entry entry; /* It has no lineage until the log is complete, and never owns one. */
    uint64_t context;
    uint32_t id;
    size_t place;                       /* In the log. */
    const struct lam_envelope *awaited; /* Of a wildcard's receive that is not done. */
};

static struct {
    struct logged *items;
    size_t count;
    size_t first_awaited; /* No item before it is awaited. */
    long incomplete;      /* Late messages whose data is on its way. */
    bool has_unmatched;   /* The late messages that are unmatched have been logged. */
    bool complete;
} state;

/* A dropped item keeps its place, which may be the ticket of a fetch, but is not written. */
static void drop(struct logged *item)
{
    item->entry.kind = LAM_ENTRY_END;
}

static bool is_dropped(const struct logged *item)
{
    return item->entry.kind == LAM_ENTRY_END;
}

static struct logged *append(enum lam_entry_kind kind, const struct lam_envelope *envelope,
                             int process)
{
    struct logged *item = LAM_ARRAY_APPEND(state.items, state.count);
    *item = (struct logged){.entry = {.kind = kind,
                                      .process = process,
                                      .rank = envelope->rank,
                                      .tag = envelope->tag,
                                      .length = envelope->length},
                            .context = envelope->context,
                            .id = envelope->id,
                            .place = state.count - 1};
    return item;
}

static struct logged *append_late(const struct lam_envelope *envelope, int process)
{
    char *data = calloc(envelope->length + 1, 1);
    if (!data) {
        lam_attempt_refuse("has no memory to log a message of %ju bytes",
                           (uintmax_t)envelope->length);
        return NULL;
    }
    struct logged *item = append(LAM_ENTRY_LATE, envelope, process);
    item->entry.data = data;
    return item;
}

static void refuse_crossing(const struct lam_envelope *envelope, int process)
{
    static const char *const what[] = {[LAM_LANE_P2P] = "an operation",
                                       [LAM_LANE_COLLECTIVE] = "a collective",
                                       [LAM_LANE_CREATION] = "the making of a communicator",
                                       [LAM_LANE_PARTITIONED] = "a partitioned message"};
    const struct lam_comm *comm = lam_comm_of_context(envelope->context);
    lam_attempt_refuse("and rank %d are on different sides of the safe point in %s%s%s", process,
                       envelope->lane < LAM_LENGTH(what) ? what[envelope->lane] : what[0],
                       comm ? " on " : "", comm ? lam_comm_label(comm) : "");
}

/* Whether a message goes into the log. What --check says about messages need not. */
static bool crosses(const struct lam_envelope *envelope, int process)
{
    if (!lam_attempt_is_between(LAM_CR_WATCHING, LAM_CR_ENDED) || state.complete ||
        process >= lam_self->size || envelope->lane == LAM_LANE_CHECK)
        return false;
    bool sent_after_cut = lam_marker_precedes(process, envelope->id);
    bool received_after_cut = lam_attempt.stage >= LAM_CR_CUT;
    if (sent_after_cut == received_after_cut)
        return false;
    if (envelope->lane != LAM_LANE_P2P)
        refuse_crossing(envelope, process);
    return envelope->lane == LAM_LANE_P2P;
}

void lam_log_accept(const struct lam_transfer *receive, int process)
{
    if (lam_attempt.stage >= LAM_CR_CUT && crosses(&receive->envelope, process))
        state.incomplete++;
}

uint64_t lam_log_checksum(const struct lam_data *data, uint64_t bytes)
{
    XXH64_state_t sum;
    XXH64_reset(&sum, 0);
    char piece[4096];
    for (uint64_t at = 0, count; at < bytes; at += count) {
        count = LAM_MIN(bytes - at, sizeof piece);
        lam_data_read(data, at, piece, count);
        XXH64_update(&sum, piece, count);
    }
    return XXH64_digest(&sum);
}

static void settle(struct logged *wildcard)
{
    wildcard->entry.rank = wildcard->awaited->rank;
    wildcard->awaited = NULL;
}

static void settle_wildcard_of(const struct lam_transfer *receive)
{
    while (state.first_awaited < state.count && !state.items[state.first_awaited].awaited)
        state.first_awaited++;
    for (size_t i = state.first_awaited; i < state.count; i++)
        if (state.items[i].awaited == &receive->envelope) {
            settle(&state.items[i]);
            return;
        }
}

void lam_log_receive(const struct lam_transfer *receive, int process, enum lam_outcome outcome)
{
    const struct lam_envelope *envelope = &receive->envelope;
    if (lam_attempt_is_between(LAM_CR_CUT, LAM_CR_FLUSHED))
        settle_wildcard_of(receive);
    if (outcome != LAM_SUCCEEDED && outcome != LAM_TRUNCATED) {
        if (outcome != LAM_CANCELLED)
            lam_attempt_refuse("had a receive fail");
        return;
    }
    if (!crosses(envelope, process))
        return;
    uint64_t taken = LAM_MIN(envelope->length, receive->data.bytes);
    if (lam_attempt.stage < LAM_CR_CUT) {
        struct lam_entry *entry = &append(LAM_ENTRY_EARLY, envelope, process)->entry;
        entry->taken = taken;
        entry->checksum = lam_log_checksum(&receive->data, taken);
        return;
    }
    /* lam_log_accept() has counted it. */
    if (lam_envelope_is_long(envelope) && process != lam_self->name.rank)
        state.incomplete--;
    /* Once the unmatched ones have been logged, a short one is there already. */
    struct logged *item = state.has_unmatched && !lam_envelope_is_long(envelope)
                              ? NULL
                              : append_late(envelope, process);
    if (item)
        lam_data_read(&receive->data, 0, item->entry.data, taken);
}

/* The program may keep what the status says, so a message from beyond the cut is an early one. */
void lam_log_probe(const struct lam_envelope *found, int process)
{
    if (lam_attempt.stage >= LAM_CR_CUT || !crosses(found, process))
        return;
    /* A program may poll. Any further repeats go when the log is put in order. */
    for (size_t i = state.count; i > 0 && state.items[i - 1].entry.kind == LAM_ENTRY_PROBED; i--)
        if (state.items[i - 1].id == found->id && state.items[i - 1].entry.process == process)
            return;
    append(LAM_ENTRY_PROBED, found, process);
}

void lam_log_wildcard(const struct lam_envelope *matched, int tag, bool done)
{
    if (!lam_attempt_is_between(LAM_CR_CUT, LAM_CR_FLUSHED))
        return;
    struct logged *item = append(LAM_ENTRY_WILDCARD, matched, LAM_ANY);
    item->entry.tag = tag;
    item->awaited = done ? NULL : matched;
}

void lam_log_end_wildcards(void)
{
    for (size_t i = state.first_awaited; i < state.count; i++)
        if (state.items[i].awaited)
            settle(&state.items[i]);
}

void lam_log_take_copy(int ticket, uint64_t length, uint64_t offset, const void *bytes,
                       size_t count)
{
    struct lam_entry *entry = &state.items[ticket].entry;
    if (length == entry->length)
        lam_copy(entry->data + offset, bytes, count);
    else
        drop(&state.items[ticket]);
    if (offset + count == length)
        state.incomplete--;
}

static bool log_unmatched(const struct lam_unmatched *message, void *unused)
{
    (void)unused;
    const struct lam_envelope *envelope = message->envelope;
    /* Nobody can ever receive a message on a communicator that all its members have freed. */
    bool stray = envelope->lane != LAM_LANE_PARTITIONED && envelope->lane != LAM_LANE_CREATION &&
                 !lam_inventory_find(envelope->context);
    struct logged *item = !stray && crosses(envelope, message->process)
                              ? append_late(envelope, message->process)
                              : NULL;
    /* A short one is with its sender too, if a rank has sent it to itself synchronously. */
    if (item && !lam_envelope_is_long(envelope) && message->data_bytes == envelope->length) {
        lam_copy(item->entry.data, message->data, envelope->length);
    } else if (item && envelope->length > 0) {
        state.incomplete++;
        lam_marker_fetch(message->process, envelope->id, (int)item->place);
    }
    return true;
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_place(const void *one, const void *other)
{
    return compare((int64_t)((const struct logged *)one)->place,
                   (int64_t)((const struct logged *)other)->place);
}

static int by_sender_and_place(const void *one, const void *other)
{
    const struct logged *a = one, *b = other;
    int order = compare(a->entry.process, b->entry.process);
    return order ? order : by_place(a, b);
}

static int by_sender_and_id(const void *one, const void *other)
{
    const struct logged *a = one, *b = other;
    int process = a->entry.process;
    int order = process != b->entry.process || process == LAM_ANY
                    ? 0
                    : compare(lam_marker_offset(process, a->id), lam_marker_offset(process, b->id));
    return order ? order : by_sender_and_place(a, b);
}

/* Messages were logged as they were received. Those of each sender now change places among
 * themselves, so as to stand in the order in which they were sent. */
static void put_in_order(void)
{
    size_t *places = lam_allocate(state.count, sizeof *places);
    qsort(state.items, state.count, sizeof *state.items, by_sender_and_place);
    for (size_t i = 0; i < state.count; i++)
        places[i] = state.items[i].place;
    qsort(state.items, state.count, sizeof *state.items, by_sender_and_id);
    struct logged *last = NULL;
    for (struct logged *item = state.items; item < state.items + state.count; item++) {
        item->place = places[item - state.items];
        if (is_dropped(item) || item->entry.kind == LAM_ENTRY_WILDCARD)
            continue;
        /* A message may have been both probed and received, and a long one fetched and received. */
        if (last && last->entry.process == item->entry.process && last->id == item->id)
            drop(last->entry.kind == LAM_ENTRY_PROBED ? last : item);
        last = item;
    }
    qsort(state.items, state.count, sizeof *state.items, by_place);
    free(places);
}

static void find_lineage(struct logged *item)
{
    const struct lam_inventory_entry *comm = lam_inventory_find(item->context);
    item->entry.lineage = comm ? comm->lineage : NULL;
    if (item->entry.lineage)
        return;
    if (!is_dropped(item) && item->entry.kind != LAM_ENTRY_WILDCARD)
        refuse_crossing(&(struct lam_envelope){.context = item->context}, item->entry.process);
    drop(item);
}

bool lam_log_complete(void)
{
    /* A message that MPI_Mprobe has taken is out of sight until it is received. */
    if (!state.has_unmatched && !lam_inventory_has_probed()) {
        lam_rpi_each_unmatched(&lam_engine, log_unmatched, NULL);
        state.has_unmatched = true;
    }
    if (!state.has_unmatched || state.incomplete > 0)
        return false;
    if (state.count > 0)
        put_in_order();
    for (size_t i = 0; i < state.count; i++)
        find_lineage(&state.items[i]);
    state.complete = true;
    return true;
}

void lam_log_write(struct lam_stored *file)
{
    assert(state.complete);
    for (size_t i = 0; i < state.count; i++)
        if (!is_dropped(&state.items[i]))
            lam_entry_put(file, &state.items[i].entry);
    lam_stored_put_number(file, LAM_ENTRY_END);
}

void lam_log_forget(void)
{
    for (size_t i = 0; i < state.count; i++)
        free(state.items[i].entry.data);
    free(state.items);
    memset(&state, 0, sizeof state);
}
