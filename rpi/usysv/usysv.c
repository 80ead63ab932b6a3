/* The usysv module: shared memory, with a long spin and a futex to sleep on. */
#include "rpi/shm/shm.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static struct lam_shm_settings settings;
static const struct lam_ssi_param params[] = {LAM_SHM_PARAMS(settings, 50, 10000), {0}};

static void ring(int local_rank, _Atomic uint32_t *bell)
{
    (void)local_rank;
    syscall(SYS_futex, bell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static bool sleep_on_futex(long timeout_us)
{
    struct timespec timeout = {timeout_us / 1000000, timeout_us % 1000000 * 1000};
    uint32_t state = atomic_load(lam_shm_bell());
    return state != LAM_AWAKE &&
           syscall(SYS_futex, lam_shm_bell(), FUTEX_WAIT, state, &timeout, NULL, 0) < 0 &&
           errno == ETIMEDOUT;
}

static bool query(const void *self, struct lam_error *why_not)
{
    return lam_shm_usable(self, &settings, why_not);
}

static int start(const struct lam_identity *self, struct lam_error *error)
{
    return lam_shm_start(self, &settings, ring, NULL, error);
}

static const struct lam_rpi_ops ops = LAM_SHM_OPS(settings, start, sleep_on_futex);

static const struct lam_ssi_module usysv = {.kind = LAM_SSI_RPI,
                                            .name = "usysv",
                                            .params = params,
                                            .priority = 40,
                                            .query = query,
                                            .ops = &ops};
LAM_SSI_REGISTER(usysv);
