/* Framing, sealing and queueing on a socket. A sealed message has two tags:
 *
 *     | length, type | tag of the length | encrypted bytes | tag of those and the type |
 *
 * Without the first, a length that was changed on its way could be waited for without end. */
#include "lamd/net/link.h"

#include "liblam/universe/channel.h"
#include "liblam/util/memory.h"
#include "liblam/util/seal.h"

#include "lamd/core/daemon.h"
#include "lamd/net/liveness.h"
#include <assert.h>
#include <errno.h>
#include <event2/buffer.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    UNPROVED_MAX = 1024,    /* The longest message from an end that has not yet proved the key. */
    ENVELOPE_MAX = 2 << 20, /* What routing may add to a client's message. */
    READ_BYTES = 128 << 10,
};

struct lam_link {
    int socket;
    int received; /* The descriptor that came with the latest bytes, or -1. */
    struct event *readable, *writable;
    struct event *liveness_check; /* While a sealed link waits for the other host to acknowledge. */
    struct evbuffer *input, *output;
    const struct lam_link_events *events;
    void *owner;
    bool sealed, greeted, proved;
    bool length_opened;      /* That of the first message in `input`. */
    bool ended;              /* Nothing more comes. */
    int failure;             /* The first errno, which the kernel reports only once; or 0. */
    bool reading, destroyed; /* A link that is being read is freed afterwards. */
    struct lam_exchange exchange;
    struct lam_seal seal;
};

static void release(struct lam_link *link)
{
    event_free(link->readable);
    event_free(link->writable);
    event_free(link->liveness_check);
    evbuffer_free(link->input);
    evbuffer_free(link->output);
    close(link->socket);
    explicit_bzero(link, sizeof *link);
    free(link);
}

void lam_link_destroy(struct lam_link *link)
{
    assert(!link->destroyed);
    link->destroyed = true;
    if (!link->reading)
        release(link);
}

void lam_link_break(struct lam_link *link)
{
    setsockopt(link->socket, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
}

/* Each take_ function returns 1 if it took something, 0 if more must arrive, -1 to close. */
static int take_greeting(struct lam_link *link, struct lam_error *why)
{
    struct lam_greeting greeting;
    unsigned char offer[LAM_OFFER_BYTES];
    if (evbuffer_copyout(link->input, &greeting, sizeof greeting) < (int)sizeof greeting)
        return 0;
    if (lam_greeting_check(&greeting, why) < 0) {
        if (!link->sealed)
            lam_link_refuse(link, why->text);
        lam_link_flush(link);
        return -1;
    }
    if (link->sealed && evbuffer_get_length(link->input) < sizeof greeting + sizeof offer)
        return 0;
    evbuffer_drain(link->input, sizeof greeting);
    if (link->sealed) {
        evbuffer_remove(link->input, offer, sizeof offer);
        struct lam_exchange_terms terms = {.secret = lamd.config.key};
        if (!lam_exchange_finish(&link->exchange, offer, terms, &link->seal.keys))
            return lam_error_set(why, "it does not hold this universe's key");
    }
    link->greeted = true;
    if (link->events->greeted)
        link->events->greeted(link->owner);
    return 1;
}

static size_t tag_bytes(const struct lam_link *link)
{
    return link->sealed ? LAM_SEAL_TAG_BYTES : 0;
}

static int reject_seal(const struct lam_link *link, struct lam_error *why)
{
    return lam_error_set(why, link->proved ? "a message was changed on its way"
                                           : "it does not hold this universe's key");
}

static int take_message(struct lam_link *link, struct lam_error *why)
{
    struct lam_wire_header header;
    if (evbuffer_copyout(link->input, &header, sizeof header) < (int)sizeof header)
        return 0;
    uint32_t limit = !link->sealed  ? LAM_WIRE_MAX
                     : link->proved ? LAM_WIRE_MAX + ENVELOPE_MAX
                                    : UNPROVED_MAX;
    if (header.length > limit)
        return lam_error_set(why, "it sent a message past the size limit");
    size_t start = sizeof header + tag_bytes(link), total = start + header.length + tag_bytes(link);
    if (link->sealed && !link->length_opened && evbuffer_get_length(link->input) >= start) {
        unsigned char *tag = evbuffer_pullup(link->input, (ev_ssize_t)start) + sizeof header;
        if (!lam_seal_open(&link->seal, header.length, tag, 0))
            return reject_seal(link, why);
        link->length_opened = true;
    }
    if (evbuffer_get_length(link->input) < total)
        return 0;
    unsigned char *bytes = evbuffer_pullup(link->input, (ev_ssize_t)total) + start;
    if (link->sealed && !lam_seal_open(&link->seal, header.type, bytes, header.length))
        return reject_seal(link, why);
    link->length_opened = false;
    link->proved = true;
    struct lam_wire message = lam_wire_borrow(bytes, header.length);
    link->events->message(link->owner, header.type, &message);
    lam_wire_destroy(&message);
    evbuffer_drain(link->input, total);
    return 1;
}

/* The kernel ends a read with the message that brings a descriptor. */
static ssize_t receive(struct lam_link *link, struct iovec room)
{
    _Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof link->received)];
    struct msghdr header = {.msg_iov = &room,
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    ssize_t length = recvmsg(link->socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    struct cmsghdr *rights = length > 0 ? CMSG_FIRSTHDR(&header) : NULL;
    link->received = -1;
    if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == sizeof control)
        memcpy(&link->received, CMSG_DATA(rights), sizeof link->received);
    return length;
}

