/* Starts the threads that Lamina has of its own, in a rank or a command. */
#pragma once

#include "liblam/util/error.h"

#include <pthread.h>

/* What top and debuggers call our threads, and what tells them from the program's. */
#define LAM_THREAD_NAME "(lamina)"

/* Starts a thread that no signal reaches, or fails with errno set. Every thread of ours starts
 * here, since its stack must depend on neither ulimit -s nor the program's thread-local data. */
int lam_thread_create(pthread_t *created, void *(*body)(void *), void *argument);

/* After that has failed, says that `thread` cannot start, and names the limit. Returns -1. */
int lam_thread_explain(struct lam_error *error, const char *thread);
