/* Sleeping on the bell itself. */
#include "rpi/shm/shm.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

void lam_shm_ring_futex(int local_rank, _Atomic uint32_t *bell)
{
    (void)local_rank;
    syscall(SYS_futex, bell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

bool lam_shm_sleep_on_futex(long timeout_us)
{
    struct timespec timeout = {timeout_us / 1000000, timeout_us % 1000000 * 1000};
    uint32_t state = atomic_load(lam_shm_bell());
    return state != LAM_AWAKE &&
           syscall(SYS_futex, lam_shm_bell(), FUTEX_WAIT, state, &timeout, NULL, 0) < 0 &&
           errno == ETIMEDOUT;
}
