/* Memory that each thread has its own copy of, for what is too large for thread-local storage. All
 * of a library's thread-local variables must fit into a few hundred bytes that the loader keeps in
 * reserve, as soon as one of them is of the fast sort. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

/* Start from {0}. */
struct lam_thread_data {
    pthread_key_t key;
    atomic_bool has_key;
};

/* This thread's copy, which starts as zeros and is freed when the thread ends. */
void *lam_thread_data(struct lam_thread_data *data, size_t bytes);
