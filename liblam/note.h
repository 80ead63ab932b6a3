/* What mpirun is told for --deadlock, --check, --profile and --ft. A note starts with its kind. */
#ifndef LAM_NOTE_H
#define LAM_NOTE_H

#include "liblam/snapshot.h"

enum lam_note {
    LAM_NOTE_SPAWNED, /* From the daemon: all ranks of a spawned job run. */
    LAM_NOTE_FINDING, /* a text that names the sort, the finding, one or two struct lam_site */
    /* rank, nanoseconds with MPI open, bytes (struct lam_call_time each), bytes (struct lam_sent
     * each) */
    LAM_NOTE_PROFILE,
    LAM_NOTE_DEATH, /* From the daemon: a text that names a rank, and how it died. */
};

struct lam_call_time {
    char call[LAM_RECORD_NAME];
    uint64_t count, total_ns;
};

struct lam_sent {
    uint64_t rank, bytes;
};

#endif
