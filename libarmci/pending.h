/* Transfers that MPI has not finished with yet.
 *
 * A batch is a number that transfers share if they are waited for together. Its writes have no
 * order among themselves. A handle holds only that number, so it can be copied and needs no
 * freeing. */
#pragma once

#include "libarmci/world.h"

enum { LAM_ARMCI_EVERY_PROC = -1, LAM_ARMCI_EVERY_BATCH = 0 };

struct lam_armci_pending {
    MPI_Request request;
    unsigned long batch;
    int proc;
    void *copy; /* Freed at the end. */
};

/* Returns the batch of a handle, or for NULL the implicit one. It is never 0. */
unsigned long lam_armci_batch_of(armci_hdl_t *handle);

/* For these two, the caller holds the lock. */
void lam_armci_pending_add(struct lam_armci_pending transfer);
void lam_armci_pending_wait(unsigned long batch, int proc);
