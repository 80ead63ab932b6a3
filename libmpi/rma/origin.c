/* Sends operations to a target, and takes its answers. An operation is *pending* until its frame
 * has left and its answer, if it gets one, has come. One that gets an answer is a *question*.
 *
 * Many programs flush each put or accumulate. Once one has, the next asks for a *receipt*, which
 * saves its flush a frame, and on TCP a system call at each end. */
#include "libmpi/rma/origin.h"

#include "libmpi/rma/epoch.h"
#include "libmpi/rma/update.h"

#include <stdlib.h>

/* Bounds the memory that a fast origin takes, here and for the answers in its target. */
enum { MOST_PENDING = 1024 };

struct lam_operation {
    struct lam_transfer frame;
    struct lam_list pending;
    struct lam_operation *next; /* Among the target's unanswered ones, or the spare ones. */
    struct lam_target *target;
    uint64_t ordinal;
    struct lam_data room;
    struct lam_type *operand_type, *result_type; /* Held, or NULL. */
    struct lam_request *request;
    enum lam_fault fault;         /* Why its answer has no data. */
    char pair[LAM_ELEMENT_BYTES]; /* The data of a SWAP. */
};

static struct lam_operation *spare;

static const struct lam_data no_data = {.base = ""};

static int fail_abandoned(void)
{
    return lam_fail_peer("the target has given up the window, after a death or a revocation");
}

int lam_refusal_explain(const struct lam_win *win, const struct lam_target *target,
                        struct lam_refusal refusal)
{
    if (refusal.fault == LAM_FAULT_ABANDONED)
        return fail_abandoned();
    if (refusal.fault == LAM_FAULT_NO_MEMORY)
        return lam_fail(MPI_ERR_NO_MEM, "rank %d of %s had no memory to carry out an operation",
                        target->rank, win->comm->name);
    return lam_fail(MPI_ERR_RMA_RANGE,
                    "an operation at address 0x%llx reaches memory that rank %d has not attached "
                    "to %s",
                    (long long)refusal.offset, target->rank, win->comm->name);
}

