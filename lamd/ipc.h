/* The System V segment and semaphore set of one crew. Start from {0}. */
#ifndef LAMD_IPC_H
#define LAMD_IPC_H

#include "liblam/error.h"

#include <stddef.h>

struct lam_ipc {
    void *memory; /* Attached, so that the segment lasts, and never touched. */
    size_t bytes;
    int segment;
    int semaphore_key, semaphores; /* The key is 0 while there is no set. */
    char *semaphore_record;
};

/* Makes what does not exist yet. `semaphores` is how many the set needs, or 0. */
int lam_ipc_provide(struct lam_ipc *ipc, size_t bytes, int semaphores, struct lam_error *error);
void lam_ipc_clear(struct lam_ipc *ipc);

#endif
