/* Records, with libgcrypt's ciphers. docs/security.md says why it is that library. It is loaded on
 * demand, so that a job on one host pays nothing for it. */
#include "rpi/tcp/cipher.h"

#include "liblam/rank/runtime.h"
#include "liblam/util/memory.h"

#include <dlfcn.h>
#include <gcrypt.h>
#include <pthread.h>
#include <sodium.h>
#include <stdlib.h>

#define LIBRARY "libgcrypt.so.20"

enum { NONCE_BYTES = 12 };

static struct {
    __typeof__(gcry_check_version) *check_version;
    __typeof__(gcry_get_config) *get_config;
    __typeof__(gcry_free) *free;
    __typeof__(gcry_strerror) *strerror;
    __typeof__(gcry_cipher_open) *open;
    __typeof__(gcry_cipher_close) *close;
    __typeof__(gcry_cipher_setkey) *setkey;
    __typeof__(gcry_cipher_setiv) *setiv;
    __typeof__(gcry_cipher_encrypt) *encrypt;
    __typeof__(gcry_cipher_decrypt) *decrypt;
    __typeof__(gcry_cipher_gettag) *gettag;
    __typeof__(gcry_cipher_checktag) *checktag;
} gcrypt;

static bool has_aes;

static _Noreturn void give_up(const char *why)
{
    lam_runtime_abort(1, lam_format("the tcp RPI cannot encrypt with " LIBRARY ": %s. On a trusted "
                                    "network, -ssi rpi_tcp_encrypt 0 does without it",
                                    why));
}

static inline void check(gcry_error_t error)
{
    if (LAM_UNLIKELY(error))
        give_up(lam_format("%s, which it may say because of FIPS mode", gcrypt.strerror(error)));
}

static void *find(void *library, const char *name)
{
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        give_up(dlerror());
    return function;
}

static void load(void)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    gcrypt.check_version = find(library, "gcry_check_version");
    gcrypt.get_config = find(library, "gcry_get_config");
    gcrypt.free = find(library, "gcry_free");
    gcrypt.strerror = find(library, "gcry_strerror");
    gcrypt.open = find(library, "gcry_cipher_open");
    gcrypt.close = find(library, "gcry_cipher_close");
    gcrypt.setkey = find(library, "gcry_cipher_setkey");
    gcrypt.setiv = find(library, "gcry_cipher_setiv");
    gcrypt.encrypt = find(library, "gcry_cipher_encrypt");
    gcrypt.decrypt = find(library, "gcry_cipher_decrypt");
    gcrypt.gettag = find(library, "gcry_cipher_gettag");
    gcrypt.checktag = find(library, "gcry_cipher_checktag");
    gcrypt.check_version(NULL);                       /* This starts the library. */
    char *features = gcrypt.get_config(0, "hwflist"); /* Such as intel-aesni or arm-aes. */
    has_aes = features && strstr(features, "-aes");
    gcrypt.free(features);
}

void lam_cipher_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
}

bool lam_cipher_has_aes(void)
{
    lam_cipher_load();
    return has_aes;
}

static void set_key(struct lam_cipher *cipher, const unsigned char *key)
{
    memcpy(cipher->key, key, sizeof cipher->key);
    cipher->count = 0;
    check(gcrypt.setkey(cipher->handle, key, sizeof cipher->key));
}

void lam_cipher_create(struct lam_cipher *cipher, const unsigned char *key, bool uses_aes)
{
    lam_cipher_load();
    check(gcrypt.open(&cipher->handle, uses_aes ? GCRY_CIPHER_AES256 : GCRY_CIPHER_CHACHA20,
                      uses_aes ? GCRY_CIPHER_MODE_GCM : GCRY_CIPHER_MODE_POLY1305, 0));
    set_key(cipher, key);
}

void lam_cipher_destroy(struct lam_cipher *cipher)
{
    gcrypt.close(cipher->handle);
    sodium_memzero(cipher, sizeof *cipher);
}

static void begin_record(struct lam_cipher *cipher)
{
    if (LAM_UNLIKELY(cipher->count == LAM_CIPHER_RECORDS_PER_KEY)) {
        unsigned char key[LAM_KEY_BYTES];
        crypto_generichash(key, sizeof key, NULL, 0, cipher->key, sizeof cipher->key);
        set_key(cipher, key);
        sodium_memzero(key, sizeof key);
    }
    unsigned char nonce[NONCE_BYTES] = {0};
    memcpy(nonce, &cipher->count, sizeof cipher->count);
    cipher->count++;
    check(gcrypt.setiv(cipher->handle, nonce, sizeof nonce));
}

/* Both ciphers' tags cover the length. */
void lam_cipher_seal(struct lam_cipher *cipher, char *record, const void *from, uint32_t length)
{
    char *body = record + LAM_CIPHER_LENGTH_BYTES;
    memcpy(record, &length, sizeof length);
    begin_record(cipher);
    check(gcrypt.encrypt(cipher->handle, body, length, from, length));
    check(gcrypt.gettag(cipher->handle, body + length, LAM_CIPHER_TAG_BYTES));
}

bool lam_cipher_open(struct lam_cipher *cipher, void *to, const char *record)
{
    const char *body = record + LAM_CIPHER_LENGTH_BYTES;
    uint32_t length = lam_cipher_length(record);
    begin_record(cipher);
    check(gcrypt.decrypt(cipher->handle, to, length, body, length));
    if (gcrypt.checktag(cipher->handle, body + length, LAM_CIPHER_TAG_BYTES) == 0)
        return true;
    memset(to, 0, length);
    return false;
}
