/* Follows each call's operation (operation.h) into its request, and on to that request's end.
 *
 * The fast paths that make, start and complete requests announce nothing. A call shows its requests
 * as it begins, and what it did to them is read from their states as it ends. */
#include "liblam/util/array.h"
#include "libmpi/check/checks.h"
#include "libmpi/check/finding.h"
#include "libmpi/check/operation.h"
#include "libmpi/core/call.h"
#include "libmpi/p2p/shown.h"

#include <stdlib.h>

/* What is known of a call that has not ended. */
struct open_call {
    const struct lam_call *call;
    struct open_call *outer;              /* The call whose callback has made this one. */
    struct lam_call_operation *operation; /* NULL until it needs one. */
    const MPI_Request *made;              /* Where it stores its new request, or NULL. */
    struct lam_call_operation **given;    /* Those of its requests, which it may destroy. */
    size_t given_count;
    enum lam_request_use use;
};

static LAM_THREAD_LOCAL struct open_call *current;

static void enter(const struct lam_call *call)
{
    struct open_call entered = {call, .outer = current};
    current = lam_duplicate(&entered, 1, sizeof entered);
}

static struct lam_call_operation *operation_of_call(void)
{
    if (!current->operation)
        current->operation = lam_operation_create(lam_call_site(current->call));
    return current->operation;
}

struct lam_call_operation *lam_check_current_operation(void)
{
    return current && !current->outer ? operation_of_call() : NULL;
}

/* A request keeps its operation even when it is destroyed, until a call makes it anew. So one that
 * the library has made for itself may have an old one. */
static struct lam_call_operation *operation_of(const struct lam_request *request)
{
    struct lam_call_operation *operation = request->operation;
    return operation && operation->request_index == request->object.index ? operation : NULL;
}

/* A user's operation may pass its operands on, and MPI_Compare_and_swap may store its result over
 * the value that it compares. The buffers of a persistent request are in use only once it starts.
 */
static void take_buffer(const struct lam_shown_buffer *shown)
{
    if (!current || current->outer || strcmp(shown->name, "compare_addr") == 0)
        return;
    struct lam_call_footprint *footprint = &operation_of_call()->footprint;
    footprint->receives = strcasestr(current->call->name, "recv");
    lam_footprint_add(footprint, shown);
    if (!strstr(current->call->name, "_init"))
        lam_footprint_claim(footprint);
}

static void take_length(const struct lam_transfer *receive, const struct lam_type *type,
                        const struct lam_comm *comm, const struct lam_request *request)
{
    (void)type;
    (void)comm;
    struct lam_call_operation *operation = request   ? operation_of(request)
                                           : current ? current->operation
                                                     : NULL;
    if (operation)
        lam_suspicions_settle(&operation->footprint.suspicions, (int64_t)receive->envelope.length);
}

static void take_partitions(struct lam_buffer whole, int count, struct lam_route route,
                            const struct lam_comm *comm, bool sending)
{
    (void)route;
    (void)comm;
    if (!current)
        return;
    struct lam_call_operation *operation = operation_of_call();
    lam_footprint_clear(&operation->footprint);
    operation->partitions.is_set = true;
    operation->partitions.count = sending ? count : 0;
    operation->partitions.each = whole;
    operation->partitions.each.count /= LAM_MAX(count, 1);
}

static void take_ready_partition(const struct lam_request *request, int partition)
{
    struct lam_call_operation *operation = operation_of(request);
    if (operation && operation->partitions.ready)
        lam_operation_add_partition(operation, partition);
}

static void describe_both(const struct lam_call_operation *operation, struct lam_site sites[2])
{
    lam_site_describe(&sites[0], operation->footprint.site);
    lam_site_describe(&sites[1], lam_call_site(current->call));
}

static void check_partitions(const struct lam_call_operation *operation, enum lam_request_use use)
{
    struct lam_site sites[2];
    if (use == LAM_REQUESTS_FREED) {
        describe_both(operation, sites);
        lam_finding_report(&sites[0], &sites[1],
                           "rank %d frees a partitioned request that is active", sites->rank);
    }
    if (use != LAM_REQUESTS_AWAITED || lam_check_allows_overlapping_calls())
        return;
    const bool *ready = operation->partitions.ready;
    const bool *missing = memchr(ready, false, (size_t)operation->partitions.count);
    if (!missing)
        return;
    describe_both(operation, sites);
    lam_finding_report(&sites[0], &sites[1],
                       "rank %d waits for a partitioned send whose partition %td is not ready",
                       sites->rank, missing - ready);
}

/* Only one thread at a time may try to complete a request. */
static void become_completer(struct lam_call_operation *operation)
{
    if (current->outer || operation->completer == current->call)
        return;
    if (!operation->completer) {
        operation->completer = current->call;
        return;
    }
    struct lam_site sites[2];
    describe_both(operation, sites);
    lam_finding_report(&sites[0], &sites[1],
                       "two threads of rank %d wait for or test one request at once", sites->rank);
}

