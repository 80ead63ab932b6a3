/* The usysv module: shared memory, with a long spin and a futex to sleep on. */
#include "rpi/shm/shm.h"

static struct lam_shm_settings settings;
static const struct lam_ssi_param params[] = {LAM_SHM_PARAMS(settings, 50, 10000), {0}};

static int open_instance(struct lam_transport *transport, struct lam_error *error)
{
    return lam_shm_open(lam_shm_of(transport), &settings, lam_shm_ring_futex, false, error);
}

static const struct lam_transport_ops ops =
    LAM_SHM_OPS(settings, open_instance, lam_shm_sleep_on_futex);

static const struct lam_ssi_module usysv = {
    .kind = LAM_SSI_RPI, .name = "usysv", .params = params, .priority = 40, .ops = &ops};
LAM_SSI_REGISTER(usysv);
