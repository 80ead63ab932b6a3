/* The life of a derived type, and the rules for its size and bounds. */
#include "api/datatype.h"
#include "libmpi/datatype/contents.h"
#include "libmpi/datatype/program.h"

#include <assert.h>
#include <stdlib.h>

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

/* Counts a block, in all its repetitions, into the type's sizes and markers, and into `data`. */
static void include_block(struct lam_type *type, const struct lam_block *block,
                          struct lam_range *data, bool *overflow)
{
    const struct lam_type *part = block->type;
    struct lam_range starts =
        shift(places(block->displacement, block->length, part->extent, overflow),
              places(0, type->shape.repeats, type->shape.stride, overflow), overflow);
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

/* The standard's rule: markers decide a bound if there are any. Otherwise the entries of the type
 * map do, and the upper bound is raised to make the extent a multiple of the alignment. */
static void set_bounds(struct lam_type *type, struct lam_range data, bool *overflow)
{
    struct lam_range entries = unite(data, unite(type->lb_markers, type->ub_markers));
    type->true_lb = data.low;
    type->true_extent = subtract(data.high, data.low, overflow);
    type->lb = type->lb_markers.exists ? type->lb_markers.low : entries.low;
    int64_t ub = type->ub_markers.exists ? type->ub_markers.high : entries.high;
    type->extent = subtract(ub, type->lb, overflow);
    if (!type->ub_markers.exists && type->extent % type->alignment != 0)
        type->extent =
            add(type->extent, type->alignment - type->extent % type->alignment, overflow);
    add(type->lb, type->extent, overflow); /* The upper bound must fit too. */
}

static int measure(struct lam_type *type)
{
    struct lam_range data = {0};
    bool overflow = false;
    for (int64_t i = 0; i < type->shape.block_count; i++) {
        const struct lam_block *block = &type->shape.blocks[i];
        type->depth = LAM_MAX(type->depth, block->type->depth + 1);
        if (block->length > 0 && type->shape.repeats > 0)
            include_block(type, block, &data, &overflow);
    }
    set_bounds(type, data, &overflow);
    type->basic = (type->uniform ? type->uniform : lam_type_of(LAM_ID_BYTE))->basic;
    if (type->depth > DEEPEST_TREE)
        return lam_fail(MPI_ERR_TYPE, "datatypes can be nested at most %d deep", DEEPEST_TREE);
    return overflow ? lam_type_too_large() : MPI_SUCCESS;
}

int lam_type_too_large(void)
{
    return lam_fail(MPI_ERR_VALUE_TOO_LARGE,
                    "the size or a bound of the new datatype does not fit in 64 bits");
}

static void destroy(struct lam_object *object)
{
    lam_type_destroy((struct lam_type *)object);
}

static struct lam_attribute_list *attributes_of(struct lam_object *object)
{
    return &((struct lam_type *)object)->attributes;
}

const struct lam_object_ops lam_type_object_ops = {
    .kind = LAM_KIND_TYPE, .destroy = destroy, .attributes = attributes_of};

int lam_type_create(struct lam_shape shape, struct lam_type **result)
{
    struct lam_type *type = lam_allocate(1, sizeof *type);
    lam_object_add(&type->object, &lam_type_object_ops);
    type->layout = lam_type_layout;
    type->alignment = 1;
    type->shape = shape;
    for (int64_t i = 0; i < shape.block_count; i++)
        lam_type_hold(shape.blocks[i].type);
    int rc = measure(type);
    if (rc == MPI_SUCCESS)
        *result = type;
    else
        lam_type_destroy(type);
    return rc;
}

int lam_type_create_regular(int64_t repeats, int64_t stride, struct lam_block block,
                            struct lam_type **type)
{
    struct lam_shape shape = {repeats, stride, 1, lam_duplicate(&block, 1, sizeof block)};
    return lam_type_create(shape, type);
}

int lam_type_resize(struct lam_type *type, int64_t lb, int64_t extent)
{
    int64_t ub;
    if (__builtin_add_overflow(lb, extent, &ub)) {
        lam_type_release(type);
        return lam_type_too_large();
    }
    type->lb_markers = (struct lam_range){lb, lb, true};
    type->ub_markers = (struct lam_range){ub, ub, true};
    type->lb = lb;
    type->extent = extent;
    return MPI_SUCCESS;
}

void lam_type_destroy(struct lam_type *type)
{
    assert(!lam_object_is_predefined(&type->object));
    lam_object_remove(&type->object);
    for (int64_t i = 0; i < type->shape.block_count; i++)
        lam_type_release(type->shape.blocks[i].type);
    lam_contents_destroy(type->contents);
    free(type->shape.blocks);
    free(type->program);
    free(type);
}

const char *lam_type_label(const struct lam_type *type)
{
    return type->name[0] ? type->name : "a derived datatype";
}

int lam_type_commit(struct lam_type *type)
{
    lam_type_program(type);
    type->committed = true;
    return MPI_SUCCESS;
}

int lam_type_dup(struct lam_type *old, struct lam_type **result)
{
    struct lam_type *type;
    int rc = lam_type_create_regular(1, 0, (struct lam_block){0, 1, old}, &type);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_contents_attach(type, (struct lam_construction){.combiner = MPI_COMBINER_DUP, .old = old});
    if (old->committed)
        lam_type_commit(type);
    rc = lam_attributes_copy(&old->object, &type->object);
    if (rc != MPI_SUCCESS) {
        lam_attributes_discard(&type->object);
        lam_type_release(type);
        return rc;
    }
    *result = type;
    return MPI_SUCCESS;
}

int lam_type_free(struct lam_type *type)
{
    if (type->permanent)
        return lam_fail(MPI_ERR_TYPE, "%s is predefined, and cannot be freed",
                        lam_type_label(type));
    if (type->handles == 0)
        return lam_fail(MPI_ERR_TYPE, "the datatype has been freed already");
    if (type->handles == 1) {
        int rc = lam_attributes_delete(&type->object);
        if (rc != MPI_SUCCESS)
            return rc;
    }
    type->handles--;
    lam_type_release(type);
    return MPI_SUCCESS;
}