static int take_arrivals(struct lam_link *link, struct lam_error *why)
{
    static char arrived[READ_BYTES];
    ssize_t length = receive(link, (struct iovec){arrived, sizeof arrived});
    if (length < 0 && errno == EAGAIN)
        return 0;
    if (length < 0 && !link->failure)
        link->failure = errno;
    link->ended = length <= 0;
    if (link->ended)
        return lam_error_set(why, "%s",
                             link->failure ? strerror(link->failure) : "the connection was closed");
    evbuffer_add(link->input, arrived, length);
    int rc = 1;
    while (rc > 0 && !link->destroyed)
        rc = link->greeted ? take_message(link, why) : take_greeting(link, why);
    if (link->received >= 0)
        close(link->received);
    return rc;
}

static void on_readable(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what;
    struct lam_link *link = context;
    struct lam_error why;
    link->reading = true;
    if (take_arrivals(link, &why) < 0)
        link->events->closed(link->owner, why.text);
    link->reading = false;
    if (link->destroyed)
        release(link);
    else if (!link->sealed && lam_link_backlog(link) > LAM_WIRE_MAX)
        event_del(link->readable); /* A client that does not read its answers asks no more. */
}

static void write_some(struct lam_link *link)
{
    if (lam_link_backlog(link) == 0 || evbuffer_write(link->output, link->socket) >= 0 ||
        errno == EAGAIN)
        return;
    /* The reading side is about to find the connection closed. */
    if (!link->failure)
        link->failure = errno;
    evbuffer_drain(link->output, lam_link_backlog(link));
}

bool lam_link_flush(struct lam_link *link)
{
    write_some(link);
    /* TCP drops what it has yet to send if the socket is closed with input unread. */
    int unsent = 0;
    if (link->sealed)
        ioctl(link->socket, SIOCOUTQNSD, &unsent);
    return lam_link_backlog(link) == 0 && unsent == 0;
}

static void check_liveness(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct lam_link *link = context;
    enum lam_liveness liveness = lam_liveness_check(link->socket);
    if (liveness == LAM_LIVENESS_WAITING)
        lam_timer_start(link->liveness_check, LAM_LIVENESS_CHECK_MS);
    if (liveness == LAM_LIVENESS_SILENT)
        link->events->closed(link->owner, "the host does not answer");
}

static void on_writable(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what;
    struct lam_link *link = context;
    write_some(link);
    if (link->sealed && !evtimer_pending(link->liveness_check, NULL))
        lam_timer_start(link->liveness_check, LAM_LIVENESS_CHECK_MS);
    if (lam_link_backlog(link) > 0) {
        event_add(link->writable, NULL);
        return;
    }
    event_add(link->readable, NULL);
    if (link->events->drained)
        link->events->drained(link->owner);
}

