/* Some of glibc's locks hold the id of the thread that has locked them, which a restart changes. No
 * list of them exists, and data can look like one. So the preloaded library puts a mark in a field
 * of such a lock that glibc does not use, when the program locks it. Only what has the mark is ever
 * given a new id. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Chosen at random. */
#define LAM_LOCK_MARK UINT64_C(0xd3c8a17e5b92f46d)

/* The bits of a mutex's kind. */
enum {
    LAM_MUTEX_TYPE = 3,
    LAM_MUTEX_ROBUST = 16, /* These use the field, to be on a list of their thread's. */
    LAM_MUTEX_INHERITS_PRIORITY = 32,
    LAM_MUTEX_HAS_CEILING = 64,
    LAM_MUTEX_ALL_BITS = 0x3f3,
};

/* Other mutexes have an owner too, but nothing reads it. */
static inline bool lam_mutex_heeds_owner(int kind)
{
    return (kind & (LAM_MUTEX_ROBUST | LAM_MUTEX_INHERITS_PRIORITY)) ||
           (kind & LAM_MUTEX_TYPE) == PTHREAD_MUTEX_RECURSIVE ||
           (kind & LAM_MUTEX_TYPE) == PTHREAD_MUTEX_ERRORCHECK;
}
