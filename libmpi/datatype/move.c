/* Runs a program, to pack or to unpack any part of its stream. This recurses instead of using a
 * cursor, so that whole loops run with their state in registers. */
#include "libmpi/datatype/program.h"

/* Short bodies are run a step at a time over this many bytes of stream, which stay in the cache. */
enum { BATCH_BYTES = 2048, SHORTEST_BATCH = 8 };

struct move {
    const struct lam_type_program *program;
    bool packing;
};

/* One side of a copy of many equal pieces. They are a stride apart, unless they have offsets. */
struct side {
    char *at;
    int64_t stride;
    const int64_t *offsets;
};

LAM_ALWAYS_INLINE struct side strided(char *at, int64_t stride)
{
    return (struct side){at, stride, NULL};
}

LAM_ALWAYS_INLINE char *piece(struct side side, int64_t i)
{
    return side.offsets ? lam_address_plus(side.at, side.offsets[i]) : side.at + i * side.stride;
}

/* `width` is a constant, and at least half of `bytes`. Two moves that overlap cover a piece. */
LAM_ALWAYS_INLINE void copy_covering(struct side to, struct side from, int64_t count, size_t bytes,
                                     size_t width)
{
    if (bytes == width) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            memcpy(piece(to, i), piece(from, i), width);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        char *out = piece(to, i), *in = piece(from, i);
        memcpy(out, in, width);
        memcpy(out + bytes - width, in + bytes - width, width);
    }
}

/* Each caller gets loops of its own, for the sort of sides that it has. */
LAM_ALWAYS_INLINE void copy_pieces(struct side to, struct side from, int64_t count, size_t bytes)
{
    if (bytes > 128) {
        for (int64_t i = 0; i < count; i++)
            lam_copy_long(piece(to, i), piece(from, i), bytes);
    } else if (bytes >= 64) {
        copy_covering(to, from, count, bytes, 64);
    } else if (bytes >= 32) {
        copy_covering(to, from, count, bytes, 32);
    } else if (bytes >= 16) {
        copy_covering(to, from, count, bytes, 16);
    } else if (bytes >= 8) {
        copy_covering(to, from, count, bytes, 8);
    } else if (bytes >= 4) {
        copy_covering(to, from, count, bytes, 4);
    } else if (bytes >= 2) {
        copy_covering(to, from, count, bytes, 2);
    } else {
        copy_covering(to, from, count, 1, 1);
    }
}

static void move_strided(struct move move, struct side memory, struct side stream, int64_t count,
                         int64_t bytes)
{
    struct side to = move.packing ? stream : memory, from = move.packing ? memory : stream;
    copy_pieces(strided(to.at, to.stride), strided(from.at, from.stride), count, (size_t)bytes);
}

static __attribute__((nonnull(3))) void move_listed(struct move move, char *memory,
                                                    const int64_t *offsets, char *stream,
                                                    int64_t count, int64_t bytes)
{
    struct side listed = {memory, 0, offsets};
    if (move.packing)
        copy_pieces(strided(stream, bytes), listed, count, (size_t)bytes);
    else
        copy_pieces(listed, strided(stream, bytes), count, (size_t)bytes);
}

LAM_ALWAYS_INLINE void move_span(struct move move, char *memory, char *stream, int64_t bytes)
{
    lam_copy(move.packing ? stream : memory, move.packing ? memory : stream, (size_t)bytes);
}

static void move_part_of_table(struct move move, const struct lam_table *table, char *memory,
                               int64_t skip, char *stream, int64_t bytes)
{
    const int64_t *offset = &table->offsets[skip / table->piece_bytes];
    skip %= table->piece_bytes;
    if (skip > 0) {
        int64_t head = LAM_MIN(bytes, table->piece_bytes - skip);
        move_span(move, lam_address_plus(memory, *offset++ + skip), stream, head);
        stream += head;
        bytes -= head;
    }
    int64_t count = bytes / table->piece_bytes, tail = bytes % table->piece_bytes;
    move_listed(move, memory, offset, stream, count, table->piece_bytes);
    if (tail > 0)
        move_span(move, lam_address_plus(memory, offset[count]), stream + bytes - tail, tail);
}

static void move_repetitions(struct move move, const struct lam_type_step *step, char *memory,
                             char *stream, int64_t count);

/* Runs some steps of a body in full. `stream` is where the first one's bytes are. */
static void move_steps(struct move move, const struct lam_type_step *step,
                       const struct lam_type_step *end, char *memory, char *stream)
{
    for (; step < end; stream += step->count * step->bytes, step++) {
        if (step->count == 1 && lam_step_has_span(step))
            move_span(move, lam_address_plus(memory, step->offset), stream, step->bytes);
        else
            move_repetitions(move, step, lam_address_plus(memory, step->offset), stream,
                             step->count);
    }
}

/* Runs each step of a body for `count` repetitions before the next step. An array of structs so
 * becomes a few strided copies. */
static void move_by_columns(struct move move, const struct lam_type_step *step, char *memory,
                            char *stream, int64_t count)
{
    const struct lam_type_step *body = &move.program->steps[step->first];
    for (const struct lam_type_step *child = body; child < body + step->children; child++) {
        char *place = lam_address_plus(memory, child->offset), *start = stream + child->start;
        if (lam_step_has_span(child) && child->count < count) {
            for (int64_t i = 0; i < child->count; i++)
                move_strided(move, strided(place + i * child->stride, step->stride),
                             strided(start + i * child->bytes, step->bytes), count, child->bytes);
        } else {
            for (int64_t i = 0; i < count; i++)
                move_repetitions(move, child, lam_address_plus(place, i * step->stride),
                                 start + i * step->bytes, child->count);
        }
    }
}

