/* Sealed messages, with libsodium's ChaCha20-Poly1305 and BLAKE2b. */
#include "liblam/util/seal.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LAM_SEAL_KEY_BYTES == crypto_aead_chacha20poly1305_KEYBYTES, "key size");
_Static_assert(LAM_SEAL_TAG_BYTES == crypto_aead_chacha20poly1305_ABYTES, "tag size");
_Static_assert(sizeof(uint64_t) == crypto_aead_chacha20poly1305_NPUBBYTES, "counter size");

void lam_seal_begin(struct lam_seal *seal, bool dialled)
{
    *seal = (struct lam_seal){.dialled = dialled};
    if (sodium_init() < 0)
        abort();
    randombytes_buf(seal->nonce, sizeof seal->nonce);
}

static void derive(struct lam_seal_direction *direction, const unsigned char *key,
                   bool from_dialler, const unsigned char *sender_nonce,
                   const unsigned char *receiver_nonce)
{
    unsigned char input[1 + 2 * LAM_SEAL_NONCE_BYTES] = {from_dialler};
    memcpy(input + 1, sender_nonce, LAM_SEAL_NONCE_BYTES);
    memcpy(input + 1 + LAM_SEAL_NONCE_BYTES, receiver_nonce, LAM_SEAL_NONCE_BYTES);
    crypto_generichash(direction->key, sizeof direction->key, input, sizeof input, key,
                       LAM_SEAL_KEY_BYTES);
}

void lam_seal_agree(struct lam_seal *seal, const unsigned char key[LAM_SEAL_KEY_BYTES],
                    const unsigned char their_nonce[LAM_SEAL_NONCE_BYTES])
{
    derive(&seal->sending, key, seal->dialled, seal->nonce, their_nonce);
    derive(&seal->receiving, key, !seal->dialled, their_nonce, seal->nonce);
}

void lam_seal_close(struct lam_seal *seal, uint32_t type, unsigned char *bytes, size_t length)
{
    uint64_t count = seal->sending.count++;
    crypto_aead_chacha20poly1305_encrypt(bytes, NULL, bytes, length, (unsigned char *)&type,
                                         sizeof type, NULL, (unsigned char *)&count,
                                         seal->sending.key);
}

bool lam_seal_open(struct lam_seal *seal, uint32_t type, unsigned char *bytes, size_t length)
{
    uint64_t count = seal->receiving.count++;
    return crypto_aead_chacha20poly1305_decrypt(
               bytes, NULL, NULL, bytes, length + LAM_SEAL_TAG_BYTES, (unsigned char *)&type,
               sizeof type, (unsigned char *)&count, seal->receiving.key) == 0;
}
