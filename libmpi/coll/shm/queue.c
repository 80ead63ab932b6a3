/* The requests of the `shm` module, and the progress hook that runs them. */
#include "libmpi/coll/shm/queue.h"

#include "libmpi/comm/arguments_held.h"
#include "libmpi/p2p/request.h"
#include "rpi/engine/arena.h"
#include "rpi/engine/hook.h"

#include <stdlib.h>

/* A poll must end, even if the other ranks are at every meeting first. */
enum { STEPS_PER_POLL = 4 };

enum call_stage {
    QUEUED,      /* Or not active. */
    OPENING,     /* The messages that open a region are on their way. */
    OPENED,      /* They are done. */
    MEETING,     /* The run has come to a meeting. */
    BY_MESSAGES, /* The steps hold a recording of the whole call, for good. */
};

/* The state of a request. It holds its datatypes and its operation. */
struct queued_call {
    enum call_stage stage;
    struct queued_call *next;
    struct lam_coll_shm_queue *queue;
    struct lam_request *request;
    struct lam_coll_shm_run run;
    struct lam_collective call;
    struct kept_shape {
        struct lam_block_shape shape;
        int64_t numbers[];
    } * kept_shape; /* Of the one side that may have arrays. */
    struct lam_steps steps;
};

struct lam_coll_shm_queue {
    struct lam_hook hook; /* It is added, or running, whenever there is a `first`. */
    struct queued_call *first, *last;
    struct queued_call *spare; /* Saves the next call an allocation. */
    struct lam_coll_shm_team team;
};

/* Running the first call of a queue */

static inline void renew_steps(struct queued_call *queued, bool recording)
{
    struct lam_steps *steps = &queued->steps;
    lam_steps_destroy(steps);
    lam_steps_create(steps, steps->engine, steps->tag, recording, steps->exact);
}

static inline void finish_first(struct lam_coll_shm_queue *queue)
{
    struct queued_call *queued = queue->first;
    queue->first = queued->next;
    queued->stage = QUEUED;
    lam_request_finish(queued->request);
}

static void note_opened(struct lam_steps *steps)
{
    LAM_CONTAINER(steps, struct queued_call, steps)->stage = OPENED;
}

static void begin_opening(struct queued_call *queued, struct lam_region *region)
{
    /* A program may have any number of persistent requests, which must not crowd out the rest. */
    bool declines = queued->request->persistent && lam_arena_is_half_full(queued->steps.engine);
    size_t bytes = declines ? 0 : lam_coll_shm_region_bytes(queued->run.team, region);
    lam_region_begin_opening(region, bytes, &queued->steps, queued->call.comm);
    queued->stage = OPENING;
    lam_steps_replay(&queued->steps, note_opened);
}

static void end_opening(struct queued_call *queued)
{
    struct lam_coll_shm_team *team = queued->run.team;
    lam_region_end_opening(lam_coll_shm_region_for(team, queued->run.plan.bytes), &queued->steps);
    queued->stage = QUEUED;
    if (queued->steps.failure.kind != LAM_STEPS_OK)
        finish_first(queued->queue);
}

static void finish_by_messages(struct lam_steps *steps)
{
    lam_request_finish(LAM_CONTAINER(steps, struct queued_call, steps)->request);
}

static void pass_to_messages(struct queued_call *queued)
{
    lam_coll_perform(&queued->steps, &queued->call);
    if (queued->steps.failure.kind != LAM_STEPS_OK) {
        finish_first(queued->queue);
        return;
    }
    queued->stage = BY_MESSAGES;
    lam_steps_replay(&queued->steps, finish_by_messages);
    /* That may give up the lock, and another thread must not find the queue idle meanwhile. */
    queued->queue->first = queued->next;
}

static inline void begin_run(struct queued_call *queued)
{
    queued->stage = MEETING;
    if (!lam_coll_shm_begin(&queued->run))
        finish_first(queued->queue);
}

