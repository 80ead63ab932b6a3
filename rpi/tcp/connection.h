/* One socket. After the hellos it carries a link's streams: as they are, or cut into sealed records
 * (cipher.h) anywhere, with no regard to frames. */
#pragma once

#include "rpi/tcp/cipher.h"
#include "rpi/tcp/instance.h"

#include <sys/uio.h>

enum lam_tcp_stage {
    LAM_TCP_AWAITS_CALL, /* It was accepted, and is a stranger. */
    LAM_TCP_CONNECTING,  /* It was dialled, and the call has yet to leave. */
    LAM_TCP_AWAITS_ANSWER,
    LAM_TCP_OPEN,
    LAM_TCP_CLOSED,
};

/* Sealed bytes, in a block that the connection has only while there are any. */
struct lam_tcp_leftover {
    char *block;
    size_t start, end;
};

struct lam_tcp_sealing {
    struct lam_cipher sending, receiving;
    struct lam_tcp_leftover unsent, incomplete;
};

struct lam_tcp_connection {
    struct lam_tcp *tcp;
    struct lam_tcp_link *link; /* NULL in a stranger. */
    int socket;
    enum lam_tcp_stage stage;
    uint32_t watched;                /* The epoll events. */
    bool full;                       /* The socket has refused bytes. */
    int failure;                     /* The errno of a write. Reading then finds the end. */
    struct lam_tcp_sealing *sealing; /* NULL if it is plain. */
    int64_t short_since_us;          /* See lam_tcp_may_retry(). */
    int64_t made_us;
    struct lam_list member; /* Of `strangers` or `closed`. */

    struct lam_hello ours, theirs;
    size_t their_bytes;
    struct lam_exchange exchange;
};

/* Takes over the socket. With a link, it is one that was dialled. */
struct lam_tcp_connection *lam_tcp_connection_create(struct lam_tcp *tcp, int socket,
                                                     struct lam_tcp_link *link);

/* Ends a stranger's time as one. */
void lam_tcp_connection_adopt(struct lam_tcp_connection *connection, struct lam_tcp_link *link);

/* Closes the socket, and leaves the rest to lam_tcp_connections_free(). */
void lam_tcp_connection_close(struct lam_tcp_connection *connection);
void lam_tcp_connections_free(struct lam_tcp *tcp);

/* Has epoll report input, and room if the socket is full. */
void lam_tcp_connection_watch(struct lam_tcp_connection *connection);

void lam_tcp_connection_seal(struct lam_tcp_connection *connection, const struct lam_keys *keys,
                             bool uses_aes);

/* Returns how many bytes of the parts it has taken, and sets `full` unless all have left. */
size_t lam_tcp_connection_write(struct lam_tcp_connection *connection, struct iovec *parts,
                                int count);

/* Returns how many bytes it has read, or -1 if the connection is over. Then errno is the cause, or
 * 0 for an orderly end. */
long lam_tcp_connection_read(struct lam_tcp_connection *connection, struct iovec *parts, int count);

/* For a connection whose call has been made. */
static inline bool lam_tcp_connection_leaves_host(const struct lam_tcp_connection *connection)
{
    return (connection->ours.flags | connection->theirs.flags) & LAM_HELLO_OFFERS;
}

/* Whether the other host's kernel has acknowledged all that was written. */
bool lam_tcp_connection_is_flushed(const struct lam_tcp_connection *connection);
