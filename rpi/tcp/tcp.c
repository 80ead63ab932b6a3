/* The tcp module, which reaches any process. instance.h says how its files fit together. */
#include "rpi/tcp/calls.h"
#include "rpi/tcp/failure.h"
#include "rpi/tcp/healing.h"
#include "rpi/tcp/reader.h"
#include "rpi/tcp/writer.h"

#include <errno.h>
#include <limits.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { EVENTS_PER_POLL = 32, BUSY_POLLS_PER_CLOCK_READING = 64 };

/* A rank keeps at most about this much for resending, and only while its peers do not read. */
enum { WINDOWS_IN_ALL = 256 << 20, WINDOW_MIN = 512 << 10, WINDOW_MAX = 4 << 20 };

static struct lam_transport_settings settings;
static long socket_bytes, encrypts, uses_aes;
static const struct lam_ssi_param params[] = {
    LAM_RPI_PARAMS(settings, 50, 2000),
    {.name = "sockbuf",
     .value = &socket_bytes,
     .min = -1,
     .max = INT_MAX,
     .help = "Bytes in each socket's buffers; 0 or -1 lets the kernel adjust them"},
    {.name = "encrypt",
     .value = &encrypts,
     .initial = 1,
     .max = 1,
     .help = "1 encrypts and authenticates what leaves a host; 0 is for a trusted network"},
    {.name = "aes",
     .value = &uses_aes,
     .initial = 1,
     .max = 1,
     .help = "1 encrypts with AES-GCM where both processors have it; 0 with ChaCha20-Poly1305"},
    {0},
};

static void close_instance(struct lam_transport *transport)
{
    struct lam_tcp *tcp = lam_tcp_of(transport);
    LAM_LIST_EACH(link, &tcp->links, struct lam_tcp_link, member)
        lam_tcp_link_destroy(link);
    LAM_LIST_EACH(stranger, &tcp->strangers, struct lam_tcp_connection, member)
        lam_tcp_connection_close(stranger);
    lam_tcp_connections_free(tcp);
    lam_tcp_blocks_trim(&tcp->blocks);
    close(tcp->listener);
    close(tcp->epoll);
}

static int open_instance(struct lam_transport *transport, struct lam_error *error)
{
    struct lam_tcp *tcp = lam_tcp_of(transport);
    tcp->listener = tcp->epoll = -1;
    tcp->buffer_bytes = (int)socket_bytes;
    tcp->seals = encrypts;
    tcp->may_use_aes = uses_aes;
    tcp->has_daemon = lam_runtime_require_lamd("", &(struct lam_error){0}) == 0;
    tcp->window_bytes =
        LAM_MAX(WINDOW_MIN, LAM_MIN(WINDOW_MAX, WINDOWS_IN_ALL / transport->self->size));
    tcp->next_check_us = lam_clock_us();
    lam_list_init(&tcp->links);
    lam_list_init(&tcp->holders);
    lam_list_init(&tcp->borrowers);
    lam_list_init(&tcp->strangers);
    lam_list_init(&tcp->closed);
    /* Loading it later, under the lock, could meet a program that calls MPI from within dlopen().
     */
    if (encrypts && transport->self->node_count > 1)
        lam_cipher_load();
    int rc = lam_tcp_listen(tcp, error);
    if (rc == 0 && transport->self->size > 1)
        rc = lam_transport_publish(transport, &tcp->address, sizeof tcp->address, error);
    if (rc < 0)
        close_instance(transport);
    return rc;
}

static void part(struct lam_tcp_link *link)
{
    lam_tcp_flush(link);
    if (!link->holding)
        lam_tcp_break(link, 0);
}

static void serve(struct lam_tcp_connection *connection, uint32_t events)
{
    struct lam_tcp_link *link = connection->link;
    if (LAM_UNLIKELY(connection->stage != LAM_TCP_OPEN)) {
        if (connection->stage != LAM_TCP_CLOSED)
            lam_tcp_greet(connection);
        return;
    }
    if (events & EPOLLOUT)
        lam_tcp_flush(link);
    if (events != EPOLLOUT && !lam_tcp_read(link))
        lam_tcp_break(link, errno);
    else if (LAM_UNLIKELY(lam_tcp_link_has_parted(link)))
        part(link);
}

