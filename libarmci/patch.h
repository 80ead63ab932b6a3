/* Strided patches of memory: measuring, copying and scaling them, and describing them to MPI. */
#pragma once

#include "libarmci/region.h"

/* As in ARMCI_PutS. A contiguous run has no levels. */
struct lam_armci_shape {
    const int *counts;
    int levels;
};

/* Where a shape lies. With no strides, its rows follow one another. */
struct lam_armci_patch {
    char *start;
    const int *strides;
};

/* One of the six types of accumulate. A complex number has two parts. */
struct lam_armci_number {
    MPI_Datatype part_type;
    int part_bytes, bytes;
    const void *one;
    void (*scale)(void *to, const void *from, size_t bytes, const void *factor);
};

/* Returns the row for an ARMCI_ACC_ constant. */
const struct lam_armci_number *lam_armci_number_find(const char *call, int type);

/* Checks a shape, and returns how many bytes it holds. */
size_t lam_armci_shape_bytes(const char *call, struct lam_armci_shape shape);

/* The rest need a shape that is not empty. */
struct lam_armci_range lam_armci_patch_range(struct lam_armci_patch patch,
                                             struct lam_armci_shape shape);
void lam_armci_patch_copy(struct lam_armci_patch to, struct lam_armci_patch from,
                          struct lam_armci_shape shape);
void lam_armci_patch_scale(struct lam_armci_patch to, struct lam_armci_patch from,
                           struct lam_armci_shape shape, const struct lam_armci_number *number,
                           const void *factor);

struct lam_armci_layout {
    int count;
    MPI_Datatype type;
    bool derived;
};

/* Describes a patch to MPI, in terms of `unit`, which has `unit_bytes`. */
struct lam_armci_layout lam_armci_layout_create(struct lam_armci_patch patch,
                                                struct lam_armci_shape shape, MPI_Datatype unit,
                                                int unit_bytes);
void lam_armci_layout_destroy(struct lam_armci_layout *layout);