/* Runs whole repetitions of a step. `memory` is the place of the first. */
static void move_repetitions(struct move move, const struct lam_type_step *step, char *memory,
                             char *stream, int64_t count)
{
    const struct lam_table *table = lam_step_table(move.program, step);
    if (lam_step_has_span(step)) {
        move_strided(move, strided(memory, step->stride), strided(stream, step->bytes), count,
                     step->bytes);
    } else if (table) {
        int64_t pieces = step->bytes / table->piece_bytes;
        for (int64_t i = 0; i < count; i++)
            move_listed(move, lam_address_plus(memory, i * step->stride), table->offsets,
                        stream + i * step->bytes, pieces, table->piece_bytes);
    } else if (count >= SHORTEST_BATCH && step->bytes <= BATCH_BYTES / SHORTEST_BATCH) {
        int64_t batch = BATCH_BYTES / step->bytes;
        for (int64_t i = 0; i < count; i += batch)
            move_by_columns(move, step, lam_address_plus(memory, i * step->stride),
                            stream + i * step->bytes, LAM_MIN(batch, count - i));
    } else {
        const struct lam_type_step *body = &move.program->steps[step->first];
        for (int64_t i = 0; i < count; i++)
            move_steps(move, body, body + step->children,
                       lam_address_plus(memory, i * step->stride), stream + i * step->bytes);
    }
}

static void move_part(struct move move, const struct lam_type_step *step, char *memory,
                      int64_t skip, char *stream, int64_t bytes);

/* Moves a part of the one repetition at `memory`. */
static void move_part_of_body(struct move move, const struct lam_type_step *step, char *memory,
                              int64_t skip, char *stream, int64_t bytes)
{
    if (lam_step_has_span(step)) {
        move_span(move, memory + skip, stream, bytes);
        return;
    }
    const struct lam_table *table = lam_step_table(move.program, step);
    if (table) {
        move_part_of_table(move, table, memory, skip, stream, bytes);
        return;
    }
    const struct lam_type_step *first = lam_program_find(move.program, step, skip);
    const struct lam_type_step *last = lam_program_find(move.program, step, skip + bytes - 1);
    int64_t head = first == last ? bytes : first[1].start - skip;
    move_part(move, first, memory, skip - first->start, stream, head);
    if (first == last)
        return;
    move_steps(move, first + 1, last, memory, stream + head);
    int64_t done = last->start - skip;
    move_part(move, last, memory, 0, stream + done, bytes - done);
}

/* Moves a part of a step that belongs to the body at `memory`. */
static void move_part(struct move move, const struct lam_type_step *step, char *memory,
                      int64_t skip, char *stream, int64_t bytes)
{
    memory = lam_address_plus(memory, step->offset);
    if (skip > 0) {
        memory = lam_address_plus(memory, skip / step->bytes * step->stride);
        skip %= step->bytes;
    }
    if (skip > 0) {
        int64_t head = LAM_MIN(bytes, step->bytes - skip);
        move_part_of_body(move, step, memory, skip, stream, head);
        memory = lam_address_plus(memory, step->stride);
        stream += head;
        bytes -= head;
    }
    int64_t count = bytes / step->bytes, tail = bytes % step->bytes;
    if (count > 0)
        move_repetitions(move, step, memory, stream, count);
    if (tail > 0)
        move_part_of_body(move, step, lam_address_plus(memory, count * step->stride), 0,
                          stream + bytes - tail, tail);
}

static void move_stream(struct move move, char *base, int64_t position, char *stream, int64_t bytes)
{
    const struct lam_type_step *root = move.program->steps;
    if (bytes == 0)
        return;
    if (lam_program_is_dense(move.program))
        move_span(move, lam_address_plus(base, root->offset + position), stream, bytes);
    else
        move_part(move, root, base, position, stream, bytes);
}

void lam_program_pack(const struct lam_type_program *program, const void *base, int64_t position,
                      void *to, int64_t bytes)
{
    move_stream((struct move){program, true}, (char *)base, position, to, bytes);
}

void lam_program_unpack(const struct lam_type_program *program, void *base, int64_t position,
                        const void *from, int64_t bytes)
{
    move_stream((struct move){program, false}, base, position, (char *)from, bytes);
}

static void pack(const struct lam_layout *layout, const void *base, uint64_t offset, void *to,
                 size_t bytes)
{
    const struct lam_type *type = LAM_CONTAINER(layout, struct lam_type, layout);
    lam_program_pack(lam_type_program(type), base, (int64_t)offset, to, (int64_t)bytes);
}

static void unpack(const struct lam_layout *layout, void *base, uint64_t offset, const void *from,
                   size_t bytes)
{
    const struct lam_type *type = LAM_CONTAINER(layout, struct lam_type, layout);
    lam_program_unpack(lam_type_program(type), base, (int64_t)offset, from, (int64_t)bytes);
}

const struct lam_layout lam_type_layout = {pack, unpack, NULL};
