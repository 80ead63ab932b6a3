/* An RPI module for one machine, on Unix datagram sockets, which are reliable and keep their order.
 * It is a lesson, not a product: any user of the machine could write to its sockets.
 *
 *     mpicc -shared -fPIC unix.c -o rpi_unix.so
 *     mpirun -np 4 -ssi rpi_path "$PWD" -ssi rpi unix -ssi rpi_unix_shared_memory 0 ./app */
#include <errno.h>
#include <lamina/rpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

enum { DATA_MAX = 32 << 10, RETRY_US = 500 };

struct datagram {
    int rank;
    struct lam_rpi_header header;
    char data[DATA_MAX];
};

struct peer {
    struct sockaddr_un address;
    long length; /* 0 until it is known. */
};

static long frame_bytes;
static const struct lam_rpi_param params[] = {
    {.name = "frame",
     .value = &frame_bytes,
     .initial = DATA_MAX,
     .min = 64,
     .max = DATA_MAX,
     .help = "Bytes of data in each datagram"},
    {0},
};

static const struct lam_rpi_engine *engine;
static struct peer *peers;
static int mailbox;
static bool was_full;

static int start(const struct lam_rpi_engine *given)
{
    engine = given;
    if (engine->node_count > 1)
        return engine->fail("it serves one node, and the job has %d", engine->node_count);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = sizeof address;
    peers = calloc((size_t)engine->size, sizeof *peers);
    mailbox = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* Given no name, Linux picks one. */
    if (!peers || bind(mailbox, (struct sockaddr *)&address, sizeof address.sun_family) < 0 ||
        getsockname(mailbox, (struct sockaddr *)&address, &length) < 0)
        return engine->fail("cannot make a socket: %s", strerror(errno));
    return engine->publish(&address, length);
}

static long send_frame(int rank, const struct lam_rpi_frame *frame)
{
    static struct datagram out;
    struct peer *peer = &peers[rank];
    if (peer->length <= 0 &&
        (peer->length = engine->look_up(rank, &peer->address, sizeof peer->address)) < 0) {
        engine->lose(rank, true);
        return LAM_RPI_NO_ROOM;
    }
    size_t taken = frame->bytes < (uint64_t)frame_bytes ? frame->bytes : (size_t)frame_bytes;
    out.rank = engine->rank;
    out.header = *frame->header;
    engine->pack(frame, out.data, taken);
    if (sendto(mailbox, &out, offsetof(struct datagram, data) + taken, 0,
               (struct sockaddr *)&peer->address, (socklen_t)peer->length) >= 0)
        return (long)taken;
    if (errno != EAGAIN) {
        engine->fail("%s", strerror(errno));
        engine->lose(rank, false);
    }
    was_full = true;
    return LAM_RPI_NO_ROOM;
}

static bool poll_mailbox(void)
{
    static struct datagram in;
    ssize_t count = recv(mailbox, &in, sizeof in, 0) - (ssize_t)offsetof(struct datagram, data);
    if (count < 0 || in.rank < 0 || in.rank >= engine->size)
        return false;
    engine->deliver(in.rank, &in.header, in.data, (size_t)count);
    return true;
}

static int prepare_sleep(long *timeout_us)
{
    /* The mailbox tells of what arrives, but not of room at a peer. */
    if (was_full && *timeout_us > RETRY_US)
        *timeout_us = RETRY_US;
    was_full = false;
    return mailbox;
}

const struct lam_rpi_module lam_rpi_module = {
    .version = LAM_RPI_VERSION,
    .params = params,
    .start = start,
    .send = send_frame,
    .poll = poll_mailbox,
    .prepare_sleep = prepare_sleep,
};
