/* The files that a process appends to without keeping them open. No survey could find those, so a
 * small library notes them as they are opened. Preload it where an image may be wanted.
 *
 * An image lists the files that were known by then. For any other, the library leaves the length at
 * which it was opened in a journal, which journal.h describes. */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>

#define LAM_APPENDED_LIBRARY "lib/lamina/appended.so"
#define LAM_APPENDED_SYMBOL "lam_appended"

enum { LAM_MOST_APPENDED = 4096 };

/* A thread may be stopped anywhere, so there is no lock, and a path appears only once it is whole.
 */
struct lam_appended {
    atomic_bool is_paused; /* While the files that are opened are not the program's. */
    _Atomic(const char *) paths[LAM_MOST_APPENDED]; /* Any may be NULL. */
    char journal[PATH_MAX];                         /* Empty until there is an image. */
};
