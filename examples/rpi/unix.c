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
#include <unistd.h>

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

/* An instance of the module. */
struct mailbox {
    const struct lam_rpi_engine *engine;
    int socket;
    bool was_full;
    struct datagram in, out;
    struct peer peers[]; /* By rank. */
};

static void stop(void *instance)
{
    struct mailbox *mailbox = instance;
    close(mailbox->socket);
    free(mailbox);
}

static int bind_and_publish(const struct mailbox *mailbox)
{
    const struct lam_rpi_engine *engine = mailbox->engine;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = sizeof address;
    /* Given no name, Linux picks one. */
    if (mailbox->socket < 0 ||
        bind(mailbox->socket, (struct sockaddr *)&address, sizeof address.sun_family) < 0 ||
        getsockname(mailbox->socket, (struct sockaddr *)&address, &length) < 0)
        return engine->fail(engine, "cannot make a socket: %s", strerror(errno));
    return engine->publish(engine, &address, length);
}

static int start(const struct lam_rpi_engine *engine, void **instance)
{
    if (engine->node_count > 1)
        return engine->fail(engine, "it serves one node, and the job has %d", engine->node_count);
    struct mailbox *mailbox =
        calloc(1, sizeof *mailbox + (size_t)engine->size * sizeof(struct peer));
    if (!mailbox)
        return engine->fail(engine, "out of memory");
    mailbox->engine = engine;
    mailbox->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (bind_and_publish(mailbox) < 0) {
        stop(mailbox);
        return -1;
    }
    *instance = mailbox;
    return 0;
}

static long send_frame(void *instance, int rank, const struct lam_rpi_frame *frame)
{
    struct mailbox *mailbox = instance;
    const struct lam_rpi_engine *engine = mailbox->engine;
    struct peer *peer = &mailbox->peers[rank];
    if (peer->length <= 0)
        peer->length = engine->look_up(engine, rank, &peer->address, sizeof peer->address);
    if (peer->length < 0) {
        engine->lose(engine, rank, true);
        return LAM_RPI_NO_ROOM;
    }
    struct datagram *out = &mailbox->out;
    size_t taken = frame->bytes < (uint64_t)frame_bytes ? frame->bytes : (size_t)frame_bytes;
    out->rank = engine->rank;
    out->header = *frame->header;
    engine->pack(frame, out->data, taken);
    if (sendto(mailbox->socket, out, offsetof(struct datagram, data) + taken, 0,
               (struct sockaddr *)&peer->address, (socklen_t)peer->length) >= 0)
        return (long)taken;
    if (errno != EAGAIN) {
        engine->fail(engine, "%s", strerror(errno));
        engine->lose(engine, rank, false);
    }
    mailbox->was_full = true;
    return LAM_RPI_NO_ROOM;
}

static bool poll_mailbox(void *instance)
{
    struct mailbox *mailbox = instance;
    const struct lam_rpi_engine *engine = mailbox->engine;
    struct datagram *in = &mailbox->in;
    ssize_t count =
        recv(mailbox->socket, in, sizeof *in, 0) - (ssize_t)offsetof(struct datagram, data);
    if (count < 0 || in->rank < 0 || in->rank >= engine->size)
        return false;
    engine->deliver(engine, in->rank, &in->header, in->data, (size_t)count);
    return true;
}

static int prepare_sleep(void *instance, long *timeout_us)
{
    struct mailbox *mailbox = instance;
    /* The socket tells of what arrives, but not of room at a peer. */
    if (mailbox->was_full && *timeout_us > RETRY_US)
        *timeout_us = RETRY_US;
    mailbox->was_full = false;
    return mailbox->socket;
}

const struct lam_rpi_module lam_rpi_module = {
    .version = LAM_RPI_VERSION,
    .params = params,
    .start = start,
    .send = send_frame,
    .poll = poll_mailbox,
    .prepare_sleep = prepare_sleep,
    .stop = stop,
};
