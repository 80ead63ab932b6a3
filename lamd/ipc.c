/* Makes and removes a crew's System V objects. */
#include "lamd/ipc.h"

#include "lamd/daemon.h"
#include "lamd/directory.h"
#include "liblam/segment.h"
#include "liblam/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>

int lam_ipc_provide(struct lam_ipc *ipc, size_t bytes, int semaphores, struct lam_error *error)
{
    if (!ipc->memory) {
        ipc->memory = lam_segment_create(bytes, &ipc->segment, NULL, error);
        ipc->bytes = bytes;
    }
    if (!ipc->memory || lam_segment_check_size(bytes, ipc->bytes, error) < 0)
        return -1;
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
    if (ipc->semaphore_key) {
        lam_directory_release(ipc->semaphore_record);
        free(ipc->semaphore_record);
        lam_session_remove_semaphores(lamd.session, ipc->semaphore_key);
    }
}
