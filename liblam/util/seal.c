/* Sealed messages, with libsodium's ChaCha20-Poly1305. */
#include "liblam/util/seal.h"

#include <sodium.h>

_Static_assert(LAM_KEY_BYTES == crypto_aead_chacha20poly1305_KEYBYTES, "key size");
_Static_assert(LAM_SEAL_TAG_BYTES == crypto_aead_chacha20poly1305_ABYTES, "tag size");
_Static_assert(sizeof(uint64_t) == crypto_aead_chacha20poly1305_NPUBBYTES, "counter size");

void lam_seal_close(struct lam_seal *seal, uint32_t label, unsigned char *bytes, size_t length)
{
    uint64_t count = seal->sent++;
    crypto_aead_chacha20poly1305_encrypt(bytes, NULL, bytes, length, (unsigned char *)&label,
                                         sizeof label, NULL, (unsigned char *)&count,
                                         seal->keys.sending.key);
}

bool lam_seal_open(struct lam_seal *seal, uint32_t label, unsigned char *bytes, size_t length)
{
    uint64_t count = seal->received++;
    return crypto_aead_chacha20poly1305_decrypt(
               bytes, NULL, NULL, bytes, length + LAM_SEAL_TAG_BYTES, (unsigned char *)&label,
               sizeof label, (unsigned char *)&count, seal->keys.receiving.key) == 0;
}