static bool poll_instance(struct lam_transport *transport)
{
    struct lam_tcp *tcp = lam_tcp_of(transport);
    bool moved = false;
    LAM_LIST_EACH(link, &tcp->holders, struct lam_tcp_link, holder) {
        if (lam_tcp_link_is_open(link) && !link->connection->full) {
            lam_tcp_flush(link);
            moved = true;
        }
    }
    struct epoll_event events[EVENTS_PER_POLL];
    int count = epoll_wait(tcp->epoll, events, EVENTS_PER_POLL, 0);
    if (count < 0 && errno != EINTR)
        lam_tcp_give_up("poll its sockets");
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr)
            serve(events[i].data.ptr, events[i].events);
        else
            lam_tcp_accept(tcp);
    }
    moved |= count > 0;
    if ((!moved || ++tcp->busy_polls % BUSY_POLLS_PER_CLOCK_READING == 0) &&
        lam_clock_us() >= tcp->due_us)
        lam_tcp_tend(tcp);
    if (LAM_UNLIKELY(!lam_list_empty(&tcp->closed)))
        lam_tcp_connections_free(tcp);
    if (moved)
        tcp->idle_since_us = 0;
    return moved || (!lam_list_empty(&tcp->borrowers) && lam_tcp_copy_loans(tcp));
}

static void forget(struct lam_endpoint *endpoint)
{
    lam_tcp_abandon(lam_tcp_link_of(endpoint));
}

static int prepare_sleep(struct lam_transport *transport, long *timeout_us)
{
    struct lam_tcp *tcp = lam_tcp_of(transport);
    int64_t loans_due_us = lam_tcp_loans_due_us(tcp);
    int64_t left_us = LAM_MIN(tcp->due_us, loans_due_us) - lam_clock_us();
    *timeout_us = LAM_MIN(*timeout_us, LAM_MAX(left_us, 1));
    return tcp->epoll;
}

static bool holding(struct lam_transport *transport)
{
    return !lam_list_empty(&lam_tcp_of(transport)->holders);
}

static bool drained(struct lam_transport *transport)
{
    bool all = true;
    LAM_LIST_EACH(link, &lam_tcp_of(transport)->links, struct lam_tcp_link, member) {
        if (lam_tcp_link_is_drained(link))
            continue;
        all = false;
        if (link->asked < link->needed)
            lam_tcp_send_bare(link, LAM_TCP_ASKS);
    }
    return all;
}

static void set_presence(struct lam_transport *transport, enum lam_presence presence)
{
    struct lam_tcp *tcp = lam_tcp_of(transport);
    if (presence == tcp->presence)
        return;
    tcp->presence = presence;
    LAM_LIST_EACH(link, &tcp->links, struct lam_tcp_link, member)
        if (lam_tcp_link_is_open(link))
            lam_tcp_send_bare(link, 0);
}

static void own_address(struct lam_transport *transport, struct lam_rpi_address *address)
{
    memset(address, 0, sizeof *address); /* Its padding is sent too. */
    address->name.job = transport->self->name.job;
    address->name.rank = transport->self->name.rank;
    memcpy(address->bytes, &lam_tcp_of(transport)->address, sizeof(struct lam_tcp_address));
}

static void set_address(struct lam_endpoint *endpoint, const struct lam_rpi_address *address)
{
    struct lam_tcp_link *link = lam_tcp_link_of(endpoint);
    memcpy(&link->address, address->bytes, sizeof link->address);
    link->has_listener = link->has_secret = true;
}

static bool is_connected(struct lam_endpoint *endpoint)
{
    const struct lam_tcp_link *link = lam_tcp_link_of(endpoint);
    return !lam_tcp_link_is_idle(link) && !link->parted;
}

static void disconnect(struct lam_endpoint *endpoint)
{
    if (is_connected(endpoint))
        lam_tcp_send_bare(endpoint->state, LAM_TCP_PARTS | LAM_TCP_ASKS);
}

static const struct lam_transport_ops ops = {
    .flags = LAM_REACHES_JOB | LAM_REACHES_OTHER_JOBS | LAM_RESENDS | LAM_SERVES_SIDE_ENGINES,
    .settings = &settings,
    .instance_bytes = sizeof(struct lam_tcp),
    .open = open_instance,
    .close = close_instance,
    .send = lam_tcp_send,
    .poll = poll_instance,
    .forget = forget,
    .prepare_sleep = prepare_sleep,
    .holding = holding,
    .drained = drained,
    .own_address = own_address,
    .set_address = set_address,
    .disconnect = disconnect,
    .is_connected = is_connected,
    .lend = lam_tcp_lend,
    .set_presence = set_presence,
};

static const struct lam_ssi_module module = {
    .kind = LAM_SSI_RPI, .name = "tcp", .params = params, .priority = 20, .ops = &ops};
LAM_SSI_REGISTER(module);
