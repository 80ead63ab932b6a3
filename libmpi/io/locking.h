/* The locks around an access, which atomic mode needs, and so does LAM_CACHE_LOCKED. */
#pragma once

#include "libmpi/io/file.h"

struct lam_locked_access {
    bool writing;
    struct lam_span cover;      /* Holds every byte that is moved, and is not empty. */
    int (*move)(void *subject); /* Returns an errno, or 0. A second call starts again. */
    void *subject;
};

/* A file that bypasses the cache may have to fall back on locks. */
static inline bool lam_file_may_need_locks(const struct lam_file *file)
{
    return file->atomic || file->caching == LAM_CACHE_BYPASSED || file->caching == LAM_CACHE_LOCKED;
}

/* Does an access under the file locks that it needs, if any, without the engine's lock. Returns an
 * errno, or 0. */
int lam_file_access_locked(struct lam_file *file, struct lam_locked_access access);

/* Collective. Fails on every rank unless a lock of one rank holds back the others. The message
 * says that `need` is what needs them. */
int lam_file_check_locks(struct lam_file *file, const char *need);
