/* Requests of every sort: what the wait and test families, MPI_Start and MPI_Cancel work on. */
#pragma once

#include "libmpi/p2p/shown.h"
#include "libmpi/p2p/wait.h"

#include <assert.h>

struct lam_call_operation;
struct lam_request;

/* What differs between sorts of request. Any of these may be NULL. */
struct lam_request_ops {
    /* Starts a persistent request, which is already marked as active and pending. */
    int (*start)(struct lam_request *request);
    /* Gives the error class of a request that is done, and fills in the status unless that is
     * NULL. It may be asked many times. Without it: success, and an empty status. */
    int (*result)(struct lam_request *request, MPI_Status *status);
    /* Without it, cancelling is an error. */
    int (*cancel)(struct lam_request *request);
    /* Frees `state`, once the request is no longer pending and the program has let go of it. */
    int (*destroy)(struct lam_request *request);
    /* Nothing finishes the request but the `on_done` of transfers, or a progress hook, so a wait
     * for it can be proved to be stuck. */
    bool made_of_transfers;
    /* A plain send or receive has the result of its transfer, and no `state` to free. */
    enum { LAM_REQUEST_OTHER, LAM_REQUEST_SEND, LAM_REQUEST_RECEIVE } sort;
};

struct lam_request {
    struct lam_object object;
    const struct lam_request_ops *ops;
    struct lam_engine *engine; /* Whose lock covers it. This never changes. */
    bool persistent;
    bool active; /* Started, and not yet completed by a wait or a test. */
    /* The request holds the communicator and the datatype that this names. */
    struct lam_about about;
    void *state;
    void *waiter; /* For the `on_done` of whoever in the library made the request for itself. */
    /* A request that is no single transfer uses only lam_request_finish() on this. */
    struct lam_transfer transfer;
    struct lam_call_operation *operation; /* Belongs to --check. */
};

/* An array of the program's handles, each of which is valid or null. */
struct lam_requests {
    MPI_Request *handles;
    int count;
    bool keep; /* A request that is done stays as it is. */
    /* The index of their engine, whose lock the caller holds. If they are `scattered` over several,
     * it is any of those, and the caller may hold the lock of another. */
    uint8_t engine;
    bool scattered;
};

/* The engine of the first request that is valid, or else the first engine. It needs no lock. */
static inline struct lam_engine *lam_engine_of_requests(int count, const MPI_Request *handles)
{
    for (int i = 0; handles && i < count; i++) {
        const struct lam_request *request =
            lam_object_peek(LAM_INDEX(handles[i]), LAM_KIND_REQUEST);
        if (request)
            return request->engine;
    }
    return &lam_engine;
}

/* Returns the requests with their `engine` and `scattered`. */
struct lam_requests lam_requests_locate(struct lam_requests requests);

int lam_arg_bad_requests(int count, const MPI_Request *handles, const char *count_name,
                         const char *name) __attribute__((cold));

static inline int lam_arg_requests(int count, const MPI_Request *handles, bool keep,
                                   const char *count_name, const char *name,
                                   struct lam_requests *requests)
{
    *requests = (struct lam_requests){(MPI_Request *)handles, count, .keep = keep};
    bool valid = count == 0 || (count > 0 && handles);
    for (int i = 0; valid && i < count; i++)
        valid = lam_object_find(LAM_INDEX(handles[i]), LAM_KIND_REQUEST) ||
                handles[i] == MPI_REQUEST_NULL;
    if (LAM_UNLIKELY(!valid))
        return lam_arg_bad_requests(count, handles, count_name, name);
    if (LAM_UNLIKELY(atomic_load_explicit(&lam_engines.used, memory_order_relaxed)))
        *requests = lam_requests_locate(*requests);
    return MPI_SUCCESS;
}

/* Announces the collectives among the handles, not yet checked, that MPI_Startall is given. */
void lam_show_starts(int count, const MPI_Request *handles) __attribute__((cold));

/* The requests that each engine has used and may use again, linked by `state`. They keep their room
 * in the table of objects and, in a side engine, their slots. */
