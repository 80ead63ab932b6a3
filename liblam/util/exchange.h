/* Agrees on fresh keys for one connection. The caller does the I/O.
 *
 *     initiator                          responder
 *       begin, send the offer     <->      begin, send the offer      in clear, in either order
 *       finish                             finish
 *
 * An offer is an X25519 public key that is used once. The keys come from that exchange and from a
 * secret that both ends hold. Without the secret nobody gets them, even in the middle, and whoever
 * learns it later cannot open a recording. An end shows that it holds the secret by its proof, or
 * by the first message that its key opens. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { LAM_KEY_BYTES = 32, LAM_OFFER_BYTES = 32, LAM_PROOF_BYTES = 32 };

struct lam_exchange {
    unsigned char offer[LAM_OFFER_BYTES]; /* To be sent. */
    unsigned char private_key[LAM_KEY_BYTES];
    bool initiator;
};

/* One end's `sending` equals the other's `receiving`. */
struct lam_keys {
    struct lam_direction_keys {
        unsigned char key[LAM_KEY_BYTES];
        unsigned char proof[LAM_PROOF_BYTES]; /* May be sent in clear. Use sodium_memcmp(). */
    } sending, receiving;
};

/* What both ends must have in common to get the same keys. */
struct lam_exchange_terms {
    const unsigned char *secret; /* LAM_KEY_BYTES. With NULL, only listeners are kept out. */
    const void *context;         /* Such as the names of both ends. May be empty. */
    size_t context_bytes;
};

/* Exactly one of the two ends is the initiator. */
void lam_exchange_begin(struct lam_exchange *exchange, bool initiator);

/* Erases the private key. Returns false if their offer is no usable public key. */
bool lam_exchange_finish(struct lam_exchange *exchange,
                         const unsigned char their_offer[LAM_OFFER_BYTES],
                         struct lam_exchange_terms terms, struct lam_keys *keys);
