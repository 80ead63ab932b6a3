/* A call site, in a form that outlives its process. libmpi/observer/site.h makes one. Outside that
 * and this module, only `call`, `rank`, `node` and `key` are of use. */
#pragma once

#include "liblam/protocol/record.h"

#include <stdbool.h>

enum { LAM_SITE_FRAMES = 6 };

/* A line of Python, or else return addresses in compiled code. */
struct lam_site_place {
    /* In the file's own addresses, innermost first; 0 ends them. There are several only in C++,
     * where the inner ones may be in the functions of a library's headers. */
    uint64_t offsets[LAM_SITE_FRAMES];
    int32_t line;
    char path[308]; /* Empty if there is no such place. */
};

struct lam_site {
    char call[LAM_RECORD_NAME];
    int32_t rank, node;
    uint64_t key;                  /* A hash of the call and its places, alike in every rank. */
    struct lam_site_place program; /* In the executable, or in the user's script. */
    struct lam_site_place library; /* In the library that made the call for the program, if any. */
    int64_t after_script;          /* mpi4py made the call as Python ended. */
};

/* Adds what lamtrace is to be asked about a site to its command line, which owns the new words. */
void lam_site_ask(const struct lam_site *site, const char ***words);

/* The site in words, for the caller to free(). They are safe to print:
 *
 *   heat.c:42, or without -g solve+0x5c, or stripped heat+0x11a9
 *   heat.c:42 (in VecNorm)             a library that has no source lines made the call
 *   halo.c:7 (called from heat.c:42)   one that has them did
 *
 * It takes this site's lines from lamtrace's `answers`, which may have ended early. */
char *lam_site_put_in_words(const struct lam_site *site, const char **answers);

/* The same for a site of this node, which runs lamtrace for it. */
char *lam_site_look_up(const struct lam_site *site);
