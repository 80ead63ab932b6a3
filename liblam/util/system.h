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
