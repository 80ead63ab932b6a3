/* Sleeping on the bell itself. */
#include "rpi/shm/shm.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

void lam_shm_ring_futex(const struct lam_shm *shm, int local_rank)
{
    _Atomic uint32_t *bell = &lam_segment_mailbox(&shm->segment, local_rank)->bell;
    syscall(SYS_futex, bell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

bool lam_shm_sleep_on_futex(struct lam_transport *transport, long timeout_us)
{
    _Atomic uint32_t *bell = &lam_shm_of(transport)->mailbox->bell;
    struct timespec timeout = {timeout_us / 1000000, timeout_us % 1000000 * 1000};
    uint32_t state = atomic_load(bell);
    return state != LAM_AWAKE &&
           syscall(SYS_futex, bell, FUTEX_WAIT, state, &timeout, NULL, 0) < 0 && errno == ETIMEDOUT;
}
