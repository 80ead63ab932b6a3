/* Waits that leave errno alone, for code that runs on another thread's thread-local data. */
#pragma once

#include "liblam/util/system_call.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdint.h>

/* Returns the word's new value. */
static inline int lam_raw_wait_while(atomic_int *word, int value)
{
    int now;
    while ((now = atomic_load(word)) == value)
        LAM_SYSTEM_CALL(SYS_futex, word, FUTEX_WAIT, value);
    return now;
}

static inline void lam_raw_post(atomic_int *word, int value)
{
    atomic_store(word, value);
    LAM_SYSTEM_CALL(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}
