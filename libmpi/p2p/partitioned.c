/* Partitioned communication.
 *
 * MPI_Psend_init sends a plan, which MPI_Precv_init receives, so the two match in the order of
 * those calls. The plan names a context of its own. Each partition of the sender then travels there
 * as one message, tagged with its number, as soon as it is ready. */
#include "api/p2p.h"
#include "libmpi/observer/observer.h"
#include "rpi/engine/failure.h"
#include "rpi/engine/wait.h"

#include <stdlib.h>

struct partition_plan {
    uint64_t context, partition_bytes, partitions;
};

/* A plan on its way. It may outlive its request. */
struct plan_delivery {
    struct lam_transfer transfer;
    struct partition_plan plan;
    struct lam_request *request;
};

struct part {
    struct lam_transfer transfer;
    struct lam_request *request;
    bool started;
    struct lam_excerpt data;
};

struct partitioned {
    bool sending;
    int partitions; /* As this side counts them. */
    struct lam_data whole;
    struct plan_delivery *delivery; /* NULL once the plan is through. */
    struct partition_plan plan;
    struct part *parts;   /* One for each of the sender's partitions. */
    uint64_t *parts_seen; /* For each of a receiver's partitions: how many of its parts are done. */
    uint64_t pending;     /* Parts that are not done. */
    const struct lam_transfer *failed; /* A part that has failed, `failed_plan`, or NULL. */
    struct lam_transfer failed_plan;   /* Unlike that of a part, its failure is for good. */
};

static void part_done(struct lam_transfer *transfer)
{
    struct lam_request *request = LAM_CONTAINER(transfer, struct part, transfer)->request;
    struct partitioned *state = request->state;
    if (transfer->outcome != LAM_SUCCEEDED)
        state->failed = transfer;
    if (--state->pending == 0)
        lam_request_finish(request);
}

static void start_part(struct lam_request *request, int index)
{
    struct partitioned *state = request->state;
    const struct lam_comm *comm = request->about.comm;
    int peer = request->about.route.rank;
    struct part *part = &state->parts[index];
    uint64_t offset = LAM_MIN((uint64_t)index * state->plan.partition_bytes, state->whole.bytes);
    uint64_t bytes = LAM_MIN(state->plan.partition_bytes, state->whole.bytes - offset);
    *part = (struct part){.request = request, .started = true};
    struct lam_transfer *transfer = &part->transfer;
    transfer->data = lam_data_part(&state->whole, offset, bytes, &part->data);
    transfer->envelope = (struct lam_envelope){.context = state->plan.context,
                                               .lane = LAM_LANE_PARTITIONED,
                                               .rank = state->sending ? comm->rank : peer,
                                               .tag = index,
                                               .type = request->about.type->basic};
    if (LAM_UNLIKELY(lam_observed.messages) && state->sending && peer != MPI_PROC_NULL)
        LAM_OBSERVE(partition_sending, bytes, request->about.route, comm);
    if (comm->health.revoked)
        lam_p2p_refuse(transfer, comm, LAM_LANE_PARTITIONED);
    else if (peer == MPI_PROC_NULL)
        transfer->outcome = LAM_SUCCEEDED;
    else if (state->sending)
        lam_rpi_send(&lam_engine, transfer, comm->remote->processes[peer]);
    else
        lam_rpi_receive(&lam_engine, transfer, comm->remote->processes[peer]);
    if (lam_transfer_done(transfer))
        part_done(transfer);
    else
        transfer->on_done = part_done;
}

static int start(struct lam_request *request)
{
    struct partitioned *state = request->state;
    if (!state->sending && state->delivery)
        return MPI_SUCCESS; /* The plan's arrival starts it. */
    if (state->failed != &state->failed_plan)
        state->failed = NULL;
    if (!state->parts)
        state->parts = lam_allocate(state->plan.partitions, sizeof *state->parts);
    if (state->parts_seen)
        memset(state->parts_seen, 0, (size_t)state->partitions * sizeof *state->parts_seen);
    state->pending = state->plan.partitions;
    if (state->pending == 0)
        lam_request_finish(request);
    for (int i = 0; (uint64_t)i < state->plan.partitions; i++) {
        if (state->sending)
            state->parts[i].started = false;
        else
            start_part(request, i);
    }
    return MPI_SUCCESS;
}

static void plan_delivered(struct lam_transfer *transfer)
{
    struct plan_delivery *delivery = LAM_CONTAINER(transfer, struct plan_delivery, transfer);
    struct lam_request *request = delivery->request;
    if (request) {
        struct partitioned *state = request->state;
        state->delivery = NULL;
        state->plan = delivery->plan;
        if (transfer->outcome != LAM_SUCCEEDED) {
            state->failed_plan = *transfer;
            state->failed = &state->failed_plan;
        }
        if (!state->sending && request->active)
            start(request);
    }
    free(delivery);
}

static int result(struct lam_request *request, MPI_Status *status)
{
    const struct partitioned *state = request->state;
    if (state->failed && state->failed->outcome == LAM_CANCELLED)
        return lam_fail_comm(request->about.comm);
    if (state->failed)
        return lam_p2p_result(state->failed, status);
    struct lam_route route = request->about.route;
    lam_status_store(status, route.rank, route.rank == MPI_PROC_NULL ? MPI_ANY_TAG : route.tag,
                     (int64_t)(state->plan.partitions * state->plan.partition_bytes));
    return MPI_SUCCESS;
}

static int destroy(struct lam_request *request)
{
    struct partitioned *state = request->state;
    if (state->delivery)
        state->delivery->request = NULL;
    free(state->parts);
    free(state->parts_seen);
    free(state);
    return MPI_SUCCESS;
}

