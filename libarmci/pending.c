/* Handles, and waiting for nonblocking transfers. */
#include "libarmci/pending.h"

#include <stdlib.h>

/* Bounds both the memory of scaled copies and the time that a wait spends searching. */
enum { MAX_PENDING = 256 };

static struct lam_armci_pending pending[MAX_PENDING];
static int pending_count;
static unsigned long last_batch;
static armci_hdl_t implicit;

unsigned long lam_armci_batch_of(armci_hdl_t *handle)
{
    lam_armci_lock();
    handle = handle ? handle : &implicit;
    if (handle->batch == 0)
        handle->batch = ++last_batch;
    unsigned long batch = handle->batch;
    lam_armci_unlock();
    return batch;
}

/* Returns whether all the chosen transfers are done. */
static bool complete(unsigned long batch, int proc, bool wait)
{
    bool all_done = true;
    int kept = 0;
    for (struct lam_armci_pending *each = pending; each < pending + pending_count; each++) {
        bool chosen = (batch == LAM_ARMCI_EVERY_BATCH || batch == each->batch) &&
                      (proc == LAM_ARMCI_EVERY_PROC || proc == each->proc);
        int done = chosen;
        if (chosen && wait)
            MPI_Wait(&each->request, MPI_STATUS_IGNORE);
        else if (chosen)
            MPI_Test(&each->request, &done, MPI_STATUS_IGNORE);
        if (done)
            free(each->copy);
        else
            pending[kept++] = *each;
        all_done = all_done && (done || !chosen);
    }
    pending_count = kept;
    return all_done;
}

void lam_armci_pending_wait(unsigned long batch, int proc)
{
    complete(batch, proc, true);
    if (batch == LAM_ARMCI_EVERY_BATCH)
        implicit.batch = 0;
}

void lam_armci_pending_add(struct lam_armci_pending transfer)
{
    if (pending_count == MAX_PENDING)
        complete(LAM_ARMCI_EVERY_BATCH, LAM_ARMCI_EVERY_PROC, true);
    pending[pending_count++] = transfer;
}

/* What follows a finished batch is ordered after it, and so needs a new number. */
static bool complete_handle(armci_hdl_t *handle, bool wait)
{
    lam_armci_lock();
    handle = handle ? handle : &implicit;
    bool done = handle->batch == 0 || complete(handle->batch, LAM_ARMCI_EVERY_PROC, wait);
    if (done)
        handle->batch = 0;
    lam_armci_unlock();
    return done;
}

static int wait_for_proc(int proc)
{
    lam_armci_lock();
    lam_armci_pending_wait(LAM_ARMCI_EVERY_BATCH, proc);
    lam_armci_unlock();
    return 0;
}

void ARMCI_INIT_HANDLE(armci_hdl_t *handle)
{
    if (handle)
        handle->batch = 0;
}

/* Every handle can gather transfers, so this only begins the batch. */
void ARMCI_SET_AGGREGATE_HANDLE(armci_hdl_t *handle)
{
    lam_armci_batch_of(handle);
}

void ARMCI_UNSET_AGGREGATE_HANDLE(armci_hdl_t *handle)
{
    complete_handle(handle, true);
}

int ARMCI_Wait(armci_hdl_t *handle)
{
    complete_handle(handle, true);
    return 0;
}

int ARMCI_Test(armci_hdl_t *handle)
{
    return !complete_handle(handle, false);
}

int ARMCI_WaitProc(int proc)
{
    lam_armci_check_proc(__func__, proc);
    return wait_for_proc(proc);
}

int ARMCI_WaitAll(void)
{
    return wait_for_proc(LAM_ARMCI_EVERY_PROC);
}
