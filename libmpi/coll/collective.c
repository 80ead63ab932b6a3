/* Running a collective: at once, or behind a request. */
#include "libmpi/coll/collective.h"

#include "libmpi/coll/meeting.h"
#include "libmpi/coll/shown.h"
#include "libmpi/comm/arguments_held.h"
#include "libmpi/observer/observer.h"
#include "libmpi/p2p/request.h"

#include <stdlib.h>

/* Each call has a tag of its own, and each form is counted apart. A persistent call keeps its tag
 * for life. A nonblocking one may then cross a blocking one, which the standard forbids but other
 * MPIs allow. The calls of an intercommunicator also send on its local intracommunicator, which has
 * calls of its own, so their tags have TAG_INTER set. */
enum { TAGS_PER_FORM = 1 << 28, TAG_INTER = 1 << 30 };

static inline int next_tag(struct lam_comm *comm, enum lam_coll_counter counter)
{
    struct lam_coll_state *state = lam_coll_state(comm);
    return (int)(state->calls[counter]++ % TAGS_PER_FORM + counter * TAGS_PER_FORM) |
           (comm->local ? TAG_INTER : 0);
}

__attribute__((noinline)) void lam_coll_resolve_in_place(struct lam_collective *call)
{
    int rank = call->comm->rank;
    call->in_place = true;
    switch (call->kind) {
    case LAM_SCATTER:
    case LAM_SCATTERV:
        call->receive.first = lam_block(call->send, rank);
        break;
    case LAM_GATHER:
    case LAM_GATHERV:
    case LAM_ALLGATHER:
    case LAM_ALLGATHERV:
        call->send.first = lam_block(call->receive, rank);
        break;
    case LAM_REDUCE_SCATTER:
        call->send.first.base = call->receive.first.base;
        break;
    default:
        call->send = call->receive;
    }
}

static inline bool has_root(enum lam_coll_kind kind)
{
    return kind == LAM_BCAST || kind == LAM_GATHER || kind == LAM_GATHERV || kind == LAM_SCATTER ||
           kind == LAM_SCATTERV || kind == LAM_REDUCE;
}

/* What mpitask shows. */
LAM_ALWAYS_INLINE struct lam_about describe(const struct lam_collective *call)
{
    struct lam_about about = {
        .comm = call->comm, .route = {MPI_UNDEFINED, MPI_UNDEFINED}, .collective = true};
    if (has_root(call->kind) && call->root != MPI_ROOT && call->root != MPI_PROC_NULL)
        about.route.rank = call->root;
    const struct lam_blocks *side = call->send.first.count > 0 ? &call->send : &call->receive;
    if (!side->shape) {
        about.count = side->first.count;
        about.type = side->first.type;
    }
    return about;
}

static inline bool is_empty(const struct lam_blocks *side)
{
    return !side->shape && (side->first.count == 0 || side->first.type->size == 0);
}

/* Whether a rank that has no data in such a call knows that no other rank has any. */
static inline bool empty_here_is_empty_everywhere(enum lam_coll_kind kind)
{
    return kind != LAM_GATHERV && kind != LAM_SCATTERV && kind != LAM_NEIGHBOR_ALLGATHER &&
           kind != LAM_NEIGHBOR_ALLTOALL;
}

/* Whether the call has nothing to do on any rank. Each rank can tell that alone, and alike. */
static inline bool is_no_op(const struct lam_collective *call)
{
    return is_empty(&call->receive) && is_empty(&call->send) && !call->comm->local &&
           call->kind != LAM_BARRIER && empty_here_is_empty_everywhere(call->kind);
}

/* Holds or releases the datatypes of the calls whose names end in w. */
static __attribute__((cold)) void each_listed_type(const struct lam_collective *call,
                                                   void (*act)(void *type))
{
    const struct lam_blocks *sides[] = {&call->send, &call->receive};
    for (size_t i = 0; i < LAM_LENGTH(sides); i++) {
        const struct lam_block_shape *shape = sides[i]->shape;
        for (int peer = 0; shape && shape->types && peer < shape->peers; peer++)
            if (lam_number(shape->counts, peer) > 0)
                act(lam_object_at(LAM_INDEX(shape->types[peer])));
    }
}

