/* The rules for a derived type's size and bounds. */
#include "libmpi/datatype/measure.h"

#include "api/datatype.h"

/* The walks of a tree recurse, and this keeps them within a thread's stack. */
enum { DEEPEST_TREE = 4096 };

/* Arithmetic that remembers an overflow, so that one test at the end is enough. */
static int64_t add(int64_t a, int64_t b, bool *overflow)
{
    *overflow |= __builtin_add_overflow(a, b, &a);
    return a;
}

static int64_t subtract(int64_t a, int64_t b, bool *overflow)
{
    *overflow |= __builtin_sub_overflow(a, b, &a);
    return a;
}

static int64_t multiply(int64_t a, int64_t b, bool *overflow)
{
    *overflow |= __builtin_mul_overflow(a, b, &a);
    return a;
}

static struct lam_range unite(struct lam_range a, struct lam_range b)
{
    if (!a.exists || !b.exists)
        return a.exists ? a : b;
    return (struct lam_range){LAM_MIN(a.low, b.low), LAM_MAX(a.high, b.high), true};
}

/* Every sum of a number from each range. */
static struct lam_range shift(struct lam_range range, struct lam_range by, bool *overflow)
{
    if (!range.exists)
        return range;
    return (struct lam_range){add(range.low, by.low, overflow), add(range.high, by.high, overflow),
                              true};
}

/* Where the first and the last of `count` things start. */
static struct lam_range places(int64_t first, int64_t count, int64_t stride, bool *overflow)
{
    int64_t last = add(first, multiply(count - 1, stride, overflow), overflow);
    return (struct lam_range){LAM_MIN(first, last), LAM_MAX(first, last), true};
}

/* Where the first and the last item of a block start, over all its repetitions. */
static struct lam_range starts_of(const struct lam_type *type, const struct lam_block *block,
                                  bool *overflow)
{
    return shift(places(block->displacement, block->length, block->type->extent, overflow),
                 places(0, type->shape.repeats, type->shape.stride, overflow), overflow);
}

/* Counts a block, in all its repetitions, into the type's sizes and markers, and into `data`. */
static void include_block(struct lam_type *type, const struct lam_block *block,
                          struct lam_range *data, bool *overflow)
{
    const struct lam_type *part = block->type;
    struct lam_range starts = starts_of(type, block, overflow);
    type->lb_markers = unite(type->lb_markers, shift(part->lb_markers, starts, overflow));
    type->ub_markers = unite(type->ub_markers, shift(part->ub_markers, starts, overflow));
    if (part->size == 0)
        return;
    *data = unite(*data, shift(lam_type_reach(part, 1), starts, overflow));
    type->uniform = type->size == 0 || type->uniform == part->uniform ? part->uniform : NULL;
    type->alignment = LAM_MAX(type->alignment, part->alignment);
    int64_t items = multiply(block->length, type->shape.repeats, overflow);
    type->size = add(type->size, multiply(items, part->size, overflow), overflow);
    if (*overflow)
        return;
    /* Neither of these is greater than the size. */
    type->elements += items * part->elements;
    type->external_size += items * part->external_size;
}

/* Raises the upper bound to make the extent a multiple of the alignment. */
static struct lam_range pad(struct lam_range bounds, int alignment, bool *overflow)
{
    int64_t excess = subtract(bounds.high, bounds.low, overflow) % alignment;
    if (excess != 0)
        bounds.high = add(bounds.high, alignment - excess, overflow);
    return bounds;
}

/* The standard's rule: markers decide a bound if there are any. Otherwise the entries of the type
 * map do, and the whole is padded once. */
static struct lam_range pad_type_map(const struct lam_type *type, struct lam_range data,
                                     bool *overflow)
{
    struct lam_range bounds = unite(data, unite(type->lb_markers, type->ub_markers));
    if (type->lb_markers.exists)
        bounds.low = type->lb_markers.low;
    if (!type->ub_markers.exists)
        return pad(bounds, type->alignment, overflow);
    bounds.high = type->ub_markers.high;
    return bounds;
}

/* The other rules see the bounds of the parts, with their padding, and not their entries. */
static struct lam_range bounds_of(const struct lam_type *type, const struct lam_block *block,
                                  bool *overflow)
{
    struct lam_range item = {block->type->lb, block->type->lb + block->type->extent, true};
    return shift(item, starts_of(type, block, overflow), overflow);
}

static bool lists_blocks(int combiner)
{
    return combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_HINDEXED ||
           combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK ||
           combiner == MPI_COMBINER_STRUCT;
}

/* The type that this one only copies, or else itself. */
static const struct lam_type *original_of(const struct lam_type *type)
{
    while (type->shape.block_count == 1 && !lists_blocks(type->shape.combiner)) {
        const struct lam_block *block = type->shape.blocks;
        if (type->shape.repeats != 1 || block->length != 1 || block->displacement != 0 ||
            type->lb != block->type->lb || type->extent != block->type->extent)
            break;
        type = block->type;
    }
    return type;
}

/* Whether it is a named type of one number, or of two that are alike. */
static bool is_named_number(const struct lam_type *type)
{
    const struct lam_block *halves = type->shape.blocks;
    return lam_object_is_predefined(&type->object) && (!halves || halves[0].type == halves[1].type);
}

/* MPICH does not tell a copy from its original, nor named types with the same layout. */
static bool are_same(const struct lam_type *a, const struct lam_type *b)
{
    a = original_of(a);
    b = original_of(b);
    return a == b ||
           (is_named_number(a) && is_named_number(b) && a->form == b->form && a->size == b->size);
}