static __attribute__((noinline)) void begin_slowly(struct queued_call *queued,
                                                   struct lam_region *region, bool closed)
{
    renew_steps(queued, !closed && region->status != LAM_REGION_OPEN);
    if (closed) {
        lam_steps_fail_comm(&queued->steps, queued->call.comm);
        finish_first(queued->queue);
    } else if (region->status == LAM_REGION_OPEN) {
        begin_run(queued);
    } else if (region->status == LAM_REGION_UNTRIED) {
        begin_opening(queued, region);
    } else {
        pass_to_messages(queued);
    }
}

LAM_ALWAYS_INLINE void begin(struct queued_call *queued)
{
    struct lam_region *region = lam_coll_shm_region_for(queued->run.team, queued->run.plan.bytes);
    bool closed = lam_lane_is_closed(&queued->call.comm->health, LAM_LANE_COLLECTIVE);
    if (LAM_LIKELY(region->status == LAM_REGION_OPEN && !closed &&
                   lam_steps_are_fresh(&queued->steps)))
        begin_run(queued);
    else
        begin_slowly(queued, region, closed);
}

/* Returns false if the meeting is not over. */
LAM_ALWAYS_INLINE bool leave_meeting(struct queued_call *queued)
{
    enum lam_coll_shm_meeting meeting = lam_coll_shm_look(queued->run.team);
    if (meeting == LAM_COLL_SHM_WAITING)
        return false;
    if (!lam_coll_shm_resume(&queued->run, meeting))
        finish_first(queued->queue);
    return true;
}

/* Only a call of the program's may run its operations, or tell the daemon of a failure. */
static bool needs_program(const struct queued_call *queued)
{
    const struct lam_op *op = queued->call.op;
    const struct lam_health *health = &queued->call.comm->health;
    return (op && op->code == LAM_OP_USER) || health->failed || health->closed;
}

/* Returns false if the call has to wait. */
static inline bool step(struct queued_call *queued)
{
    if (queued->stage == MEETING)
        return leave_meeting(queued);
    if (queued->stage == OPENING)
        return false;
    if (queued->stage == OPENED)
        end_opening(queued);
    else
        begin(queued);
    return true;
}

static bool advance(struct lam_hook *hook, bool in_call)
{
    struct lam_coll_shm_queue *queue = LAM_CONTAINER(hook, struct lam_coll_shm_queue, hook);
    int steps = 0;
    while (steps < STEPS_PER_POLL && queue->first && (in_call || !needs_program(queue->first)) &&
           step(queue->first))
        steps++;
    if (queue->first)
        lam_hook_add(queue->team.comm->engine, hook);
    return steps > 0;
}

static bool explain(struct lam_hook *hook, struct lam_needs *needs)
{
    const struct lam_coll_shm_queue *queue = LAM_CONTAINER(hook, struct lam_coll_shm_queue, hook);
    if (queue->first->stage == OPENING)
        return true; /* Its messages speak for themselves. */
    if (queue->first->stage != MEETING || lam_coll_shm_look(&queue->team) != LAM_COLL_SHM_WAITING)
        return false;
    lam_coll_shm_explain(&queue->team, needs);
    return true;
}

struct lam_coll_shm_queue *lam_coll_shm_queue_create(struct lam_comm *comm, uint64_t id,
                                                     int64_t piece_bytes)
{
    static const struct lam_hook_ops hook_ops = {.advance = advance, .explain = explain};
    struct lam_coll_shm_queue *queue = lam_allocate(1, sizeof *queue);
    queue->hook.ops = &hook_ops;
    lam_coll_shm_team_create(&queue->team, comm, id, piece_bytes);
    return queue;
}

void lam_coll_shm_queue_destroy(struct lam_coll_shm_queue *queue)
{
    assert(!queue->first);
    lam_coll_shm_team_destroy(&queue->team);
    free(queue->spare);
    free(queue);
}

/* Requests */

