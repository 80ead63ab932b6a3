/* Makes and removes a node job's shared memory and semaphores. */
#include "lamd/node/ipc.h"

#include "liblam/universe/session.h"
#include "liblam/util/limits.h"
#include "liblam/util/memory.h"
#include "liblam/util/segment.h"
#include "liblam/util/text.h"

#include "lamd/core/daemon.h"
#include "lamd/services/directory.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

static int make_file(struct lam_ipc *ipc, size_t least_bytes, struct lam_error *error)
{
    ipc->bytes = LAM_MIN(ipc->bytes, lam_limits_given(RLIMIT_FSIZE));
    if (ipc->bytes < least_bytes)
        return lam_error_set(error, "ulimit -f forbids %zu KiB of shared memory",
                             least_bytes >> 10);
    ipc->file = memfd_create("lamina-messages", MFD_CLOEXEC);
    if (ipc->file >= 0 && ftruncate(ipc->file, (off_t)ipc->bytes) == 0)
        return 0;
    lam_error_errno(error, "cannot make %zu KiB of shared memory", ipc->bytes >> 10);
    if (ipc->file >= 0)
        close(ipc->file);
    return -1;
}

static int make_memory(struct lam_ipc *ipc, const struct lam_ipc_wish *wish,
                       struct lam_error *error)
{
    if (lam_segment_check_budget(wish->least_bytes, wish->budget_bytes, error) < 0)
        return -1;
    ipc->bytes = LAM_MIN(wish->wished_bytes, wish->budget_bytes);
    if (wish->may_be_isolated)
        return make_file(ipc, wish->least_bytes, error);
    /* The daemon maps a segment too, and must keep room for its other jobs. */
    ipc->bytes = LAM_MIN(ipc->bytes, lam_segment_budget());
    ipc->memory = lam_segment_create_to_fit(wish->least_bytes, &ipc->bytes, &ipc->ticket, error);
    return ipc->memory ? 0 : -1;
}

int lam_ipc_provide(struct lam_ipc *ipc, const struct lam_ipc_wish *wish, struct lam_error *error)
{
    if (ipc->kind == LAM_IPC_UNASKED) {
        ipc->wished_bytes = wish->wished_bytes;
        ipc->kind = wish->may_be_isolated ? LAM_IPC_FILE : LAM_IPC_SEGMENT;
        if (make_memory(ipc, wish, error) < 0) {
            ipc->kind = LAM_IPC_NONE;
            ipc->why_none = lam_text_copy(error->text);
        }
    }
    if (lam_segment_check_size(wish->wished_bytes, ipc->wished_bytes, error) < 0)
        return -1;
    /* A batch system may kill us all at once, and remove the record of a set with TMPDIR. */
    bool may_have_set = ipc->kind == LAM_IPC_SEGMENT && !lamd.config.batch_job.exists;
    int semaphores = may_have_set ? wish->semaphores : 0;
    if (semaphores == 0 || ipc->semaphore_key)
        return 0;
    if (lam_directory_restore(error) < 0)
        return -1;
    int key;
    ipc->semaphores = lam_session_create_semaphores(lamd.session, semaphores, &key);
    if (ipc->semaphores < 0)
        return lam_error_set(error,
                             "cannot make a set of %d System V semaphores: %s. Raise kernel.sem, "
                             "or use -ssi rpi usysv, which needs none",
                             semaphores, strerror(errno));
    ipc->semaphore_key = key;
    ipc->semaphore_record = lam_session_semaphore_record(lamd.session, key);
    lam_directory_keep(ipc->semaphore_record, "a set of semaphores");
    return 0;
}

void lam_ipc_clear(struct lam_ipc *ipc)
{
    if (ipc->memory)
        shmdt(ipc->memory);
    if (ipc->kind == LAM_IPC_FILE)
        close(ipc->file);
    free(ipc->why_none);
    if (ipc->semaphore_key) {
        lam_directory_release(ipc->semaphore_record);
        free(ipc->semaphore_record);
        lam_session_remove_semaphores(lamd.session, ipc->semaphore_key);
    }
}
