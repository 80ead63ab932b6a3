/* The tcp module, which reaches any process. */
#include "rpi/tcp/connection.h"

#include <limits.h>

static struct lam_transport_settings settings;
static long socket_bytes;
static const struct lam_ssi_param params[] = {
    LAM_RPI_PARAMS(settings, 50, 2000),
    {.name = "sockbuf",
     .value = &socket_bytes,
     .min = -1,
     .max = INT_MAX,
     .help = "Bytes in each socket's buffers; 0 or -1 lets the kernel adjust them"},
    {0},
};

static int open_instance(struct lam_transport *transport, struct lam_error *error)
{
    struct lam_tcp *tcp = lam_tcp_of(transport);
    tcp->buffer_bytes = (int)socket_bytes;
    int rc = lam_tcp_listen(tcp, error);
    if (rc == 0 && transport->self->size > 1)
        rc = lam_transport_publish(transport, &tcp->address, sizeof tcp->address, error);
    if (rc < 0)
        lam_tcp_close(transport);
    return rc;
}

static void own_address(struct lam_transport *transport, struct lam_rpi_address *address)
{
    memset(address, 0, sizeof *address); /* Its padding is sent too. */
    address->name.job = transport->self->name.job;
    address->name.rank = transport->self->name.rank;
    memcpy(address->bytes, &lam_tcp_of(transport)->address, sizeof(struct lam_tcp_address));
}

static const struct lam_transport_ops ops = {
    .flags = LAM_REACHES_JOB | LAM_REACHES_OTHER_JOBS,
    .settings = &settings,
    .instance_bytes = sizeof(struct lam_tcp),
    .open = open_instance,
    .close = lam_tcp_close,
    .send = lam_tcp_send,
    .poll = lam_tcp_poll,
    .forget = lam_tcp_forget,
    .prepare_sleep = lam_tcp_prepare_sleep,
    .holding = lam_tcp_holding,
    .drained = lam_tcp_drained,
    .own_address = own_address,
    .set_address = lam_tcp_set_address,
    .disconnect = lam_tcp_disconnect,
    .is_connected = lam_tcp_is_connected,
};

static const struct lam_ssi_module module = {
    .kind = LAM_SSI_RPI, .name = "tcp", .params = params, .priority = 20, .ops = &ops};
LAM_SSI_REGISTER(module);
