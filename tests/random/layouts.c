/* Builds random derived datatypes, each with a model of where its elements lie. */
#include "tests/random/data.h"

struct builder {
    struct step *s;
    uint64_t *dice;
    const struct base *base;
    bool ascends;
};

static struct layout *build(const struct builder *b, int length, int depth);

static struct layout *empty_layout(const struct builder *b, int room)
{
    struct layout *layout = scratch(b->s, 1, sizeof *layout);
    *layout = (struct layout){
        .base = b->base, .type = b->base->type, .offsets = scratch(b->s, room, sizeof(long))};
    return layout;
}

/* Adds `copies` of `inner` to the model, the first of them at `at`. */
static void place(struct layout *layout, const struct layout *inner, long at, int copies)
{
    if (!copies)
        return;
    long lower = at + inner->lower, upper = lower + copies * inner->extent;
    if (layout->length && layout->lower + layout->extent > upper)
        upper = layout->lower + layout->extent;
    if (!layout->length || lower < layout->lower)
        layout->lower = lower;
    layout->extent = upper - layout->lower;
    layout->has_markers |= inner->has_markers;
    for (long i = 0; i < (long)copies * inner->length; i++)
        layout->offsets[layout->length++] = at + offset_of(inner, i);
}

static void set_bounds(struct layout *layout, long lower, long extent)
{
    layout->lower = lower;
    layout->extent = extent;
    layout->has_markers = true;
}

static void resize(const struct builder *b, struct layout *layout, long before, long after)
{
    MPI_Datatype old = layout->type;
    set_bounds(layout, layout->lower - before, layout->extent + before + after);
    MPI_Type_create_resized(old, layout->lower * b->base->extent, layout->extent * b->base->extent,
                            &layout->type);
    MPI_Type_free(&old);
}

static void release(struct layout *inner)
{
    if (inner->type != inner->base->type)
        MPI_Type_free(&inner->type);
}

static int pick_factor(uint64_t *dice, int number)
{
    int factor = 1 + below(dice, one_in(dice, 4) ? 600 : 12);
    while (number % factor)
        factor--;
    return factor;
}

/* Each of these arranges so many copies of `inner`. */

static void as_vector(const struct builder *b, struct layout *layout, const struct layout *inner,
                      int copies)
{
    int block = pick_factor(b->dice, copies);
    if (one_in(b->dice, 2))
        block = copies / block;
    int sign = !b->ascends && one_in(b->dice, 4) ? -1 : 1, gap = below(b->dice, 3);
    long stride = sign * (block + gap) * inner->extent;
    if (one_in(b->dice, 2)) {
        MPI_Type_vector(copies / block, block, sign * (block + gap), inner->type, &layout->type);
    } else {
        stride = sign * (block * inner->extent + gap);
        MPI_Type_create_hvector_c(copies / block, block, stride * b->base->extent, inner->type,
                                  &layout->type);
    }
    for (int i = 0; i < copies / block; i++)
        place(layout, inner, i * stride, block);
}

static void as_indexed(const struct builder *b, struct layout *layout, const struct layout *inner,
                       int copies)
{
    bool is_even = one_in(b->dice, 3), in_bytes = one_in(b->dice, 2);
    int count = is_even ? pick_factor(b->dice, copies) : 1 + below(b->dice, copies < 40 ? 5 : 40);
    int lengths[600], starts[600], order[600], next = b->ascends ? 0 : -below(b->dice, 3);
    MPI_Aint bytes[600];
    shuffle(b->dice, order, count);
    bool in_order = b->ascends || one_in(b->dice, 2);
    for (int k = 0, left = copies; k < count; k++) {
        int i = in_order ? k : order[k], share = left / (count - k);
        lengths[i] = is_even || k == count - 1 ? share : below(b->dice, 2 * share + 1);
        starts[i] = next + below(b->dice, 2);
        bytes[i] = starts[i] * inner->extent * b->base->extent;
        next = starts[i] + lengths[i];
        left -= lengths[i];
    }
    if (is_even && in_bytes)
        MPI_Type_create_hindexed_block(count, copies / count, bytes, inner->type, &layout->type);
    else if (is_even)
        MPI_Type_create_indexed_block(count, copies / count, starts, inner->type, &layout->type);
    else if (in_bytes)
        MPI_Type_create_hindexed(count, lengths, bytes, inner->type, &layout->type);
    else
        MPI_Type_indexed(count, lengths, starts, inner->type, &layout->type);
    for (int i = 0; i < count; i++)
        place(layout, inner, starts[i] * inner->extent, lengths[i]);
}

static void as_subarray(const struct builder *b, struct layout *layout, const struct layout *inner,
                        int copies)
{
    int row = one_in(b->dice, 2), column = !row, sizes[2], parts[2], starts[2];
    parts[column] = pick_factor(b->dice, copies);
    parts[row] = copies / parts[column];
    for (int i = 0; i < 2; i++) {
        sizes[i] = parts[i] + below(b->dice, 2);
        starts[i] = below(b->dice, sizes[i] - parts[i] + 1);
    }
    MPI_Type_create_subarray(2, sizes, parts, starts, row ? MPI_ORDER_FORTRAN : MPI_ORDER_C,
                             inner->type, &layout->type);
    for (int i = 0; i < parts[row]; i++)
        place(layout, inner, ((starts[row] + i) * sizes[column] + starts[column]) * inner->extent,
              parts[column]);
    set_bounds(layout, 0, sizes[0] * sizes[1] * inner->extent);
}

