/* All entries since the cut of a restart. */
#pragma once

#include "liblam/image/journal/entry.h"

struct lam_past {
    struct lam_journal_entry entry;
    uint64_t epoch;
    char *host; /* "" for a shared file. */
    char *path, *target;
};

/* They are sorted by host, path and epoch, so a directory stands before what is in it. */
struct lam_history {
    struct lam_past *items;
    size_t count;
};

/* With `host` NULL, reads those of all hosts. The history must be destroyed even if this fails. */
int lam_history_read(struct lam_history *history, const struct lam_journal *journal,
                     const char *host, struct lam_error *error);
void lam_history_destroy(struct lam_history *history);

/* Whether the item is the first of its name, and so tells what was there at the cut. */
bool lam_history_is_first(const struct lam_history *history, size_t index);

/* The first item of a shared file, or NULL. */
const struct lam_past *lam_history_find_shared(const struct lam_history *history, const char *path);

/* Fails, with the reason, if a change since the cut may have no entry. */
int lam_history_check_whole(const struct lam_journal *journal, struct lam_error *error);
