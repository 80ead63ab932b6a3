/* A call's way through the gate. See liblam/image/journal/gate.h. */
#pragma once

#include "liblam/image/journal/gate.h"

#include <signal.h>

extern struct lam_gate lam_gate __attribute__((visibility("default")));

struct lam_passage {
    const struct lam_journal *journal; /* NULL if the call is not the program's own. */
    sigset_t signals;
    int cancellation;
};

/* Until the end, the thread takes no signal and cannot be cancelled, and the calls that it makes
 * are not noted. The end leaves errno alone. */
void lam_passage_begin(struct lam_passage *passage);
void lam_passage_end(struct lam_passage *passage);

/* As lam_journal_note() and lam_journal_note_rename(). They leave errno alone. */
void lam_passage_note(const struct lam_passage *passage, int directory, const char *path,
                      unsigned changes);
void lam_passage_note_rename(const struct lam_passage *passage, int from_directory,
                             const char *from, int to_directory, const char *to, bool swaps);
