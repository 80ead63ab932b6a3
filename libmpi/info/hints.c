/* Reads the values of hints, and keeps those that are valid. */
#include "libmpi/info/hints.h"

#include "liblam/util/number.h"
#include "libmpi/error/error.h"

#include <limits.h>
#include <stdlib.h>

enum { CACHE_LINE_BYTES = 64 };

/* The key's value without the spaces around its items, for the caller to free(); or NULL. */
static char *find_stripped(const struct lam_info *info, const char *key)
{
    const char *item = lam_info_find(info, key);
    if (!item)
        return NULL;
    char *value = lam_format("%s", item);
    for (char *end = value;; item++) {
        item += strspn(item, " ");
        size_t length = strcspn(item, ","), kept = length;
        while (kept > 0 && item[kept - 1] == ' ')
            kept--;
        end = mempcpy(end, item, kept);
        item += length;
        *end++ = *item;
        if (!*item)
            return value;
    }
}

static int parse_flag(const char *value)
{
    return strcmp(value, "true") == 0 ? 1 : strcmp(value, "false") == 0 ? 0 : -1;
}

int lam_hint_flag(const struct lam_info *info, const char *key)
{
    char *value = find_stripped(info, key);
    int flag = value ? parse_flag(value) : -1;
    free(value);
    return flag;
}

int lam_hint_number(const struct lam_info *info, const char *key, long min, long max, long *value,
                    struct lam_error *error)
{
    char *text = find_stripped(info, key);
    int rc = text ? lam_number_parse(text, min, max, value, error) : 0;
    free(text);
    return rc;
}

static bool has_word(const struct lam_hint *hint, const char *text, size_t length)
{
    for (size_t i = 0; i < LAM_LENGTH(hint->words) && hint->words[i]; i++)
        if (strlen(hint->words[i]) == length && memcmp(hint->words[i], text, length) == 0)
            return true;
    return false;
}

static bool is_valid(const struct lam_hint *hint, const char *value)
{
    if (!hint->words[0])
        return parse_flag(value) >= 0;
    for (;;) {
        size_t length = strcspn(value, hint->is_list ? "," : "");
        if (!has_word(hint, value, length))
            return false;
        if (!value[length])
            return true;
        value += length + 1;
    }
}

void lam_hints_keep(struct lam_info *kept, const struct lam_hint *table,
                    const struct lam_info *info, bool object_is_new)
{
    for (const struct lam_hint *hint = table; hint->key; hint++) {
        char *value = find_stripped(info, hint->key);
        if (value && (object_is_new || !hint->fixed) && is_valid(hint, value))
            lam_info_store(kept, hint->key, value);
        free(value);
    }
}

struct lam_info *lam_hints_report(const struct lam_info *kept, const struct lam_hint *table)
{
    struct lam_info *info = lam_info_copy(kept);
    for (const struct lam_hint *hint = table; hint->key; hint++)
        if (!lam_info_find(info, hint->key))
            lam_info_store(info, hint->key, hint->initial);
    lam_info_store_memory_kinds(info);
    return info;
}

int lam_hint_alignment(const struct lam_info *info, int64_t *result)
{
    long alignment = CACHE_LINE_BYTES;
    struct lam_error error;
    if (lam_hint_number(info, LAM_ALIGNMENT_HINT, 1, LONG_MAX, &alignment, &error) < 0 ||
        (alignment & (alignment - 1)) != 0)
        return lam_fail(MPI_ERR_INFO_VALUE,
                        LAM_ALIGNMENT_HINT " is \"%s\", but must be a power of two",
                        lam_info_find(info, LAM_ALIGNMENT_HINT));
    *result = LAM_MAX(alignment, CACHE_LINE_BYTES);
    return MPI_SUCCESS;
}
