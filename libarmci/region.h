/* A region is one collective allocation: a slice for each member, and a window over them all, whose
 * passive epoch is open for life. */
#pragma once

#include "libarmci/segment.h"

/* The addresses from `start` up to, but without, `end`. */
struct lam_armci_range {
    uintptr_t start, end;
};

static inline bool lam_armci_ranges_meet(struct lam_armci_range a, struct lam_armci_range b)
{
    return a.start < b.end && b.start < a.end;
}

/* What this process has written to a slice since it last flushed it. */
struct lam_armci_writes {
    struct lam_armci_range range; /* Covers them all. Its end is 0 if there are none. */
    unsigned long batch;          /* The batch that they all belong to, or 0. */
    bool has_put;
};

struct lam_armci_slice {
    struct lam_armci_range range; /* Empty for a proc that is not a member. */
    int rank;                     /* In the window. */
    struct lam_armci_writes writes;
};

struct lam_armci_region {
    struct lam_armci_region *next;
    long id; /* The same for all members, and above that of any region that they made before. */
    int members;
    struct lam_armci_segment segment;
    MPI_Win window; /* The segment's own, if all members are on one node. */
    bool has_writes;
    struct lam_armci_slice slices[]; /* By proc. */
};

/* Newest first, so procs that destroy them in this order never wait for each other in a circle. */
extern struct lam_armci_region *lam_armci_regions;

/* Returns the region whose slice on `proc` holds all of `range`, or ends the job. The caller holds
 * the lock. */
struct lam_armci_region *lam_armci_region_find(const char *call, int proc,
                                               struct lam_armci_range range);

/* Collective over the members, each of which has fenced. */
void lam_armci_region_destroy(struct lam_armci_region *region);
