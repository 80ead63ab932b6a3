/* Takes one name back to what was there at the cut, and keeps what that displaces. */
#pragma once

#include "liblam/image/journal/entry.h"

#include <sys/stat.h>

enum lam_undo_step_kind {
    LAM_UNDO_NONE,
    LAM_UNDO_CUT_BACK,
    LAM_UNDO_REWRITE, /* The same file gets its old bytes, so its other names do too. */
    LAM_UNDO_REPLACE, /* What is there goes, and what was there comes. Either may be nothing. */
};

struct lam_undo_step {
    const char *path, *target;
    struct lam_journal_entry then;
    struct stat now; /* Zeros if nothing is there. */
    enum lam_undo_step_kind kind;
    char *source;    /* Kept contents that fit, or NULL. */
    bool relinks;    /* The source is the very file that was here, and as it was. */
    bool moves_back; /* Another step relinks what is here now, so it needs no shelf. */
};

/* All steps clear their names, children first. Then all fill them, parents first. `shelf` is the
 * directory under which displaced files keep their paths. Both fail with errno set. */
int lam_undo_step_clear(const struct lam_undo_step *step, const char *shelf);
int lam_undo_step_fill(const struct lam_undo_step *step);
