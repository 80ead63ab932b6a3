/* Dials and accepts connections, and exchanges their hellos. */
#include "rpi/tcp/calls.h"

#include "liblam/util/limits.h"
#include "rpi/tcp/failure.h"
#include "rpi/tcp/healing.h"
#include "rpi/tcp/writer.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sodium.h>
#include <sys/epoll.h>

/* Callers that have not yet proved the secret, beyond one per rank. Past it, the oldest goes. */
enum { STRANGERS_MAX = 64 };

/* When descriptors run out, a caller gets this long to prove that it is a rank. */
enum { HELLO_PATIENCE_US = 1000000 };

enum { CALLERS_PER_POLL = 32 };

static void set_option(int socket, int level, int option, int value)
{
    setsockopt(socket, level, option, &value, sizeof value);
}

static void tune(const struct lam_tcp *tcp, int socket)
{
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, (int)(lam_tcp_silence_us(tcp) / 1000));
    if (tcp->buffer_bytes > 0) {
        set_option(socket, SOL_SOCKET, SO_SNDBUF, tcp->buffer_bytes);
        set_option(socket, SOL_SOCKET, SO_RCVBUF, tcp->buffer_bytes);
    }
}

/* Has the kernel probe an idle connection, unless a daemon would notice the host's silence. */
static void keep_alive(const struct lam_tcp_link *link, int socket)
{
    if (lam_tcp_is_watched(link))
        return;
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE,
               (int)(lam_tcp_silence_us(link->tcp) / 2000000) + 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 1);
}

