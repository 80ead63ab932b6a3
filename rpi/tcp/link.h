/* The link to one peer: a stream of frames in each direction, which outlives its connections.
 *
 *     | header (48) | data ... | header | header | data ... |
 *
 * Each side counts the bytes that it has received, and says so in every header and every hello. The
 * sender keeps what is not yet acknowledged (outbox.h), and a new connection goes on at the very
 * byte that the peer lacks. So all arrives once and in order, and the frames notice nothing.
 *
 * Acknowledgements ride on the traffic of the other direction. A sender that needs one sooner asks,
 * and gets a bare header: one that holds no frame of the engine's.
 *
 * Two sides part, and close their connection, once the last frame of each is a parting one. */
#pragma once

#include "rpi/tcp/connection.h"
#include "rpi/tcp/outbox.h"

enum lam_tcp_header_flag {
    LAM_TCP_BARE = 1,
    LAM_TCP_ASKS = 2, /* For an acknowledgement, as soon as this frame is complete. */
    LAM_TCP_PARTS = 4,
    /* The sender is closing MPI. It needs nothing more, and may stop acknowledging, until a header
     * comes without this flag. */
    LAM_TCP_LEAVING = 8,
};

struct lam_tcp_header {
    uint32_t bytes, flags;
    uint64_t received;
    struct lam_envelope envelope;
};

/* See healing.h. */
struct lam_tcp_trouble {
    int64_t since_us;          /* 0 while the link works, or needs no connection. */
    int64_t heard_us;          /* When the peer's host last showed that it is there. */
    int64_t refused_since_us;  /* By the host itself, without a break; or 0. */
    int64_t call_us, pause_us; /* When to call next, or 0; and how long to wait after that. */
    int cause;                 /* An errno, or 0. */
    bool peer_closed;          /* It began with an orderly end of the connection. */
};

struct lam_tcp_link {
    struct lam_tcp *tcp;
    struct lam_endpoint *endpoint;
    struct lam_tcp_connection *connection; /* May be NULL. */
    struct lam_list member;

    /* Sending. These are positions in the stream. */
    struct lam_outbox outbox;
    uint64_t written;    /* The connection has taken so much. */
    uint64_t needed;     /* The end of the last frame that must arrive, as against a bare header. */
    uint64_t asked;      /* The end of the last frame that has asked. */
    uint64_t uncopyable; /* The end of the last loan that nobody awaits. */
    int64_t unasked_bytes;
    int burst; /* Small frames in quick succession, the last at `burst_us`. */
    int64_t burst_us;
    bool holding, borrowing;
    struct lam_list holder, borrower;

    /* Receiving. */
    uint64_t received;
    struct lam_tcp_header header;
    size_t header_bytes; /* How much of the next header has come. */
    uint64_t remaining;  /* Of the current frame's data. */
    bool owes_acknowledgement;
    int64_t was_asked_us; /* When the peer last asked, until our next frame; then 0. */
    bool replies;         /* That frame followed at once. */

    bool parted, peer_parted, peer_leaving;
    bool lost; /* For good. */

    /* Calling. */
    struct lam_tcp_address address;
    bool has_listener, has_secret;
    bool was_open;
    bool uncallable; /* The peer is on another host, but listens only on loopback. */
    uint64_t calls, peer_calls;
    struct lam_tcp_trouble trouble;
    uint64_t checked; /* What was acknowledged at the last check. */
    int stalled_checks;
};

struct lam_tcp_link *lam_tcp_link_create(struct lam_endpoint *endpoint);
void lam_tcp_link_destroy(struct lam_tcp_link *link);

static inline struct lam_tcp_link *lam_tcp_link_of(struct lam_endpoint *endpoint)
{
    return LAM_LIKELY(endpoint->state) ? endpoint->state : lam_tcp_link_create(endpoint);
}

static inline bool lam_tcp_link_is_open(const struct lam_tcp_link *link)
{
    return link->connection && link->connection->stage == LAM_TCP_OPEN;
}

static inline bool lam_tcp_link_is_in_job(const struct lam_tcp_link *link)
{
    return link->endpoint->name.job == link->tcp->transport.self->name.job;
}

/* Whether a frame that must arrive may not have. */
static inline bool lam_tcp_link_is_owed(const struct lam_tcp_link *link)
{
    return link->outbox.acknowledged < link->needed;
}

/* Whether it has no connection and wants none. */
static inline bool lam_tcp_link_is_idle(const struct lam_tcp_link *link)
{
    return !link->connection && link->trouble.since_us == 0;
}

/* Whether both sides are done with the connection. */
static inline bool lam_tcp_link_has_parted(const struct lam_tcp_link *link)
{
    return link->parted && link->peer_parted && !lam_tcp_link_is_owed(link);
}

/* Brings the instance's lists in line with the link's state. */
void lam_tcp_link_settle(struct lam_tcp_link *link);

/* Closes the connection, if there is one. */
void lam_tcp_link_hang_up(struct lam_tcp_link *link);

/* The peer has received our stream up to `position`, which is beyond what it had acknowledged. */
void lam_tcp_link_acknowledge(struct lam_tcp_link *link, uint64_t position);

/* Whether the peer would get all that it needs if this process ended now. */
bool lam_tcp_link_is_drained(const struct lam_tcp_link *link);
