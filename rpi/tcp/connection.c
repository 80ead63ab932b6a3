/* Dials, accepts, polls and retires connections. */
#include "rpi/tcp/connection.h"

#include "liblam/util/limits.h"
#include "liblam/util/list.h"
#include "rpi/tcp/failure.h"
#include "rpi/tcp/stream.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Callers that have not yet proved the secret, beyond one per rank. Past it, the oldest goes. */
enum { STRANGERS_MAX = 64 };

/* When descriptors run out, a caller gets this long to prove that it is a rank. */
enum { HELLO_PATIENCE_US = 1000000 };

enum { EVENTS_PER_POLL = 32 };

struct channel {
    struct lam_endpoint *link;
    struct connection *writing; /* May be NULL. */
    uint32_t streams_written, streams_read;
    bool has_address, lost;
    struct lam_tcp_address address;
};

struct connection {
    int socket;
    struct channel *channel; /* NULL for a stranger. */
    struct lam_list member;  /* Of `strangers`, `known` or `closed`. */
    bool dialled;
    int64_t made_us;
    uint32_t watched; /* The epoll events. */

    enum { AWAITS_HELLO, AWAITS_TURN, READING, READ } in;
    struct lam_hello hello;
    size_t hello_bytes;
    uint64_t nonce;
    struct lam_reader reader;

    enum { UNUSED, WRITING, RETIRED } out;
    struct lam_writer writer;
    bool holding;
    struct lam_list holder; /* Of `holders`. */
};

static const struct lam_identity *me;
static struct lam_tcp_address my_address;
static int listener, watcher, buffer_bytes, stranger_count;
static struct lam_list strangers, known, holders;
static struct lam_list closed; /* Freed between polls, since an event may still point to one. */

static void tune(int socket)
{
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (buffer_bytes > 0) {
        setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
        setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof buffer_bytes);
    }
}

