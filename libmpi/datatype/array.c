/* The constructors that pick a part of an array: subarray and darray. Both wrap the old type once
 * for each dimension, in a type that picks some rows and has the extent of them all. */
#include "api/datatype.h"
#include "libmpi/datatype/contents.h"

#include <stdlib.h>

/* Of `size` rows, `count` runs of `length`, which are `period` apart from `start` on. Then, one
 * period further, a shorter run of `rest`. */
struct row_runs {
    int64_t size, start, count, length, period, rest;
};

/* Adds the shorter run to `runs`, whose hold this takes over. */
static int add_rest(struct lam_type *runs, struct lam_block rest, struct lam_type **type)
{
    struct lam_block blocks[] = {{0, 1, runs}, rest};
    struct lam_shape shape = {1, 0, 2, lam_duplicate(blocks, 2, sizeof rest), MPI_COMBINER_STRUCT};
    int rc = lam_type_create(shape, type);
    lam_type_release(runs);
    return rc;
}

static int select_rows(struct lam_type *row, struct row_runs rows, struct lam_type **type)
{
    int64_t extent;
    if (__builtin_mul_overflow(rows.size, row->extent, &extent))
        return lam_type_too_large();
    /* Every run lies within the rows, so nothing else can overflow. */
    struct lam_block run = {rows.start * row->extent, rows.length, row};
    int64_t stride = rows.count > 1 ? rows.period * row->extent : 0;
    int rc = lam_type_create_regular(rows.count, stride, run, MPI_COMBINER_HVECTOR, type);
    if (rc == MPI_SUCCESS && rows.rest > 0) {
        int64_t start = rows.start + rows.count * rows.period;
        rc = add_rest(*type, (struct lam_block){start * row->extent, rows.rest, row}, type);
    }
    return rc == MPI_SUCCESS ? lam_type_resize(*type, 0, extent) : rc;
}

static int create_array(int ndims, const struct row_runs *dimensions, int order,
                        struct lam_construction construction, struct lam_type **result)
{
    struct lam_type *type = lam_type_hold(construction.old);
    for (int i = 0; i < ndims; i++) {
        struct lam_type *row = type;
        int rc = select_rows(row, dimensions[order == MPI_ORDER_C ? ndims - 1 - i : i], &type);
        lam_type_release(row);
        if (rc != MPI_SUCCESS)
            return rc;
    }
    lam_contents_attach(type, construction);
    *result = type;
    return MPI_SUCCESS;
}

static int check_array(int ndims, int order)
{
    if (ndims < 1)
        return lam_fail(MPI_ERR_DIMS, "ndims is %d, but must be positive", ndims);
    if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN)
        return lam_fail(MPI_ERR_ARG, "order is %d, but must be MPI_ORDER_C or MPI_ORDER_FORTRAN",
                        order);
    return MPI_SUCCESS;
}

static int check_entry(const char *array, int i, int64_t value, int64_t least, int64_t most)
{
    if (value >= least && value <= most)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_ARG, "array_of_%s[%d] is %lld, but must be at %s %lld", array, i,
                    (long long)value, value < least ? "least" : "most",
                    (long long)(value < least ? least : most));
}

/* An empty selection is against the standard's letter, but programs count on it. */
static int select_range(int i, int64_t size, int64_t length, int64_t start, struct row_runs *rows)
{
    *rows = (struct row_runs){.size = size, .start = start, .count = 1, .length = length};
    int rc = check_entry("sizes", i, size, 0, INT64_MAX);
    if (rc == MPI_SUCCESS)
        rc = check_entry("subsizes", i, length, 0, size);
    return rc == MPI_SUCCESS ? check_entry("starts", i, start, 0, size - length) : rc;
}

int lam_type_create_subarray(int ndims, struct lam_numbers sizes, struct lam_numbers subsizes,
                             struct lam_numbers starts, int order, struct lam_type *old,
                             struct lam_type **type, bool large)
{
    int rc = check_array(ndims, order);
    if (rc != MPI_SUCCESS)
        return rc;
    struct row_runs *dimensions = lam_allocate((size_t)ndims, sizeof *dimensions);
    for (int i = 0; i < ndims && rc == MPI_SUCCESS; i++)
        rc = select_range(i, lam_number(sizes, i), lam_number(subsizes, i), lam_number(starts, i),
                          &dimensions[i]);
    enum lam_argument_sort counts = lam_widened(LAM_AS_INTEGER, large);
    struct lam_construction construction = {MPI_COMBINER_SUBARRAY,
                                            old,
                                            {LAM_ARGUMENT(LAM_AS_INTEGER, ndims),
                                             {counts, ndims, sizes},
                                             {counts, ndims, subsizes},
                                             {counts, ndims, starts},
                                             LAM_ARGUMENT(LAM_AS_INTEGER, order)}};
    if (rc == MPI_SUCCESS)
        rc = create_array(ndims, dimensions, order, construction, type);
    free(dimensions);
    return rc;
}

