/* Takes the frames of windows, and carries out operations piece by piece as they arrive. */
#include "libmpi/rma/serve.h"

#include "libmpi/rma/desert.h"
#include "libmpi/rma/notice.h"
#include "libmpi/rma/origin.h"
#include "libmpi/rma/overtaking.h"
#include "libmpi/rma/update.h"

#include <stdlib.h>

enum { SHORT_ANSWER_BYTES = 256 };

/* A shape, the old values of an accumulate, or neither. It goes to the engine with the answer that
 * reads from it. */
struct parcel {
    struct lam_transfer frame;
    struct lam_layout layout; /* Of a shape. */
    _Alignas(16) char data[];
};

/* The operation that is arriving from one origin. */
struct lam_inbound {
    struct lam_update update;
    struct parcel *shape, *answer; /* Either may be NULL. */
    char *old;                     /* In `answer` or `short_answer`; NULL if nothing is fetched. */
    bool refused;
    struct lam_refusal refusal; /* The first that the origin has not been told of. */
    size_t carried;             /* Bytes of an element that the end of a piece has cut. */
    char carry[LAM_ELEMENT_BYTES];
    char short_answer[SHORT_ANSWER_BYTES];
};

static const struct lam_type_program *program_of(const struct parcel *shape)
{
    return (const void *)(shape->data + sizeof(struct lam_footprint));
}

static void pack(const struct lam_layout *layout, const void *base, uint64_t offset, void *to,
                 size_t bytes)
{
    lam_program_pack(program_of(LAM_CONTAINER(layout, struct parcel, layout)), base,
                     (int64_t)offset, to, (int64_t)bytes);
}

static void unpack(const struct lam_layout *layout, void *base, uint64_t offset, const void *from,
                   size_t bytes)
{
    lam_program_unpack(program_of(LAM_CONTAINER(layout, struct parcel, layout)), base,
                       (int64_t)offset, from, (int64_t)bytes);
}

static void take_shape(struct lam_inbound *inbound, const struct lam_envelope *envelope,
                       uint64_t offset, const void *bytes, size_t count)
{
    if (lam_piece_is_first(envelope))
        inbound->shape = malloc(sizeof *inbound->shape + envelope->length);
    if (!inbound->shape)
        return;
    inbound->shape->layout = (struct lam_layout){pack, unpack};
    memcpy(inbound->shape->data + offset, bytes, count);
}

static enum lam_fault find_place(const struct lam_win *win, struct lam_inbound *inbound,
                                 const struct lam_envelope *envelope)
{
    const struct parcel *shape = inbound->shape;
    if (envelope->id == 0 && !shape)
        return LAM_FAULT_NO_MEMORY;
    struct lam_footprint footprint = {envelope->id, 0, envelope->id};
    if (shape)
        memcpy(&footprint, shape->data, sizeof footprint);
    int64_t offset = (int64_t)envelope->context;
    inbound->update = (struct lam_update){
        {(char *)win->base + offset, (uint64_t)footprint.bytes, shape ? &shape->layout : NULL},
        shape ? program_of(shape) : NULL,
        lam_type_of_basic(envelope->type),
        lam_wire_detail(envelope)};
    /* The origin has checked the range in any other window. */
    if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC &&
        !lam_win_has_attached(win, offset, &footprint, inbound->update.program))
        return LAM_FAULT_UNATTACHED;
    return LAM_FAULT_NONE;
}

static enum lam_fault find_room_for_old_values(struct lam_inbound *inbound)
{
    uint64_t bytes = inbound->update.place.bytes;
    if (bytes <= sizeof inbound->short_answer)
        inbound->old = inbound->short_answer;
    else if ((inbound->answer = malloc(sizeof *inbound->answer + bytes)))
        inbound->old = inbound->answer->data;
    return inbound->old ? LAM_FAULT_NONE : LAM_FAULT_NO_MEMORY;
}

static void begin(const struct lam_win *win, struct lam_inbound *inbound,
                  const struct lam_envelope *envelope)
{
    inbound->old = NULL;
    inbound->carried = 0;
    enum lam_fault fault = find_place(win, inbound, envelope);
    if (fault == LAM_FAULT_NONE && lam_wire_action(envelope) >= LAM_ACTION_FETCH)
        fault = find_room_for_old_values(inbound);
    inbound->refused = fault != LAM_FAULT_NONE;
    if (inbound->refused && inbound->refusal.fault == LAM_FAULT_NONE)
        inbound->refusal = (struct lam_refusal){fault, (int64_t)envelope->context};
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
        if ((inbound->carried += used) < size)
            return;
        apply(inbound, offset + used - size, inbound->carry, size);
    }
    inbound->carried = (count - used) % size;
    size_t end = count - inbound->carried;
    if (end > used)
        apply(inbound, offset + used, bytes + used, end - used);
    lam_copy(inbound->carry, bytes + end, inbound->carried);
}

