/* Where the elements of a buffer lie, as its descriptor tells. */
#pragma once

#include "libmpifort/call.h"

enum { LAM_FORTRAN_MOST_RANK = 15 };

struct lam_fortran_layout {
    char *base;
    MPI_Count element_bytes;
    MPI_Count elements; /* 0 for an array of assumed size, which is contiguous. */
    bool contiguous;
    bool counts_from_0; /* It is an array with elements, and each of its lower bounds is 0. */
    int rank;
    struct lam_fortran_dimension {
        MPI_Count extent, stride_bytes;
    } dimensions[LAM_FORTRAN_MOST_RANK];
};

/* Reads a descriptor as gfortran passes it. */
void lam_fortran_describe(const void *descriptor, struct lam_fortran_layout *layout);

/* Shows observers a buffer, which the call is about to get at `base`. */
void lam_fortran_show(const void *descriptor, const void *base) __attribute__((cold));

/* A quick test for the usual buffers: a scalar, or a variable of one dimension with no gaps. */
bool lam_fortran_is_simple(const void *descriptor, void **address);

/* Steps through the elements in order. It starts as {.at = layout->base}. */
struct lam_fortran_walk {
    char *at;
    MPI_Count places[LAM_FORTRAN_MOST_RANK];
};

static inline void lam_fortran_step(const struct lam_fortran_layout *layout,
                                    struct lam_fortran_walk *walk)
{
    for (int i = 0; i < layout->rank; i++) {
        struct lam_fortran_dimension dimension = layout->dimensions[i];
        if (++walk->places[i] < dimension.extent) {
            walk->at += dimension.stride_bytes;
            return;
        }
        walk->places[i] = 0;
        walk->at -= (dimension.extent - 1) * dimension.stride_bytes;
    }
}
