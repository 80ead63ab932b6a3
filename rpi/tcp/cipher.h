/* Seals or opens the records of one direction of one connection.
 *
 *     | length (4) | that many encrypted bytes | tag (16) |
 *
 * A record's number is its nonce and is not sent, so one that is replayed or out of order does not
 * open. */
#pragma once

#include "liblam/util/exchange.h"

#include <stdint.h>
#include <string.h>

enum {
    LAM_CIPHER_LENGTH_BYTES = 4,
    LAM_CIPHER_TAG_BYTES = 16,
    LAM_CIPHER_OVERHEAD_BYTES = LAM_CIPHER_LENGTH_BYTES + LAM_CIPHER_TAG_BYTES,
    /* AES-GCM keeps its full margin for about 2^38 bytes, so a key gives way to its hash after so
     * many records. */
    LAM_CIPHER_RECORDS_PER_KEY = 1 << 22,
};

struct lam_cipher {
    struct gcry_cipher_handle *handle;
    unsigned char key[LAM_KEY_BYTES];
    uint64_t count;
};

/* Loads the library of ciphers, unless that has been done, or ends the job. The next two functions
 * do so too. */
void lam_cipher_load(void);

/* Whether this processor has instructions for AES. */
bool lam_cipher_has_aes(void);

/* With AES-256-GCM, or else ChaCha20-Poly1305. */
void lam_cipher_create(struct lam_cipher *cipher, const unsigned char *key, bool uses_aes);
void lam_cipher_destroy(struct lam_cipher *cipher);

/* Writes a record, which is longer than `length` by the overhead. */
void lam_cipher_seal(struct lam_cipher *cipher, char *record, const void *from, uint32_t length);

/* What a record claims as its length. */
static inline uint32_t lam_cipher_length(const char *record)
{
    uint32_t length;
    memcpy(&length, record, sizeof length);
    return length;
}

/* Returns false if the record is not the genuine next one, and then leaves none of it in `to`. That
 * may be the place of the encrypted bytes. */
bool lam_cipher_open(struct lam_cipher *cipher, void *to, const char *record);
