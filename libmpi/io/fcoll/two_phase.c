/* The `two_phase` module, and `auto`, which uses it only for the accesses that gain by it.
 *
 * An access has three stages: the ranks share a summary of what they touch, then exchange the data,
 * and then share their failures, so that an aggregator's reaches the ranks whose data it held. */
#include "libmpi/coll/collective.h"
#include "libmpi/io/disk.h"
#include "libmpi/io/fcoll/exchange.h"
#include "libmpi/op/op.h"

#include <assert.h>
#include <stdlib.h>

enum {
    SAMPLED_PIECES = 64,
    /* With larger pieces, a rank's own system calls cost less than the exchange's copies. */
    SMALL_PIECE_BYTES = 16 << 10,
    /* If the ranks together want less of their range than one part in this many, it is mostly
     * holes, and aggregators have nothing to join. */
    SPARSEST = 4,
};

/* follow() calls this itself for a transfer that is done at once. The exchange is advancing then.
 */
static void message_done(struct lam_transfer *transfer)
{
    struct lam_fcoll_exchange_message *message =
        LAM_CONTAINER(transfer, struct lam_fcoll_exchange_message, transfer);
    struct lam_io *access = message->exchange->access;
    bool was_busy = message->busy;
    message->busy = false;
    if (access->lost_rc == MPI_SUCCESS)
        access->lost_rc = lam_p2p_result(transfer, NULL);
    if (access->lost_rc != MPI_SUCCESS)
        lam_health_abandon(message->exchange->comm);
    if (was_busy)
        lam_fcoll_exchange_advance(message->exchange);
}

static void follow(struct lam_fcoll_exchange *exchange, struct lam_fcoll_exchange_message *message)
{
    message->exchange = exchange;
    message->busy = !lam_transfer_done(&message->transfer);
    if (message->busy)
        message->transfer.on_done = message_done;
    else
        message_done(&message->transfer);
}

void lam_fcoll_exchange_send(struct lam_fcoll_exchange *exchange,
                             struct lam_fcoll_exchange_message *message, int rank, int tag)
{
    assert(!message->busy);
    const struct lam_comm *comm = exchange->comm;
    message->transfer.envelope = (struct lam_envelope){.type = lam_type_of(LAM_ID_BYTE)->basic};
    lam_p2p_address(&message->transfer.envelope, comm->rank, tag, comm, LAM_LANE_P2P);
    if (lam_lane_is_closed(&comm->health, LAM_LANE_P2P))
        lam_p2p_refuse(&message->transfer, comm, LAM_LANE_P2P);
    else
        lam_rpi_send(&lam_engine, &message->transfer, comm->group->processes[rank]);
    follow(exchange, message);
}

void lam_fcoll_exchange_receive(struct lam_fcoll_exchange *exchange,
                                struct lam_fcoll_exchange_message *message, int rank, int tag)
{
    assert(!message->busy);
    const struct lam_comm *comm = exchange->comm;
    lam_p2p_address(&message->transfer.envelope, rank, tag, comm, LAM_LANE_P2P);
    if (lam_lane_is_closed(&comm->health, LAM_LANE_P2P))
        lam_p2p_refuse(&message->transfer, comm, LAM_LANE_P2P);
    else
        lam_rpi_receive(&lam_engine, &message->transfer,
                        rank == LAM_ANY ? LAM_ANY : comm->group->processes[rank]);
    follow(exchange, message);
}

struct lam_batch *lam_batches_take(struct lam_batch *batches[LAM_BATCHES])
{
    for (int i = 0; i < LAM_BATCHES; i++) {
        if (!batches[i])
            batches[i] = lam_allocate(1, sizeof *batches[i]);
        if (!lam_batch_is_busy(batches[i]))
            return batches[i];
    }
    return NULL;
}

