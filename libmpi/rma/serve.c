/* Takes the frames of windows, and carries out operations piece by piece as they arrive. */
#include "libmpi/rma/serve.h"

#include "libmpi/engine/engine.h"
#include "libmpi/gpu/staging.h"
#include "libmpi/rma/abandon.h"
#include "libmpi/rma/control.h"
#include "libmpi/rma/origin.h"
#include "libmpi/rma/overtaking.h"
#include "libmpi/rma/update.h"

#include <stdlib.h>

enum { SHORT_ANSWER_BYTES = 256 };

/* An answer, with the memory that it needs until it has left: a get's shape, the old values of an
 * accumulate, or nothing. The engine frees it then. A shape of any other operation is kept in one
 * too. */
struct served_frame {
    struct lam_transfer transfer;
    struct lam_layout layout; /* Of a shape, or of a place in GPU memory. */
    struct lam_gpu_buffer gpu;
    _Alignas(16) char data[];
};

/* The operation that is arriving from one origin. */
struct lam_inbound {
    struct lam_update update;
    struct served_frame *shape, *answer; /* Either may be NULL. */
    char *old; /* In `answer` or `short_answer`; NULL if nothing is fetched. */
    bool refused;
    struct lam_refusal refusal;    /* The first that the origin has not been told of. */
    size_t carried;                /* Bytes of an element that the end of a piece has cut. */
    char carry[LAM_ELEMENT_BYTES]; /* Those bytes, or the data of a SWAP. */
    char short_answer[SHORT_ANSWER_BYTES];
};

static struct lam_inbound *inbound_from(struct lam_target *origin)
{
    if (!origin->inbound)
        origin->inbound = lam_allocate(1, sizeof *origin->inbound);
    return origin->inbound;
}

static const struct lam_type_program *program_of(const struct served_frame *shape)
{
    return (const void *)(shape->data + sizeof(struct lam_footprint));
}

static void pack(const struct lam_layout *layout, const void *base, uint64_t offset, void *to,
                 size_t bytes)
{
    lam_program_pack(program_of(LAM_CONTAINER(layout, struct served_frame, layout)), base,
                     (int64_t)offset, to, (int64_t)bytes);
}

static void unpack(const struct lam_layout *layout, void *base, uint64_t offset, const void *from,
                   size_t bytes)
{
    lam_program_unpack(program_of(LAM_CONTAINER(layout, struct served_frame, layout)), base,
                       (int64_t)offset, from, (int64_t)bytes);
}

static void take_shape(struct lam_inbound *inbound, const struct lam_envelope *envelope,
                       uint64_t offset, const void *bytes, size_t count)
{
    if (lam_piece_is_first(envelope))
        inbound->shape = malloc(sizeof *inbound->shape + envelope->length);
    if (!inbound->shape)
        return;
    inbound->shape->layout = (struct lam_layout){pack, unpack, NULL};
    memcpy(inbound->shape->data + offset, bytes, count);
}

/* Gives the place another layout, if it is in GPU memory. */
static void look_for_gpu(const struct lam_win *win, struct lam_inbound *inbound,
                         struct lam_footprint footprint)
{
    struct lam_update *update = &inbound->update;
    const struct lam_type_program *program =
        update->program ? update->program : lam_type_program(lam_type_of(LAM_ID_BYTE));
    struct lam_gpu_survey survey = {0};
    lam_gpu_survey_add(&survey, program, update->place.base, footprint.bytes,
                       (struct lam_range){footprint.low, footprint.high, true});
    if (!survey.on_gpu)
        return;
    if (!inbound->shape)
        inbound->shape = lam_allocate(1, sizeof *inbound->shape);
    struct served_frame *frame = inbound->shape;
    lam_gpu_buffer_init(&frame->gpu, program, (struct lam_object *)&win->object, &frame->layout);
    lam_gpu_buffer_add(&frame->gpu, "the window's memory", &survey);
    update->place.layout = &frame->layout;
}

/* An operation is complete only when its writes have reached the GPU. */
static void settle(const struct lam_inbound *inbound)
{
    if (inbound->shape && inbound->shape->layout.device)
        lam_gpu_settle(&inbound->shape->gpu);
}

static enum lam_fault find_place(const struct lam_win *win, struct lam_inbound *inbound,
                                 const struct lam_rma_header *header)
{
    const struct served_frame *shape = inbound->shape;
    if (header->span_bytes == 0 && !shape)
        return LAM_FAULT_NO_MEMORY;
    struct lam_footprint footprint = {header->span_bytes, 0, header->span_bytes};
    if (shape)
        memcpy(&footprint, shape->data, sizeof footprint);
    int64_t offset = header->offset;
    inbound->update = (struct lam_update){
        {(char *)win->base + offset, (uint64_t)footprint.bytes, shape ? &shape->layout : NULL},
        shape ? program_of(shape) : NULL,
        lam_type_of_basic(header->element),
        header->op};
    /* The origin has checked the range in any other window. */
    if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC &&
        !lam_win_has_attached(win, offset, &footprint, inbound->update.program))
        return LAM_FAULT_UNATTACHED;
    if (LAM_UNLIKELY(win->has_gpu_memory))
        look_for_gpu(win, inbound, footprint);
    return LAM_FAULT_NONE;
}