/* Another thread or a user's operation may free the datatypes meanwhile. */
LAM_ALWAYS_INLINE void each_type(const struct lam_collective *call, void (*act)(void *type))
{
    act(call->send.first.type);
    act(call->receive.first.type);
    if (LAM_UNLIKELY(call->send.shape || call->receive.shape))
        each_listed_type(call, act);
}

/* Returns whether an observer wants a barrier before the call's own steps. */
static __attribute__((cold, noinline)) bool announce(const struct lam_collective *call,
                                                     struct lam_coll_form form)
{
    lam_coll_show_buffers(call);
    LAM_OBSERVE(collective, call, form);
    if (!form.request)
        LAM_OBSERVE(collective_made, call, NULL);
    struct lam_meeting meeting = {call->comm, !form.request, .collective = call};
    bool synchronous = false;
    if (!call->internal && !lam_lane_is_closed(&call->comm->health, LAM_LANE_COLLECTIVE))
        LAM_OBSERVE(meeting, &meeting, &synchronous);
    return synchronous && call->kind != LAM_BARRIER;
}

static int run_observed(const struct lam_collective *call, struct lam_coll_form form)
    __attribute__((cold, noinline));

LAM_ALWAYS_INLINE int take_steps(const struct lam_collective *call, bool is_observed)
{
    each_type(call, lam_type_hold_any);
    struct lam_about about = describe(call);
    const struct lam_about *outer = lam_call->about;
    if (!outer)
        lam_call->about = &about;
    struct lam_steps steps;
    lam_steps_create(&steps, call->comm->engine, next_tag(call->comm, LAM_CALLS_BLOCKING), false,
                     lam_coll_needs_exact_lengths(call));
    if (is_observed && announce(call, LAM_BLOCKING))
        lam_perform_barrier(&steps, call->comm);
    lam_coll_perform(&steps, call);
    lam_call->about = outer;
    int rc = lam_steps_finish(&steps);
    each_type(call, lam_type_release_any);
    return rc;
}

static __attribute__((noinline)) int run_blocking(const struct lam_collective *call)
{
    return LAM_UNLIKELY(lam_observed.collectives) ? run_observed(call, LAM_BLOCKING)
                                                  : take_steps(call, false);
}

struct schedule {
    struct lam_steps steps;
    struct lam_request *request;
};

static void finish_request(struct lam_steps *steps)
{
    lam_request_finish(LAM_CONTAINER(steps, struct schedule, steps)->request);
}

static int start(struct lam_request *request)
{
    struct schedule *schedule = request->state;
    lam_steps_replay(&schedule->steps, finish_request);
    return MPI_SUCCESS;
}

