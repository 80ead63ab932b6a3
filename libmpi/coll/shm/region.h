/* A block of shared memory from each rank of a communicator, which all of them can reach. */
#pragma once

#include "libmpi/coll/collective.h"

enum { LAM_REGION_ALIGNMENT = 128 }; /* A pair of cache lines, which processors fetch together. */

enum lam_region_status { LAM_REGION_UNTRIED, LAM_REGION_OPEN, LAM_REGION_UNUSABLE };

struct lam_region {
    enum lam_region_status status;
    char **blocks;                /* By rank. Each is zeroed and aligned. */
    struct lam_region_block *own; /* This rank's. */
};

/* A collective step of a blocking call. It leaves the region open on all ranks, or unusable on all
 * if one had no room. The ranks learn of each other's blocks in an allgather, during which the
 * region counts as unusable. */
void lam_region_open(struct lam_region *region, size_t bytes, struct lam_steps *steps,
                     struct lam_comm *comm);

/* Local, whatever the status. The memory is freed once every rank has closed or died. */
void lam_region_close(struct lam_region *region);