/* Fortran's binding gives a request other `ops` if its buffers are copies, which die with it. */
static void forget_copies(struct lam_call_operation *operation, const struct lam_request *request)
{
    if (operation->ops == request->ops)
        return;
    operation->ops = request->ops;
    lam_operation_stop(operation);
    lam_footprint_clear(&operation->footprint);
}

static void take_requests(const struct lam_shown_requests *shown)
{
    const MPI_Request *handles = shown->handles;
    enum lam_request_use use = shown->use;
    if (!current)
        return;
    current->use = use;
    current->made = use == LAM_REQUESTS_MADE ? handles : NULL;
    for (int i = 0; i < shown->count && !current->made; i++) {
        const struct lam_request *request =
            lam_object_find(LAM_INDEX(handles[i]), LAM_KIND_REQUEST);
        struct lam_call_operation *operation = request ? operation_of(request) : NULL;
        if (!operation)
            continue;
        forget_copies(operation, request);
        operation->holds++;
        *LAM_ARRAY_APPEND(current->given, current->given_count) = operation;
        if (operation->stage != LAM_OPERATION_PENDING)
            continue;
        if (use == LAM_REQUESTS_USED || use == LAM_REQUESTS_AWAITED)
            become_completer(operation);
        if (operation->partitions.is_set)
            check_partitions(operation, use);
        if (use != LAM_REQUESTS_FREED)
            lam_operation_check_room(operation, request, current->call);
    }
}

static void follow(struct lam_call_operation *operation, const struct open_call *ended)
{
    struct lam_request *request = lam_object_find(operation->request_index, LAM_KIND_REQUEST);
    /* MPI_Request_free gives a pending request an `on_done`, which destroys it. */
    bool freed = ended->use == LAM_REQUESTS_FREED && (!request || request->transfer.on_done);
    bool active = request && request->active && !freed;
    bool seen_done =
        active && ended->use == LAM_REQUESTS_INSPECTED && lam_transfer_done(&request->transfer);
    if (operation->completer == ended->call)
        operation->completer = NULL;
    if (active && operation->stage == LAM_OPERATION_IDLE)
        lam_operation_start(operation, request);
    if (active && !seen_done)
        return;
    if (operation->stage == LAM_OPERATION_PENDING && !freed)
        lam_operation_check_data(operation, ended->call);
    lam_operation_stop(operation);
    if (seen_done)
        operation->stage = LAM_OPERATION_SEEN_DONE;
    if (!request || freed)
        lam_footprint_clear(&operation->footprint);
}

/* A flush, too, ends the use of a one-sided call's buffers, so they go to its request only if
 * its window knows of them. */
static void adopt(struct lam_request *request)
{
    struct lam_call_operation *operation = operation_of_call();
    if (request->operation)
        lam_operation_release(request->operation);
    request->operation = operation;
    operation->request_index = request->object.index;
    operation->ops = request->ops;
    operation->holds++;
    if (request->about.comm && request->about.comm->error_owner.kind == LAM_KIND_WIN &&
        !operation->is_kept)
        lam_footprint_clear(&operation->footprint);
    if (request->persistent)
        lam_check_note_handle(&request->object, operation->footprint.site);
    else
        lam_operation_start(operation, request);
}

static void leave(const struct lam_call *call)
{
    struct open_call *ended = current;
    if (!ended || ended->call != call)
        return;
    struct lam_request *made =
        ended->made ? lam_object_find(LAM_INDEX(*ended->made), LAM_KIND_REQUEST) : NULL;
    if (made && !operation_of(made))
        adopt(made);
    for (size_t i = 0; i < ended->given_count; i++) {
        follow(ended->given[i], ended);
        lam_operation_release(ended->given[i]);
    }
    if (ended->operation)
        lam_operation_release(ended->operation);
    current = ended->outer;
    free(ended->given);
    free(ended);
}

struct lam_observer lam_request_checker = {.call_entered = enter,
                                           .call_leaving = leave,
                                           .buffer = take_buffer,
                                           .requests = take_requests,
                                           .received = take_length,
                                           .partitioned = take_partitions,
                                           .partition_ready = take_ready_partition};

bool lam_check_find_origin(const struct lam_request *request, struct lam_site *site)
{
    const struct lam_call_operation *operation = operation_of(request);
    if (operation)
        lam_site_describe(site, operation->footprint.site);
    return operation;
}

void lam_check_leftover_requests(void)
{
    LAM_OBJECTS_EACH(request, const struct lam_request, LAM_KIND_REQUEST) {
        struct lam_site site;
        if (request->active && !request->transfer.on_done && lam_check_find_origin(request, &site))
            lam_finding_report(&site, NULL,
                               "a request of rank %d was neither completed nor freed before %s",
                               site.rank, lam_call->name);
    }
}
