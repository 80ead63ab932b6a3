/* A thread that does file work in the background. It starts at the first chore. */
#pragma once

#include "rpi/engine/transfer.h"

struct lam_chore {
    void (*work)(struct lam_chore *chore); /* It runs without the engine's lock. */
    struct lam_transfer done;              /* Its `on_done` follows. */
    struct lam_chore *next;
};

/* Chores run one at a time, in order. */
void lam_worker_submit(struct lam_chore *chore);

/* Whether the thread has been started. The caller holds the engine. */
bool lam_worker_exists(void);

/* Ends the thread, if there is one, once its chores are done. */
void lam_worker_stop(void);
