/* Converts strings, and lists of them. */
#include "libmpifort/text.h"

#include "libmpifort/sentinels.h"

#include <limits.h>
#include <string.h>

/* The largest of the limits on strings, in any ABI. */
enum { ROOM_BYTES = 8192 };

static size_t trimmed_length(const char *text, size_t length)
{
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

char *lam_fortran_string(struct lam_fortran_call *call, const char *text, size_t length)
{
    length = trimmed_length(text, length);
    char *string = lam_fortran_borrow(call, (MPI_Count)length + 1, 1, NULL);
    *(char *)mempcpy(string, text, length) = '\0';
    return string;
}

char *lam_fortran_word(struct lam_fortran_call *call, const char *text, size_t length)
{
    char *string = lam_fortran_string(call, text, length);
    return string + strspn(string, " ");
}

char **lam_fortran_words(struct lam_fortran_call *call, const char *words, size_t length,
                         int stride, int count)
{
    count = count > 0 ? count : 0;
    char **list = lam_fortran_borrow(call, count + 1LL, sizeof *list, NULL);
    for (int i = 0; i < count; i++)
        list[i] = lam_fortran_word(call, words + length * stride * i, length);
    list[count] = NULL;
    return list;
}

char **lam_fortran_arguments(struct lam_fortran_call *call, const char *words, size_t length,
                             int stride)
{
    if (lam_fortran_has_no_arguments(words))
        return MPI_ARGV_NULL;
    int count = 0;
    while (trimmed_length(words + length * stride * count, length) > 0)
        count++;
    return lam_fortran_words(call, words, length, stride, count);
}

char ***lam_fortran_argument_lists(struct lam_fortran_call *call, const char *words, size_t length,
                                   int count)
{
    if (lam_fortran_has_no_arguments(words))
        return MPI_ARGVS_NULL;
    char ***lists = lam_fortran_borrow(call, count, sizeof *lists, NULL);
    for (int i = 0; i < count; i++)
        lists[i] = lam_fortran_arguments(call, words + length * i, length, count);
    return lists;
}

/* The room has no terminator until C writes one. */
char *lam_fortran_string_room(struct lam_fortran_call *call)
{
    return memset(lam_fortran_borrow(call, ROOM_BYTES, 1, NULL), ' ', ROOM_BYTES);
}

void lam_fortran_return_string(char *text, size_t length, const char *room)
{
    size_t used = strnlen(room, ROOM_BYTES);
    if (used == ROOM_BYTES)
        return;
    memset(text, ' ', length);
    memcpy(text, room, used < length ? used : length);
}

int lam_fortran_terminated_length(int length)
{
    return length > 0 && length < INT_MAX ? length + 1 : length;
}
