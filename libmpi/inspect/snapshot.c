/* Answers a query with a snapshot. Messages and requests are described in words and numbers that
 * need no ABI to read. */
#include "libmpi/inspect/snapshot.h"

#include "liblam/util/array.h"
#include "libmpi/coll/collective.h"
#include "libmpi/cr/cr.h"
#include "libmpi/inspect/epochs.h"
#include "libmpi/inspect/waits.h"
#include "libmpi/p2p/request.h"
#include "libmpi/profile/profile.h"
#include "libmpi/profile/timing.h"
#include "rpi/engine/inspect.h"

enum { MOST_POLLS = 1000, MOST_TALLIES = 256 };

struct message_listing {
    const struct lam_query *query;
    struct lam_snapshot *snapshot;
    uint64_t context; /* Of the last message, since looking one up is slow. */
    const struct lam_comm *comm;
};

static enum lam_notation notation_of(const struct lam_type *type)
{
    if (type == lam_type_of(LAM_ID_CHAR) || type == lam_type_of(LAM_ID_CHARACTER))
        return LAM_AS_TEXT;
    if (type->class == LAM_CLASS_REAL)
        return type->form == LAM_FORM_FLOAT || type->form == LAM_FORM_DOUBLE ? LAM_AS_REAL
                                                                             : LAM_AS_BYTES;
    if (type->size > 8)
        return LAM_AS_BYTES;
    if (type->class == LAM_CLASS_SIGNED || type->class == LAM_CLASS_LOGICAL)
        return LAM_AS_SIGNED;
    return type->class == LAM_CLASS_UNSIGNED ? LAM_AS_UNSIGNED : LAM_AS_BYTES;
}

static void describe_message(const struct lam_unmatched *unmatched, const struct lam_comm *comm,
                             struct lam_record_message *message)
{
    const struct lam_envelope *envelope = unmatched->envelope;
    const struct lam_type *type = lam_type_of_basic(envelope->type);
    if (type->size == 0 || envelope->length % (uint64_t)type->size != 0)
        type = lam_type_of(LAM_ID_BYTE);
    bool collective = envelope->lane != LAM_LANE_P2P || (comm && comm->is_private);
    lam_record_set_name(message->comm, comm ? lam_comm_label(comm) : "?");
    lam_record_set_name(message->datatype, type->name);
    message->count = (int64_t)envelope->length / type->size;
    message->bytes = envelope->length;
    message->context = envelope->context;
    message->age_s = unmatched->age_s;
    message->sequence = unmatched->sequence;
    message->source = envelope->rank;
    message->source_world_rank = lam_process_name(&lam_engine, unmatched->process).rank;
    message->dest = comm ? comm->rank : LAM_RECORD_NONE;
    message->tag = collective ? LAM_RECORD_NONE : envelope->tag;
    message->collective = collective;
    message->notation = notation_of(type);
}

static bool list_message(const struct lam_unmatched *message, void *subject)
{
    struct message_listing *listing = subject;
    struct lam_snapshot *snapshot = listing->snapshot;
    const struct lam_query *query = listing->query;
    bool with_contents = query->parts & LAM_QUERY_CONTENTS;
    if (message->envelope->lane == LAM_LANE_CHECK ||
        message->envelope->lane == LAM_LANE_PARTITIONED ||
        (with_contents && message->sequence != (uint64_t)query->sequence))
        return true;
    if (snapshot->message_count == 0 || listing->context != message->envelope->context) {
        listing->context = message->envelope->context;
        listing->comm = lam_comm_of_context(listing->context);
    }
    describe_message(message, listing->comm,
                     LAM_ARRAY_APPEND(snapshot->messages, snapshot->message_count));
    if (with_contents) {
        snapshot->content_bytes = LAM_MIN(message->data_bytes, (uint64_t)query->content_bytes);
        snapshot->contents = lam_duplicate(message->data, snapshot->content_bytes, 1);
    }
    return snapshot->message_count < query->limit;
}

static void list_messages(const struct lam_query *query, struct lam_snapshot *snapshot)
{
    struct message_listing listing = {query, .snapshot = snapshot};
    LAM_ENGINES_EACH(engine, &lam_engine)
        if (snapshot->message_count < query->limit)
            lam_rpi_each_unmatched(engine, list_message, &listing);
}

static enum lam_request_sort sort_of(const struct lam_request *request)
{
    if (request->about.collective)
        return LAM_SORT_COLLECTIVE;
    if (request->ops == &lam_receive_ops)
        return LAM_SORT_RECEIVE;
    return lam_request_is_send(request) ? LAM_SORT_SEND : LAM_SORT_OTHER;
}

static void list_requests(struct lam_snapshot *snapshot, int64_t limit)
{
    LAM_OBJECTS_EACH(request, const struct lam_request, LAM_KIND_REQUEST) {
        if (!request->active || snapshot->request_count >= limit)
            continue;
        struct lam_open_request *open =
            LAM_ARRAY_APPEND(snapshot->requests, snapshot->request_count);
        lam_about_describe(&request->about, &open->about);
        open->sort = sort_of(request);
        open->done = lam_transfer_done(&request->transfer);
    }
}

static void list_counters(struct lam_snapshot *snapshot)
{
    for (int rank = 0; rank < lam_self->size; rank++) {
        struct lam_flow sum = {.rank = rank}, flow;
        bool met = false;
        LAM_ENGINES_EACH(engine, &lam_engine) {
            if (!lam_process_flow(engine, rank, &flow))
                continue;
            sum.sent += flow.sent;
            sum.arrived += flow.arrived;
            met = true;
        }
        if (met)
            *LAM_ARRAY_APPEND(snapshot->flows, snapshot->flow_count) = sum;
    }
    LAM_OBJECTS_EACH(comm, const struct lam_comm, LAM_KIND_COMM) {
        if (snapshot->tally_count == MOST_TALLIES)
            return;
        const uint32_t *calls = comm->coll ? comm->coll->calls : NULL;
        *LAM_ARRAY_APPEND(snapshot->tallies, snapshot->tally_count) = (struct lam_tally){
            comm->context, calls ? calls[LAM_CALLS_BLOCKING] + calls[LAM_CALLS_NONBLOCKING] : 0};
    }
}

void lam_inspect_examine(const struct lam_query *query, struct lam_snapshot *snapshot)
{
    lam_engine_begin_visit(&lam_engine, true);
    lam_sides_cover(&lam_engine);
    /* While the program computes, its messages are still in the channels. */
    LAM_ENGINES_EACH(engine, &lam_engine)
        for (int polls = 0; polls < MOST_POLLS && lam_rpi_poll(engine); polls++)
            continue;
    if (query->parts & LAM_QUERY_NEEDS)
        lam_inspect_waits(snapshot, query->parts);
    if (query->parts & LAM_QUERY_COUNTERS)
        list_counters(snapshot);
    if (query->parts & (LAM_QUERY_MESSAGES | LAM_QUERY_CONTENTS))
        list_messages(query, snapshot);
    if (query->parts & LAM_QUERY_REQUESTS)
        list_requests(snapshot, query->limit);
    if (query->parts & (LAM_QUERY_NEEDS | LAM_QUERY_REQUESTS))
        lam_inspect_epochs(snapshot);
    if (query->parts & LAM_QUERY_TIMING)
        lam_timing_extend(query->timing_ms);
    if (query->parts & LAM_QUERY_PROFILE)
        lam_profile_send_early();
    if (query->parts & LAM_QUERY_CHECKPOINT)
        lam_cr_take_directive(&query->directive, snapshot);
    lam_sides_uncover(&lam_engine);
    lam_engine_end_visit(&lam_engine);
}