extern struct lam_spares {
    _Alignas(LAM_APART) struct lam_request *requests;
} lam_spares[LAM_MOST_ENGINES] __attribute__((visibility("hidden")));

/* Returns the first of some more spare requests. It may give up the lock for a moment. */
struct lam_request *lam_requests_allocate(struct lam_engine *engine);

static inline struct lam_request *lam_request_take_spare(struct lam_engine *engine, int index)
{
    struct lam_request *request = lam_spares[index].requests;
    if (LAM_UNLIKELY(!request))
        request = lam_requests_allocate(engine);
    lam_spares[index].requests = request->state;
    return request;
}

static inline void lam_request_make_spare(struct lam_request *request, int index)
{
    request->state = lam_spares[index].requests;
    lam_spares[index].requests = request;
}

/* Makes a request that is active and pending or, if persistent, inactive. A side engine must be
 * that of about.comm. */
LAM_ALWAYS_INLINE struct lam_request *lam_request_create_in(struct lam_engine *engine,
                                                            const struct lam_request_ops *ops,
                                                            struct lam_about about, bool persistent)
{
    assert(lam_engine_is_held(engine));
    struct lam_request *request;
    if (LAM_LIKELY(engine == &lam_engine)) {
        request = lam_request_take_spare(engine, 0);
        lam_object_list(&request->object);
        if (about.comm)
            lam_comm_hold((struct lam_comm *)about.comm);
    } else {
        request = lam_request_take_spare(engine, engine->id.index);
        lam_comm_use((struct lam_comm *)about.comm);
    }
    request->ops = ops;
    request->persistent = persistent;
    request->active = !persistent;
    request->about = about;
    request->state = NULL;
    request->transfer.outcome = persistent ? LAM_SUCCEEDED : LAM_PENDING;
    request->transfer.on_done = NULL;
    if (about.type)
        lam_type_hold((struct lam_type *)about.type);
    return request;
}

static inline struct lam_request *lam_request_create(const struct lam_request_ops *ops,
                                                     struct lam_about about, bool persistent)
{
    return lam_request_create_in(&lam_engine, ops, about, persistent);
}

LAM_ALWAYS_INLINE void lam_request_recycle(struct lam_request *request)
{
    assert(lam_engine_is_held(request->engine));
    request->active = false;
    if (request->about.type)
        lam_type_release((struct lam_type *)request->about.type);
    if (LAM_LIKELY(request->engine == &lam_engine)) {
        lam_comm_release((struct lam_comm *)request->about.comm);
        lam_object_unlist(&request->object);
        lam_request_make_spare(request, 0);
    } else {
        lam_comm_end_use((struct lam_comm *)request->about.comm);
        lam_object_renew(&request->object);
        lam_request_make_spare(request, request->engine->id.index);
    }
}

/* For a request that is not pending. Returns what ops->destroy did. */
static inline int lam_request_destroy(struct lam_request *request)
{
    int rc = request->ops->destroy ? request->ops->destroy(request) : MPI_SUCCESS;
    lam_request_recycle(request);
    return rc;
}

/* Waits for a request that is not persistent, and destroys it, as MPI_Wait does. */
int lam_request_wait(struct lam_request *request, MPI_Status *status);

/* Returns `rc`. If that is an error, it will be raised on the request's communicator. */
int lam_request_blame(const struct lam_request *request, int rc);

/* For a wait's `explain`: the end of an active request. It adds nothing for one that is done. */
void lam_needs_add_request(struct lam_needs *needs, const struct lam_request *request);

/* The operations of a request that is one receive. */
extern const struct lam_request_ops lam_receive_ops;

static inline bool lam_request_is_send(const struct lam_request *request)
{
    return request->ops->sort == LAM_REQUEST_SEND;
}

/* Marks an active request as done. */
static inline void lam_request_finish(struct lam_request *request)
{
    lam_transfer_finish(request->engine, &request->transfer, LAM_SUCCEEDED);
}
