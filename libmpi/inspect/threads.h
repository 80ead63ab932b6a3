/* What the program's threads do that are not in MPI, as the kernel tells it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct lam_thread_census {
    bool any_runs; /* Or may wake by itself, or cannot be seen. The rest then means nothing. */
    /* Those that sleep with no timeout. It leaves out the idle workers of OpenBLAS and OpenMP,
     * which nothing but another thread of the program can give work. */
    int sleepers;
    bool main_is_blocked; /* The main thread waits for a lock, a condition or another thread. */
    /* If this is the same in two censuses, none of the threads has run between them. */
    uint64_t history;
};

/* Looks at all threads but these and the library's own. */
struct lam_thread_census lam_threads_take_census(const pid_t *left_out, size_t count);
