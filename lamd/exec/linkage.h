/* Which shared libraries and symbols an executable needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct lam_linkage {
    char *names; /* Its libraries, their search path and its symbols, each ended by a zero. */
    size_t names_bytes;
    size_t run_path;   /* Where that search path starts in `names`. 0 gives an empty one. */
    int library_count; /* Those that it names itself. */
};

/* The caller frees `names`. Anything but a dynamic executable for this machine needs nothing. */
struct lam_linkage lam_linkage_read(const char *path);

/* Whether any of the names contains the text, and whether any ends with it. */
bool lam_linkage_mentions(const struct lam_linkage *linkage, const char *text);
bool lam_linkage_names(const struct lam_linkage *linkage, const char *text);

/* Whether another MPI's own code is in this executable or library. */
bool lam_linkage_holds_mpi(const char *path);

/* Asks the dynamic loader which libraries the program would get, also through other libraries. That
 * runs none of their code. `done` gets the listing, later. NULL if the loader cannot be asked. */
struct lam_capture *lam_linkage_list(const char *path, const char *directory,
                                     const char *library_path,
                                     void (*done)(void *context, const char *listing),
                                     void *context);

/* Where a listing finds the library, as a new text, which is "not found" if it is missing. NULL if
 * the program does not need it. */
char *lam_linkage_find(const char *listing, const char *soname);
