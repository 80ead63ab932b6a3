/* A thread that does file work in the background. It starts at the first task. */
#pragma once

#include "rpi/engine/transfer.h"

struct lam_worker_task {
    void (*work)(struct lam_worker_task *task); /* It runs without the engine's lock. */
    struct lam_transfer done;                   /* Its `on_done` follows. */
    struct lam_worker_task *next;
};

/* Tasks run one at a time, in order. */
void lam_worker_submit(struct lam_worker_task *task);

/* Ends the thread, if there is one, once its tasks are done. */
void lam_worker_stop(void);