struct lam_link *lam_link_create(int socket, enum lam_link_kind kind,
                                 const struct lam_link_events *events, void *owner)
{
    struct lam_link *link = lam_allocate(1, sizeof *link);
    link->socket = socket;
    link->readable = event_new(lamd.base, socket, EV_READ | EV_PERSIST, on_readable, link);
    link->writable = event_new(lamd.base, socket, EV_WRITE, on_writable, link);
    link->liveness_check = evtimer_new(lamd.base, check_liveness, link);
    link->input = evbuffer_new();
    link->output = evbuffer_new();
    lam_link_hand_over(link, events, owner);
    link->greeted = kind == LAM_LINK_PLAIN;
    link->sealed = kind == LAM_LINK_ACCEPTED || kind == LAM_LINK_DIALLED;
    event_add(link->readable, NULL);
    if (link->sealed) {
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        lam_liveness_watch(socket);
        struct lam_greeting greeting = lam_greeting_ours();
        lam_exchange_begin(&link->exchange, kind == LAM_LINK_DIALLED);
        evbuffer_add(link->output, &greeting, sizeof greeting);
        evbuffer_add(link->output, link->exchange.offer, sizeof link->exchange.offer);
        event_add(link->writable, NULL);
    }
    return link;
}

void lam_link_hand_over(struct lam_link *link, const struct lam_link_events *events, void *owner)
{
    link->events = events;
    link->owner = owner;
}

void lam_link_copy(struct lam_link *link, uint32_t type, const struct lam_wire *message)
{
    assert(!link->sealed || link->greeted);
    struct lam_wire_header header = {message ? message->length - message->at : 0, type};
    size_t total = sizeof header + header.length + 2 * tag_bytes(link);
    /* Messages leave together, at the end of this turn of the loop. */
    if (lam_link_backlog(link) == 0)
        event_active(link->writable, EV_WRITE, 0);

    struct evbuffer_iovec room;
    if (evbuffer_reserve_space(link->output, (ev_ssize_t)total, &room, 1) != 1)
        abort();
    unsigned char *bytes = mempcpy(room.iov_base, &header, sizeof header);
    if (link->sealed)
        lam_seal_close(&link->seal, header.length, bytes, 0);
    bytes += tag_bytes(link);
    if (header.length > 0)
        memcpy(bytes, message->bytes + message->at, header.length);
    if (link->sealed)
        lam_seal_close(&link->seal, type, bytes, header.length);
    room.iov_len = total;
    evbuffer_commit_space(link->output, &room, 1);
}

void lam_link_send(struct lam_link *link, uint32_t type, struct lam_wire *message)
{
    lam_link_copy(link, type, message);
    lam_wire_destroy(message);
}

void lam_link_refuse(struct lam_link *link, const char *why)
{
    lam_link_send(link, LAM_REFUSAL, LAM_WIRE(LAM_TEXT(why)));
}

void lam_link_pass(struct lam_link *link, int64_t number, const int *passed, size_t count)
{
    if (lam_channel_send_descriptors(link->socket, LAM_REPLY, number, passed, count) < 0) {
        struct lam_error error;
        lam_error_errno(&error, "the daemon cannot pass descriptors to the rank");
        lam_link_refuse(link, error.text);
    }
}

int lam_link_received(const struct lam_link *link)
{
    return link->received;
}

bool lam_link_was_hung_up(const struct lam_link *link)
{
    /* EPIPE comes of writing after the other end has closed. */
    return link->ended && (link->failure == 0 || link->failure == EPIPE);
}

bool lam_link_was_refused(const struct lam_link *link)
{
    return link->failure == ECONNREFUSED && !lam_network_was_barred(link->socket);
}

int lam_link_silent_ms(const struct lam_link *link)
{
    bool was_reset = link->failure == ECONNRESET || link->failure == ECONNABORTED;
    return was_reset ? 0 : lam_liveness_silent_ms(link->socket);
}

size_t lam_link_backlog(const struct lam_link *link)
{
    return evbuffer_get_length(link->output);
}

int lam_link_socket(const struct lam_link *link)
{
    return link->socket;
}
