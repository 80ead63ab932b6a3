/* Authenticated encryption for one connection between daemons.
 *
 * Each end sends a fresh nonce in the clear. A key for each direction is derived from the
 * universe's key and both nonces, and messages are numbered, so none can be replayed, reordered or
 * reflected. An end proves that it holds the universe's key with the first message that opens. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LAM_SEAL_KEY_BYTES = 32, LAM_SEAL_NONCE_BYTES = 32, LAM_SEAL_TAG_BYTES = 16 };

struct lam_seal {
    unsigned char nonce[LAM_SEAL_NONCE_BYTES]; /* Ours, to be sent. */
    bool dialled;
    struct lam_seal_direction {
        unsigned char key[LAM_SEAL_KEY_BYTES];
        uint64_t count;
    } sending, receiving;
};

/* `dialled` is true at the end that connected. */
void lam_seal_begin(struct lam_seal *seal, bool dialled);
void lam_seal_agree(struct lam_seal *seal, const unsigned char key[LAM_SEAL_KEY_BYTES],
                    const unsigned char their_nonce[LAM_SEAL_NONCE_BYTES]);

/* These work in place. The tag follows the `length` bytes, and covers `type` too. */
void lam_seal_close(struct lam_seal *seal, uint32_t type, unsigned char *bytes, size_t length);
bool lam_seal_open(struct lam_seal *seal, uint32_t type, unsigned char *bytes, size_t length);
