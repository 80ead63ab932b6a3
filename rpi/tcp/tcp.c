/* The tcp module, which reaches any process. */
#include "rpi/tcp/connection.h"

#include <limits.h>

static long short_bytes, socket_bytes, spin_us, yield_us;
static const struct lam_ssi_param params[] = {
    LAM_RPI_PARAMS(short_bytes, spin_us, 50, yield_us, 2000),
    {.name = "sockbuf",
     .value = &socket_bytes,
     .min = -1,
     .max = INT_MAX,
     .help = "Bytes in each socket's buffers; 0 or -1 lets the kernel adjust them"},
    {0},
};

static struct lam_rpi_address mine;

static int start(const struct lam_identity *self, struct lam_error *error)
{
    struct lam_tcp_address address;
    if (lam_tcp_listen(self, (int)socket_bytes, &address, error) < 0)
        return -1;
    mine.name = self->name;
    memcpy(mine.address, &address, sizeof address);
    return self->size > 1 ? lam_runtime_put(LAM_TCP_KEY, &address, sizeof address, error) : 0;
}

static void contact(struct lam_rpi_address *result)
{
    memcpy(result, &mine, sizeof mine);
}

static const struct lam_rpi_ops ops = {
    .start = start,
    .send = lam_tcp_send,
    .poll = lam_tcp_poll,
    .forget = lam_tcp_forget,
    .short_bytes = &short_bytes,
    .spin_us = &spin_us,
    .yield_us = &yield_us,
    .prepare_sleep = lam_tcp_prepare_sleep,
    .holding = lam_tcp_holding,
    .drained = lam_tcp_drained,
    .contact = contact,
    .introduce = lam_tcp_introduce,
    .close = lam_tcp_close,
    .is_open = lam_tcp_is_open,
};

static const struct lam_ssi_module tcp = {
    .kind = LAM_SSI_RPI, .name = "tcp", .params = params, .priority = 20, .ops = &ops};
LAM_SSI_REGISTER(tcp);
