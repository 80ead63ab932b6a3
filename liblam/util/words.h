/* Splits a line into words as a shell would, with 'quotes', "quotes" and backslashes, but expands
 * nothing and runs nothing. */
#pragma once

#include "liblam/util/error.h"

/* It counts as a blank, since text that is pasted from the web has it. */
#define LAM_NO_BREAK_SPACE "\xc2\xa0"

/* Where an unquoted '#' starts a comment. */
enum lam_words_comment { LAM_WORDS_AT_WORD_START, LAM_WORDS_ANYWHERE };

/* Returns a NULL-terminated list, which one free() releases, or NULL if a quote is left open or a
 * backslash ends the line. */
char **lam_words_split(const char *line, enum lam_words_comment comment, struct lam_error *error);