static const struct lam_request_ops ops = {
    .start = start, .result = result, .destroy = destroy, .made_of_transfers = true};

void lam_partitioned_withdraw(const struct lam_comm *comm)
{
    LAM_OBJECTS_EACH(request, const struct lam_request, LAM_KIND_REQUEST) {
        if (request->ops == &ops && request->about.comm == comm)
            lam_rpi_withdraw(&lam_engine,
                             ((const struct partitioned *)request->state)->plan.context,
                             1U << LAM_LANE_PARTITIONED);
    }
}

static struct lam_request *create(struct lam_partitioned_buffer buffer, struct lam_route route,
                                  struct lam_comm *comm, bool sending)
{
    static uint64_t plans_made;
    struct lam_request *request =
        lam_request_create(&ops, lam_about_message(buffer.whole, route, comm), true);
    struct partitioned *state = lam_allocate(1, sizeof *state);
    request->state = state;
    state->sending = sending;
    state->partitions = buffer.partitions;
    state->whole = lam_buffer_data(buffer.whole);
    if (sending) {
        state->plan =
            (struct partition_plan){comm->context + ++plans_made * 0x9e3779b97f4a7c15U,
                                    state->whole.bytes / (uint64_t)LAM_MAX(buffer.partitions, 1),
                                    (uint64_t)buffer.partitions};
    }
    if (route.rank != MPI_PROC_NULL)
        LAM_OBSERVE(partitioned, buffer.whole, buffer.partitions, route, comm, sending);
    struct plan_delivery *delivery = lam_allocate(1, sizeof *delivery);
    state->delivery = delivery;
    delivery->plan = state->plan;
    delivery->request = request;
    struct lam_buffer plan = lam_buffer_of_bytes(&delivery->plan, sizeof delivery->plan);
    if (sending)
        lam_p2p_send(&delivery->transfer, plan, route, comm, LAM_LANE_PARTITIONED, 0);
    else
        lam_p2p_receive(&delivery->transfer, plan, route, comm, LAM_LANE_PARTITIONED);
    if (lam_transfer_done(&delivery->transfer))
        plan_delivered(&delivery->transfer);
    else
        delivery->transfer.on_done = plan_delivered;
    return request;
}

int lam_psend_init(struct lam_partitioned_buffer data, struct lam_route to, struct lam_comm *comm,
                   struct lam_info *info, struct lam_request **request)
{
    (void)info;
    *request = create(data, to, comm, true);
    return MPI_SUCCESS;
}

int lam_precv_init(struct lam_partitioned_buffer room, struct lam_route from, struct lam_comm *comm,
                   struct lam_info *info, struct lam_request **request)
{
    (void)info;
    *request = create(room, from, comm, false);
    return MPI_SUCCESS;
}

static int check_partition(const struct lam_request *request, bool sending, int partition)
{
    const struct partitioned *state = request->state;
    int rc = MPI_SUCCESS;
    if (request->ops != &ops || state->sending != sending)
        rc = lam_fail(MPI_ERR_REQUEST, "request did not come from %s",
                      sending ? "MPI_Psend_init" : "MPI_Precv_init");
    else if (partition < 0 || partition >= state->partitions)
        rc = lam_fail(MPI_ERR_ARG, "partition is %d, but the request has partitions 0 to %d",
                      partition, state->partitions - 1);
    else if (sending && !request->active)
        rc = lam_fail(MPI_ERR_REQUEST, "request has not been started");
    else if (sending && state->parts[partition].started)
        rc = lam_fail(MPI_ERR_ARG, "partition %d has been marked as ready already", partition);
    return lam_request_blame(request, rc);
}

int lam_pready(int partition, struct lam_request *request)
{
    int rc = check_partition(request, true, partition);
    if (rc != MPI_SUCCESS)
        return rc;
    LAM_OBSERVE(partition_ready, request, partition);
    start_part(request, partition);
    return MPI_SUCCESS;
}

int lam_pready_range(int low, int high, struct lam_request *request)
{
    int rc = low <= high ? check_partition(request, true, high) : MPI_SUCCESS;
    for (int partition = low; rc == MPI_SUCCESS && partition <= high; partition++)
        rc = lam_pready(partition, request);
    return rc;
}

int lam_pready_list(int count, const int *partitions, struct lam_request *request)
{
    int rc = MPI_SUCCESS;
    for (int i = 0; rc == MPI_SUCCESS && i < count; i++)
        rc = lam_pready(partitions[i], request);
    return rc;
}

struct arrival_query {
    const struct lam_request *request;
    uint64_t partition;
};

static bool has_arrived(void *subject)
{
    const struct arrival_query *query = subject;
    struct partitioned *state = query->request->state;
    if (lam_transfer_done(&query->request->transfer))
        return true;
    uint64_t bytes = state->whole.bytes / (uint64_t)state->partitions;
    uint64_t part_bytes = state->plan.partition_bytes;
    if (state->delivery || part_bytes == 0)
        return false;
    if (!state->parts_seen)
        state->parts_seen = lam_allocate((size_t)state->partitions, sizeof *state->parts_seen);
    uint64_t start = query->partition * bytes, *seen = &state->parts_seen[query->partition];
    for (uint64_t i = start / part_bytes + *seen;
         i < state->plan.partitions && i * part_bytes < start + bytes; i++, ++*seen)
        if (!lam_transfer_done(&state->parts[i].transfer))
            return false;
    return true;
}

int lam_parrived(struct lam_request *request, int partition, bool *flag)
{
    int rc = request ? check_partition(request, false, partition) : MPI_SUCCESS;
    if (rc == MPI_SUCCESS)
        *flag = !request || !request->active ||
                lam_rpi_test(&lam_engine, has_arrived,
                             &(struct arrival_query){request, (uint64_t)partition});
    return rc;
}
