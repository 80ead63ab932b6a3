/* Memory that the procs of a node share, at the same address in each.
 *
 * ARMCI programs pass addresses to one another, and also load and store through their neighbours'
 * addresses. Only a common address serves both. MPI maps a shared window where it likes, so each
 * proc maps the window's pages a second time, at a place that is free in all of them. */
#pragma once

#include "libarmci/world.h"

struct lam_armci_segment {
    MPI_Win window; /* Over the node's procs, whose parts follow one another in rank order. */
    char *own;      /* The caller's part. */
    void *mapping;  /* The second mapping, if there is one. */
    size_t mapping_bytes;
};

/* Both are collective over `node`. */
struct lam_armci_segment lam_armci_segment_create(const char *call, size_t bytes, MPI_Comm node);
void lam_armci_segment_destroy(struct lam_armci_segment *segment);
