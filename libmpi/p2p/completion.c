/* The wait and test families. A test is its wait, once that is sure to return at once. */
#include "api/request.h"
#include "libmpi/error/code.h"
#include "libmpi/p2p/observed.h"
#include "rpi/engine/failure.h"
#include "rpi/engine/wait.h"

/* Beside a scan of so many requests, a poll is cheap. */
enum { MANY_REQUESTS = 1024 };

/* The requests in which this thread's current call has found no failed peer, and how many failures
 * had been seen by then. */
static LAM_THREAD_LOCAL struct {
    const MPI_Request *handles;
    uint64_t failures;
} found_sound;

static inline struct lam_engine *engine_of(const struct lam_requests *requests)
{
    return lam_engines.engines[requests->engine];
}

/* The request at `i`, if it is active. */
static inline struct lam_request *active_at(const struct lam_requests *requests, int i)
{
    struct lam_request *request =
        lam_object_find(LAM_INDEX(requests->handles[i]), LAM_KIND_REQUEST);
    return request && request->active ? request : NULL;
}

/* Whether a pending request is a wildcard receive, one of whose sources has died. */
static __attribute__((cold)) bool is_interrupted(const struct lam_request *request)
{
    return lam_health_interrupts(request->about.comm, request->about.route.rank) &&
           (request->ops != &lam_receive_ops || lam_receive_is_posted(&request->transfer));
}

/* Begins each wait and test, by sending what has been held back for a burst. After a failure it
 * also reads the messages that have come, since those still count for an interrupted receive. That
 * is done only here, so that a request which the call has found completable stays so. */
static inline void catch_up(const struct lam_requests *requests)
{
    if (LAM_UNLIKELY(requests->scattered))
        lam_engine_switch(engine_of(requests));
    lam_rpi_flush(engine_of(requests));
    if (LAM_UNLIKELY(lam_any_failure)) {
        lam_rpi_progress(engine_of(requests));
        found_sound.handles = NULL;
    }
}

/* One poll moves only a ring's worth of messages, but each call scans all its requests. A loop of
 * calls would therefore be quadratic, so a call with many requests stays while messages flow. A
 * rank whose sends wait for room stays for longer than a scan takes, since their receiver may be in
 * one. */
static __attribute__((noinline)) void poll_while_messages_flow(struct lam_requests requests)
{
    enum { SENDER_NS_PER_REQUEST = 16, RECEIVER_NS_PER_REQUEST = 1 };
    struct lam_engine *engine = engine_of(&requests);
    int count = requests.count;
    lam_engine_switch(engine);
    if (!lam_rpi_progress(engine) && !lam_rpi_backlogged(engine))
        return;
    for (int round = 0; round < count; round++) {
        int64_t ns_per_request =
            lam_rpi_backlogged(engine) ? SENDER_NS_PER_REQUEST : RECEIVER_NS_PER_REQUEST;
        if (!lam_rpi_progress_within(engine, ns_per_request * count))
            return;
    }
}

/* Whether a wait for the request would return. */
static inline bool is_completable(const struct lam_request *request)
{
    return lam_transfer_seems_done(&request->transfer) ||
           (LAM_UNLIKELY(lam_any_failure) && is_interrupted(request));
}