/* One of two processes' share of a cyclic array. */
static void as_darray(const struct builder *b, struct layout *layout, const struct layout *inner,
                      int copies)
{
    int block = pick_factor(b->dice, copies), rank = below(b->dice, 2), size = 2 * copies;
    if (block == MPI_DISTRIBUTE_DFLT_DARG) /* In the standard ABI that is 19. */
        block = 1;
    MPI_Type_create_darray(2, rank, 1, &size, (int[]){MPI_DISTRIBUTE_CYCLIC}, &block, (int[]){2},
                           MPI_ORDER_C, inner->type, &layout->type);
    for (int at = rank * block; at < size; at += 2 * block)
        place(layout, inner, at * inner->extent, block);
    set_bounds(layout, 0, size * inner->extent);
}

static void as_struct(const struct builder *b, struct layout *layout, int length, int depth)
{
    int tail = 1 + below(b->dice, length < 20 ? length - 1 : 19);
    struct layout *parts[2];
    parts[0] = build(b, length - tail, depth - 1);
    parts[1] = build(b, tail, depth - 1);
    int first = !b->ascends && one_in(b->dice, 2);
    long at[2] = {0, 0};
    at[!first] = parts[first]->lower + parts[first]->extent + below(b->dice, 2);
    at[!first] -= parts[!first]->lower;
    MPI_Type_create_struct(2, (int[]){1, 1},
                           (MPI_Aint[]){at[0] * b->base->extent, at[1] * b->base->extent},
                           (MPI_Datatype[]){parts[0]->type, parts[1]->type}, &layout->type);
    for (int i = 0; i < 2; i++) {
        place(layout, parts[i], at[i], 1);
        release(parts[i]);
    }
    if (parts[0]->has_markers != parts[1]->has_markers) /* Only the marked part would count. */
        resize(b, layout, 0, 0);
}

static void check_model(const struct builder *b, const struct layout *layout)
{
    MPI_Count size, lower, extent;
    MPI_Type_size_c(layout->type, &size);
    MPI_Type_get_extent_c(layout->type, &lower, &extent);
    CHECK_EQ(b->s, size, (long)layout->length * b->base->size);
    CHECK_EQ(b->s, lower, layout->lower * b->base->extent);
    CHECK_EQ(b->s, extent, layout->extent * b->base->extent);
}

static struct layout *build(const struct builder *b, int length, int depth)
{
    struct layout *layout = empty_layout(b, length);
    if (length == 1 && depth <= 0) {
        layout->length = layout->extent = 1;
        return layout;
    }
    int way = depth > 0 ? below(b->dice, 9) : 0;
    if (way == 8 && length > 1) {
        as_struct(b, layout, length, depth);
    } else {
        struct layout *inner = build(b, depth > 1 ? pick_factor(b->dice, length) : 1, depth - 1);
        int copies = length / inner->length;
        /* An array type's bounds start at 0, and must hold all of its elements. */
        if (way >= 6 && inner->lower == 0) {
            (way == 6 ? as_subarray : as_darray)(b, layout, inner, copies);
        } else if (way > 0) {
            (way % 2 ? as_vector : as_indexed)(b, layout, inner, copies);
        } else {
            MPI_Type_contiguous(copies, inner->type, &layout->type);
            place(layout, inner, 0, copies);
        }
        release(inner);
    }
    if (depth > 0 && one_in(b->dice, 5)) {
        long before = b->ascends ? 0 : below(b->dice, 2);
        resize(b, layout, before, below(b->dice, 3));
    }
    check_model(b, layout);
    return layout;
}

MPI_Datatype keep_type(struct step *s, MPI_Datatype type)
{
    struct layout *kept = scratch(s, 1, sizeof *kept);
    MPI_Type_commit(&type);
    *kept = (struct layout){.type = type, .next = s->layouts};
    s->layouts = kept;
    return type;
}

struct layout *pick_layout(struct step *s, uint64_t *dice, const struct base *base, int length,
                           enum shape shape)
{
    struct builder b = {s, dice, base, shape == ASCENDING};
    int depth = shape == PLAIN ? 0 : 1 + below(dice, length > 2000 ? 2 : 3);
    struct layout *layout = build(&b, length, depth);
    if (layout->type == base->type)
        return layout;
    keep_type(s, layout->type);
    if (one_in(dice, 8)) {
        MPI_Type_dup(layout->type, &layout->type);
        keep_type(s, layout->type);
    }
    return layout;
}

struct layout *pick_divisor(struct step *s, uint64_t *dice, const struct base *base, int length,
                            enum shape shape)
{
    if (shape == PLAIN || one_in(dice, 2))
        return pick_layout(s, dice, base, 1, PLAIN);
    /* Many copies of a short type with wide gaps would take too much memory. */
    bool is_whole = length && (length > 20000 || one_in(dice, 2));
    return pick_layout(s, dice, base, is_whole ? length : pick_factor(dice, length), shape);
}

void free_types(struct step *s)
{
    for (; s->layouts; s->layouts = s->layouts->next)
        MPI_Type_free(&s->layouts->type);
}
