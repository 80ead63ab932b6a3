/* Keeps a node's caches from breaking the standard's guarantees.
 *
 * On a file system such as NFS, each node caches names, sizes and pages, and writes back whole
 * pages. It may thus open a file that has been replaced, read old data, or undo the bytes that
 * another node wrote beside its own. Nothing here needs the engine's lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How a rank reads and writes a file. */
enum lam_caching {
    LAM_CACHE_COHERENT,  /* The file system sees to it. */
    LAM_CACHE_REFRESHED, /* The cache is used, and dropped at the open and at each sync. */
    LAM_CACHE_BYPASSED,  /* O_DIRECT: each access goes to the server, with just its own bytes. */
    LAM_CACHE_LOCKED,    /* Each access locks its pages, drops them first, and flushes them last. */
};

/* The way to write to the open file's file system. */
enum lam_caching lam_caching_of(int descriptor);

/* Makes the next use of this path ask the server what it names. */
void lam_caching_refresh_path(const char *path);

/* These return an errno, or 0. */

int lam_caching_set_bypass(int descriptor, bool bypass);

/* The size as the server has it. The node's cache learns it, too. */
int lam_caching_true_size(int descriptor, int64_t *size);

/* Drops the cached size, and the cached pages of a range. No bytes mean the rest of the file. */
int lam_caching_drop(int descriptor, int64_t offset, int64_t bytes);
