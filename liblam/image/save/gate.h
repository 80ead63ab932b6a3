/* This side of the preloaded library's gate. See liblam/image/journal/gate.h. */
#pragma once

#include "liblam/image/journal/journal.h"

/* Looks for the library. It takes the dynamic loader's lock. */
void lam_gate_init(void);

/* Returns once no other thread is changing a file's name, and keeps them from doing so. */
void lam_gate_close(void);

/* Call it before the threads run, which without the library may change files unseen. */
void lam_gate_open(void);

/* Has the journal keep the file, if the program is about to write within this length. */
void lam_gate_watch(int descriptor, off_t length);

/* Syncs the files that the process has written and closed. Call it from a survey. */
int lam_gate_sync_files(struct lam_error *error);

const struct lam_journal *lam_gate_journal(void);
