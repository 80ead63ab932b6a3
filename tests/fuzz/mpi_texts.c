/* The texts with a syntax that a program gives to MPI calls: names of ports, and values of hints.
 */
#include "libmpi/dynamic/port.h"
#include "libmpi/error/message.h"
#include "libmpi/info/hints.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

/* No port is open, and closing one only looks for it. A whole name would give away a secret. */
static void close_port(const char *name)
{
    assert(lam_port_close(name) == MPI_ERR_PORT);
    assert(strlen(name) < 100 || !strstr(lam_error_message_pending(MPI_ERR_PORT), name));
}

/* What is kept is a value that would be kept again, as it is. */
static void keep_hint(const struct lam_hint *table, const struct lam_info *info)
{
    struct lam_info kept = {0}, again = {0};
    lam_hints_keep(&kept, table, info, true);
    lam_hints_keep(&again, table, &kept, true);
    assert(kept.count == again.count);
    if (kept.count == 0)
        return;
    assert(!strchr(kept.entries->value, ' '));
    assert(strcmp(kept.entries->value, again.entries->value) == 0);
    struct lam_info_entry *entries[] = {kept.entries, again.entries};
    for (size_t i = 0; i < LAM_LENGTH(entries); i++) {
        free(entries[i]->key);
        free(entries[i]->value);
        free(entries[i]);
    }
}

static void read_hints(char *value)
{
    char key[] = LAM_ALIGNMENT_HINT;
    struct lam_info info = {.count = 1, .entries = &(struct lam_info_entry){key, value}};
    keep_hint((struct lam_hint[]){{.key = key}, {0}}, &info);
    keep_hint((struct lam_hint[]){{key, .words = {"rar", "none"}}, {0}}, &info);
    keep_hint((struct lam_hint[]){{key, .words = {"rar", "none"}, .is_list = true}, {0}}, &info);
    assert(lam_hint_flag(&info, key) != 1 || strstr(value, "true"));
    long number;
    if (lam_hint_number(&info, key, -5, INT32_MAX, &number, &(struct lam_error){0}) == 0)
        assert(number >= -5 && number <= INT32_MAX);
    int64_t alignment;
    if (lam_hint_alignment(&info, &alignment) == MPI_SUCCESS)
        assert(alignment > 0 && __builtin_popcountll((uint64_t)alignment) == 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    char *name = lam_format("lamina-%d:%s", LAM_FRAMES_VERSION, text);
    close_port(text);
    close_port(name);
    read_hints(text);
    free(name);
    free(text);
    return 0;
}
