/* Compares and copies texts, and keeps lists of them. */
#include "liblam/util/text.h"

#include "liblam/util/memory.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

char *lam_text_copy(const char *text)
{
    return text ? lam_duplicate(text, strlen(text) + 1, 1) : NULL;
}

const char *lam_text_after(const char *text, const char *start)
{
    size_t length = strlen(start);
    return strncmp(text, start, length) == 0 ? text + length : NULL;
}

bool lam_text_starts_any(const char *text, const char *const *starts)
{
    for (; starts && *starts; starts++)
        if (lam_text_after(text, *starts))
            return true;
    return false;
}

bool lam_text_is_one_of(const char *word, const char *choices)
{
    for (size_t length; *choices; choices += length + (choices[length] == ' ')) {
        length = strcspn(choices, " ");
        if (strncmp(word, choices, length) == 0 && word[length] == '\0')
            return true;
    }
    return false;
}

bool lam_text_matches(const char *text, const char *pattern)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

const char *lam_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

size_t lam_texts_count(const char *const *texts)
{
    size_t count = 0;
    while (texts && texts[count])
        count++;
    return count;
}

void lam_texts_append(const char ***texts, const char *text)
{
    lam_texts_extend(texts, (const char *[]){text, NULL});
}

void lam_texts_extend(const char ***texts, const char *const *more)
{
    size_t count = lam_texts_count(*texts), added = lam_texts_count(more);
    if (added == 0)
        return;
    *texts = lam_reallocate(*texts, count + added + 1, sizeof **texts);
    memcpy(*texts + count, more, (added + 1) * sizeof *more);
}

bool lam_texts_have(const char *const *texts, const char *text)
{
    while (texts && *texts && strcmp(*texts, text) != 0)
        texts++;
    return texts && *texts;
}

void lam_texts_add_copy(const char ***texts, const char *text)
{
    lam_texts_append(texts, lam_text_copy(text));
}

void lam_texts_add_copies(const char ***texts, const char *const *more)
{
    for (; more && *more; more++)
        lam_texts_add_copy(texts, *more);
}

void lam_texts_destroy(const char **texts)
{
    for (const char **text = texts; text && *text; text++)
        free((void *)*text);
    free(texts);
}
