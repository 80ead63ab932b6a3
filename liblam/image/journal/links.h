/* The hard links by which a restart gives files their old names. None outlasts the restart, since
 * programs see them: gzip and xz refuse a file that has one. */
#pragma once

#include "liblam/image/journal/history.h"
#include "liblam/image/journal/step.h"

/* Before the plan: links each file that the job has moved into the journal, as a source. */
void lam_links_gather(const struct lam_journal *journal, const struct lam_history *history);

/* After the plan: sets each step's `relinks` and `moves_back`. */
void lam_links_plan(const struct lam_journal *journal, struct lam_undo_step *steps, size_t count);

/* At the end: trades the journal's link to each file that the job has under a name for a mark. */
void lam_links_release(const struct lam_journal *journal, const struct lam_history *history);
