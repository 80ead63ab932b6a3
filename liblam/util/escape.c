/* Escaping for terminals, and quoting for shells. */
#include "liblam/util/escape.h"

#include "liblam/util/memory.h"

#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static bool is_visible(wchar_t c)
{
    /* The C library calls these printable, though they hide or reorder the text around them. */
    static const struct {
        wchar_t first, last;
    } hidden[] = {{0x061c, 0x061c}, {0x200b, 0x200f}, {0x2028, 0x202e},
                  {0x2060, 0x206f}, {0xfeff, 0xfeff}, {0xe0000, 0xe007f}};
    for (size_t i = 0; i < LAM_LENGTH(hidden); i++)
        if (c >= hidden[i].first && c <= hidden[i].last)
            return false;
    return iswprint((wint_t)c);
}

/* The program's own locale is not ours to rely on, or to change. */
static locale_t utf8;

static void load_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

static char *escape(const char *text, bool keep_newlines)
{
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;
    pthread_once(&loaded, load_utf8);
    locale_t previous = uselocale(utf8);
    const char *end = text + strlen(text);
    char *result = lam_allocate((size_t)(end - text) + 1, strlen("\\xNN"));
    for (char *out = result; text < end;) {
        wchar_t c;
        ssize_t bytes = (ssize_t)mbrtowc(&c, text, (size_t)(end - text), &(mbstate_t){0});
        if (bytes > 0 && (is_visible(c) || (keep_newlines && c == L'\n'))) {
            out = mempcpy(out, text, (size_t)bytes);
            text += bytes;
        } else {
            out += sprintf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
    uselocale(previous);
    return result;
}

char *lam_escape(const char *text)
{
    return escape(text, false);
}

char *lam_escape_lines(const char *text)
{
    return escape(text, true);
}

static char *append_quoted(char *out, const char *word)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                "0123456789_-+.,/:@";
    /* An option may hold '='. Any other word with one could be taken for an assignment. */
    size_t length = strspn(word, plain);
    while (word[0] == '-' && word[length] == '=')
        length += 1 + strspn(word + length + 1, plain);
    if (length > 0 && word[length] == '\0')
        return stpcpy(out, word);

    *out++ = '\'';
    for (; *word; word++)
        out = *word == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, word, 1);
    return stpcpy(out, "'");
}

char *lam_escape_command(const char *const *words)
{
    size_t room = 1;
    for (size_t i = 0; words[i]; i++)
        room += strlen(words[i]) * strlen("'\\''") + strlen(" ''");
    char *command = lam_allocate(room, 1);
    char *out = command;
    for (size_t i = 0; words[i]; i++)
        out = append_quoted(i > 0 ? stpcpy(out, " ") : out, words[i]);
    return command;
}