bool lam_batches_are_idle(struct lam_batch *const batches[LAM_BATCHES])
{
    for (int i = 0; i < LAM_BATCHES && batches[i]; i++)
        if (lam_batch_is_busy(batches[i]))
            return false;
    return true;
}

static void destroy(struct lam_fcoll_exchange *exchange)
{
    lam_fcoll_client_destroy(&exchange->client);
    lam_fcoll_aggregator_destroy(&exchange->aggregator);
    lam_health_dedicate(exchange->comm, true, NULL); /* A request may hold it longer. */
    lam_comm_release(exchange->comm);
    free(exchange->all);
    free(exchange);
}

static void finish(struct lam_fcoll_exchange *exchange)
{
    struct lam_io *access = exchange->access;
    access->failure = (int)exchange->failure;
    if (access->failure || access->lost_rc != MPI_SUCCESS)
        access->moved = 0;
    destroy(exchange);
    lam_io_finish(access);
}

static void collective_done(struct lam_transfer *transfer)
{
    struct lam_request *request = LAM_CONTAINER(transfer, struct lam_request, transfer);
    struct lam_fcoll_exchange *exchange = request->waiter;
    int rc = request->ops->result ? request->ops->result(request, NULL) : MPI_SUCCESS;
    exchange->access->meeting = NULL;
    lam_request_destroy(request);
    if (rc == MPI_SUCCESS) {
        exchange->next_stage(exchange);
    } else {
        exchange->access->lost_rc = rc;
        finish(exchange);
    }
}

/* Starts a collective, and goes on to `next_stage` once that is done. With `is_meeting`, it is the
 * one in which the access waits for the other ranks to come. */
static void start_collective(struct lam_fcoll_exchange *exchange, struct lam_collective call,
                             bool is_meeting,
                             void (*next_stage)(struct lam_fcoll_exchange *exchange))
{
    struct lam_request *request = NULL;
    call.comm = exchange->comm;
    call.internal = true;
    int rc = lam_coll_run(&call, (struct lam_coll_form){&request, false});
    if (rc != MPI_SUCCESS) {
        exchange->access->lost_rc = rc;
        finish(exchange);
        return;
    }
    if (is_meeting)
        exchange->access->meeting = request;
    exchange->next_stage = next_stage;
    request->waiter = exchange;
    if (lam_transfer_done(&request->transfer))
        collective_done(&request->transfer);
    else
        request->transfer.on_done = collective_done;
}

void lam_fcoll_exchange_advance(struct lam_fcoll_exchange *exchange)
{
    bool client_done = lam_fcoll_client_advance(exchange);
    if (!lam_fcoll_aggregator_advance(exchange) || !client_done)
        return;
    struct lam_buffer failure = {&exchange->failure, 1, lam_type_of(LAM_ID_INT64_T)};
    struct lam_collective greatest = {LAM_ALLREDUCE, .send.first = {MPI_IN_PLACE, 1, failure.type},
                                      .receive.first = failure, .op = lam_op_of(LAM_ID_MAX)};
    start_collective(exchange, greatest, false, finish);
}

/* Also finds the range that the ranks touch. */
static bool is_worthwhile(struct lam_fcoll_exchange *exchange)
{
    double bytes = 0, pieces = 0, reach = 0;
    bool ascending = true;
    exchange->low = INT64_MAX;
    for (int rank = 0; rank < exchange->comm->size; rank++) {
        const struct lam_summary *summary = &exchange->all[rank];
        if (summary->bytes == 0)
            continue;
        exchange->low = LAM_MIN(exchange->low, summary->low);
        exchange->high = LAM_MAX(exchange->high, summary->high);
        ascending &= summary->ascending;
        bytes += (double)summary->bytes;
        pieces += (double)summary->bytes / (double)summary->piece_bytes;
        reach += (double)(summary->high - summary->low);
    }
    if (bytes == 0 || !ascending)
        return false;
    if (!exchange->chooses)
        return true;
    /* Sieving reads all of a rank's reach. That costs less than an exchange until three overlap. */
    double range = (double)(exchange->high - exchange->low);
    return bytes / pieces < SMALL_PIECE_BYTES && bytes * SPARSEST >= range &&
           reach >= range * (exchange->access->writing ? 1.5 : 2.5);
}

