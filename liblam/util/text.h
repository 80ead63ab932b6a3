/* Texts, and lists of them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A new string, for the caller to free(). NULL stays NULL. */
char *lam_text_copy(const char *text);

/* What follows `start` in the text, or NULL if the text does not start so. */
const char *lam_text_after(const char *text, const char *start);

/* Whether the text starts with any of a list. */
bool lam_text_starts_any(const char *text, const char *const *starts);

/* Whether the word is among `choices`, which have a space between them. */
bool lam_text_is_one_of(const char *word, const char *choices);

/* Whether the text fits a pattern of the shell's, such as "@(socket|package)?(s)", in any case. */
bool lam_text_matches(const char *text, const char *pattern);

/* The "s" of a plural, or "". */
const char *lam_plural(size_t count);

/* A list ends with NULL, and NULL itself is an empty list. Adding a text does not copy it. */
size_t lam_texts_count(const char *const *texts);
void lam_texts_append(const char ***texts, const char *text);
void lam_texts_extend(const char ***texts, const char *const *more);
bool lam_texts_have(const char *const *texts, const char *text);

/* For a list that owns its texts. Any other needs only free(). */
void lam_texts_add_copy(const char ***texts, const char *text);
void lam_texts_add_copies(const char ***texts, const char *const *more);
void lam_texts_destroy(const char **texts);
