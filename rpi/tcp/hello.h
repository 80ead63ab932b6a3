/* A process's address, and the two hellos that open a connection: the call and its answer.
 *
 * Each listener has a random secret, which travels only in its address. Both hellos are signed with
 * the secret of the side that is called. A caller that was never given that one uses its own, which
 * the other side must know, since it has called before. Calls are numbered, and an answer repeats
 * the number, so neither can be replayed. */
#pragma once

#include "liblam/util/exchange.h"
#include "liblam/util/network.h"
#include "rpi/transport/transport.h"

#include <sys/uio.h>

/* Where a process listens. It is shorter than a union lam_address. */
struct lam_tcp_listener {
    uint16_t is_ipv6;
    uint16_t port; /* In network order. */
    unsigned char host[16];
};

/* What the bytes of a struct lam_rpi_address hold. */
struct lam_tcp_address {
    struct lam_tcp_listener listener;
    unsigned char secret[LAM_KEY_BYTES];
};

enum lam_hello_flag {
    LAM_HELLO_OFFERS = 1,    /* `offer` is filled in. A call has one if it leaves its host. */
    LAM_HELLO_SEALS = 2,     /* If either side wants it, and the call has an offer, both seal. */
    LAM_HELLO_TAKES_AES = 4, /* They use AES-GCM if both say so. */
    LAM_HELLO_LEAVING = 8,   /* As LAM_TCP_LEAVING. */
};

struct lam_hello {
    uint32_t version, flags;
    uint64_t from_job, to_job;
    int32_t from_rank, to_rank;
    uint64_t calls;    /* How often the sender has called this peer, this call included. */
    uint64_t answered; /* In an answer, the call's `calls`. In a call, 0. */
    uint64_t received; /* The position from which the peer is to send its stream. */
    struct lam_tcp_listener listener;
    uint32_t unused;
    unsigned char offer[LAM_OFFER_BYTES];
    unsigned char signature[32];
};

/* Describes a listener, with a new secret. */
int lam_tcp_address_create(struct lam_tcp_address *address, const struct sockaddr_storage *socket,
                           struct lam_error *error);

union lam_address lam_tcp_listener_address(const struct lam_tcp_listener *listener);

struct lam_tcp_listener_text {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"];
};

/* "host:port", for messages. */
struct lam_tcp_listener_text lam_tcp_listener_format(const struct lam_tcp_listener *listener);

/* Fills in the version, the names and the signature. */
void lam_hello_sign(struct lam_hello *hello, struct lam_name from, struct lam_name to,
                    const unsigned char *secret);

/* Whether a hello, of which `version` has come, claims to be from another release of Lamina. */
bool lam_hello_has_other_version(const struct lam_hello *hello);
/* The start of our hellos, which is the whole answer to such a call. */
struct iovec lam_hello_version(void);

/* Whether the hello is signed with the secret, and meant for this process and protocol. */
bool lam_hello_is_genuine(const struct lam_hello *hello, struct lam_name self,
                          const unsigned char *secret);
