/* What all of the library shares: the procs and their nodes, errors, and the lock for threads.
 *
 * A `call` is the name of the public function that is running, for messages. */
#pragma once

#include <armcix.h>
#include <stdbool.h>
#include <stddef.h>

struct lam_armci_world {
    int depth; /* ARMCI_Init calls that no ARMCI_Finalize has matched yet. */
    bool threaded;
    ARMCI_Group all, default_group;
    MPI_Comm messages; /* For armci_msg_snd, since programs use all.comm themselves. */
    int *node_of;      /* For each proc, the lowest proc that shares memory with it. */
};
extern struct lam_armci_world lam_armci;

/* Prints the message and ends the job. */
_Noreturn void lam_armci_fail(const char *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Returns zeroed memory, to be freed with free(), or ends the job. */
void *lam_armci_allocate(size_t count, size_t size);

/* Returns the group of all procs, once ARMCI has started. */
static inline ARMCI_Group *lam_armci_all(const char *call)
{
    if (lam_armci.depth == 0)
        lam_armci_fail(call, "ARMCI is not running; call ARMCI_Init first");
    return &lam_armci.all;
}

static inline void lam_armci_check_index(const char *call, const char *name, int index, int count)
{
    if (index < 0 || index >= count)
        lam_armci_fail(call, "%s is %d, but must be at least 0 and below %d", name, index, count);
}

static inline void lam_armci_check_size(const char *call, const char *name, long size)
{
    if (size < 0)
        lam_armci_fail(call, "%s is %ld, but must not be negative", name, size);
}

static inline void lam_armci_check_proc(const char *call, int proc)
{
    lam_armci_check_index(call, "proc", proc, lam_armci_all(call)->size);
}

static inline bool lam_armci_on_node(int proc)
{
    return lam_armci.node_of[proc] == lam_armci.node_of[lam_armci.all.rank];
}

/* Guards the regions and the pending transfers. It is never held across a wait for another
 * process to make a call. */
void lam_armci_lock(void);
void lam_armci_unlock(void);
