/* The shared memory and the semaphore set of one node job. Start from {0}.
 *
 * The memory is a System V segment, or a file in memory where a rank might not reach one. The first
 * rank that asks settles which, and how much, so that no rank waits for another. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lam_ipc {
    enum { LAM_IPC_UNASKED, LAM_IPC_SEGMENT, LAM_IPC_FILE, LAM_IPC_NONE } kind;
    size_t wished_bytes, bytes;
    void *memory; /* The segment is attached, so that it lasts. */
    int64_t ticket;
    int file;
    char *why_none;
    int semaphore_key, semaphores; /* The key is 0 while there is no set. */
    char *semaphore_record;
};

struct lam_ipc_wish {
    size_t wished_bytes, least_bytes, budget_bytes;
    int semaphores;       /* How many the set needs, or 0. */
    bool may_be_isolated; /* Some rank may be in another IPC namespace than the daemon. */
};

/* Makes what does not exist yet. Where no memory can be had, it succeeds with LAM_IPC_NONE. */
int lam_ipc_provide(struct lam_ipc *ipc, const struct lam_ipc_wish *wish, struct lam_error *error);
void lam_ipc_clear(struct lam_ipc *ipc);
