/* Keeps the threads stopped.
 *
 * A signal would make calls fail, and threads can block it. So the work is done as a debugger does
 * it, by the tracer: a child that shares this process's memory and descriptors. It sends no
 * SIGCHLD, wait() does not see it, and it lives only while the threads are stopped. It alone can
 * give them their registers back, so if it is killed, the kernel kills the process too. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* Fills lam_threads, and leaves all but the caller stopped. It fails as lam_image_stop() does. */
int lam_tracer_stop(struct lam_error *error);

/* Stops the threads of a restored process, which are in lam_threads already. */
int lam_tracer_adopt(struct lam_error *error);

/* Lets the threads go, and empties lam_threads. */
void lam_tracer_release(void);

/* The tracer's pid, or 0. */
pid_t lam_tracer_pid(void);
