/* The key exchange, with libsodium's X25519 and BLAKE2b. */
#include "liblam/util/exchange.h"

#include <sodium.h>
#include <stdlib.h>

_Static_assert(LAM_OFFER_BYTES == crypto_kx_PUBLICKEYBYTES, "offer size");
_Static_assert(LAM_KEY_BYTES == crypto_kx_SECRETKEYBYTES, "private key size");
_Static_assert(sizeof(struct lam_direction_keys) <= crypto_generichash_BYTES_MAX, "hash size");

void lam_exchange_begin(struct lam_exchange *exchange, bool initiator)
{
    if (sodium_init() < 0)
        abort();
    exchange->initiator = initiator;
    crypto_kx_keypair(exchange->offer, exchange->private_key);
}

static void derive(struct lam_direction_keys *direction,
                   const unsigned char agreed[crypto_kx_SESSIONKEYBYTES],
                   const struct lam_exchange_terms *terms)
{
    crypto_generichash_state hash;
    crypto_generichash_init(&hash, terms->secret, terms->secret ? LAM_KEY_BYTES : 0,
                            sizeof *direction);
    crypto_generichash_update(&hash, agreed, crypto_kx_SESSIONKEYBYTES);
    crypto_generichash_update(&hash, terms->context, terms->context_bytes);
    crypto_generichash_final(&hash, (unsigned char *)direction, sizeof *direction);
    sodium_memzero(&hash, sizeof hash);
}

bool lam_exchange_finish(struct lam_exchange *exchange,
                         const unsigned char their_offer[LAM_OFFER_BYTES],
                         struct lam_exchange_terms terms, struct lam_keys *keys)
{
    /* These cover both offers. */
    unsigned char in[crypto_kx_SESSIONKEYBYTES], out[crypto_kx_SESSIONKEYBYTES];
    int rc = (exchange->initiator ? crypto_kx_client_session_keys : crypto_kx_server_session_keys)(
        in, out, exchange->offer, exchange->private_key, their_offer);
    sodium_memzero(exchange->private_key, sizeof exchange->private_key);
    if (rc != 0)
        return false;
    derive(&keys->receiving, in, &terms);
    derive(&keys->sending, out, &terms);
    sodium_memzero(in, sizeof in);
    sodium_memzero(out, sizeof out);
    return true;
}
