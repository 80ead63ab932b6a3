/* The sysv module: shared memory, with a short spin and a System V semaphore to sleep on.
 * A futex stands in where there is no set of semaphores, and once somebody has removed it, as ipcrm
 * does. */
#include "rpi/shm/shm.h"

#include <errno.h>
#include <sys/sem.h>
#include <time.h>

static struct lam_shm_settings settings;
static const struct lam_ssi_param params[] = {LAM_SHM_PARAMS(settings, 10, 200), {0}};

/* A ring that comes after the sleeper has woken by itself makes its next sleep end early, which
 * costs it one more poll. */
static void ring(const struct lam_shm *shm, int local_rank)
{
    struct sembuf give = {.sem_num = (unsigned short)local_rank, .sem_op = 1};
    if (shm->semaphores < 0 || semop(shm->semaphores, &give, 1) < 0)
        lam_shm_ring_futex(shm, local_rank);
}

static bool sleep_on_semaphore(struct lam_transport *transport, long timeout_us)
{
    int semaphores = lam_shm_of(transport)->semaphores;
    if (semaphores < 0)
        return lam_shm_sleep_on_futex(transport, timeout_us);
    struct timespec timeout = {timeout_us / 1000000, timeout_us % 1000000 * 1000};
    struct sembuf take = {.sem_num = (unsigned short)transport->self->local_rank, .sem_op = -1};
    if (semtimedop(semaphores, &take, 1, &timeout) == 0 || errno == EINTR)
        return false;
    return errno == EAGAIN || lam_shm_sleep_on_futex(transport, timeout_us);
}

static int open_instance(struct lam_transport *transport, struct lam_error *error)
{
    return lam_shm_open(lam_shm_of(transport), &settings, ring, true, error);
}

static const struct lam_transport_ops ops =
    LAM_SHM_OPS(settings, open_instance, sleep_on_semaphore);

static const struct lam_ssi_module sysv = {
    .kind = LAM_SSI_RPI, .name = "sysv", .params = params, .priority = 30, .ops = &ops};
LAM_SSI_REGISTER(sysv);
