/* System calls that leave errno alone, for code that runs on another thread's thread-local data. */
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Returns the result, or minus the error. Missing arguments are 0. */
#define LAM_RAW(...) LAM_RAW_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0)
#define LAM_RAW_PADDED(number, a, b, c, d, ...) \
    lam_raw(number, (long)(a), (long)(b), (long)(c), (long)(d))

static inline long lam_raw(long number, long a, long b, long c, long d)
{
    register long r10 __asm__("r10") = d;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
}

/* Returns the word's new value. */
static inline int lam_raw_wait_while(atomic_int *word, int value)
{
    int now;
    while ((now = atomic_load(word)) == value)
        LAM_RAW(SYS_futex, word, FUTEX_WAIT, value);
    return now;
}

static inline void lam_raw_post(atomic_int *word, int value)
{
    atomic_store(word, value);
    LAM_RAW(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}
