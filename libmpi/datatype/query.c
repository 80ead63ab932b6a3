/* Sizes, bounds, names and addresses. */
#include "api/datatype.h"
#include "libmpi/engine/engine.h"

int lam_type_size(struct lam_type *type, int64_t *size)
{
    *size = type->size;
    return MPI_SUCCESS;
}

int lam_type_get_extent(struct lam_type *type, int64_t *lb, int64_t *extent)
{
    *lb = type->lb;
    *extent = type->extent;
    return MPI_SUCCESS;
}

int lam_type_get_true_extent(struct lam_type *type, int64_t *lb, int64_t *extent)
{
    *lb = type->true_lb;
    *extent = type->true_extent;
    return MPI_SUCCESS;
}

int lam_type_extent(struct lam_type *type, int64_t *extent)
{
    *extent = type->extent;
    return MPI_SUCCESS;
}

int lam_type_lb(struct lam_type *type, int64_t *lb)
{
    *lb = type->lb;
    return MPI_SUCCESS;
}

int lam_type_ub(struct lam_type *type, int64_t *ub)
{
    *ub = type->lb + type->extent;
    return MPI_SUCCESS;
}

int lam_type_set_name(struct lam_type *type, const char *name)
{
    lam_sides_cover(&lam_engine); /* A thread that waits in any engine may show the name. */
    lam_object_name_store(type->name, name);
    lam_sides_uncover(&lam_engine);
    return MPI_SUCCESS;
}

int lam_get_address(const void *location, int64_t *address)
{
    *address = (intptr_t)location;
    return MPI_SUCCESS;
}

MPI_Aint lam_aint_add(MPI_Aint base, MPI_Aint displacement)
{
    return (MPI_Aint)((uintptr_t)base + (uintptr_t)displacement);
}

MPI_Aint lam_aint_diff(MPI_Aint first, MPI_Aint second)
{
    return (MPI_Aint)((uintptr_t)first - (uintptr_t)second);
}