int lam_tcp_listen(const struct lam_identity *self, int socket_bytes,
                   struct lam_tcp_address *address, struct lam_error *error)
{
    me = self;
    buffer_bytes = socket_bytes;
    lam_list_init(&strangers);
    lam_list_init(&known);
    lam_list_init(&holders);
    lam_list_init(&closed);
    struct sockaddr_storage reachable;
    lam_limits_make_room(2);
    if ((listener = lam_runtime_listen(&reachable, error)) < 0)
        return -1;
    tune(listener); /* Accepted sockets inherit this. */
    struct epoll_event event = {.events = EPOLLIN};
    if ((watcher = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        epoll_ctl(watcher, EPOLL_CTL_ADD, listener, &event) < 0)
        return lam_error_errno(error, "epoll");
    int rc = lam_tcp_address_create(&my_address, &reachable, error);
    *address = my_address;
    return rc;
}

static struct channel *channel_of(struct lam_endpoint *link)
{
    if (!link->state) {
        struct channel *channel = lam_allocate(1, sizeof *channel);
        channel->link = link;
        link->state = channel;
    }
    return link->state;
}

static void watch(struct connection *connection, uint32_t events)
{
    if (events == connection->watched)
        return;
    int operation = !events ? EPOLL_CTL_DEL : connection->watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    struct epoll_event event = {.events = events, .data.ptr = connection};
    if (epoll_ctl(watcher, operation, connection->socket, &event) < 0)
        lam_tcp_give_up("watch a connection");
    connection->watched = events;
}

/* Brings the lists and epoll in line with the connection's state, and closes it if it is over. */
static void settle(struct connection *connection)
{
    bool holds = lam_writer_holds(&connection->writer);
    if (holds && !connection->holding) {
        lam_list_append(&holders, &connection->holder);
        lam_rpi_holding();
    } else if (!holds && connection->holding) {
        lam_list_remove(&connection->holder);
    }
    connection->holding = holds;
    bool listens = connection->in == AWAITS_HELLO || connection->in == READING;
    watch(connection, (listens ? EPOLLIN : 0) | (holds && connection->writer.full ? EPOLLOUT : 0));
    if (connection->in != READ || holds || connection->socket < 0)
        return;
    close(connection->socket);
    connection->socket = -1;
    stranger_count -= !connection->channel;
    lam_list_remove(&connection->member);
    lam_list_append(&closed, &connection->member);
}

static struct connection *create(int socket, struct channel *channel)
{
    struct connection *connection = lam_allocate(1, sizeof *connection);
    connection->socket = socket;
    connection->channel = channel;
    connection->made_us = lam_clock_us();
    lam_list_append(channel ? &known : &strangers, &connection->member);
    stranger_count += !channel;
    settle(connection);
    return connection;
}

static const unsigned char *secret_of(const struct connection *connection)
{
    return connection->dialled ? connection->channel->address.secret : my_address.secret;
}

static void start_writing(struct connection *connection)
{
    struct channel *channel = connection->channel;
    struct lam_hello hello =
        lam_hello_create(me->name, channel->link->name, channel->streams_written++,
                         connection->nonce, secret_of(connection));
    lam_writer_hold(&connection->writer, &hello, sizeof hello);
    connection->out = WRITING;
}

static void retire(struct connection *connection)
{
    if (connection->out == UNUSED)
        start_writing(connection);
    lam_writer_hold_goodbye(&connection->writer);
    lam_writer_flush(&connection->writer, connection->socket);
    connection->out = RETIRED;
    connection->channel->writing = NULL;
    settle(connection);
}

static void lose(struct channel *channel, bool unreachable, const struct lam_error *why)
{
    channel->lost = true;
    channel->writing = NULL;
    lam_endpoint_lose(channel->link, unreachable, why);
}

/* Ends a connection that had no goodbye. `cause` is an errno, or 0. */
static void break_off(struct connection *connection, int cause)
{
    struct lam_writer *writer = &connection->writer;
    /* A peer that never took up a connection closes it without a word, after our goodbye. */
    bool expected =
        connection->out == RETIRED && connection->in == AWAITS_HELLO && !cause && !writer->failure;
    if (connection->channel && !expected) {
        cause = writer->failure ? writer->failure : cause;
        bool unreachable = connection->dialled && !writer->wrote;
        char where[64] = "its connection ended";
        if (unreachable)
            lam_tcp_address_print(&connection->channel->address, where, sizeof where);
        struct lam_error why;
        lam_error_set(&why, "%s%s%s", where, cause ? ": " : "", cause ? strerror(cause) : "");
        lose(connection->channel, unreachable, &why);
    }
    writer->start = writer->end = 0;
    connection->in = READ;
    settle(connection);
}

static int look_up(struct channel *channel, struct lam_error *error)
{
    if (channel->has_address)
        return 0;
    if (channel->link->name.job != me->name.job)
        return lam_error_set(error, "its address was never given to this process");
    if (lam_runtime_get(channel->link->name, LAM_TCP_KEY, &channel->address,
                        sizeof channel->address, error) < 0)
        return -1;
    channel->has_address = true;
    return 0;
}

static void dial(struct channel *channel)
{
    struct lam_error error;
    if (look_up(channel, &error) < 0) {
        lose(channel, true, &error);
        return;
    }
    struct sockaddr_storage address;
    socklen_t length = lam_tcp_address_socket(&channel->address, &address);
    lam_limits_make_room(1);
    int descriptor = socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        lam_tcp_give_up("make a socket");
    tune(descriptor);
    int cause = connect(descriptor, (struct sockaddr *)&address, length) < 0 ? errno : 0;
    struct connection *connection = channel->writing = create(descriptor, channel);
    connection->dialled = true;
    randombytes_buf(&connection->nonce, sizeof connection->nonce);
    if (cause && cause != EINPROGRESS)
        break_off(connection, cause);
}

static bool comes_before(struct lam_name a, struct lam_name b)
{
    return a.job != b.job ? a.job < b.job : a.rank < b.rank;
}

static void welcome(struct connection *connection, struct channel *channel)
{
    connection->channel = channel;
    connection->nonce = connection->hello.nonce;
    stranger_count--;
    lam_list_remove(&connection->member);
    lam_list_append(&known, &connection->member);
    if (channel->writing && comes_before(channel->link->name, me->name))
        retire(channel->writing);
    if (!channel->writing && !channel->lost)
        channel->writing = connection;
}

static void take_turn(struct connection *connection)
{
    if (connection->hello.stream == connection->channel->streams_read)
        connection->in = READING;
    settle(connection);
}

/* Returns the channel that a complete hello belongs to, or NULL if it is to be refused. */
static struct channel *check_hello(const struct connection *connection)
{
    const struct lam_hello *hello = &connection->hello;
    if (!lam_hello_is_genuine(hello, me->name, secret_of(connection)))
        return NULL;
    if (connection->dialled)
        return hello->nonce == connection->nonce ? connection->channel : NULL;
    if (hello->from_job == me->name.job && (hello->from_rank < 0 || hello->from_rank >= me->size))
        return NULL;
    struct channel *channel =
        channel_of(lam_endpoint_named((struct lam_name){hello->from_job, hello->from_rank}));
    /* A stream that has been seen before is a replay. */
    LAM_LIST_EACH(other, &known, struct connection, member)
        if (other->channel == channel && other->in != AWAITS_HELLO &&
            other->hello.stream == hello->stream)
            return NULL;
    return hello->stream >= channel->streams_read ? channel : NULL;
}

static void read_hello(struct connection *connection)
{
    ssize_t got = recv(connection->socket, (char *)&connection->hello + connection->hello_bytes,
                       sizeof connection->hello - connection->hello_bytes, MSG_DONTWAIT);
    if (got == 0 || (got < 0 && !lam_tcp_may_retry("receive", &connection->reader.short_since_us)))
        break_off(connection, got == 0 ? 0 : errno);
    if (got <= 0 || (connection->hello_bytes += (size_t)got) < sizeof connection->hello)
        return;
    struct channel *channel = check_hello(connection);
    if (!channel) {
        break_off(connection, EPROTO);
        return;
    }
    if (!connection->dialled)
        welcome(connection, channel);
    connection->in = AWAITS_TURN;
    take_turn(connection);
}

static void end_stream(struct connection *connection)
{
    struct channel *channel = connection->channel;
    connection->in = READ;
    if (channel->writing == connection)
        retire(connection);
    settle(connection);
    channel->streams_read++;
    LAM_LIST_EACH(other, &known, struct connection, member)
        if (other->channel == channel && other->in == AWAITS_TURN)
            take_turn(other);
}

static void read_from(struct connection *connection)
{
    if (connection->in == AWAITS_HELLO)
        read_hello(connection);
    if (connection->in != READING)
        return;
    enum lam_read_result result =
        lam_reader_read(&connection->reader, connection->socket, connection->channel->link);
    if (result == LAM_READ_GOODBYE)
        end_stream(connection);
    else if (result == LAM_READ_BROKEN)
        break_off(connection, errno);
}

static struct connection *oldest_stranger(void)
{
    return LAM_CONTAINER(strangers.next, struct connection, member);
}

static void free_a_descriptor(void)
{
    if (stranger_count == 0)
        lam_tcp_give_up("accept a connection");
    if (lam_clock_us() - oldest_stranger()->made_us > HELLO_PATIENCE_US)
        break_off(oldest_stranger(), 0);
}

static void accept_callers(void)
{
    static int64_t short_since_us;
    for (int count = 0; count < EVENTS_PER_POLL; count++) {
        lam_limits_make_room(1);
        int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0) {
            /* accept4() wants a descriptor before it looks for a caller, and we know only of the
             * first. Errors of the network are the caller's, who sees them too. */
            if (errno == EPERM || errno == EACCES)
                lam_tcp_give_up("accept a connection");
            if (errno != EMFILE && errno != ENFILE)
                lam_tcp_may_retry("accept a connection", &short_since_us);
            else if (count == 0)
                free_a_descriptor();
            return;
        }
        short_since_us = 0;
        if (stranger_count > STRANGERS_MAX + me->size)
            break_off(oldest_stranger(), 0);
        read_from(create(socket, NULL));
    }
}

