/* Chooses how an array section reaches C, and makes the datatypes for that. */
#include "libmpifort/f08/section.h"

#include "libmpifort/f08/copy.h"
#include "libmpifort/f08/temporary.h"
#include "libmpifort/sentinels.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 3, 4))) static void *refuse(struct lam_fortran_call *call, int class,
                                                          const char *format, ...)
{
    char message[MPI_MAX_ERROR_STRING];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    if (call->error == MPI_SUCCESS)
        lam_binding_raise(call->name, class, message);
    call->error = class;
    return NULL;
}

/* Returns `base`. A sentinel has a type too, which means nothing. */
static inline void *shown(const void *descriptor, const struct lam_fortran_layout *layout,
                          void *base)
{
    if (__builtin_expect(lam_fortran_shows_arrays, 0) &&
        lam_fortran_buffer(layout->base) == layout->base)
        lam_fortran_show(descriptor, base);
    return base;
}

bool lam_fortran_is_plain(void *descriptor, void **address)
{
    if (lam_fortran_is_simple(descriptor, address))
        return true;
    struct lam_fortran_layout layout;
    lam_fortran_describe(descriptor, &layout);
    return layout.contiguous && !lam_fortran_may_be_temporary(&layout);
}

static void refuse_if_temporary(struct lam_fortran_call *call, void *descriptor,
                                const struct lam_fortran_layout *layout)
{
    if (lam_fortran_may_be_temporary(layout) && lam_fortran_is_temporary(descriptor, layout))
        refuse(
            call, MPI_ERR_BUFFER,
            "the buffer is a temporary copy, which is gone when this call returns. gfortran makes "
            "one for a component or substring of an array, such as p%%x or z%%re, and for an "
            "expression. Pass an array variable, or p(1)%%x with a derived datatype");
}

/* Whether a buffer must be copied because it may be gone before MPI has read it. Where a copy would
 * not help, a temporary is refused. */
static bool must_copy_temporary(struct lam_fortran_call *call, void *descriptor,
                                const struct lam_fortran_layout *layout, bool written)
{
    if (!call->keeps || !lam_fortran_may_be_temporary(layout))
        return false;
    if (!written && !call->persistent && !call->lasting)
        return true;
    refuse_if_temporary(call, descriptor, layout);
    return false;
}

void *lam_fortran_location(struct lam_fortran_call *call, void *descriptor)
{
    struct lam_fortran_layout layout;
    lam_fortran_describe(descriptor, &layout);
    refuse_if_temporary(call, descriptor, &layout);
    return lam_fortran_buffer(layout.base);
}

void *lam_fortran_contiguous(struct lam_fortran_call *call, void *descriptor, const char *name)
{
    struct lam_fortran_layout layout;
    lam_fortran_describe(descriptor, &layout);
    refuse_if_temporary(call, descriptor, &layout);
    if (layout.contiguous)
        return lam_fortran_buffer(layout.base);
    return refuse(call, MPI_ERR_BUFFER, "%s is an array section with gaps, but must be contiguous",
                  name);
}

static void *copy(struct lam_fortran_call *call, const struct lam_fortran_layout *layout,
                  bool written)
{
    if (call->lasting)
        return refuse(call, MPI_ERR_BUFFER,
                      "the buffer is an array section with gaps, so in this call its datatype "
                      "must fit into one element. Pass the whole array with a derived datatype");
    void *data = lam_fortran_copy(call, layout, written);
    return data ? data : refuse(call, MPI_ERR_NO_MEM, "no memory is left to copy an array section");
}

void *lam_fortran_copied(struct lam_fortran_call *call, void *descriptor, bool written)
{
    struct lam_fortran_layout layout;
    lam_fortran_describe(descriptor, &layout);
    if (!layout.contiguous || must_copy_temporary(call, descriptor, &layout, written))
        return shown(descriptor, &layout, copy(call, &layout, written));
    return shown(descriptor, &layout, lam_fortran_buffer(layout.base));
}

static void free_type(void *type)
{
    PMPI_Type_free(type);
}

