/* A process's address, and the hello that opens each direction of a connection.
 *
 * Each listener has a random secret, which travels only in its address. Both hellos of a connection
 * are signed with the secret of the side that listened, and the answer repeats the caller's nonce.
 * So each side proves that it knows the secret, and nobody has to wait for a challenge. */
#pragma once

#include "rpi/transport/transport.h"

enum { LAM_SECRET_BYTES = 32 };

/* What the bytes of a struct lam_rpi_address hold. */
struct lam_tcp_address {
    uint16_t is_ipv6;
    uint16_t port; /* In network order. */
    unsigned char host[16];
    unsigned char secret[LAM_SECRET_BYTES];
};

struct lam_hello {
    uint32_t version;
    uint32_t stream; /* How many streams the sender has opened to this peer before. */
    uint64_t from_job, to_job;
    int32_t from_rank, to_rank;
    uint64_t nonce;
    unsigned char signature[32];
};

/* Describes a listener, with a new secret. */
int lam_tcp_address_create(struct lam_tcp_address *address, const struct sockaddr_storage *socket,
                           struct lam_error *error);

/* Returns the length of the socket address. */
socklen_t lam_tcp_address_socket(const struct lam_tcp_address *address,
                                 struct sockaddr_storage *socket);

/* "host:port", for messages. */
void lam_tcp_address_print(const struct lam_tcp_address *address, char *text, size_t room);

struct lam_hello lam_hello_create(struct lam_name from, struct lam_name to, uint32_t stream,
                                  uint64_t nonce, const unsigned char *secret);

/* Whether the hello is signed with the secret, and meant for this process and protocol. */
bool lam_hello_is_genuine(const struct lam_hello *hello, struct lam_name self,
                          const unsigned char *secret);