static enum lam_fault find_room_for_old_values(struct lam_inbound *inbound)
{
    uint64_t bytes = inbound->update.place.bytes;
    if (bytes <= sizeof inbound->short_answer) {
        inbound->old = inbound->short_answer;
        return LAM_FAULT_NONE;
    }
    inbound->answer = malloc(sizeof *inbound->answer + bytes);
    if (!inbound->answer)
        return LAM_FAULT_NO_MEMORY;
    inbound->old = inbound->answer->data;
    return LAM_FAULT_NONE;
}

static void begin(const struct lam_win *win, struct lam_inbound *inbound,
                  const struct lam_rma_header *header)
{
    inbound->old = NULL;
    inbound->carried = 0;
    enum lam_fault fault = find_place(win, inbound, header);
    if (fault == LAM_FAULT_NONE && lam_action_fetches(header->action))
        fault = find_room_for_old_values(inbound);
    inbound->refused = fault != LAM_FAULT_NONE;
    if (inbound->refused && inbound->refusal.fault == LAM_FAULT_NONE)
        inbound->refusal = (struct lam_refusal){fault, header->offset};
}

static void apply(const struct lam_inbound *inbound, uint64_t position, const void *operand,
                  size_t bytes)
{
    if (inbound->old)
        lam_data_read(&inbound->update.place, position, inbound->old + position, bytes);
    lam_update_apply(&inbound->update, position, operand, bytes);
}

/* Only whole elements are applied, so that each changes atomically. */
static void take_operand(struct lam_inbound *inbound, uint64_t offset, const char *bytes,
                         size_t count)
{
    size_t size = (size_t)inbound->update.element->size, used = 0;
    if (inbound->carried > 0) {
        used = LAM_MIN(count, size - inbound->carried);
        memcpy(inbound->carry + inbound->carried, bytes, used);
        inbound->carried += used;
        if (inbound->carried < size)
            return;
        apply(inbound, offset + used - size, inbound->carry, size);
    }
    inbound->carried = (count - used) % size;
    size_t end = count - inbound->carried;
    if (end > used)
        apply(inbound, offset + used, bytes + used, end - used);
    lam_copy(inbound->carry, bytes + end, inbound->carried);
}

/* `frame` holds whatever `data` needs, and may be NULL. */
static void answer(const struct lam_win *win, struct lam_target *origin,
                   const struct lam_rma_header *question, struct lam_data data,
                   struct served_frame *frame)
{
    struct lam_refusal *refusal = &inbound_from(origin)->refusal;
    struct lam_envelope envelope;
    struct lam_rma_header *header =
        lam_rma_header_begin(&envelope, origin->index, win->self->rank, LAM_ACTION_ANSWER);
    header->fault = refusal->fault;
    header->offset = refusal->offset;
    header->flags = question->flags & LAM_FRAME_MAY_WAIT;
    refusal->fault = LAM_FAULT_NONE;
    if (!frame && data.bytes <= SHORT_ANSWER_BYTES) {
        lam_frame_post(&lam_engine, &envelope, data.base, data.bytes, LAM_LAYER_WINDOWS,
                       origin->process);
        return;
    }
    if (!frame)
        frame = lam_allocate(1, sizeof *frame);
    frame->transfer.envelope = envelope;
    frame->transfer.data = data;
    lam_frame_give(&lam_engine, &frame->transfer, LAM_LAYER_WINDOWS, origin->process);
}

static void answer_nothing(const struct lam_win *win, struct lam_target *origin,
                           const struct lam_rma_header *question)
{
    answer(win, origin, question, (struct lam_data){.base = ""}, NULL);
}

static void end_question(const struct lam_win *win, struct lam_target *origin,
                         const struct lam_rma_header *question)
{
    struct lam_inbound *inbound = origin->inbound;
    struct lam_data place = inbound->update.place;
    if (question->action == LAM_ACTION_GET) {
        /* The data is read as it leaves. The origin ends no epoch before it has it all. */
        answer(win, origin, question, place, inbound->shape);
        inbound->shape = NULL;
        return;
    }
    if (question->action == LAM_ACTION_SWAP)
        lam_update_swap(&place, inbound->carry, inbound->carry + place.bytes,
                        &(struct lam_data){inbound->old, place.bytes, NULL});
    else /* What the operand did not cover, which with MPI_NO_OP is everything. */
        lam_data_read(&place, question->length, inbound->old + question->length,
                      place.bytes - question->length);
    settle(inbound);
    answer(win, origin, question, (struct lam_data){inbound->old, place.bytes, NULL},
           inbound->answer);
    inbound->answer = NULL;
}