long lam_tcp_send(struct lam_endpoint *link, const struct lam_envelope *envelope,
                  const struct lam_data *data, uint64_t offset, uint64_t bytes)
{
    struct channel *channel = channel_of(link);
    if (!channel->writing && !channel->lost)
        dial(channel);
    struct connection *connection = channel->writing;
    /* Data must wait to hear of the loss. An answer to a peer that is gone is not missed. */
    if (!connection || connection->writer.failure)
        return bytes > 0 ? LAM_RPI_FULL : 0;
    if (connection->out == UNUSED)
        start_writing(connection);
    long taken =
        lam_writer_send(&connection->writer, connection->socket, envelope, data, offset, bytes);
    settle(connection);
    return taken;
}

static void flush(struct connection *connection)
{
    lam_writer_flush(&connection->writer, connection->socket);
    settle(connection);
}

bool lam_tcp_poll(void)
{
    bool moved = false;
    LAM_LIST_EACH(connection, &holders, struct connection, holder) {
        if (!connection->writer.full) {
            flush(connection);
            moved = true;
        }
    }
    struct epoll_event events[EVENTS_PER_POLL];
    int count = epoll_wait(watcher, events, EVENTS_PER_POLL, 0);
    if (count < 0 && errno != EINTR)
        lam_tcp_give_up("poll its sockets");
    for (int i = 0; i < count; i++) {
        struct connection *connection = events[i].data.ptr;
        if (!connection) {
            accept_callers();
            continue;
        }
        if (connection->holding && events[i].events != EPOLLIN)
            flush(connection);
        if (events[i].events != EPOLLOUT)
            read_from(connection);
    }
    LAM_LIST_EACH(connection, &closed, struct connection, member) {
        lam_list_remove(&connection->member);
        free(connection->writer.held);
        free(connection);
    }
    return moved || count > 0;
}

