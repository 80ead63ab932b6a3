/* The journal has the lengths of files that no image knew of, as the job opened them after a cut.
 *
 * It is a directory of symbolic links to those files, and a link's name has the rest. One system
 * call makes an entry, so there is no descriptor or half an entry for the next cut to find. */
#pragma once

#include "liblam/util/error.h"

#define LAM_JOURNAL "appended"

/* The checkpoint that came next or else 0, the file's inode, its length, the checksum of those
 * bytes, and that of its path. */
#define LAM_JOURNAL_ENTRY "%ld-%ju-%ju-%jx-%jx"

enum {
    LAM_JOURNAL_NAME_BYTES = 128,
    LAM_JOURNAL_NO_CHECKSUM = 0,
    LAM_JOURNAL_MOST_CHECKED_BYTES = 1 << 20,
};

/* Marks the new entries as older than checkpoint `next`, and drops those that are older than the
 * one before `latest`. The job must stand still. */
int lam_journal_advance(const char *store, long latest, long next, struct lam_error *error);

/* Cuts back the files that were entered after a checkpoint, except those that its images see to.
 * The list ends with NULL. The job must stand still. */
int lam_journal_undo(const char *store, long checkpoint, const char *const *images,
                     struct lam_error *error);
