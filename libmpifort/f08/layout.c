/* Reads descriptors. */
#include "libmpifort/f08/layout.h"

#include <assert.h>

/* The standard's specific procedures are not BIND(C), so a buffer arrives as gfortran's own
 * descriptor, which has had this layout since version 8. The interfaces must stay so: to a BIND(C)
 * procedure gfortran passes points%y with no copy, but it passes the wrong component if that is
 * text, and moves an allocatable array's own address (versions 12 and 15). */
struct gfortran_descriptor {
    char *base;
    ptrdiff_t offset;
    size_t element_bytes;
    int version;
    unsigned char rank, type;
    short attribute;
    ptrdiff_t span_bytes; /* The unit of the strides. */
    struct gfortran_bounds {
        ptrdiff_t stride, lower, upper;
    } dimensions[];
};

/* The type of a CLASS(*) array, whose element_bytes is that of a pointer whatever it holds. */
enum { UNKNOWN_TYPE = 10 };

void lam_fortran_describe(const void *descriptor, struct lam_fortran_layout *layout)
{
    const struct gfortran_descriptor *array = descriptor;
    layout->base = array->base;
    /* An array that is not allocated, as a receive buffer off the root may be, has no bounds. */
    layout->rank = array->base ? array->rank : 0;
    assert(layout->rank <= LAM_FORTRAN_MOST_RANK);
    layout->element_bytes = layout->rank > 0 && array->type == UNKNOWN_TYPE
                                ? array->span_bytes
                                : (MPI_Count)array->element_bytes;
    layout->elements = 1;
    layout->contiguous = true;
    layout->counts_from_0 = layout->rank > 0;
    for (int i = 0; i < layout->rank; i++) {
        struct gfortran_bounds bounds = array->dimensions[i];
        MPI_Count extent = bounds.upper - bounds.lower + 1;
        MPI_Count stride_bytes = bounds.stride * array->span_bytes;
        layout->dimensions[i] = (struct lam_fortran_dimension){extent, stride_bytes};
        if (extent > 1 && stride_bytes != layout->elements * layout->element_bytes)
            layout->contiguous = false;
        if (bounds.lower != 0 || extent <= 0)
            layout->counts_from_0 = false;
        /* An array of assumed size, which is contiguous, ends in an upper bound of -1. */
        layout->elements *= extent > 0 ? extent : 0;
    }
    layout->contiguous |= layout->elements == 0 || layout->element_bytes == 0;
}

void lam_fortran_show(const void *descriptor, const void *base)
{
    const struct gfortran_descriptor *array = descriptor;
    struct lam_fortran_layout layout;
    lam_fortran_describe(descriptor, &layout);
    struct lam_fortran_array shown = {base, .element_bytes = layout.element_bytes};
    /* An element may stand for the rest of its array, and so may a dummy declared as a(1). */
    if (layout.elements > 1 && (layout.contiguous || base != layout.base))
        shown.bytes = layout.elements * layout.element_bytes;
    /* gfortran numbers the intrinsic types in the same way. */
    if (array->type <= LAM_FORTRAN_COMPLEX && layout.element_bytes > 1)
        shown.type = (enum lam_fortran_type)array->type;
    if (base && layout.element_bytes > 0)
        lam_binding_show_array(&shown);
}

bool lam_fortran_is_simple(const void *descriptor, void **address)
{
    const struct gfortran_descriptor *array = descriptor;
    *address = array->base;
    return array->rank == 0 ||
           (array->rank == 1 && array->dimensions[0].stride == 1 &&
            array->dimensions[0].lower != 0 && (size_t)array->span_bytes == array->element_bytes);
}

LAM_FORTRAN_EXPORT void pmpi_sizeof_(void *descriptor, MPI_Fint *size, MPI_Fint *ierror)
{
    struct lam_fortran_layout layout;
    lam_fortran_describe(descriptor, &layout);
    *size = (MPI_Fint)layout.element_bytes;
    if (ierror)
        *ierror = MPI_SUCCESS;
}
LAM_FORTRAN_ALIAS(mpi_sizeof_, pmpi_sizeof_);
LAM_FORTRAN_ALIAS(mpi_sizeof__, pmpi_sizeof_);
LAM_FORTRAN_ALIAS(mpi_sizeof_f08ts_, pmpi_sizeof_);
LAM_FORTRAN_ALIAS(pmpi_sizeof_f08ts_, pmpi_sizeof_);
