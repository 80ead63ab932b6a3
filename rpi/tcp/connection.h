/* The connections to other processes.
 *
 * A process writes to a peer on one connection, which either of them may have dialled. It may
 * retire that connection at any time, with a goodbye, and go on with another. Its streams are
 * numbered and the peer reads them in turn, so order holds and nobody waits for an agreement.
 *
 * That settles crossed calls too: the side with the higher name retires the connection that it
 * dialled, and takes up the other. Having one connection lets TCP's acknowledgements ride on the
 * answers, which halves the packets of an exchange. */
#pragma once

#include "liblam/util/list.h"
#include "rpi/tcp/hello.h"
#include "rpi/tcp/stream.h"

/* An instance of the module. */
struct lam_tcp {
    struct lam_transport transport;
    struct lam_tcp_address address;
    int listener, epoll;
    int buffer_bytes;       /* Of each socket; 0 leaves that to the kernel. */
    int64_t short_since_us; /* Of the listener; see lam_tcp_may_retry(). */
    struct tcp_peer *peers;
    /* Each connection is in one of these three. A stranger has yet to prove the secret. One that is
     * closed is freed between polls, since an event may still point to it. */
    struct lam_list strangers, known, closed;
    int stranger_count;
    struct lam_list holders; /* The connections that hold bytes which their socket has not taken. */
    struct lam_staging staging;
};

static inline struct lam_tcp *lam_tcp_of(struct lam_transport *transport)
{
    return LAM_CONTAINER(transport, struct lam_tcp, transport);
}

/* Starts to listen, and fills in `address`. Whether or not it fails, lam_tcp_close() undoes it. */
int lam_tcp_listen(struct lam_tcp *tcp, struct lam_error *error);

/* The rest are the operations of transport.h. */
void lam_tcp_close(struct lam_transport *transport);
long lam_tcp_send(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                  const struct lam_data *data, uint64_t offset, uint64_t bytes);
bool lam_tcp_poll(struct lam_transport *transport);
void lam_tcp_forget(struct lam_endpoint *endpoint);
int lam_tcp_prepare_sleep(struct lam_transport *transport, long *timeout_us);
bool lam_tcp_holding(struct lam_transport *transport);
bool lam_tcp_drained(struct lam_transport *transport);
void lam_tcp_set_address(struct lam_endpoint *endpoint, const struct lam_rpi_address *address);
void lam_tcp_disconnect(struct lam_endpoint *endpoint);
bool lam_tcp_is_connected(struct lam_endpoint *endpoint);
