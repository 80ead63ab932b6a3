/* Splits a line into words. */
#include "liblam/util/words.h"

#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* The length of the blank that `text` starts with. */
static size_t blank_length(const char *text)
{
    if (lam_text_after(text, LAM_NO_BREAK_SPACE))
        return strlen(LAM_NO_BREAK_SPACE);
    return text[0] && strchr(" \t\n\r\f\v", text[0]);
}

/* Copies one word to `*out`, and returns where it ends, or NULL if it is unfinished. */
static const char *copy_word(const char *in, char **out, enum lam_words_comment comment,
                             struct lam_error *error)
{
    char quote = '\0';
    for (; *in; in++) {
        if (!quote && (blank_length(in) || (*in == '#' && comment == LAM_WORDS_ANYWHERE)))
            break;
        if (!quote && *in == '\\' && !in[1]) {
            lam_error_set(error, "a backslash ends the line, but a line cannot be continued");
            return NULL;
        }
        bool escapes = *in == '\\' && in[1] && (!quote || (quote == '"' && strchr("\"\\", in[1])));
        if (escapes)
            *(*out)++ = *++in;
        else if (*in == quote)
            quote = '\0';
        else if (!quote && (*in == '"' || *in == '\''))
            quote = *in;
        else
            *(*out)++ = *in;
    }
    *(*out)++ = '\0';
    if (quote)
        lam_error_set(error, "a quote is not closed");
    return quote ? NULL : in;
}

char **lam_words_split(const char *line, enum lam_words_comment comment, struct lam_error *error)
{
    /* The words' text follows the list, in the same allocation. */
    size_t length = strlen(line);
    size_t most = length / 2 + 2;
    char **words = lam_allocate(most * sizeof *words + length + 1, 1);
    char *out = (char *)(words + most);
    for (size_t count = 0;; count++) {
        while (blank_length(line))
            line += blank_length(line);
        if (*line == '\0' || *line == '#')
            return words;
        words[count] = out;
        line = copy_word(line, &out, comment, error);
        if (!line) {
            free(words);
            return NULL;
        }
    }
}
