/* Strings, which Fortran pads with blanks and C terminates. Results last until the call ends. */
#pragma once

#include "libmpifort/call.h"

/* Without its trailing blanks. A word loses its leading blanks too. */
char *lam_fortran_string(struct lam_fortran_call *call, const char *text, size_t length);
char *lam_fortran_word(struct lam_fortran_call *call, const char *text, size_t length);

/* A NULL-terminated list of `count` words, which are `stride` elements apart in their array. */
char **lam_fortran_words(struct lam_fortran_call *call, const char *words, size_t length,
                         int stride, int count);

/* The same for a list that a blank word ends, or MPI_ARGV_NULL. */
char **lam_fortran_arguments(struct lam_fortran_call *call, const char *words, size_t length,
                             int stride);

/* A list for each row of an array with `count` rows, or MPI_ARGVS_NULL. */
char ***lam_fortran_argument_lists(struct lam_fortran_call *call, const char *words, size_t length,
                                   int count);

/* Room for any string that MPI returns. */
char *lam_fortran_string_room(struct lam_fortran_call *call);

/* Cuts or pads the string in `room` to fit. If C has written none, `text` stays as it is. */
void lam_fortran_return_string(char *text, size_t length, const char *room);

/* What to tell C when Fortran says that it has room for `length` characters. */
int lam_fortran_terminated_length(int length);
