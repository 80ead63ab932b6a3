/* Whatever a hostfile holds, what it yields is safe to hand to ssh. */
#include "liblam/universe/hostfile.h"
#include "liblam/util/escape.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static void assert_plain_word(const char *word)
{
    char *quoted = lam_escape_command((const char *[]){word, NULL});
    assert(word[0] != '-' && strcmp(quoted, word) == 0);
    free(quoted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct lam_error error;
    struct lam_hostfile hostfile = {0};
    if (lam_hostfile_parse(&hostfile, "hosts", (const char *)data, size, &error) < 0) {
        char *message = lam_escape(error.text);
        assert(!strpbrk(message, "\033\r\n"));
        free(message);
    }
    for (size_t i = 0; i < hostfile.count; i++) {
        const struct lam_host *host = &hostfile.hosts[i];
        assert_plain_word(host->name);
        if (host->user)
            assert_plain_word(host->user);
        assert(host->cpus > 0 && (!host->prefix || host->prefix[0] == '/'));
    }
    lam_hostfile_destroy(&hostfile);
    return 0;
}
