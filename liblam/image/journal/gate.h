/* What the preloaded library shares with the code that saves the process.
 *
 * A cut must not come between an entry and its change, which would then be missing from the new
 * epoch. So a thread passes a gate for both, and the gate is closed before the threads stop. */
#pragma once

#include "liblam/image/journal/unsynced.h"

#include <pthread.h>
#include <stdatomic.h>

#define LAM_GATE_SYMBOL "lam_gate"

enum { LAM_WATCHED_DESCRIPTORS = 4096 };

struct lam_gate {
    atomic_int inside;    /* So many threads have passed, and have not finished. */
    atomic_int closed_in; /* A pid, since a child has no part in it; or 0. It is a futex. */
    pthread_t keeper;     /* While it is closed, this thread's files are not the program's. */
    struct lam_journal journal;
    struct lam_unsynced unsynced;
    /* By descriptor: the length of a file that was being written at its end at the cut, or 0. The
     * image has no copy of those bytes, so the journal needs one if the program goes back to them.
     */
    _Atomic off_t lengths_at_cut[LAM_WATCHED_DESCRIPTORS];
};
