/* Describes waits and unmatched messages, in words and numbers that need no ABI to read. */
#include "libmpi/p2p/inspect.h"

#include "libmpi/p2p/wait.h"

static void set_name(char name[LAM_RECORD_NAME], const char *text)
{
    size_t length = strnlen(text, LAM_RECORD_NAME - 1);
    memcpy(name, text, length);
    name[length] = '\0';
}

static int32_t shown(int value, int wildcard)
{
    return value >= 0 ? value : value == wildcard ? LAM_RECORD_ANY : LAM_RECORD_NONE;
}

void lam_inspect_wait(const void *subject, struct lam_record_wait *record)
{
    const struct lam_about *about = lam_call->about ? lam_call->about : subject;
    const struct lam_about nothing = LAM_ABOUT_NOTHING;
    if (!about)
        about = &nothing;
    const struct lam_comm *comm = about->comm;
    set_name(record->call, lam_call->name);
    set_name(record->comm, comm ? lam_comm_label(comm) : "");
    set_name(record->datatype, !about->type           ? ""
                               : about->type->name[0] ? about->type->name
                                                      : "derived");
    record->count = about->count;
    record->comm_rank = comm ? comm->rank : LAM_RECORD_NONE;
    record->comm_size = comm ? comm->size : 0;
    record->context = comm ? comm->context : 0;
    record->peer = comm ? shown(about->route.rank, MPI_ANY_SOURCE) : LAM_RECORD_NONE;
    record->peer_world_rank = comm && record->peer >= 0
                                  ? lam_process_name(comm->remote->processes[record->peer]).rank
                                  : record->peer;
    record->tag =
        comm && !about->collective ? shown(about->route.tag, MPI_ANY_TAG) : LAM_RECORD_NONE;
    record->collective = about->collective;
    record->caller = (uintptr_t)lam_call->caller;
}

struct listing {
    struct lam_record_message *messages;
    size_t count, room, limit;
    uint64_t context; /* Of the last message, since looking one up is slow. */
    const struct lam_comm *comm;
};

static bool list(const struct lam_envelope *envelope, int process, uint64_t sequence, void *subject)
{
    struct listing *listing = subject;
    if (listing->count == listing->limit)
        return false;
    if (listing->count == listing->room) {
        listing->room = 2 * listing->room + 16;
        listing->messages =
            lam_reallocate(listing->messages, listing->room, sizeof *listing->messages);
    }
    if (listing->count == 0 || listing->context != envelope->context)
        listing->comm = lam_comm_of_context(listing->context = envelope->context);
    const struct lam_type *type = lam_type_of_basic(envelope->type);
    if (type->size == 0 || envelope->length % (uint64_t)type->size != 0)
        type = lam_type_of(MPI_BYTE);
    bool collective = envelope->lane == LAM_LANE_COLLECTIVE || envelope->lane == LAM_LANE_CREATION;

    struct lam_record_message *message = &listing->messages[listing->count++];
    memset(message, 0, sizeof *message);
    set_name(message->comm, listing->comm ? lam_comm_label(listing->comm) : "?");
    set_name(message->datatype, type->name);
    message->count = (int64_t)envelope->length / type->size;
    message->bytes = envelope->length;
    message->sequence = sequence;
    message->source = envelope->rank;
    message->source_world_rank = lam_process_name(process).rank;
    message->dest = listing->comm ? listing->comm->rank : LAM_RECORD_NONE;
    message->tag = collective ? LAM_RECORD_NONE : envelope->tag;
    message->collective = collective;
    return true;
}

struct lam_record_message *lam_inspect_messages(size_t limit, size_t *count)
{
    enum { MOST_POLLS = 1000 };
    struct listing listing = {.limit = limit};
    lam_engine_begin_visit(true);
    /* While the program computes, its messages are still in the channels. */
    for (int polls = 0; polls < MOST_POLLS && lam_rpi_poll(); polls++)
        continue;
    lam_rpi_each_unexpected(list, &listing);
    lam_engine_end_visit();
    *count = listing.count;
    return listing.messages;
}