/* Every distribution deals out runs of some length in turn. Finds that length. */
static int dealt_length(int i, int64_t size, int distribution, int darg, int processes,
                        int64_t *length)
{
    int64_t share = size / processes + (size % processes != 0);
    int64_t least = distribution == MPI_DISTRIBUTE_BLOCK ? LAM_MAX(share, 1) : 1;
    if (distribution == MPI_DISTRIBUTE_NONE) {
        *length = LAM_MAX(size, 1);
        return check_entry("psizes", i, processes, 1, 1);
    }
    if (distribution != MPI_DISTRIBUTE_BLOCK && distribution != MPI_DISTRIBUTE_CYCLIC)
        return lam_fail(MPI_ERR_ARG, "array_of_distribs[%d] is %d, which is no distribution", i,
                        distribution);
    *length = darg == MPI_DISTRIBUTE_DFLT_DARG ? least : darg;
    return check_entry("dargs", i, *length, least, INT64_MAX);
}

static struct row_runs deal(int64_t size, int64_t length, int processes, int coordinate)
{
    int64_t runs = size / length;
    struct row_runs rows = {.size = size, .length = length};
    rows.count = runs / processes + (coordinate < runs % processes);
    rows.rest = coordinate == runs % processes ? size % length : 0;
    rows.start = coordinate <= runs ? coordinate * length : 0;
    rows.period = processes <= runs ? processes * length : 0;
    return rows;
}

static int check_grid(int size, int rank, int ndims, const int *psizes)
{
    if (size < 1)
        return lam_fail(MPI_ERR_ARG, "size is %d, but must be positive", size);
    if (rank < 0 || rank >= size)
        return lam_fail(MPI_ERR_RANK, "rank is %d, but must be from 0 to %d", rank, size - 1);
    int64_t product = 1;
    for (int i = 0; i < ndims && product <= size; i++) {
        int rc = check_entry("psizes", i, psizes[i], 1, INT_MAX);
        if (rc != MPI_SUCCESS)
            return rc;
        product *= psizes[i];
    }
    if (product != size)
        return lam_fail(MPI_ERR_ARG, "the product of array_of_psizes must equal size, which is %d",
                        size);
    return MPI_SUCCESS;
}

int lam_type_create_darray(int size, int rank, int ndims, struct lam_numbers gsizes,
                           const int *distribs, const int *dargs, const int *psizes, int order,
                           struct lam_type *old, struct lam_type **type, bool large)
{
    int rc = check_array(ndims, order);
    if (rc == MPI_SUCCESS)
        rc = check_grid(size, rank, ndims, psizes);
    if (rc != MPI_SUCCESS)
        return rc;
    struct row_runs *dimensions = lam_allocate((size_t)ndims, sizeof *dimensions);
    /* The grid of processes is in row-major order, whatever the array's is. */
    for (int i = ndims - 1, rest = rank; i >= 0 && rc == MPI_SUCCESS; i--) {
        int coordinate = rest % psizes[i];
        rest /= psizes[i];
        int64_t rows = lam_number(gsizes, i), length = 1;
        rc = check_entry("gsizes", i, rows, 0, INT64_MAX);
        if (rc == MPI_SUCCESS)
            rc = dealt_length(i, rows, distribs[i], dargs[i], psizes[i], &length);
        if (rc == MPI_SUCCESS)
            dimensions[i] = deal(rows, length, psizes[i], coordinate);
    }
    struct lam_construction construction = {MPI_COMBINER_DARRAY,
                                            old,
                                            {LAM_ARGUMENT(LAM_AS_INTEGER, size),
                                             LAM_ARGUMENT(LAM_AS_INTEGER, rank),
                                             LAM_ARGUMENT(LAM_AS_INTEGER, ndims),
                                             {lam_widened(LAM_AS_INTEGER, large), ndims, gsizes},
                                             {LAM_AS_INTEGER, ndims, LAM_NUMBERS(distribs)},
                                             {LAM_AS_INTEGER, ndims, LAM_NUMBERS(dargs)},
                                             {LAM_AS_INTEGER, ndims, LAM_NUMBERS(psizes)},
                                             LAM_ARGUMENT(LAM_AS_INTEGER, order)}};
    if (rc == MPI_SUCCESS)
        rc = create_array(ndims, dimensions, order, construction, type);
    free(dimensions);
    return rc;
}
