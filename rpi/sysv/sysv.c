/* The sysv module: shared memory, with a short spin and a System V semaphore to sleep on. */
#include "rpi/shm/shm.h"

#include <errno.h>
#include <sys/sem.h>
#include <time.h>

static struct lam_shm_settings settings;
static const struct lam_ssi_param params[] = {LAM_SHM_PARAMS(settings, 10, 200), {0}};

/* A futex stands in where the set is -1, and once somebody has removed it, as ipcrm does. */
static int semaphores;
static unsigned short mine;

/* A ring that comes after the sleeper has woken by itself makes its next sleep end early, which
 * costs it one more poll. */
static void ring(int local_rank, _Atomic uint32_t *bell)
{
    struct sembuf give = {.sem_num = (unsigned short)local_rank, .sem_op = 1};
    if (semaphores < 0 || semop(semaphores, &give, 1) < 0)
        lam_shm_ring_futex(local_rank, bell);
}

static bool sleep_on_semaphore(long timeout_us)
{
    if (semaphores < 0)
        return lam_shm_sleep_on_futex(timeout_us);
    struct timespec timeout = {timeout_us / 1000000, timeout_us % 1000000 * 1000};
    struct sembuf take = {.sem_num = mine, .sem_op = -1};
    if (semtimedop(semaphores, &take, 1, &timeout) == 0 || errno == EINTR)
        return false;
    return errno == EAGAIN || lam_shm_sleep_on_futex(timeout_us);
}

static int start(const struct lam_identity *self, struct lam_error *error)
{
    mine = (unsigned short)self->local_rank;
    return lam_shm_start(self, &settings, ring, &semaphores, error);
}

static const struct lam_rpi_ops ops = LAM_SHM_OPS(settings, start, sleep_on_semaphore);

static const struct lam_ssi_module sysv = {
    .kind = LAM_SSI_RPI, .name = "sysv", .params = params, .priority = 30, .ops = &ops};
LAM_SSI_REGISTER(sysv);
