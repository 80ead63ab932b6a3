/* The usysv module: shared memory, with a long spin and a futex to sleep on. */
#include "rpi/shm/shm.h"

static struct lam_shm_settings settings;
static const struct lam_ssi_param params[] = {LAM_SHM_PARAMS(settings, 50, 10000), {0}};

static int start(const struct lam_identity *self, struct lam_error *error)
{
    return lam_shm_start(self, &settings, lam_shm_ring_futex, NULL, error);
}

static const struct lam_rpi_ops ops = LAM_SHM_OPS(settings, start, lam_shm_sleep_on_futex);

static const struct lam_ssi_module usysv = {
    .kind = LAM_SSI_RPI, .name = "usysv", .params = params, .priority = 40, .ops = &ops};
LAM_SSI_REGISTER(usysv);
