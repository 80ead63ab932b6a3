/* The one path that every put, get and accumulate takes. */
#pragma once

#include "libarmci/patch.h"
#include "libarmci/pending.h"

enum lam_armci_action { LAM_ARMCI_PUT, LAM_ARMCI_GET, LAM_ARMCI_ACCUMULATE };

struct lam_armci_operation {
    const char *call;
    enum lam_armci_action action;
    int proc;
    int type; /* These two are for an accumulate. */
    const void *scale;
    unsigned long batch; /* Or 0, for a transfer that is ordered with all others. */
    bool nonblocking;
};

/* Checks the arguments, and moves the data or starts to. */
void lam_armci_transfer(const struct lam_armci_operation *operation, struct lam_armci_patch from,
                        struct lam_armci_patch to, struct lam_armci_shape shape);

/* Returns once all transfers with `proc`, or with LAM_ARMCI_EVERY_PROC, have taken effect. */
void lam_armci_fence(int proc);