int lam_tcp_listen(struct lam_tcp *tcp, struct lam_error *error)
{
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

/* The secret that signs our calls to the peer. */
static const unsigned char *secret_for(const struct lam_tcp_link *link)
{
    return link->has_secret ? link->address.secret : link->tcp->address.secret;
}

/* Completes our hello, of which `answered` and the offer are set. */
static void sign(struct lam_tcp_connection *connection, const unsigned char *secret)
{
    const struct lam_tcp *tcp = connection->tcp;
    struct lam_hello *hello = &connection->ours;
    hello->flags |= tcp->presence == LAM_PRESENT ? 0 : LAM_HELLO_LEAVING;
    hello->calls = connection->link->calls;
    hello->received = connection->link->received;
    hello->listener = tcp->address.listener;
    lam_hello_sign(hello, tcp->transport.self->name, connection->link->endpoint->name, secret);
}

static void offer(struct lam_tcp_connection *connection, bool initiator)
{
    lam_exchange_begin(&connection->exchange, initiator);
    memcpy(connection->ours.offer, connection->exchange.offer, sizeof connection->ours.offer);
    connection->ours.flags |= LAM_HELLO_OFFERS;
    if (connection->tcp->seals)
        connection->ours.flags |= LAM_HELLO_SEALS;
    /* A side that would rather not seal need not load the ciphers until the other insists. */
    if (connection->tcp->may_use_aes && (!connection->tcp->seals || lam_cipher_has_aes()))
        connection->ours.flags |= LAM_HELLO_TAKES_AES;
}

/* Returns whether it has left. A socket that is connected has room for all of it. */
static bool send_hello(struct lam_tcp_connection *connection)
{
    struct iovec hello = {&connection->ours, sizeof connection->ours};
    size_t written = lam_tcp_connection_write(connection, &hello, 1);
    if (written < hello.iov_len && (written > 0 || connection->stage != LAM_TCP_CONNECTING))
        lam_tcp_break(connection->link, connection->failure ? connection->failure : ENOBUFS);
    else if (connection->failure)
        lam_tcp_break(connection->link, connection->failure);
    return written == hello.iov_len;
}

static void send_call(struct lam_tcp_connection *connection)
{
    if (send_hello(connection))
        connection->stage = LAM_TCP_AWAITS_ANSWER;
}

static bool stays_on_host(int socket, const union lam_address *to)
{
    union lam_address from = lam_address_of(socket);
    return lam_address_is_loopback(to) || lam_address_same_host(&from, to);
}

void lam_tcp_call(struct lam_tcp_link *link)
{
    union lam_address address = lam_tcp_listener_address(&link->address.listener);
    lam_limits_make_room(1);
    int descriptor = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        lam_tcp_give_up("make a socket");
    tune(link->tcp, descriptor);
    keep_alive(link, descriptor);
    struct lam_tcp_connection *connection = lam_tcp_connection_create(link->tcp, descriptor, link);
    link->connection = connection;
    link->calls++;
    if (connect(descriptor, &address.any, lam_address_length(&address)) < 0 &&
        errno != EINPROGRESS) {
        lam_tcp_break(link, errno);
        return;
    }
    if (!stays_on_host(descriptor, &address))
        offer(connection, true);
    sign(connection, secret_for(link));
    send_call(connection);
}

/* The keys depend on both hellos, so nothing in them can be changed unnoticed. */
static bool agree_on_keys(struct lam_tcp_connection *connection, const unsigned char *secret)
{
    bool calling = connection->exchange.initiator;
    struct lam_hello hellos[] = {calling ? connection->ours : connection->theirs,
                                 calling ? connection->theirs : connection->ours};
    struct lam_keys keys;
    if (!lam_exchange_finish(&connection->exchange, connection->theirs.offer,
                             (struct lam_exchange_terms){secret, hellos, sizeof hellos}, &keys))
        return false;
    lam_tcp_connection_seal(connection, &keys,
                            hellos[0].flags & hellos[1].flags & LAM_HELLO_TAKES_AES);
    sodium_memzero(&keys, sizeof keys);
    return true;
}

/* Starts the streams on a connection whose hellos have passed. */
static void open_link(struct lam_tcp_connection *connection, const unsigned char *secret)
{
    struct lam_tcp_link *link = connection->link;
    const struct lam_hello *theirs = &connection->theirs;
    bool both_offer = connection->ours.flags & theirs->flags & LAM_HELLO_OFFERS;
    if (both_offer && !agree_on_keys(connection, secret)) {
        lam_tcp_break(link, EPROTO);
        return;
    }
    connection->stage = LAM_TCP_OPEN;
    link->was_open = true;
    link->peer_calls = LAM_MAX(link->peer_calls, theirs->calls);
    link->peer_leaving = theirs->flags & LAM_HELLO_LEAVING;
    link->parted = link->peer_parted = false;
    link->written = theirs->received;
    link->stalled_checks = 0;
    if (theirs->received > link->outbox.acknowledged)
        lam_tcp_link_acknowledge(link, theirs->received);
    if (!lam_tcp_link_is_owed(link))
        lam_tcp_end_trouble(link);
    /* Headers that are resent may be out of date, as our call may be, so a new one follows. */
    if (link->calls + link->peer_calls > 1 || link->tcp->presence != LAM_PRESENT)
        lam_tcp_send_bare(link, lam_tcp_link_is_owed(link) ? LAM_TCP_ASKS : 0);
    lam_tcp_flush(link);
}

static bool can_resume(const struct lam_tcp_link *link, const struct lam_hello *hello)
{
    return hello->received >= link->outbox.acknowledged && hello->received <= link->outbox.end;
}

static void take_answer(struct lam_tcp_connection *connection)
{
    struct lam_tcp_link *link = connection->link;
    const struct lam_hello *answer = &connection->theirs;
    if (lam_hello_is_genuine(answer, link->tcp->transport.self->name, secret_for(link)) &&
        answer->from_job == connection->ours.to_job &&
        answer->from_rank == connection->ours.to_rank && answer->answered == link->calls &&
        can_resume(link, answer))
        open_link(connection, secret_for(link));
    else
        lam_tcp_break(link, EPROTO);
}

/* Returns the link that a call is for, and the secret that has signed it; or NULL. */
static struct lam_tcp_link *identify(struct lam_tcp *tcp, const struct lam_hello *call,
                                     const unsigned char **secret)
{
    const struct lam_identity *self = tcp->transport.self;
    struct lam_name name = {call->from_job, call->from_rank};
    *secret = tcp->address.secret;
    if (lam_hello_is_genuine(call, self->name, *secret)) {
        if (name.job == self->name.job && (name.rank < 0 || name.rank >= self->size))
            return NULL;
        struct lam_endpoint *endpoint = lam_endpoint_named(&tcp->transport, name);
        return endpoint->transport == &tcp->transport ? lam_tcp_link_of(endpoint) : NULL;
    }
    LAM_LIST_EACH(link, &tcp->links, struct lam_tcp_link, member) {
        *secret = link->address.secret;
        if (link->has_secret && link->endpoint->name.job == name.job &&
            link->endpoint->name.rank == name.rank)
            return lam_hello_is_genuine(call, self->name, *secret) ? link : NULL;
    }
    return NULL;
}

/* Ours gives way if it has not left, or has long gone unanswered: it may never get through. */
static bool own_call_prevails(const struct lam_tcp_link *link)
{
    struct lam_name self = link->tcp->transport.self->name, peer = link->endpoint->name;
    return link->connection && link->connection->stage == LAM_TCP_AWAITS_ANSWER &&
           lam_clock_us() - link->connection->made_us < lam_tcp_silence_us(link->tcp) &&
           (self.job != peer.job ? self.job < peer.job : self.rank < peer.rank);
}

static void learn_listener(struct lam_tcp_link *link, const struct lam_hello *call)
{
    if (!link->has_listener) {
        link->address.listener = call->listener;
        lam_tcp_end_trouble(link); /* The wait for its address was no silence. */
    }
    link->has_listener = true;
    union lam_address address = lam_tcp_listener_address(&link->address.listener);
    link->uncallable = call->flags & LAM_HELLO_OFFERS && lam_address_is_loopback(&address);
}

static void take_call(struct lam_tcp_connection *connection)
{
    const struct lam_hello *call = &connection->theirs;
    const unsigned char *secret;
    struct lam_tcp_link *link = identify(connection->tcp, call, &secret);
    bool is_new = link && call->answered == 0 && call->calls > link->peer_calls;
    if (is_new)
        link->peer_calls = call->calls;
    if (!is_new || link->lost || !can_resume(link, call) || own_call_prevails(link)) {
        lam_tcp_connection_close(connection);
        return;
    }
    lam_tcp_link_hang_up(link);
    lam_tcp_connection_adopt(connection, link);
    link->connection = connection;
    learn_listener(link, call);
    keep_alive(link, connection->socket);
    if (call->flags & LAM_HELLO_OFFERS && (call->flags & LAM_HELLO_SEALS || link->tcp->seals))
        offer(connection, false);
    connection->ours.answered = call->calls;
    sign(connection, secret);
    if (send_hello(connection))
        open_link(connection, secret);
}

/* Nothing proves the other side's claim, so the link goes on trying, and only names the cause. */
static void refuse_version(struct lam_tcp_connection *connection)
{
    if (connection->link) {
        lam_tcp_break(connection->link, EPROTONOSUPPORT);
        return;
    }
    struct iovec version = lam_hello_version();
    lam_tcp_connection_write(connection, &version, 1);
    lam_tcp_connection_close(connection);
}

void lam_tcp_greet(struct lam_tcp_connection *connection)
{
    if (connection->stage == LAM_TCP_CONNECTING) {
        send_call(connection);
        return;
    }
    struct iovec rest = {(char *)&connection->theirs + connection->their_bytes,
                         sizeof connection->theirs - connection->their_bytes};
    long got = lam_tcp_connection_read(connection, &rest, 1);
    connection->their_bytes += (size_t)LAM_MAX(got, 0);
    if (got < 0 && connection->link)
        lam_tcp_break(connection->link, errno);
    else if (got < 0)
        lam_tcp_connection_close(connection);
    else if (connection->their_bytes >= sizeof connection->theirs.version &&
             lam_hello_has_other_version(&connection->theirs))
        refuse_version(connection);
    else if ((size_t)got < rest.iov_len)
        lam_tcp_connection_watch(connection);
    else if (connection->link)
        take_answer(connection);
    else
        take_call(connection);
}

static struct lam_tcp_connection *oldest_stranger(struct lam_tcp *tcp)
{
    return LAM_CONTAINER(tcp->strangers.next, struct lam_tcp_connection, member);
}

static void free_a_descriptor(struct lam_tcp *tcp)
{
    if (tcp->stranger_count == 0)
        lam_tcp_give_up("accept a connection");
    if (lam_clock_us() - oldest_stranger(tcp)->made_us > HELLO_PATIENCE_US)
        lam_tcp_connection_close(oldest_stranger(tcp));
}

void lam_tcp_accept(struct lam_tcp *tcp)
{
    for (int count = 0; count < CALLERS_PER_POLL; count++) {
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
            lam_tcp_connection_close(oldest_stranger(tcp));
        lam_tcp_greet(lam_tcp_connection_create(tcp, socket, NULL));
    }
}
