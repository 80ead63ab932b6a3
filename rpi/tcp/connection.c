/* Dials, accepts, polls and retires connections. */
#include "rpi/tcp/connection.h"

#include "liblam/util/limits.h"
#include "rpi/tcp/failure.h"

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

struct tcp_peer {
    struct lam_endpoint *endpoint;
    struct tcp_peer *next;
    struct connection *writing; /* May be NULL. */
    uint32_t streams_written, streams_read;
    bool has_address, lost;
    struct lam_tcp_address address;
};

struct connection {
    int socket;
    struct tcp_peer *peer;  /* NULL for a stranger. */
    struct lam_list member; /* Of `strangers`, `known` or `closed`. */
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

static void tune(struct lam_tcp *tcp, int socket)
{
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (tcp->buffer_bytes > 0) {
        setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &tcp->buffer_bytes, sizeof tcp->buffer_bytes);
        setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &tcp->buffer_bytes, sizeof tcp->buffer_bytes);
    }
}

int lam_tcp_listen(struct lam_tcp *tcp, struct lam_error *error)
{
    tcp->listener = tcp->epoll = -1;
    lam_list_init(&tcp->strangers);
    lam_list_init(&tcp->known);
    lam_list_init(&tcp->holders);
    lam_list_init(&tcp->closed);
    struct sockaddr_storage reachable;
    lam_limits_make_room(2);
    if ((tcp->listener = lam_runtime_listen(&reachable, error)) < 0)
        return -1;
    tune(tcp, tcp->listener); /* Accepted sockets inherit this. */
    struct epoll_event event = {.events = EPOLLIN};
    if ((tcp->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        epoll_ctl(tcp->epoll, EPOLL_CTL_ADD, tcp->listener, &event) < 0)
        return lam_error_errno(error, "epoll");
    return lam_tcp_address_create(&tcp->address, &reachable, error);
}

static void free_connections(struct lam_list *connections)
{
    LAM_LIST_EACH(connection, connections, struct connection, member) {
        if (connection->socket >= 0)
            close(connection->socket);
        free(connection->writer.held);
        free(connection);
    }
    lam_list_init(connections);
}

void lam_tcp_close(struct lam_transport *transport)
{
    struct lam_tcp *tcp = lam_tcp_of(transport);
    free_connections(&tcp->strangers);
    free_connections(&tcp->known);
    free_connections(&tcp->closed);
    while (tcp->peers) {
        struct tcp_peer *peer = tcp->peers;
        tcp->peers = peer->next;
        free(peer);
    }
    close(tcp->listener);
    close(tcp->epoll);
}

static struct tcp_peer *peer_of(struct lam_endpoint *endpoint)
{
    if (!endpoint->state) {
        struct lam_tcp *tcp = lam_tcp_of(endpoint->transport);
        struct tcp_peer *peer = lam_allocate(1, sizeof *peer);
        peer->endpoint = endpoint;
        peer->next = tcp->peers;
        tcp->peers = peer;
        endpoint->state = peer;
    }
    return endpoint->state;
}

static void watch(struct lam_tcp *tcp, struct connection *connection, uint32_t events)
{
    if (events == connection->watched)
        return;
    int operation = EPOLL_CTL_MOD;
    if (!events)
        operation = EPOLL_CTL_DEL;
    else if (!connection->watched)
        operation = EPOLL_CTL_ADD;
    struct epoll_event event = {.events = events, .data.ptr = connection};
    if (epoll_ctl(tcp->epoll, operation, connection->socket, &event) < 0)
        lam_tcp_give_up("watch a connection");
    connection->watched = events;
}

/* Brings the lists and epoll in line with the connection's state, and closes it if it is over. */
static void settle(struct lam_tcp *tcp, struct connection *connection)
{
    bool holds = lam_writer_holds(&connection->writer);
    if (holds && !connection->holding) {
        lam_list_append(&tcp->holders, &connection->holder);
        lam_transport_hold(&tcp->transport);
    } else if (!holds && connection->holding) {
        lam_list_remove(&connection->holder);
    }
    connection->holding = holds;
    bool listens = connection->in == AWAITS_HELLO || connection->in == READING;
    watch(tcp, connection,
          (listens ? EPOLLIN : 0) | (holds && connection->writer.full ? EPOLLOUT : 0));
    if (connection->in != READ || holds || connection->socket < 0)
        return;
    close(connection->socket);
    connection->socket = -1;
    tcp->stranger_count -= !connection->peer;
    lam_list_remove(&connection->member);
    lam_list_append(&tcp->closed, &connection->member);
}

static struct connection *create(struct lam_tcp *tcp, int socket, struct tcp_peer *peer)
{
    struct connection *connection = lam_allocate(1, sizeof *connection);
    connection->socket = socket;
    connection->peer = peer;
    connection->made_us = lam_clock_us();
    lam_list_append(peer ? &tcp->known : &tcp->strangers, &connection->member);
    tcp->stranger_count += !peer;
    settle(tcp, connection);
    return connection;
}

static const unsigned char *secret_of(const struct lam_tcp *tcp,
                                      const struct connection *connection)
{
    return connection->dialled ? connection->peer->address.secret : tcp->address.secret;
}

static void start_writing(struct lam_tcp *tcp, struct connection *connection)
{
    struct tcp_peer *peer = connection->peer;
    struct lam_hello hello =
        lam_hello_create(tcp->transport.self->name, peer->endpoint->name, peer->streams_written++,
                         connection->nonce, secret_of(tcp, connection));
    lam_writer_hold(&connection->writer, &hello, sizeof hello);
    connection->out = WRITING;
}

static void retire(struct lam_tcp *tcp, struct connection *connection)
{
    if (connection->out == UNUSED)
        start_writing(tcp, connection);
    lam_writer_hold_goodbye(&connection->writer);
    lam_writer_flush(&connection->writer, connection->socket);
    connection->out = RETIRED;
    connection->peer->writing = NULL;
    settle(tcp, connection);
}

static void lose(struct tcp_peer *peer, bool unreachable, const struct lam_error *why)
{
    peer->lost = true;
    peer->writing = NULL;
    lam_endpoint_lose(peer->endpoint, unreachable, why);
}

/* Ends a connection that had no goodbye. `cause` is an errno, or 0. */
static void break_off(struct lam_tcp *tcp, struct connection *connection, int cause)
{
    struct lam_writer *writer = &connection->writer;
    /* A peer that never took up a connection closes it without a word, after our goodbye. */
    bool expected =
        connection->out == RETIRED && connection->in == AWAITS_HELLO && !cause && !writer->failure;
    if (connection->peer && !expected) {
        cause = writer->failure ? writer->failure : cause;
        bool unreachable = connection->dialled && !writer->wrote;
        char where[64] = "its connection ended";
        if (unreachable)
            lam_tcp_address_print(&connection->peer->address, where, sizeof where);
        struct lam_error why;
        lam_error_set(&why, "%s%s%s", where, cause ? ": " : "", cause ? strerror(cause) : "");
        lose(connection->peer, unreachable, &why);
    }
    writer->start = writer->end = 0;
    connection->in = READ;
    settle(tcp, connection);
}

static int look_up(struct lam_tcp *tcp, struct tcp_peer *peer, struct lam_error *error)
{
    if (peer->has_address)
        return 0;
    if (peer->endpoint->name.job != tcp->transport.self->name.job)
        return lam_error_set(error, "its address was never given to this process");
    if (lam_transport_look_up(&tcp->transport, peer->endpoint->name, &peer->address,
                              sizeof peer->address, error) < 0)
        return -1;
    peer->has_address = true;
    return 0;
}

static void dial(struct lam_tcp *tcp, struct tcp_peer *peer)
{
    struct lam_error error;
    if (look_up(tcp, peer, &error) < 0) {
        lose(peer, true, &error);
        return;
    }
    struct sockaddr_storage address;
    socklen_t length = lam_tcp_address_socket(&peer->address, &address);
    lam_limits_make_room(1);
    int descriptor = socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        lam_tcp_give_up("make a socket");
    tune(tcp, descriptor);
    int cause = connect(descriptor, (struct sockaddr *)&address, length) < 0 ? errno : 0;
    struct connection *connection = peer->writing = create(tcp, descriptor, peer);
    connection->dialled = true;
    randombytes_buf(&connection->nonce, sizeof connection->nonce);
    if (cause && cause != EINPROGRESS)
        break_off(tcp, connection, cause);
}

static bool comes_before(struct lam_name a, struct lam_name b)
{
    return a.job != b.job ? a.job < b.job : a.rank < b.rank;
}

static void welcome(struct lam_tcp *tcp, struct connection *connection, struct tcp_peer *peer)
{
    connection->peer = peer;
    connection->nonce = connection->hello.nonce;
    tcp->stranger_count--;
    lam_list_remove(&connection->member);
    lam_list_append(&tcp->known, &connection->member);
    if (peer->writing && comes_before(peer->endpoint->name, tcp->transport.self->name))
        retire(tcp, peer->writing);
    if (!peer->writing && !peer->lost)
        peer->writing = connection;
}

static void take_turn(struct lam_tcp *tcp, struct connection *connection)
{
    if (connection->hello.stream == connection->peer->streams_read)
        connection->in = READING;
    settle(tcp, connection);
}

/* Returns the peer that a complete hello belongs to, or NULL if it is to be refused. */
static struct tcp_peer *check_hello(struct lam_tcp *tcp, const struct connection *connection)
{
    const struct lam_hello *hello = &connection->hello;
    if (!lam_hello_is_genuine(hello, tcp->transport.self->name, secret_of(tcp, connection)))
        return NULL;
    if (connection->dialled)
        return hello->nonce == connection->nonce ? connection->peer : NULL;
    if (hello->from_job == tcp->transport.self->name.job &&
        (hello->from_rank < 0 || hello->from_rank >= tcp->transport.self->size))
        return NULL;
    struct lam_endpoint *endpoint =
        lam_endpoint_named(&tcp->transport, (struct lam_name){hello->from_job, hello->from_rank});
    if (endpoint->transport != &tcp->transport)
        return NULL;
    struct tcp_peer *peer = peer_of(endpoint);
    /* A stream that has been seen before is a replay. */
    LAM_LIST_EACH(other, &tcp->known, struct connection, member)
        if (other->peer == peer && other->in != AWAITS_HELLO &&
            other->hello.stream == hello->stream)
            return NULL;
    return hello->stream >= peer->streams_read ? peer : NULL;
}

static void read_hello(struct lam_tcp *tcp, struct connection *connection)
{
    ssize_t got = recv(connection->socket, (char *)&connection->hello + connection->hello_bytes,
                       sizeof connection->hello - connection->hello_bytes, MSG_DONTWAIT);
    if (got == 0 || (got < 0 && !lam_tcp_may_retry("receive", &connection->reader.short_since_us)))
        break_off(tcp, connection, got == 0 ? 0 : errno);
    if (got <= 0)
        return;
    connection->hello_bytes += (size_t)got;
    if (connection->hello_bytes < sizeof connection->hello)
        return;
    struct tcp_peer *peer = check_hello(tcp, connection);
    if (!peer) {
        break_off(tcp, connection, EPROTO);
        return;
    }
    if (!connection->dialled)
        welcome(tcp, connection, peer);
    connection->in = AWAITS_TURN;
    take_turn(tcp, connection);
}

static void end_stream(struct lam_tcp *tcp, struct connection *connection)
{
    struct tcp_peer *peer = connection->peer;
    connection->in = READ;
    if (peer->writing == connection)
        retire(tcp, connection);
    settle(tcp, connection);
    peer->streams_read++;
    LAM_LIST_EACH(other, &tcp->known, struct connection, member)
        if (other->peer == peer && other->in == AWAITS_TURN)
            take_turn(tcp, other);
}

static void read_from(struct lam_tcp *tcp, struct connection *connection)
{
    if (connection->in == AWAITS_HELLO)
        read_hello(tcp, connection);
    if (connection->in != READING)
        return;
    enum lam_read_result result = lam_reader_read(&connection->reader, connection->socket,
                                                  &tcp->staging, connection->peer->endpoint);
    if (result == LAM_READ_GOODBYE)
        end_stream(tcp, connection);
    else if (result == LAM_READ_BROKEN)
        break_off(tcp, connection, errno);
}

static struct connection *oldest_stranger(struct lam_tcp *tcp)
{
    return LAM_CONTAINER(tcp->strangers.next, struct connection, member);
}

static void free_a_descriptor(struct lam_tcp *tcp)
{
    if (tcp->stranger_count == 0)
        lam_tcp_give_up("accept a connection");
    if (lam_clock_us() - oldest_stranger(tcp)->made_us > HELLO_PATIENCE_US)
        break_off(tcp, oldest_stranger(tcp), 0);
}

static void accept_callers(struct lam_tcp *tcp)
{
    for (int count = 0; count < EVENTS_PER_POLL; count++) {
        lam_limits_make_room(1);
        int socket = accept4(tcp->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0) {
            /* accept4() wants a descriptor before it looks for a caller, and we know only of the
             * first. Errors of the network are the caller's, who sees them too. */
            if (errno == EPERM || errno == EACCES)
                lam_tcp_give_up("accept a connection");
            if (errno != EMFILE && errno != ENFILE)
                lam_tcp_may_retry("accept a connection", &tcp->short_since_us);
            else if (count == 0)
                free_a_descriptor(tcp);
            return;
        }
        tcp->short_since_us = 0;
        if (tcp->stranger_count > STRANGERS_MAX + tcp->transport.self->size)
            break_off(tcp, oldest_stranger(tcp), 0);
        read_from(tcp, create(tcp, socket, NULL));
    }
}

long lam_tcp_send(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                  const struct lam_data *data, uint64_t offset, uint64_t bytes)
{
    struct lam_tcp *tcp = lam_tcp_of(endpoint->transport);
    struct tcp_peer *peer = peer_of(endpoint);
    if (!peer->writing && !peer->lost)
        dial(tcp, peer);
    struct connection *connection = peer->writing;
    /* Data must wait to hear of the loss. An answer to a peer that is gone is not missed. */
    if (!connection || connection->writer.failure)
        return bytes > 0 ? LAM_RPI_FULL : 0;
    if (connection->out == UNUSED)
        start_writing(tcp, connection);
    long taken =
        lam_writer_send(&connection->writer, connection->socket, envelope, data, offset, bytes);
    settle(tcp, connection);
    return taken;
}

static void flush(struct lam_tcp *tcp, struct connection *connection)
{
    lam_writer_flush(&connection->writer, connection->socket);
    settle(tcp, connection);
}

bool lam_tcp_poll(struct lam_transport *transport)
{
    struct lam_tcp *tcp = lam_tcp_of(transport);
    bool moved = false;
    LAM_LIST_EACH(connection, &tcp->holders, struct connection, holder) {
        if (!connection->writer.full) {
            flush(tcp, connection);
            moved = true;
        }
    }
    struct epoll_event events[EVENTS_PER_POLL];
    int count = epoll_wait(tcp->epoll, events, EVENTS_PER_POLL, 0);
    if (count < 0 && errno != EINTR)
        lam_tcp_give_up("poll its sockets");
    for (int i = 0; i < count; i++) {
        struct connection *connection = events[i].data.ptr;
        if (!connection) {
            accept_callers(tcp);
            continue;
        }
        if (connection->holding && events[i].events != EPOLLIN)
            flush(tcp, connection);
        if (events[i].events != EPOLLOUT)
            read_from(tcp, connection);
    }
    free_connections(&tcp->closed);
    return moved || count > 0;
}

int lam_tcp_prepare_sleep(struct lam_transport *transport, long *timeout_us)
{
    (void)timeout_us;
    return lam_tcp_of(transport)->epoll;
}

bool lam_tcp_holding(struct lam_transport *transport)
{
    return !lam_list_empty(&lam_tcp_of(transport)->holders);
}

/* A process that ends with unread input resets its connections, and the kernel then drops whatever
 * the peer has not acknowledged. */
bool lam_tcp_drained(struct lam_transport *transport)
{
    struct lam_tcp *tcp = lam_tcp_of(transport);
    LAM_LIST_EACH(connection, &tcp->known, struct connection, member) {
        int unacknowledged = 0;
        if (ioctl(connection->socket, SIOCOUTQ, &unacknowledged) < 0)
            lam_tcp_give_up("learn whether its messages have arrived");
        if (connection->holding || (unacknowledged > 0 && !connection->writer.failure))
            return false;
    }
    return true;
}

void lam_tcp_set_address(struct lam_endpoint *endpoint, const struct lam_rpi_address *address)
{
    struct tcp_peer *peer = peer_of(endpoint);
    memcpy(&peer->address, address->bytes, sizeof peer->address);
    peer->has_address = true;
}

void lam_tcp_forget(struct lam_endpoint *endpoint)
{
    struct lam_tcp *tcp = lam_tcp_of(endpoint->transport);
    LAM_LIST_EACH(connection, &tcp->known, struct connection, member)
        if (connection->peer->endpoint == endpoint)
            break_off(tcp, connection, 0);
}

void lam_tcp_disconnect(struct lam_endpoint *endpoint)
{
    struct lam_tcp *tcp = lam_tcp_of(endpoint->transport);
    struct tcp_peer *peer = peer_of(endpoint);
    if (peer->writing)
        retire(tcp, peer->writing);
}

bool lam_tcp_is_connected(struct lam_endpoint *endpoint)
{
    return peer_of(endpoint)->writing;
}
