/* The progress thread takes the frames of upper layers, such as one-sided operations, while the
 * program is outside MPI. An engine has one only once a layer has asked for it. It never runs a
 * user's callback. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>

struct lam_engine;

/* The thread works while it is held. */
int lam_progress_thread_hold(struct lam_engine *engine, struct lam_error *error);
void lam_progress_thread_release(struct lam_engine *engine);

/* The doorbell wakes one thread. Returns whether it is free for the caller to sleep on. If it is
 * not, the progress thread is told to leave it. */
bool lam_progress_thread_cede_bell(struct lam_engine *engine);

/* Ends the thread, if there is one. */
void lam_progress_thread_stop(struct lam_engine *engine);

/* Starts it again after that, if it is held. */
int lam_progress_thread_resume(struct lam_engine *engine, struct lam_error *error);
