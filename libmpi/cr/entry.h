/* An entry of a rank's log, as it is stored. */
#pragma once

#include "liblam/protocol/checkpoint_file.h"

/* These values are part of the format. */
enum lam_entry_kind {
    LAM_ENTRY_END = 0,
    LAM_ENTRY_LATE = 1,
    LAM_ENTRY_EARLY = 2,
    LAM_ENTRY_WILDCARD = 3,
    LAM_ENTRY_PROBED = 4, /* Since format 2. */
};

struct lam_entry {
    enum lam_entry_kind kind;
    char *lineage;     /* Of its communicator. */
    int process;       /* The sender's rank in the job, */
    int rank;          /* and in the communicator. LAM_ANY for a wildcard that had not matched. */
    int tag;           /* Of a wildcard, the one that it asked for, which may be LAM_ANY. */
    uint64_t length;   /* Of the message, */
    uint64_t taken;    /* and of the part that its receive had room for. */
    uint64_t checksum; /* Of that part of an early message. */
    char *data;        /* `length` bytes of a late one. */
};

void lam_entry_put(struct lam_stored *file, const struct lam_entry *entry);

/* Returns false at the end of the log. Otherwise the caller frees `lineage` and `data`. */
bool lam_entry_get(struct lam_stored *file, struct lam_entry *entry);
