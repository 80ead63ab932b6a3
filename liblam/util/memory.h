/* Allocation for bookkeeping. Linux overcommits, so a small allocation fails only when nothing
 * useful can be done any more, and these end the process with a message instead of returning NULL.
 * Memory whose size a user's data or a peer decides comes from malloc(), and its failure is an
 * ordinary error. Everything here is released with free(). */
#pragma once

#include "liblam/util/error.h"

#include <stddef.h>

#define LAM_LENGTH(array) (sizeof(array) / sizeof *(array))
#define LAM_CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define LAM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define LAM_MAX(a, b) ((a) > (b) ? (a) : (b))
#define LAM_ALWAYS_INLINE static inline __attribute__((always_inline))

/* Processors fetch cache lines in pairs, so what has different writers is this far apart. */
enum { LAM_APART = 128 };
#define LAM_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define LAM_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Zeroed room for `count` items of `size` bytes. */
void *lam_allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc));

/* Like reallocarray(): the added room is not zeroed. */
void *lam_reallocate(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

void *lam_duplicate(const void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* tsearch(): where the tree keeps the item that compares equal. If there was none, that is `item`.
 */
void **lam_tree_insert(const void *item, void **tree, int (*compare)(const void *, const void *))
    __attribute__((returns_nonnull));

/* A new string, as printf() would print it. */
char *lam_format(const char *format, ...) LAM_PRINTF(1, 2) __attribute__((returns_nonnull));
