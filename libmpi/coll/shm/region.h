/* A block of shared memory from each rank of a communicator, which all of them can reach. */
#pragma once

#include "libmpi/coll/collective.h"

struct lam_region {
    enum { LAM_REGION_UNTRIED, LAM_REGION_OPEN, LAM_REGION_UNUSABLE } status;
    char **blocks; /* By rank. Each is zeroed, and aligned to a pair of cache lines. */
    struct lam_loan *loan;
};

/* A collective step of a blocking call. It leaves the region open on all ranks, or unusable on all
 * if one had no room. It uses a collective itself, during which the region is unusable. */
void lam_region_open(struct lam_region *region, size_t bytes, struct lam_steps *steps,
                     struct lam_comm *comm);

/* Local, whatever the status. The memory returns to the RPI once every rank has closed or died. */
void lam_region_close(struct lam_region *region);
