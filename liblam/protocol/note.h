/* What mpirun is told of its job, beside output and its end. A note starts with its kind. */
#pragma once

#include "liblam/protocol/snapshot.h"

enum lam_note {
    LAM_NOTE_SPAWNED, /* From the daemon: all ranks of a spawned job run. */
    LAM_NOTE_FINDING, /* a text that names the sort, the finding, one or two struct lam_site */
    LAM_NOTE_LEAK,    /* The same, for a finding that is no mistake. */
    /* A piece of a struct lam_rank_profile: rank, the piece's offset, the whole length, bytes */
    LAM_NOTE_PROFILE,
    LAM_NOTE_DEATH,      /* From the daemon: a text that names a rank, and how it died. */
    LAM_NOTE_CHECKPOINT, /* From the daemon, for lamcheckpoint: a ticket, whether to stop */
    LAM_NOTE_REJECTION,  /* The job is about to end, because its checkpoint is no good. */
    LAM_NOTE_REMARK,     /* A text to print. */
    /* From a daemon: its node's name, what ranks there cannot inherit, whether it is mpirun's */
    LAM_NOTE_NOT_INHERITED,
    LAM_NOTE_NEXT_ROUND, /* From the daemon of a profiled job: see liblam/protocol/round.h. */
};