/* Room for a datatype that is freed when the call ends. */
static MPI_Datatype *new_type(struct lam_fortran_call *call)
{
    return lam_fortran_borrow(call, 1, sizeof(MPI_Datatype), free_type);
}

static MPI_Datatype repeat(struct lam_fortran_call *call, MPI_Datatype type, MPI_Count count,
                           MPI_Count stride_bytes)
{
    MPI_Datatype *result = new_type(call);
    PMPI_Type_create_hvector_c(count, 1, stride_bytes, type, result);
    return *result;
}

/* A datatype for the first `count` items of a section whose elements are made of items. The count
 * is taken apart into digits, with the extent of each dimension as that digit's base. So the type
 * is a struct of some whole planes, then some whole columns, and so on down to single items. */
static MPI_Datatype type_of_section(struct lam_fortran_call *call,
                                    const struct lam_fortran_layout *layout, MPI_Count count,
                                    MPI_Datatype item, MPI_Count item_bytes)
{
    enum { MOST = LAM_FORTRAN_MOST_RANK + 1 };
    struct lam_fortran_dimension dimension = {layout->element_bytes / item_bytes, item_bytes};
    MPI_Datatype whole = item, parts[MOST];
    MPI_Count lengths[MOST], places[MOST], spans[MOST];
    int first = MOST;
    for (int i = 0;; i++) {
        bool is_highest = count < dimension.extent || i == layout->rank;
        MPI_Count digit = is_highest ? count : count % dimension.extent;
        parts[--first] = repeat(call, whole, digit, dimension.stride_bytes);
        spans[first] = digit * dimension.stride_bytes;
        if (is_highest)
            break;
        count /= dimension.extent;
        whole = repeat(call, whole, dimension.extent, dimension.stride_bytes);
        dimension = layout->dimensions[i];
    }
    for (int i = first; i < MOST; i++) {
        lengths[i] = spans[i] != 0 ? 1 : 0;
        places[i] = i == first ? 0 : places[i - 1] + spans[i - 1];
    }
    MPI_Datatype *result = new_type(call);
    PMPI_Type_create_struct_c(MOST - first, lengths + first, places + first, parts + first, result);
    PMPI_Type_commit(result);
    return *result;
}

static void convert(struct lam_fortran_call *call, const struct lam_fortran_layout *layout,
                    struct lam_fortran_data *data, bool written)
{
    MPI_Count lb, extent, true_lb, true_extent;
    int rc = PMPI_Type_get_extent_c(data->type, &lb, &extent);
    if (rc != MPI_SUCCESS) {
        call->error = rc;
        return;
    }
    PMPI_Type_get_true_extent_c(data->type, &true_lb, &true_extent);
    MPI_Count last = (data->count - 1) * extent, bytes = layout->elements * layout->element_bytes;
    if (true_lb + (last < 0 ? last : 0) < 0 ||
        true_lb + true_extent + (last > 0 ? last : 0) > bytes)
        refuse(call, MPI_ERR_COUNT,
               "%lld items of the datatype do not fit into the array section, which has %lld bytes",
               (long long)data->count, (long long)bytes);
    else if (!layout->contiguous && true_extent > 0 && true_lb + true_extent <= extent &&
             layout->element_bytes % extent == 0)
        *data = (struct lam_fortran_data){
            layout->base, 1, type_of_section(call, layout, data->count, data->type, extent)};
    else
        data->base = copy(call, layout, written);
}

struct lam_fortran_data lam_fortran_data(struct lam_fortran_call *call, void *descriptor,
                                         MPI_Count count, MPI_Fint datatype, bool written)
{
    struct lam_fortran_layout layout;
    lam_fortran_describe(descriptor, &layout);
    struct lam_fortran_data data = {lam_fortran_buffer(layout.base), count,
                                    LAM_HANDLE_FROM_INT(MPI_Datatype, datatype)};
    if (count > 0 && data.type != MPI_DATATYPE_NULL &&
        (!layout.contiguous || must_copy_temporary(call, descriptor, &layout, written)))
        convert(call, &layout, &data, written);
    shown(descriptor, &layout, data.base);
    return data;
}