static int start(struct lam_request *request)
{
    struct queued_call *queued = request->state;
    struct lam_coll_shm_queue *queue = queued->queue;
    if (LAM_UNLIKELY(queued->stage == BY_MESSAGES)) {
        lam_steps_replay(&queued->steps, finish_by_messages);
        return MPI_SUCCESS;
    }
    queued->next = NULL;
    if (queue->first) {
        queue->last = queue->last->next = queued;
        return MPI_SUCCESS;
    }
    queue->first = queue->last = queued;
    begin(queued);
    /* The last rank to start a short call can finish it. */
    if (queued->stage == MEETING)
        leave_meeting(queued);
    if (queue->first)
        lam_hook_add(queue->team.comm->engine, &queue->hook);
    return MPI_SUCCESS;
}

static int result(struct lam_request *request, MPI_Status *status)
{
    const struct queued_call *queued = request->state;
    lam_status_store(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    return queued->steps.failure.kind == LAM_STEPS_OK ? MPI_SUCCESS
                                                      : lam_steps_result(&queued->steps);
}

static int destroy(struct lam_request *request)
{
    struct queued_call *queued = request->state;
    struct lam_coll_shm_queue *queue = queued->queue;
    struct lam_collective *call = &queued->call;
    lam_steps_destroy(&queued->steps);
    if (queued->kept_shape)
        free(queued->kept_shape);
    /* A callback of the program's may run for a datatype, so the queue is left alone after this. */
    struct lam_type *send_type = call->send.first.type, *receive_type = call->receive.first.type;
    if (call->op)
        lam_op_release(call->op);
    if (queue->spare)
        free(queued);
    else
        queue->spare = queued;
    if (request->persistent)
        lam_coll_shm_queue_destroy(queue);
    lam_type_release_any(send_type);
    lam_type_release_any(receive_type);
    return MPI_SUCCESS;
}

/* The program's arrays, or a binding's copies of them, may not outlast the call. */
static void keep_shape(struct queued_call *queued, struct lam_blocks *side)
{
    assert(!queued->kept_shape && !side->shape->types);
    int size = queued->call.comm->size;
    struct kept_shape *kept = queued->kept_shape =
        lam_allocate(1, sizeof *kept + 2 * (size_t)size * sizeof *kept->numbers);
    int64_t *counts = kept->numbers, *displacements = counts + size;
    for (int rank = 0; rank < size; rank++) {
        counts[rank] = lam_number(side->shape->counts, rank);
        displacements[rank] = lam_number(side->shape->displacements, rank);
    }
    kept->shape =
        (struct lam_block_shape){LAM_NUMBERS(counts), LAM_NUMBERS(displacements), NULL, size};
    side->shape = &kept->shape;
}

static inline void keep_call(struct queued_call *queued, const struct lam_collective *call)
{
    queued->call = *call;
    queued->kept_shape = NULL;
    if (call->send.shape)
        keep_shape(queued, &queued->call.send);
    if (call->receive.shape)
        keep_shape(queued, &queued->call.receive);
    lam_type_hold_any(call->send.first.type);
    lam_type_hold_any(call->receive.first.type);
    if (call->op)
        lam_op_hold(call->op);
}

struct lam_request *lam_coll_shm_request(struct lam_coll_shm_queue *queue,
                                         struct lam_coll_shm_plan plan,
                                         const struct lam_coll_later *later)
{
    static const struct lam_request_ops request_ops = {
        .start = start, .result = result, .destroy = destroy, .made_of_transfers = true};
    /* A rank that has yet to learn this will find it out when the call's turn comes. */
    if (lam_coll_shm_region_for(&queue->team, plan.bytes)->status == LAM_REGION_UNUSABLE)
        return NULL;
    struct queued_call *queued =
        queue->spare ? queue->spare : lam_reallocate(NULL, 1, sizeof *queued);
    queue->spare = NULL;
    queued->stage = QUEUED;
    queued->queue = queue;
    keep_call(queued, later->call);
    lam_steps_create(&queued->steps, later->call->comm->engine, later->tag, false,
                     lam_coll_needs_exact_lengths(later->call));
    lam_coll_shm_prepare(&queued->run, plan, &queued->call, &queue->team, &queued->steps);
    struct lam_request *request = queued->request =
        lam_request_create_in(queued->steps.engine, &request_ops, later->about, later->persistent);
    request->state = queued;
    if (!later->persistent)
        start(request);
    return request;
}
