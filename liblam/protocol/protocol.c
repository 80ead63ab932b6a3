/* The check that two ends speak the same protocol. */
#include "liblam/protocol/protocol.h"

#include <string.h>

struct lam_greeting lam_greeting_ours(void)
{
    return (struct lam_greeting){
        .magic = "lamd",
        .version = LAM_PROTOCOL_VERSION,
        .little_endian = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
        .word_bytes = sizeof(void *),
    };
}

int lam_greeting_check(const struct lam_greeting *theirs, struct lam_error *error)
{
    struct lam_greeting ours = lam_greeting_ours();
    if (memcmp(theirs->magic, ours.magic, sizeof ours.magic) != 0)
        return lam_error_set(error, "the other end does not speak Lamina's protocol");
    if (theirs->version != ours.version)
        return lam_error_set(error,
                             "Lamina " LAM_VERSION " speaks protocol version %d, but the other end "
                             "speaks version %d. Use one release for daemons, commands and library",
                             ours.version, theirs->version);
    if (theirs->little_endian != ours.little_endian)
        return lam_error_set(error, "the two ends differ in byte order, and cannot work together");
    if (theirs->word_bytes != ours.word_bytes)
        return lam_error_set(error, "a %d-bit build cannot work with a %d-bit one",
                             8 * ours.word_bytes, 8 * theirs->word_bytes);
    return 0;
}
