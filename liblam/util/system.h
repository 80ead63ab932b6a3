/* Small things that the runtime asks of the operating system. */
#pragma once

#include "liblam/util/error.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* 64 unpredictable bits. */
uint64_t lam_random(void);

/* A monotonic clock. */
int64_t lam_clock_ms(void);
int64_t lam_clock_ns(void);

/* What this machine calls itself. No resolver is asked. */
const char *lam_host_name(void);

/* A variable of the environment, or NULL if it is unset or empty. */
const char *lam_getenv(const char *name);

bool lam_runs_under_valgrind(void);

/* Reads a small file as a text, cut to fit. Returns its length, or -1 with errno set. */
long lam_file_read(const char *path, char *text, size_t room);

/* Writes all of `bytes`, or fails with errno set. */
int lam_write_all(int descriptor, const void *bytes, size_t length);

/* What top and debuggers call our threads, and what tells them from the program's. */
#define LAM_THREAD_NAME "(lamina)"

/* Starts a thread that no signal reaches, or fails with errno set. Every thread of ours starts
 * here, since its stack must depend on neither ulimit -s nor the program's thread-local data. */
int lam_thread_create(pthread_t *created, void *(*body)(void *), void *argument);

/* After that has failed, says that `thread` cannot start, and names the limit. Returns -1. */
int lam_thread_explain(struct lam_error *error, const char *thread);

/* Closes every descriptor from `first` on. */
void lam_descriptors_close_from(int first);

/* How many of `cpus` this process can keep busy under its cgroup's quota. */
int lam_cpus_usable(const cpu_set_t *cpus);