/* A request's `state` points to the fault if the target has refused the operation. */
static int result_of(struct lam_request *request, MPI_Status *status)
{
    lam_status_store(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    const enum lam_fault *fault = request->state;
    const struct lam_comm *comm = request->about.comm;
    int rank = request->about.route.rank;
    if (request->transfer.outcome == LAM_PEER_FAILED)
        return lam_fail_peer(lam_process_failure(&lam_engine, comm->group->processes[rank]));
    if (!fault)
        return MPI_SUCCESS;
    if (*fault == LAM_FAULT_ABANDONED)
        return fail_abandoned();
    return lam_fail(MPI_ERR_RMA_RANGE, "rank %d of %s has not attached the memory, or ran out",
                    rank, comm->name);
}

static int destroy_request(struct lam_request *request)
{
    free(request->state);
    return MPI_SUCCESS;
}

struct lam_request *lam_origin_request(const struct lam_win *win, int rank)
{
    static const struct lam_request_ops ops = {.result = result_of, .destroy = destroy_request};
    return lam_request_create(&ops, lam_win_about(win, rank), false);
}

static struct lam_operation *create(struct lam_target *target)
{
    struct lam_operation *operation = spare ? spare : lam_allocate(1, sizeof *operation);
    spare = operation->next;
    operation->next = NULL;
    operation->target = target;
    operation->ordinal = ++target->issued;
    operation->frame.data = operation->room = no_data;
    operation->operand_type = operation->result_type = NULL;
    operation->request = NULL;
    operation->fault = LAM_FAULT_NONE;
    lam_list_append(&target->pending, &operation->pending);
    target->pending_count++;
    return operation;
}

/* Releasing a datatype may call the program, so only the program's threads run this. */
static void retire(struct lam_transfer *frame)
{
    struct lam_operation *operation = LAM_CONTAINER(frame, struct lam_operation, frame);
    lam_list_remove(&operation->pending);
    operation->target->pending_count--;
    if (operation->request && operation->fault != LAM_FAULT_NONE)
        operation->request->state = lam_duplicate(&operation->fault, 1, sizeof operation->fault);
    if (operation->request)
        lam_transfer_finish(&lam_engine, &operation->request->transfer, frame->outcome);
    if (operation->operand_type)
        lam_type_release(operation->operand_type);
    if (operation->result_type)
        lam_type_release(operation->result_type);
    operation->next = spare;
    spare = operation;
}

static void expect_answer(struct lam_operation *operation)
{
    struct lam_target *target = operation->target;
    if (target->unanswered)
        target->last_unanswered->next = operation;
    else
        target->unanswered = operation;
    target->last_unanswered = operation;
}

static void launch(struct lam_operation *operation, bool gets_answer)
{
    struct lam_target *target = operation->target;
    lam_frame_send(&lam_engine, &operation->frame, LAM_LAYER_WINDOWS, target->process);
    target->unconfirmed = gets_answer ? 0 : target->unconfirmed + 1;
    bool failed = operation->frame.outcome == LAM_PEER_FAILED;
    if (failed)
        target->receipt_due = false;
    if (gets_answer && !failed)
        expect_answer(operation);
    else if (lam_transfer_done(&operation->frame))
        retire(&operation->frame);
    else
        operation->frame.on_done = retire;
}

static void send_shape(const struct lam_win *win, const struct lam_access *access)
{
    /* A span that is too long for the header goes as bytes. */
    const struct lam_type_program *program =
        lam_type_program(access->shape ? access->shape : lam_type_of(LAM_ID_BYTE));
    struct lam_footprint footprint = access->footprint;
    if (!access->shape)
        footprint = (struct lam_footprint){footprint.bytes, 0, footprint.bytes};
    size_t bytes = sizeof footprint + lam_program_bytes(program);
    struct lam_transfer *frame = lam_reallocate(NULL, 1, sizeof *frame + bytes);
    char *data = (char *)(frame + 1);
    memcpy(data, &footprint, sizeof footprint);
    memcpy(data + sizeof footprint, program, lam_program_bytes(program));
    frame->data = (struct lam_data){data, bytes, NULL};
    struct lam_rma_header *header = lam_rma_header_begin(&frame->envelope, access->target->index,
                                                         win->self->rank, LAM_ACTION_SHAPE);
    header->flags = LAM_FRAME_LEADS;
    lam_frame_give(&lam_engine, frame, LAM_LAYER_WINDOWS, access->target->process);
}

/* Writes an operation's header, and sends its shape ahead if the header cannot hold that. */
static struct lam_rma_header *describe(struct lam_envelope *envelope, const struct lam_win *win,
                                       const struct lam_access *access)
{
    struct lam_rma_header *header =
        lam_rma_header_begin(envelope, access->target->index, win->self->rank, access->action);
    header->offset = access->offset + (access->shape ? 0 : access->footprint.low);
    header->op = access->op;
    header->element = access->element ? access->element->basic : 0;
    if (access->shape || access->footprint.bytes > UINT32_MAX)
        send_shape(win, access);
    else
        header->span_bytes = (uint32_t)access->footprint.bytes;
    /* A lone question is probably waited for next. The others join a batch, as their answers do. */
    if (!access->result.type || access->target->unanswered)
        header->flags = LAM_FRAME_MAY_WAIT;
    return header;
}

/* MPI_Win_complete waits for no answer, so a receipt in its epoch might outlive the window. */
static void consider_receipt(const struct lam_operation *operation, struct lam_rma_header *header)
{
    struct lam_target *target = operation->target;
    if (!target->flushes_each || target->started || target->unanswered || target->receipt_due)
        return;
    target->flushes_each = false;
    target->receipt_due = true;
    target->receipted = operation->ordinal;
    header->flags = LAM_RMA_WANTS_RECEIPT;
}

static bool has_room(void *target)
{
    return ((struct lam_target *)target)->pending_count <= MOST_PENDING / 2;
}

int lam_origin_issue(struct lam_win *win, const struct lam_access *access,
                     struct lam_request **request)
{
    struct lam_target *target = access->target;
    assert(target != win->self && !win->direct);
    win->has_issued = true;
    if (LAM_UNLIKELY(target->pending_count >= MOST_PENDING)) {
        int rc = lam_win_wait_for(win, target, LAM_NEED_UNKNOWN, has_room, target);
        if (rc != MPI_SUCCESS)
            return rc;
    }
    struct lam_operation *operation = create(target);
    struct lam_data *data = &operation->frame.data;
    if (access->operand.type) {
        operation->operand_type = lam_type_hold(access->operand.type);
        *data = lam_buffer_data(access->operand);
    }
    if (access->action == LAM_ACTION_SWAP) {
        assert(2 * data->bytes <= sizeof operation->pair);
        memcpy(operation->pair, data->base, data->bytes);
        memcpy(operation->pair + data->bytes, access->expected, data->bytes);
        *data = (struct lam_data){operation->pair, 2 * data->bytes, NULL};
    }
    if (access->result.type) {
        operation->result_type = lam_type_hold(access->result.type);
        operation->room = lam_buffer_data(access->result);
    }
    if (request)
        *request = operation->request = lam_origin_request(win, target->rank);
    struct lam_rma_header *header = describe(&operation->frame.envelope, win, access);
    bool gets_answer = lam_action_asks_for_data(access->action);
    if (!gets_answer)
        consider_receipt(operation, header);
    launch(operation, gets_answer);
    return MPI_SUCCESS;
}

void lam_origin_confirm(struct lam_win *win, struct lam_target *target)
{
    if (!target->unconfirmed)
        return;
    target->flushes_each = target->unconfirmed == 1;
    target->unconfirmed = 0;
    if (target->receipted != target->issued) {
        struct lam_operation *operation = create(target);
        lam_rma_header_begin(&operation->frame.envelope, target->index, win->self->rank,
                             LAM_ACTION_FLUSH);
        launch(operation, true);
    } else if (target->receipt_due) {
        /* The receipt that is on its way serves as the answer to a FLUSH. */
        target->receipt_due = false;
        expect_answer(create(target));
    }
}

/* Other threads may go on issuing operations, which this one does not wait for. */
struct milestone {
    const struct lam_target *target;
    uint64_t ordinal;
};

static bool is_reached(void *subject)
{
    const struct milestone *milestone = subject;
    const struct lam_list *pending = &milestone->target->pending;
    return lam_list_empty(pending) ||
           LAM_CONTAINER(pending->next, struct lam_operation, pending)->ordinal >
               milestone->ordinal;
}

int lam_origin_await(struct lam_win *win, struct lam_target *target)
{
    /* If the target fails, its operations end too. */
    if (target->pending_count > 0) {
        struct lam_about about = lam_win_about(win, target->rank);
        lam_wait_until(is_reached, &(struct milestone){target, target->issued}, &about);
    }
    struct lam_refusal refusal = target->refusal;
    target->refusal.fault = LAM_FAULT_NONE;
    if (LAM_UNLIKELY(refusal.fault != LAM_FAULT_NONE))
        return lam_refusal_explain(win, target, refusal);
    return target->issued > 0 ? lam_target_check_alive(target) : MPI_SUCCESS;
}

int lam_origin_await_all(struct lam_win *win)
{
    int rc = MPI_SUCCESS;
    for (int rank = 0; win->has_issued && rank < win->comm->size; rank++)
        rc = lam_first_error(rc, lam_origin_await(win, &win->targets[rank]));
    return rc;
}

int lam_origin_flush_all(struct lam_win *win)
{
    for (int rank = 0; win->has_issued && rank < win->comm->size; rank++)
        lam_origin_confirm(win, &win->targets[rank]);
    return lam_origin_await_all(win);
}

static void end_oldest_question(struct lam_target *target, enum lam_outcome outcome)
{
    struct lam_operation *operation = target->unanswered;
    target->unanswered = operation->next;
    operation->frame.on_done = retire;
    lam_transfer_finish(&lam_engine, &operation->frame, outcome);
}

void *lam_origin_place(const struct lam_target *target, uint64_t offset)
{
    const struct lam_operation *operation = target->unanswered;
    return !operation || operation->room.layout ? NULL : (char *)operation->room.base + offset;
}

void lam_origin_take(struct lam_target *target, const struct lam_rma_header *answer,
                     uint64_t offset, const void *bytes, size_t count)
{
    if (answer->fault != LAM_FAULT_NONE && target->refusal.fault == LAM_FAULT_NONE)
        target->refusal = (struct lam_refusal){answer->fault, answer->offset};
    if (target->receipt_due) {
        target->receipt_due = false;
        return;
    }
    struct lam_operation *operation = target->unanswered;
    if (!operation)
        return;
    if (bytes != lam_origin_place(target, offset))
        lam_data_write(&operation->room, offset, bytes, count);
    if (offset + count < answer->length)
        return;
    /* An answer that does have its data can only tell of an earlier operation's fault. */
    if (operation->result_type && answer->length == 0)
        operation->fault = answer->fault;
    end_oldest_question(target, LAM_SUCCEEDED);
}

void lam_origin_lose(struct lam_target *target)
{
    target->receipt_due = false;
    while (target->unanswered)
        end_oldest_question(target, LAM_PEER_FAILED);
}