static int result(struct lam_request *request, MPI_Status *status)
{
    const struct schedule *schedule = request->state;
    lam_status_store(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    return lam_steps_result(&schedule->steps);
}

static int destroy(struct lam_request *request)
{
    struct schedule *schedule = request->state;
    lam_steps_destroy(&schedule->steps);
    free(schedule);
    return MPI_SUCCESS;
}

static const struct lam_request_ops request_ops = {
    .start = start, .result = result, .destroy = destroy, .made_of_transfers = true};

static int record(const struct lam_coll_later *later, bool synchronous,
                  struct lam_request **request)
{
    struct schedule *schedule = lam_reallocate(NULL, 1, sizeof *schedule);
    struct lam_steps *steps = &schedule->steps;
    lam_steps_create(steps, later->call->comm->engine, later->tag, true,
                     lam_coll_needs_exact_lengths(later->call));
    if (synchronous)
        lam_perform_barrier(steps, later->call->comm);
    lam_coll_perform(steps, later->call);
    int rc = lam_steps_result(steps);
    if (rc != MPI_SUCCESS) {
        lam_steps_destroy(steps);
        free(schedule);
        return rc;
    }
    *request = schedule->request =
        lam_request_create_in(steps->engine, &request_ops, later->about, later->persistent);
    schedule->request->state = schedule;
    return later->persistent ? MPI_SUCCESS : start(schedule->request);
}

/* Returns the request of a module that takes the whole call, unless a better one has steps for it.
 */
static inline struct lam_request *offer_whole(const struct lam_coll_later *later)
{
    for (struct lam_coll_module *module = later->call->comm->coll->modules;; module++) {
        const struct lam_coll_ops *ops = module->ops;
        if (!ops->take_later && ops->choose(module->state, later->call, true))
            return NULL;
        struct lam_request *request =
            ops->take_later ? ops->take_later(&module->state, later) : NULL;
        if (request)
            return request;
    }
}

LAM_ALWAYS_INLINE int make_request(const struct lam_collective *call, struct lam_coll_form form,
                                   int tag, bool synchronous)
{
    struct lam_coll_later later = {call, tag, form.persistent, describe(call)};
    struct lam_request *request = synchronous ? NULL : offer_whole(&later);
    if (!request)
        return record(&later, synchronous, form.request);
    *form.request = request;
    return MPI_SUCCESS;
}

static inline int tag_for_request(const struct lam_collective *call, struct lam_coll_form form)
{
    return next_tag(call->comm, form.persistent ? LAM_CALLS_PERSISTENT : LAM_CALLS_NONBLOCKING);
}

static int make_observed(const struct lam_collective *call, struct lam_coll_form form)
{
    int tag = tag_for_request(call, form);
    int rc = make_request(call, form, tag, announce(call, form));
    if (rc == MPI_SUCCESS)
        LAM_OBSERVE(collective_made, call, *form.request);
    return rc;
}

static int run_observed(const struct lam_collective *call, struct lam_coll_form form)
{
    struct lam_given_collective given = {.call = *call};
    LAM_OBSERVE(collective_given, &given);
    int rc = given.rc;
    if (rc == MPI_SUCCESS)
        rc = form.request ? make_observed(&given.call, form) : take_steps(&given.call, true);
    free(given.shapes[0].types);
    free(given.shapes[1].types);
    return rc;
}

static __attribute__((noinline)) int run_later(const struct lam_collective *call,
                                               struct lam_coll_form form)
{
    if (LAM_UNLIKELY(lam_observed.collectives))
        return run_observed(call, form);
    return make_request(call, form, tag_for_request(call, form), false);
}

int lam_coll_run(struct lam_collective *call, struct lam_coll_form form)
{
    if (call->send.first.base == MPI_IN_PLACE || call->receive.first.base == MPI_IN_PLACE)
        lam_coll_resolve_in_place(call);
    if (form.request)
        return run_later(call, form);
    if (lam_lane_is_closed(&call->comm->health, LAM_LANE_COLLECTIVE))
        return lam_fail_comm(call->comm);
    /* Observers see even a call that has nothing to do. But if it spans jobs, only some of those
     * may be observed, and all must skip it alike. */
    if (!is_no_op(call) || (lam_observed.empty_collectives && lam_coll_state(call->comm)->one_job))
        return run_blocking(call);
    next_tag(call->comm, LAM_CALLS_BLOCKING);
    return MPI_SUCCESS;
}

void lam_perform_barrier(struct lam_steps *steps, struct lam_comm *comm)
{
    lam_coll_perform(steps, &(struct lam_collective){LAM_BARRIER, .comm = comm});
}

void lam_perform_bcast(struct lam_steps *steps, struct lam_buffer buffer, int root,
                       struct lam_comm *comm)
{
    lam_coll_perform(steps,
                     &(struct lam_collective){LAM_BCAST, root, comm, .receive.first = buffer});
}

void lam_perform_reduce(struct lam_steps *steps, struct lam_buffer data, struct lam_buffer result,
                        struct lam_op *op, int root, struct lam_comm *comm)
{
    lam_coll_perform(steps, &(struct lam_collective){LAM_REDUCE, root, comm, .send.first = data,
                                                     .receive.first = result, .op = op});
}

void lam_perform_allreduce(struct lam_steps *steps, struct lam_buffer data,
                           struct lam_buffer result, struct lam_op *op, struct lam_comm *comm)
{
    lam_coll_perform(steps,
                     &(struct lam_collective){LAM_ALLREDUCE, .comm = comm, .send.first = data,
                                              .receive.first = result, .op = op});
}
