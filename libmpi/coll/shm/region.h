/* A block of shared memory from each rank of a communicator, which all of them can reach. */
#pragma once

#include "libmpi/coll/collective.h"

enum { LAM_REGION_ALIGNMENT = 128 }; /* A pair of cache lines, which processors fetch together. */

enum lam_region_status {
    LAM_REGION_UNTRIED,
    LAM_REGION_OPENING,
    LAM_REGION_OPEN,
    LAM_REGION_UNUSABLE,
};

struct lam_region {
    enum lam_region_status status;
    char **blocks;                /* By rank. Each is zeroed and aligned. */
    struct lam_region_block *own; /* This rank's. */
};

/* Takes the steps of an allgather, in which the ranks learn of each other's blocks. A rank that
 * gives 0 as `bytes` offers none. */
void lam_region_begin_opening(struct lam_region *region, size_t bytes, struct lam_steps *steps,
                              struct lam_comm *comm);

/* Follows those steps. It leaves the region open on all ranks, or unusable on all if one had no
 * room or wanted another size. */
void lam_region_end_opening(struct lam_region *region, const struct lam_steps *steps);

/* Local, whatever the status. The memory is freed once every rank has closed or died. */
void lam_region_close(struct lam_region *region);
