/* The file worker. */
#include "libmpi/io/worker.h"

#include "liblam/util/thread.h"
#include "libmpi/engine/engine.h"

#include <assert.h>
#include <pthread.h>

/* Under the engine's lock. */
static pthread_t thread;
static bool running;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Under `mutex`. */
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct lam_worker_task *first, *last;
static bool stopping;

static struct lam_worker_task *take(void)
{
    pthread_mutex_lock(&mutex);
    while (!first && !stopping)
        pthread_cond_wait(&changed, &mutex);
    struct lam_worker_task *task = first;
    if (task)
        first = task->next;
    pthread_mutex_unlock(&mutex);
    return task;
}

static void *run(void *unused)
{
    for (struct lam_worker_task *task; (task = take());) {
        task->work(task);
        lam_engine_begin_visit(&lam_engine, true);
        lam_transfer_finish(&lam_engine, &task->done, LAM_SUCCEEDED);
        lam_engine_end_visit(&lam_engine);
    }
    return unused;
}

void lam_worker_submit(struct lam_worker_task *task)
{
    assert(lam_lock_is_held());
    task->done.outcome = LAM_PENDING;
    task->next = NULL;
    if (!running)
        running = lam_thread_create(&thread, run, NULL) == 0;
    /* Where no thread can be had, the work is still done, only not in the background. */
    if (!running) {
        task->work(task);
        lam_transfer_finish(&lam_engine, &task->done, LAM_SUCCEEDED);
        return;
    }
    pthread_mutex_lock(&mutex);
    if (first)
        last->next = task;
    else
        first = task;
    last = task;
    pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&changed);
}

void lam_worker_stop(void)
{
    if (!running)
        return;
    pthread_mutex_lock(&mutex);
    stopping = true;
    pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&changed);
    lam_engine_leave(&lam_engine);
    pthread_join(thread, NULL);
    lam_engine_reenter(&lam_engine);
    running = stopping = false;
}