/* `parcel` holds whatever `data` needs, and may be NULL. */
static void answer(const struct lam_win *win, const struct lam_target *origin,
                   const struct lam_envelope *question, struct lam_data data, struct parcel *parcel)
{
    struct lam_refusal *refusal = &origin->inbound->refusal;
    struct lam_envelope envelope;
    lam_wire_address(&envelope, win, origin, LAM_ACTION_ANSWER, refusal->fault);
    envelope.context = (uint64_t)refusal->offset;
    envelope.flags = question->flags & LAM_FRAME_MAY_WAIT;
    refusal->fault = LAM_FAULT_NONE;
    if (!parcel && data.bytes <= SHORT_ANSWER_BYTES) {
        lam_frame_post(&envelope, data.base, data.bytes, LAM_LAYER_WINDOWS, origin->process);
        return;
    }
    if (!parcel)
        parcel = lam_allocate(1, sizeof *parcel);
    parcel->frame.envelope = envelope;
    parcel->frame.data = data;
    lam_frame_give(&parcel->frame, LAM_LAYER_WINDOWS, origin->process);
}

static void answer_nothing(const struct lam_win *win, const struct lam_target *origin,
                           const struct lam_envelope *question)
{
    answer(win, origin, question, (struct lam_data){.base = ""}, NULL);
}

static void end_question(const struct lam_win *win, const struct lam_target *origin,
                         const struct lam_envelope *question)
{
    struct lam_inbound *inbound = origin->inbound;
    struct lam_data place = inbound->update.place;
    if (lam_wire_action(question) == LAM_ACTION_GET) {
        /* The data is read as it leaves. The origin ends no epoch before it has it all. */
        answer(win, origin, question, place, inbound->shape);
        inbound->shape = NULL;
        return;
    }
    if (lam_wire_action(question) == LAM_ACTION_SWAP)
        lam_update_swap(place.base, inbound->carry, inbound->carry + place.bytes, inbound->old,
                        place.bytes);
    else /* What the operand did not cover, which with MPI_NO_OP is everything. */
        lam_data_read(&place, question->length, inbound->old + question->length,
                      place.bytes - question->length);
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

static void take_operation(const struct lam_win *win, const struct lam_target *origin,
                           const struct lam_envelope *envelope, uint64_t offset, const void *bytes,
                           size_t count)
{
    struct lam_inbound *inbound = origin->inbound;
    enum lam_action action = lam_wire_action(envelope);
    if (lam_piece_is_first(envelope))
        begin(win, inbound, envelope);
    if (count > 0 && !inbound->refused)
        take_data(inbound, action, offset, bytes, count);
    if (offset + count < envelope->length)
        return;
    if (action >= LAM_ACTION_GET && !inbound->refused)
        end_question(win, origin, envelope);
    else if (action >= LAM_ACTION_GET || envelope->flags & LAM_FRAME_MARKED)
        answer_nothing(win, origin, envelope);
    if (inbound->shape)
        free(inbound->shape);
    inbound->shape = NULL;
}

static struct lam_win *window_of(const struct lam_envelope *envelope)
{
    struct lam_win *win = lam_object_find((uint32_t)envelope->tag, LAM_KIND_WIN);
    bool is_notice = lam_wire_action(envelope) >= LAM_ACTION_LOCK;
    return win && (!is_notice || envelope->context == win->comm->context) ? win : NULL;
}

static void take(int process, const struct lam_envelope *envelope, uint64_t offset,
                 const void *bytes, size_t count)
{
    struct lam_win *win = window_of(envelope);
    if (!win) {
        if (offset + count == envelope->length)
            lam_desert_take(process, envelope);
        return;
    }
    struct lam_target *sender = &win->targets[envelope->rank];
    enum lam_action action = lam_wire_action(envelope);
    if (action < LAM_ACTION_ANSWER && !sender->inbound)
        sender->inbound = lam_allocate(1, sizeof *sender->inbound);
    if (action == LAM_ACTION_SHAPE)
        take_shape(sender->inbound, envelope, offset, bytes, count);
    else if (action < LAM_ACTION_FLUSH)
        take_operation(win, sender, envelope, offset, bytes, count);
    else if (action == LAM_ACTION_FLUSH)
        answer_nothing(win, sender, envelope);
    else if (action == LAM_ACTION_ANSWER)
        lam_origin_take(sender, envelope, offset, bytes, count);
    else
        lam_rma_notice_take(win, sender, action, lam_wire_detail(envelope));
}

static void *place(const struct lam_envelope *envelope, uint64_t offset)
{
    const struct lam_win *win = window_of(envelope);
    if (win && lam_wire_action(envelope) == LAM_ACTION_PUT)
        return place_of_put(win->targets[envelope->rank].inbound, offset);
    if (win && lam_wire_action(envelope) == LAM_ACTION_ANSWER)
        return lam_origin_place(&win->targets[envelope->rank], offset);
    return NULL;
}

static void lose(int process)
{
    LAM_OBJECTS_EACH(win, struct lam_win, LAM_KIND_WIN)
        for (int rank = 0; rank < win->comm->size; rank++) {
            if (win->targets[rank].process != process)
                continue;
            lam_origin_lose(&win->targets[rank]);
            lam_notice_review_lock(win, &win->targets[rank]);
            win->calls_before_pause = 0;
            for (int other = 0; other < win->comm->size && win->self->claims; other++)
                lam_overtaking_end(win->targets[other].locks);
        }
}

void lam_serve_begin(void)
{
    static const struct lam_frame_handler handler = {take, place, lose};
    lam_frames_handle(LAM_LAYER_WINDOWS, &handler);
}

void lam_serve_end(struct lam_win *win)
{
    for (int rank = 0; rank < win->comm->size; rank++) {
        struct lam_inbound *inbound = win->targets[rank].inbound;
        if (!inbound)
            continue;
        free(inbound->shape);
        free(inbound->answer);
        free(inbound);
    }
}