/* MPICH pads a struct unless its members have one type. A marker sets a bound only of the struct
 * that names it, and the last one wins. */
static struct lam_range struct_bounds(struct lam_type *type, bool *overflow)
{
    const struct lam_block *lb = NULL, *ub = NULL;
    const struct lam_type *first = NULL;
    bool mixed = false;
    struct lam_range bounds = {0};
    for (int64_t i = 0; i < type->shape.block_count; i++) {
        const struct lam_block *block = &type->shape.blocks[i];
        if (block->type == lam_type_of(LAM_ID_LB)) {
            lb = block;
        } else if (block->type == lam_type_of(LAM_ID_UB)) {
            ub = block;
        } else if (type->size > 0) {
            first = first ? first : block->type;
            mixed |= !are_same(block->type, first);
            if (block->length == 0)
                continue;
            type->alignment = LAM_MAX(type->alignment, block->type->alignment);
            bounds = unite(bounds, bounds_of(type, block, overflow));
        }
    }
    if (mixed)
        bounds = pad(bounds, type->alignment, overflow);
    return (struct lam_range){lb ? lb->displacement : bounds.low,
                              ub ? ub->displacement : bounds.high, true};
}

static bool has_one_length(int combiner)
{
    return combiner == MPI_COMBINER_VECTOR || combiner == MPI_COMBINER_HVECTOR ||
           combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
}

/* MPICH's rule: the bounds enclose those of the parts, resized or not, and only a struct is padded.
 * Where the blocks share a length of 0, each still counts, as one item less its extent. */
static struct lam_range pad_structs(struct lam_type *type, bool *overflow)
{
    const struct lam_shape *shape = &type->shape;
    if (shape->combiner == MPI_COMBINER_STRUCT)
        return struct_bounds(type, overflow);
    struct lam_range bounds = {0};
    for (int64_t i = 0; i < shape->block_count && shape->repeats > 0; i++) {
        struct lam_block block = shape->blocks[i];
        if (block.type->size == 0 || (block.length == 0 && !has_one_length(shape->combiner)))
            continue;
        int64_t absent = block.length == 0 ? block.type->extent : 0;
        block.length = LAM_MAX(block.length, 1);
        struct lam_range own = bounds_of(type, &block, overflow);
        own.low = subtract(own.low, LAM_MIN(absent, 0), overflow);
        own.high = subtract(own.high, LAM_MAX(absent, 0), overflow);
        bounds = unite(bounds, own);
        type->alignment = block.type->alignment;
    }
    return bounds;
}

/* Open MPI's rule: the bounds enclose those of the resized parts, if there are any. Otherwise they
 * grow by one block after another, and are padded each time. An empty type has no bounds, unless it
 * is a struct or its blocks share a length. */
static struct lam_range pad_each_block(struct lam_type *type, bool *overflow)
{
    const struct lam_shape *shape = &type->shape;
    struct lam_range bounds = {0};
    if (type->size == 0 && shape->combiner != MPI_COMBINER_STRUCT &&
        !has_one_length(shape->combiner)) {
        type->lb_markers.exists = type->ub_markers.exists = false;
        return bounds;
    }
    type->alignment = 1;
    for (int64_t i = 0; i < shape->block_count && shape->repeats > 0; i++) {
        const struct lam_block *block = &shape->blocks[i];
        if (block->length == 0)
            continue;
        type->alignment = LAM_MAX(type->alignment, block->type->alignment);
        bounds = unite(bounds, bounds_of(type, block, overflow));
        bounds = pad(bounds, type->alignment, overflow);
    }
    if (type->lb_markers.exists)
        bounds.low = type->lb_markers.low;
    if (type->ub_markers.exists)
        bounds.high = type->ub_markers.high;
    return bounds;
}

static struct lam_range find_bounds(struct lam_type *type, struct lam_range data, bool *overflow)
{
    if (type->shape.combiner == MPI_COMBINER_DUP || type->shape.combiner == MPI_COMBINER_RESIZED) {
        const struct lam_type *old = type->shape.blocks[0].type;
        type->alignment = old->alignment;
        return (struct lam_range){old->lb, old->lb + old->extent, true};
    }
    switch (LAM_ABI_BOUNDS) {
    case LAM_BOUNDS_PAD_STRUCTS:
        return pad_structs(type, overflow);
    case LAM_BOUNDS_PAD_EACH_BLOCK:
        return pad_each_block(type, overflow);
    default:
        return pad_type_map(type, data, overflow);
    }
}

int lam_type_measure(struct lam_type *type)
{
    struct lam_range data = {0};
    bool overflow = false;
    for (int64_t i = 0; i < type->shape.block_count; i++) {
        const struct lam_block *block = &type->shape.blocks[i];
        type->depth = LAM_MAX(type->depth, block->type->depth + 1);
        if (block->length > 0 && type->shape.repeats > 0)
            include_block(type, block, &data, &overflow);
    }
    type->true_lb = data.low;
    type->true_extent = subtract(data.high, data.low, &overflow);
    struct lam_range bounds = find_bounds(type, data, &overflow);
    type->lb = bounds.low;
    type->extent = subtract(bounds.high, bounds.low, &overflow);
    type->basic = (type->uniform ? type->uniform : lam_type_of(LAM_ID_BYTE))->basic;
    if (type->depth > DEEPEST_TREE)
        return lam_fail(MPI_ERR_TYPE, "datatypes can be nested at most %d deep", DEEPEST_TREE);
    return overflow ? lam_type_too_large() : MPI_SUCCESS;
}