static void store_empty(MPI_Status *status)
{
    lam_status_store(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    if (status)
        status->MPI_ERROR = MPI_SUCCESS;
}

static inline int result_of(struct lam_request *request, MPI_Status *status)
{
    if (!request->ops->result) {
        lam_status_store(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
        return MPI_SUCCESS;
    }
    int rc = request->ops->result(request, status);
    return LAM_LIKELY(rc == MPI_SUCCESS) ? rc : lam_request_blame(request, rc);
}

/* A search through the requests of a wait or a test. */
struct scan {
    const struct lam_requests *requests;
    int at;
    struct lam_request *first_active;
};

static void explain_any(void *subject, struct lam_needs *needs)
{
    const struct lam_requests *requests = ((const struct scan *)subject)->requests;
    for (int i = 0; i < requests->count; i++)
        if (active_at(requests, i))
            lam_needs_add_request(needs, active_at(requests, i));
}

static void explain_all(void *subject, struct lam_needs *needs)
{
    lam_needs_require_all(needs);
    explain_any(subject, needs);
}

/* The rank that hears of a death may be the one that all others wait for, so it must not go on
 * waiting for its other requests. It looks at them again only after another failure. */
static __attribute__((cold)) bool any_has_failed_peer(const struct lam_requests *requests)
{
    uint64_t failures = lam_health_interruptions;
    LAM_ENGINES_EACH(engine, &lam_engine)
        failures += engine->failures;
    if (found_sound.handles == requests->handles && found_sound.failures == failures)
        return false;
    for (int i = 0; i < requests->count; i++) {
        const struct lam_request *request = active_at(requests, i);
        if (request &&
            (lam_transfer_done(&request->transfer) ? request->transfer.outcome == LAM_PEER_FAILED
                                                   : is_interrupted(request)))
            return true;
    }
    found_sound.handles = requests->handles;
    found_sound.failures = failures;
    return false;
}

static bool first_is_done(void *subject)
{
    const struct scan *scan = subject;
    return lam_transfer_done(&scan->first_active->transfer) ||
           (LAM_UNLIKELY(lam_any_failure) && any_has_failed_peer(scan->requests));
}

/* The error of a request that a death leaves pending. */
static __attribute__((cold)) int fail_as_pending(const struct lam_request *request)
{
    if (!is_interrupted(request))
        return lam_request_blame(request, MPI_ERR_PENDING);
    return lam_request_blame(
        request, lam_fail(MPIX_ERR_PROC_FAILED_PENDING,
                          "a possible source in %s has died; MPIX_Comm_ack_failed lets the "
                          "receive go on",
                          lam_comm_label(request->about.comm)));
}

/* Waits for one request, on the way to waiting for all. Returns whether it is done. */
static __attribute__((noinline)) bool wait_for(struct lam_request *request, MPI_Request *handles,
                                               int count)
{
    struct scan scan = {&(struct lam_requests){handles, .count = count}, .first_active = request};
    lam_wait_in(request->engine, &(struct lam_wait){.ready = first_is_done,
                                                    .subject = &scan,
                                                    .about = &request->about,
                                                    .explain = explain_all});
    return lam_transfer_done(&request->transfer);
}

/* Completes the request at `i`, waiting for it if need be. */
LAM_ALWAYS_INLINE int complete(const struct lam_requests *requests, int i, MPI_Status *status)
{
    struct lam_request *request = active_at(requests, i);
    if (!request) {
        store_empty(status);
        return MPI_SUCCESS;
    }
    if (LAM_UNLIKELY(requests->scattered))
        lam_engine_switch(request->engine);
    if (!lam_transfer_done(&request->transfer) &&
        !wait_for(request, requests->handles, requests->count))
        return fail_as_pending(request);
    int rc = result_of(request, status);
    if (requests->keep)
        return rc;
    request->active = false;
    if (request->persistent)
        return rc;
    requests->handles[i] = MPI_REQUEST_NULL;
    int destroyed = lam_request_destroy(request);
    return rc != MPI_SUCCESS ? rc : destroyed;
}

/* The results of a call that completes many requests. The standard asks for the statuses' error
 * fields only after a failure, but programs that were written for MPICH read them always. */
struct results {
    MPI_Status *statuses;
    int count;
    int rc;
    bool has_cause; /* The message names a request that has failed, not one left pending. */
    bool peer_failed;
};

static __attribute__((cold)) void note_failure(struct results *results, int i, int rc)
{
    results->peer_failed |= rc == MPIX_ERR_PROC_FAILED || rc == MPIX_ERR_PROC_FAILED_PENDING;
    if (!results->has_cause)
        results->rc = lam_fail(MPI_ERR_IN_STATUS, "request %d failed: %s", i, lam_error_text(rc));
    results->has_cause |= rc != MPI_ERR_PENDING;
    if (results->statuses)
        lam_error_message_publish(rc);
}

static __attribute__((noinline)) void complete_into(struct results *results,
                                                    const struct lam_requests *requests, int i)
{
    MPI_Status *status = results->statuses ? &results->statuses[results->count] : NULL;
    const struct lam_request *left =
        LAM_UNLIKELY(results->peer_failed) ? active_at(requests, i) : NULL;
    int rc = left && !lam_transfer_seems_done(&left->transfer) ? fail_as_pending(left)
                                                               : complete(requests, i, status);
    if (LAM_UNLIKELY(rc != MPI_SUCCESS))
        note_failure(results, i, rc);
    if (status)
        status->MPI_ERROR = rc;
    results->count++;
}

int lam_wait(struct lam_requests requests, MPI_Status *status)
{
    catch_up(&requests);
    return complete(&requests, 0, status);
}

int lam_request_wait(struct lam_request *request, MPI_Status *status)
{
    MPI_Request handle = LAM_HANDLE(MPI_Request, request);
    lam_engine_switch(request->engine);
    return lam_wait((struct lam_requests){&handle, 1, .engine = (uint8_t)request->engine->id.index},
                    status);
}

/* The commonest case of complete_into(): a plain message that has succeeded. */
static inline bool complete_plainly(MPI_Request *handle, MPI_Status *status)
{
    struct lam_request *request = lam_object_find(LAM_INDEX(*handle), LAM_KIND_REQUEST);
    if (!request || request->transfer.outcome != LAM_SUCCEEDED || request->persistent ||
        request->ops->sort == LAM_REQUEST_OTHER)
        return false;
    if (status)
        status->MPI_ERROR = lam_p2p_result(&request->transfer, status);
    *handle = MPI_REQUEST_NULL;
    lam_request_recycle(request);
    return true;
}

static int complete_all(struct lam_requests requests, MPI_Status *statuses)
{
    struct results results = {.statuses = statuses, .rc = MPI_SUCCESS};
    /* Observers hear of a receive from its `result`, which the plain case skips. */
    bool plain = !requests.keep && !requests.scattered && !lam_observed.messages;
    for (int i = 0; i < requests.count; i++) {
        if (LAM_LIKELY(plain &&
                       complete_plainly(&requests.handles[i], statuses ? &statuses[i] : NULL)))
            continue;
        results.count = i;
        complete_into(&results, &requests, i);
    }
    return results.rc;
}

int lam_waitall(struct lam_requests requests, MPI_Status *statuses)
{
    catch_up(&requests);
    return complete_all(requests, statuses);
}

/* Leaves `at` on the first request that is pending. */
static bool all_done(void *subject)
{
    struct scan *scan = subject;
    for (; scan->at < scan->requests->count; scan->at++) {
        const struct lam_request *request = active_at(scan->requests, scan->at);
        if (request && !lam_transfer_seems_done(&request->transfer))
            return LAM_UNLIKELY(lam_any_failure) && any_has_failed_peer(scan->requests);
    }
    return true;
}

/* Leaves `at` on the first request that is done, or MPI_UNDEFINED. True if none is active, too. */
static bool any_done(void *subject)
{
    struct scan *scan = subject;
    scan->first_active = NULL;
    for (scan->at = 0; scan->at < scan->requests->count; scan->at++) {
        struct lam_request *request = active_at(scan->requests, scan->at);
        if (request && is_completable(request))
            return true;
        if (!scan->first_active)
            scan->first_active = request;
    }
    scan->at = MPI_UNDEFINED;
    return !scan->first_active;
}

static void wait_for_any(struct scan *scan)
{
    catch_up(scan->requests);
    if (!any_done(scan))
        lam_wait_in(engine_of(scan->requests),
                    &(struct lam_wait){.ready = any_done,
                                       .subject = scan,
                                       .about = &scan->first_active->about,
                                       .explain = explain_any,
                                       .spans_engines = scan->requests->scattered});
}

static bool test(bool (*ready)(void *scan), struct scan *scan)
{
    catch_up(scan->requests);
    return lam_rpi_test(engine_of(scan->requests), ready, scan);
}

/* Clears a test's flag if its error has left a request pending. */
static int conclude_test(int rc, const struct lam_requests *requests, int *flag)
{
    for (int i = 0; LAM_UNLIKELY(rc != MPI_SUCCESS) && i < requests->count; i++)
        if (active_at(requests, i) && !lam_transfer_seems_done(&active_at(requests, i)->transfer))
            *flag = false;
    return rc;
}

int lam_test(struct lam_requests requests, int *flag, MPI_Status *status)
{
    *flag = test(all_done, &(struct scan){.requests = &requests});
    return *flag ? conclude_test(complete(&requests, 0, status), &requests, flag) : MPI_SUCCESS;
}

int lam_testall(struct lam_requests requests, int *flag, MPI_Status *statuses)
{
    if (LAM_UNLIKELY(requests.count >= MANY_REQUESTS))
        poll_while_messages_flow(requests);
    *flag = test(all_done, &(struct scan){.requests = &requests});
    return *flag ? conclude_test(complete_all(requests, statuses), &requests, flag) : MPI_SUCCESS;
}

static int complete_any(const struct scan *scan, int *index, MPI_Status *status)
{
    *index = scan->at;
    if (scan->at != MPI_UNDEFINED)
        return complete(scan->requests, scan->at, status);
    store_empty(status);
    return MPI_SUCCESS;
}

int lam_waitany(struct lam_requests requests, int *index, MPI_Status *status)
{
    struct scan scan = {.requests = &requests};
    wait_for_any(&scan);
    return complete_any(&scan, index, status);
}

int lam_testany(struct lam_requests requests, int *index, int *flag, MPI_Status *status)
{
    struct scan scan = {.requests = &requests};
    *index = MPI_UNDEFINED;
    *flag = test(any_done, &scan);
    int rc = *flag ? complete_any(&scan, index, status) : MPI_SUCCESS;
    if (rc == MPIX_ERR_PROC_FAILED_PENDING)
        *flag = false;
    return rc;
}

static int complete_some(const struct scan *scan, int *count, int *indices, MPI_Status *statuses)
{
    *count = MPI_UNDEFINED;
    if (scan->at == MPI_UNDEFINED)
        return MPI_SUCCESS;
    struct results results = {.statuses = statuses, .rc = MPI_SUCCESS};
    for (int i = scan->at; i < scan->requests->count; i++) {
        const struct lam_request *request = active_at(scan->requests, i);
        if (request && is_completable(request)) {
            indices[results.count] = i;
            complete_into(&results, scan->requests, i);
        }
    }
    *count = results.count;
    return results.rc;
}

/* MPI_Waitsome and MPI_Testsome poll even if a request is done, so that a busy peer does not starve
 * the others. */
static void poll_for_some(const struct lam_requests *requests)
{
    if (LAM_UNLIKELY(requests->scattered)) {
        lam_engine_switch(engine_of(requests));
        lam_siblings_sweep(engine_of(requests));
    }
    if (LAM_UNLIKELY(requests->count >= MANY_REQUESTS))
        poll_while_messages_flow(*requests);
    else
        lam_rpi_progress(engine_of(requests));
}

int lam_waitsome(struct lam_requests requests, int *count, int *indices, MPI_Status *statuses)
{
    struct scan scan = {.requests = &requests};
    poll_for_some(&requests);
    wait_for_any(&scan);
    return complete_some(&scan, count, indices, statuses);
}

int lam_testsome(struct lam_requests requests, int *count, int *indices, MPI_Status *statuses)
{
    struct scan scan = {.requests = &requests};
    *count = 0;
    poll_for_some(&requests);
    if (!any_done(&scan) && !lam_rpi_test(engine_of(&requests), any_done, &scan))
        return MPI_SUCCESS;
    return complete_some(&scan, count, indices, statuses);
}
