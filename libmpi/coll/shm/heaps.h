/* Long calls whose buffers lie in the ranks' shared heaps (liblam/rank/heap.h) need no stage: the
 * ranks read each other's buffers.
 *
 *     show the buffers ─ meet ─ [ inspect the heaps ─ meet ] ─ read the others' buffers ─ meet
 *
 * The part in brackets comes in a team's first such call, and now and then. Each rank maps the
 * heaps, and times a sample of another's data. If that is slow to read, its owner will be as slow
 * to take the lines back when it next writes there, and a stage that changes hands takes half the
 * time.
 *
 * If so, or if any rank has other memory or cannot map a heap, all go on with the call's usual
 * algorithm. That has cost a meeting or two, so a team asks ever more rarely while it fails.
 *
 * No rank writes to another's buffer, which may thus be left early after an error. */
#pragma once

#include "libmpi/coll/shm/team.h"

struct lam_coll_shm_run;

/* With less, the meetings cost what a copy saves. */
enum { LAM_COLL_SHM_HEAP_BYTES = 32 << 10 };

enum lam_coll_shm_side { LAM_COLL_SHM_DATA, LAM_COLL_SHM_RESULT };

#pragma GCC visibility push(hidden)

extern long lam_coll_shm_times_heaps; /* The parameter coll_shm_time_heaps. */

/* Begins a run of at least that many bytes. Returns as an algorithm does. */
bool lam_coll_shm_begin_long(struct lam_coll_shm_run *run);

/* For the algorithms that read heaps: a rank's data, or in an allreduce the room for its result. */
char *lam_coll_shm_shown(const struct lam_coll_shm_run *run, int rank, enum lam_coll_shm_side side);

#pragma GCC visibility pop
