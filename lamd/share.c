/* A crew's System V objects. */
#include "lamd/share.h"

#include "lamd/daemon.h"
#include "liblam/segment.h"
#include "liblam/session.h"

#include <errno.h>
#include <string.h>
#include <sys/shm.h>

int lam_share_provide(struct lam_share *share, size_t bytes, int semaphores,
                      struct lam_error *error)
{
    if (!share->memory) {
        share->memory = lam_segment_create(bytes, &share->segment, NULL, error);
        share->bytes = bytes;
    }
    if (!share->memory || lam_segment_check_size(bytes, share->bytes, error) < 0)
        return -1;
    if (semaphores == 0 || share->semaphore_key)
        return 0;
    int key;
    share->semaphores = lam_session_create_semaphores(lamd.session, semaphores, &key);
    if (share->semaphores < 0)
        return lam_error_set(error,
                             "cannot make a set of %d System V semaphores: %s. Raise kernel.sem, "
                             "or use -ssi rpi usysv, which needs none",
                             semaphores, strerror(errno));
    share->semaphore_key = key;
    return 0;
}

void lam_share_clear(struct lam_share *share)
{
    if (share->memory)
        shmdt(share->memory);
    if (share->semaphore_key)
        lam_session_remove_semaphores(lamd.session, share->semaphore_key);
}
