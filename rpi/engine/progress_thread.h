/* The attendant: a thread that takes the frames of upper layers while the program is outside MPI.
 * A process has one only once a layer has asked for it. It never runs a user's callback. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>

/* The attendant works while it is held. */
int lam_progress_thread_hold(struct lam_error *error);
void lam_progress_thread_release(void);

/* The doorbell wakes one thread. Returns whether it is free for the caller to sleep on. If it is
 * not, the attendant is told to leave it. */
bool lam_progress_thread_cede_bell(void);

bool lam_progress_thread_exists(void);

/* Ends the thread, if there is one. */
void lam_progress_thread_stop(void);
