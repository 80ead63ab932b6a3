/* Work on patches that needs no other process. */
#include "libarmci/patch.h"

#include <complex.h>
#include <limits.h>
#include <string.h>

/* The numbers of a patch need not be aligned, hence memcpy. */
#define DEFINE_NUMBER(name, type, part, mpi_part)                                          \
    static void scale_##name(void *to, const void *from, size_t bytes, const void *factor) \
    {                                                                                      \
        type by, value;                                                                    \
        memcpy(&by, factor, sizeof by);                                                    \
        for (size_t at = 0; at < bytes; at += sizeof value) {                              \
            memcpy(&value, (const char *)from + at, sizeof value);                         \
            value *= by;                                                                   \
            memcpy((char *)to + at, &value, sizeof value);                                 \
        }                                                                                  \
    }                                                                                      \
    static const type one_##name = 1;                                                      \
    static const struct lam_armci_number name = {mpi_part, sizeof(part), sizeof(type),     \
                                                 &one_##name, scale_##name}

/* Unsigned products wrap around, and have the bits of the signed ones. */
DEFINE_NUMBER(ints, unsigned, int, MPI_INT);
DEFINE_NUMBER(longs, unsigned long, long, MPI_LONG);
DEFINE_NUMBER(floats, float, float, MPI_FLOAT);
DEFINE_NUMBER(doubles, double, double, MPI_DOUBLE);
DEFINE_NUMBER(float_pairs, float complex, float, MPI_FLOAT);
DEFINE_NUMBER(double_pairs, double complex, double, MPI_DOUBLE);

const struct lam_armci_number *lam_armci_number_find(const char *call, int type)
{
    static const struct lam_armci_number *const numbers[] = {
        [ARMCI_ACC_INT] = &ints,    [ARMCI_ACC_LNG] = &longs,       [ARMCI_ACC_FLT] = &floats,
        [ARMCI_ACC_DBL] = &doubles, [ARMCI_ACC_CPL] = &float_pairs, [ARMCI_ACC_DCP] = &double_pairs,
    };
    if (type < ARMCI_ACC_INT || type > ARMCI_ACC_DCP)
        lam_armci_fail(call, "the type is %d, but must be an ARMCI_ACC_ constant", type);
    return numbers[type];
}

size_t lam_armci_shape_bytes(const char *call, struct lam_armci_shape shape)
{
    lam_armci_check_size(call, "the number of levels", shape.levels);
    if (!shape.counts)
        lam_armci_fail(call, "the array of counts is NULL");
    ptrdiff_t bytes = 1;
    for (int level = 0; level <= shape.levels; level++) {
        lam_armci_check_size(call, level ? "a count" : "the size", shape.counts[level]);
        if (__builtin_mul_overflow(bytes, shape.counts[level], &bytes))
            lam_armci_fail(call, "the counts describe more bytes than memory can hold");
    }
    return bytes;
}

/* The bytes in the levels below `level`. */
static ptrdiff_t bytes_below(struct lam_armci_shape shape, int level)
{
    ptrdiff_t bytes = 1;
    while (level > 0)
        bytes *= shape.counts[--level];
    return bytes;
}

static ptrdiff_t stride_of(struct lam_armci_patch patch, struct lam_armci_shape shape, int level)
{
    return patch.strides ? patch.strides[level - 1] : bytes_below(shape, level);
}

struct lam_armci_range lam_armci_patch_range(struct lam_armci_patch patch,
                                             struct lam_armci_shape shape)
{
    struct lam_armci_range range = {(uintptr_t)patch.start,
                                    (uintptr_t)patch.start + shape.counts[0]};
    for (int level = 1; level <= shape.levels; level++) {
        ptrdiff_t reach = stride_of(patch, shape, level) * (shape.counts[level] - 1);
        *(reach < 0 ? &range.start : &range.end) += reach;
    }
    return range;
}

/* With no `number`, the rows are copied as they are. */
void lam_armci_patch_scale(struct lam_armci_patch to, struct lam_armci_patch from,
                           struct lam_armci_shape shape, const struct lam_armci_number *number,
                           const void *factor)
{
    int level = shape.levels, row_bytes = shape.counts[0];
    int repeats = level ? shape.counts[level] : 1;
    ptrdiff_t to_step = level ? stride_of(to, shape, level) : 0;
    ptrdiff_t from_step = level ? stride_of(from, shape, level) : 0;
    shape.levels--;
    for (int i = 0; i < repeats; i++, to.start += to_step, from.start += from_step) {
        if (level > 1)
            lam_armci_patch_scale(to, from, shape, number, factor);
        else if (number)
            number->scale(to.start, from.start, row_bytes, factor);
        else
            memmove(to.start, from.start, row_bytes);
    }
}

void lam_armci_patch_copy(struct lam_armci_patch to, struct lam_armci_patch from,
                          struct lam_armci_shape shape)
{
    lam_armci_patch_scale(to, from, shape, NULL, NULL);
}

struct lam_armci_layout lam_armci_layout_create(struct lam_armci_patch patch,
                                                struct lam_armci_shape shape, MPI_Datatype unit,
                                                int unit_bytes)
{
    struct lam_armci_layout layout = {shape.counts[0] / unit_bytes, unit, false};
    for (int level = 1; level <= shape.levels; level++) {
        int repeats = shape.counts[level];
        ptrdiff_t stride = stride_of(patch, shape, level);
        bool adjacent = !layout.derived && stride == (ptrdiff_t)layout.count * unit_bytes;
        if (repeats == 1 || (adjacent && layout.count <= INT_MAX / repeats)) {
            layout.count *= repeats;
            continue;
        }
        MPI_Datatype outer;
        MPI_Type_create_hvector(repeats, layout.count, stride, layout.type, &outer);
        lam_armci_layout_destroy(&layout);
        layout = (struct lam_armci_layout){1, outer, true};
    }
    if (layout.derived)
        MPI_Type_commit(&layout.type);
    return layout;
}

void lam_armci_layout_destroy(struct lam_armci_layout *layout)
{
    if (layout->derived)
        MPI_Type_free(&layout->type);
}

static void copy_checked(const char *call, struct lam_armci_patch to, struct lam_armci_patch from,
                         struct lam_armci_shape shape)
{
    if (lam_armci_shape_bytes(call, shape) > 0)
        lam_armci_patch_copy(to, from, shape);
}

void ARMCI_Copy(void *from, void *to, int bytes)
{
    copy_checked(__func__, (struct lam_armci_patch){to, NULL}, (struct lam_armci_patch){from, NULL},
                 (struct lam_armci_shape){&bytes, 0});
}

void armci_write_strided(void *patch, int levels, int strides[], int counts[], char *buffer)
{
    copy_checked(__func__, (struct lam_armci_patch){buffer, NULL},
                 (struct lam_armci_patch){patch, strides},
                 (struct lam_armci_shape){counts, levels});
}

void armci_read_strided(void *patch, int levels, int strides[], int counts[], char *buffer)
{
    copy_checked(__func__, (struct lam_armci_patch){patch, strides},
                 (struct lam_armci_patch){buffer, NULL}, (struct lam_armci_shape){counts, levels});
}
