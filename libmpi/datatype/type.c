/* The life of a derived type. */
#include "api/datatype.h"
#include "libmpi/datatype/contents.h"
#include "libmpi/datatype/measure.h"
#include "libmpi/datatype/program.h"

#include <assert.h>
#include <stdlib.h>

int lam_type_too_large(void)
{
    return lam_fail(MPI_ERR_VALUE_TOO_LARGE,
                    "the size or a bound of the new datatype does not fit in 64 bits");
}

static void destroy(struct lam_object *object)
{
    struct lam_type *type = (struct lam_type *)object;
    assert(!lam_object_is_predefined(object));
    lam_object_remove(object);
    for (int64_t i = 0; i < type->shape.block_count; i++)
        lam_type_release(type->shape.blocks[i].type);
    lam_contents_destroy(type->contents);
    free(type->shape.blocks);
    free(type->program);
    free(type);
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
    int rc = lam_type_measure(type);
    if (rc == MPI_SUCCESS)
        *result = type;
    else
        lam_type_release(type);
    return rc;
}

int lam_type_create_regular(int64_t repeats, int64_t stride, struct lam_block block, int combiner,
                            struct lam_type **type)
{
    struct lam_shape shape = {repeats, stride, 1, lam_duplicate(&block, 1, sizeof block), combiner};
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

const char *lam_type_label(const struct lam_type *type)
{
    return type->name[0] ? type->name : "a derived datatype";
}

int lam_type_commit(struct lam_type *type)
{
    /* Threads in side engines may be reading one that is committed already. */
    if (type->committed)
        return MPI_SUCCESS;
    lam_type_program(type);
    type->committed = true;
    return MPI_SUCCESS;
}

int lam_type_dup(struct lam_type *old, struct lam_type **result)
{
    struct lam_type *type;
    int rc = lam_type_create_regular(1, 0, (struct lam_block){0, 1, old}, MPI_COMBINER_DUP, &type);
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