int lam_tcp_prepare_sleep(long *timeout_us)
{
    (void)timeout_us;
    return watcher;
}

bool lam_tcp_holding(void)
{
    return !lam_list_empty(&holders);
}

/* A process that ends with unread input resets its connections, and the kernel then drops whatever
 * the peer has not acknowledged. */
bool lam_tcp_drained(void)
{
    LAM_LIST_EACH(connection, &known, struct connection, member) {
        int unacknowledged = 0;
        if (ioctl(connection->socket, SIOCOUTQ, &unacknowledged) < 0)
            lam_tcp_give_up("learn whether its messages have arrived");
        if (connection->holding || (unacknowledged > 0 && !connection->writer.failure))
            return false;
    }
    return true;
}

void lam_tcp_introduce(struct lam_endpoint *link, const struct lam_rpi_address *contact)
{
    struct channel *channel = channel_of(link);
    memcpy(&channel->address, contact->address, sizeof channel->address);
    channel->has_address = true;
}

void lam_tcp_forget(struct lam_endpoint *link)
{
    LAM_LIST_EACH(connection, &known, struct connection, member)
        if (connection->channel->link == link)
            break_off(connection, 0);
}

void lam_tcp_close(struct lam_endpoint *link)
{
    struct channel *channel = channel_of(link);
    if (channel->writing)
        retire(channel->writing);
}

bool lam_tcp_is_open(struct lam_endpoint *link)
{
    return channel_of(link)->writing;
}
