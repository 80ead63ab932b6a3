/* The files that a process has written since the last cut. A checkpoint counts on them, though they
 * may be closed, so they must reach the disk before it does. */
#pragma once

#include "liblam/image/journal/name.h"

#include <stdatomic.h>

/* Beyond the first limit, whole file systems are synced, and one name will do for each. */
enum { LAM_MOST_SYNCED_SINGLY = 64, LAM_MOST_UNSYNCED = LAM_MOST_SYNCED_SINGLY + 32 };

struct lam_unsynced {
    atomic_int count;
    atomic_bool has_left_out;
    struct lam_file_name names[LAM_MOST_UNSYNCED];
};

/* Several threads may add at once. `directory` is as for openat(). */
void lam_unsynced_add(struct lam_unsynced *list, const struct lam_journal *journal, int directory,
                      const char *path);

/* Syncs them, and empties the list. Call it apart: see lam_plain_run_apart(). */
int lam_unsynced_flush(struct lam_unsynced *list, struct lam_error *error);