static void *place_of_put(const struct lam_inbound *inbound, uint64_t offset)
{
    const struct lam_data *place = &inbound->update.place;
    return inbound->refused || place->layout ? NULL : (char *)place->base + offset;
}

static void take_data(struct lam_inbound *inbound, enum lam_action action, uint64_t offset,
                      const void *bytes, size_t count)
{
    if (action == LAM_ACTION_SWAP)
        memcpy(inbound->carry + offset, bytes, count);
    else if (action != LAM_ACTION_PUT)
        take_operand(inbound, offset, bytes, count);
    else if (bytes != place_of_put(inbound, offset))
        lam_data_write(&inbound->update.place, offset, bytes, count);
}

static void take_operation(const struct lam_win *win, struct lam_target *origin,
                           const struct lam_envelope *envelope, uint64_t offset, const void *bytes,
                           size_t count)
{
    const struct lam_rma_header *header = lam_rma_header_in(envelope);
    struct lam_inbound *inbound = inbound_from(origin);
    if (lam_piece_is_first(envelope))
        begin(win, inbound, header);
    if (count > 0 && !inbound->refused)
        take_data(inbound, header->action, offset, bytes, count);
    if (offset + count < header->length)
        return;
    settle(inbound);
    if (lam_action_asks_for_data(header->action) && !inbound->refused)
        end_question(win, origin, header);
    else if (lam_rma_header_wants_answer(header))
        answer_nothing(win, origin, header);
    if (inbound->shape)
        free(inbound->shape);
    inbound->shape = NULL;
}

/* NULL if this process no longer has the window. */
static struct lam_win *window_of(const struct lam_rma_header *header)
{
    struct lam_win *win = lam_object_find(header->window, LAM_KIND_WIN);
    /* A control frame may be for an earlier window that had the same index. */
    if (win && lam_action_is_control(header->action) && header->context != win->comm->context)
        return NULL;
    return win;
}

static void take(int process, const struct lam_envelope *envelope, uint64_t offset,
                 const void *bytes, size_t count)
{
    assert(lam_lock_is_held());
    const struct lam_rma_header *header = lam_rma_header_in(envelope);
    struct lam_win *win = window_of(header);
    if (!win) {
        if (offset + count == header->length)
            lam_abandoned_take(process, header);
        return;
    }
    struct lam_target *sender = &win->targets[header->sender];
    switch ((enum lam_action)header->action) {
    case LAM_ACTION_SHAPE:
        take_shape(inbound_from(sender), envelope, offset, bytes, count);
        break;
    case LAM_ACTION_PUT:
    case LAM_ACTION_ACCUMULATE:
    case LAM_ACTION_GET:
    case LAM_ACTION_FETCH:
    case LAM_ACTION_SWAP:
        take_operation(win, sender, envelope, offset, bytes, count);
        break;
    case LAM_ACTION_FLUSH:
        answer_nothing(win, sender, header);
        break;
    case LAM_ACTION_ANSWER:
        lam_origin_take(sender, header, offset, bytes, count);
        break;
    case LAM_ACTION_LOCK:
    case LAM_ACTION_GRANT:
    case LAM_ACTION_UNLOCK:
    case LAM_ACTION_POST:
    case LAM_ACTION_COMPLETE:
        lam_control_take(win, sender, header->action, header->exclusive);
        break;
    }
}

static void *place(const struct lam_envelope *envelope, uint64_t offset)
{
    const struct lam_rma_header *header = lam_rma_header_in(envelope);
    const struct lam_win *win = window_of(header);
    if (win && header->action == LAM_ACTION_PUT)
        return place_of_put(win->targets[header->sender].inbound, offset);
    if (win && header->action == LAM_ACTION_ANSWER)
        return lam_origin_place(&win->targets[header->sender], offset);
    return NULL;
}

static void lose(int process)
{
    LAM_OBJECTS_EACH(win, struct lam_win, LAM_KIND_WIN)
        for (int rank = 0; rank < win->comm->size; rank++) {
            if (win->targets[rank].process != process)
                continue;
            lam_origin_lose(&win->targets[rank]);
            lam_lock_queue_review(win, &win->targets[rank]);
            /* Flushes leave the fast path, and no lock stays stalled for the dead rank's sake. */
            win->calls_before_yield = 0;
            for (int other = 0; other < win->comm->size && win->self->claims; other++)
                lam_overtaking_end(win->targets[other].locks);
        }
}

void lam_serve_begin(void)
{
    static const struct lam_frame_handler handler = {take, place, lose};
    lam_frames_handle(&lam_engine, LAM_LAYER_WINDOWS, &handler);
}

void lam_serve_end(struct lam_win *win)
{
    for (int rank = 0; rank < win->comm->size; rank++) {
        struct lam_inbound *inbound = win->targets[rank].inbound;
        if (!inbound)
            continue;
        settle(inbound);
        free(inbound->shape);
        free(inbound->answer);
        free(inbound);
    }
}