static void exchange_or_not(struct lam_fcoll_exchange *exchange)
{
    struct lam_io *access = exchange->access;
    if (!is_worthwhile(exchange)) {
        destroy(exchange);
        lam_io_start_alone(access);
        return;
    }
    lam_fcoll_client_start(exchange);
    lam_fcoll_aggregator_start(exchange);
    lam_fcoll_exchange_advance(exchange);
}

static struct lam_summary summarise(const struct lam_io *access)
{
    const struct lam_file_view *view = &access->file->view;
    int64_t bytes = lam_buffer_bytes(access->buffer), sampled = 0, pieces = 0;
    if (bytes == 0)
        return (struct lam_summary){0};
    struct lam_view_iterator iterator;
    for (lam_view_iterator_start(&iterator, view, access->position, bytes);
         iterator.piece.bytes > 0 && pieces < SAMPLED_PIECES; pieces++) {
        sampled += iterator.piece.bytes;
        lam_view_iterator_advance(&iterator, iterator.piece.bytes);
    }
    struct lam_span cover = lam_file_view_cover(view, access->position, bytes);
    return (struct lam_summary){cover.offset, cover.offset + cover.bytes, bytes,
                                sampled / LAM_MAX(pieces, 1), view->ascending};
}

/* The largest power of two of which two domains, with their bits, fit in the buffer. */
static int64_t domain_bytes_for(int64_t buffer_bytes)
{
    int64_t bytes = 64;
    while (2 * (2 * bytes + 2 * bytes / 8) <= buffer_bytes)
        bytes *= 2;
    return bytes;
}

static void start(struct lam_io *access, bool chooses)
{
    struct lam_file *file = access->file;
    if (file->hints.buffering == 0 || (chooses && file->comm->size == 1)) {
        lam_io_start_alone(access);
        return;
    }
    struct lam_fcoll_exchange *exchange = lam_allocate(1, sizeof *exchange);
    exchange->access = access;
    exchange->comm = lam_comm_of_part(file->comm, file->comm->group);
    lam_health_dedicate(exchange->comm, true, file->comm);
    memcpy(exchange->comm->name, file->comm->name, sizeof file->comm->name);
    exchange->chooses = chooses && file->hints.buffering != 1;
    exchange->domain_bytes = domain_bytes_for(file->hints.buffer_bytes);
    exchange->aggregators = (int)file->hints.aggregators;
    exchange->mine = summarise(access);
    exchange->all = lam_allocate((size_t)file->comm->size, sizeof *exchange->all);

    struct lam_collective summaries = {
        LAM_ALLGATHER, .send.first = lam_buffer_of_bytes(&exchange->mine, sizeof exchange->mine),
        .receive.first = lam_buffer_of_bytes(exchange->all, sizeof exchange->mine)};
    start_collective(exchange, summaries, true, exchange_or_not);
}

static void start_always(struct lam_io *access)
{
    start(access, false);
}

static void start_by_pattern(struct lam_io *access)
{
    start(access, true);
}

static const struct lam_fcoll_ops two_phase_ops = {.start = start_always};
static const struct lam_ssi_module two_phase = {
    .kind = LAM_SSI_FCOLL, .name = "two_phase", .priority = 20, .ops = &two_phase_ops};
LAM_SSI_REGISTER(two_phase);

static const struct lam_fcoll_ops automatic_ops = {.start = start_by_pattern};
static const struct lam_ssi_module automatic = {
    .kind = LAM_SSI_FCOLL, .name = "auto", .priority = 30, .ops = &automatic_ops};
LAM_SSI_REGISTER(automatic);
