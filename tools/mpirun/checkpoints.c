/* The thread that takes checkpoints. */
#include "tools/mpirun/checkpoints.h"

#include "liblam/image/image.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "liblam/util/thread.h"
#include "tools/common/command/command.h"
#include "tools/mpirun/coordinator.h"
#include "tools/mpirun/freezer.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

struct tickets {
    int64_t *items;
    size_t count;
    bool stop;      /* One of them will end the job. */
    bool signalled; /* The options' signal has asked too. */
};

static const struct lam_checkpoint_options *settings;
static struct lam_coordinator coordinator;
static pthread_t thread;
static bool running;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct tickets waiting; /* The requests that the next checkpoint will answer. */
static bool job_is_over;
static int ending_status;
static struct lam_error ending_reason;

static bool takes_images, outlives_ranks;
static atomic_bool is_restoring;
static _Atomic uint64_t damaged_job; /* The id of our job, once it has lost a rank. */

/* Waits until the job is over, or `ms` have passed unless that is 0, or with `for_request` until a
 * request has come. The caller holds the mutex. */
static void await(int64_t ms, bool for_request)
{
    int64_t end_ns = lam_clock_ns() + ms * 1000000;
    struct timespec end = {end_ns / 1000000000, end_ns % 1000000000};
    while (!job_is_over && !(for_request && (waiting.count > 0 || waiting.signalled))) {
        if (ms == 0)
            pthread_cond_wait(&changed, &mutex);
        else if (pthread_cond_clockwait(&changed, &mutex, CLOCK_MONOTONIC, &end) != 0)
            break;
    }
}

/* Returns false if the job is over. */
static bool pause_for(int ms)
{
    pthread_mutex_lock(&mutex);
    await(ms, false);
    bool going_on = !job_is_over;
    pthread_mutex_unlock(&mutex);
    return going_on;
}

/* Waits until a checkpoint is due, and takes the requests that it will answer. Returns false if the
 * job is over. */
static bool await_checkpoint(struct tickets *taken)
{
    pthread_mutex_lock(&mutex);
    await(settings->every_ms, true);
    bool going_on = !job_is_over;
    if (going_on) {
        *taken = waiting;
        waiting = (struct tickets){0};
    }
    pthread_mutex_unlock(&mutex);
    return going_on;
}

static void answer(struct lam_channel *channel, int64_t ticket, bool taken, const char *text)
{
    struct lam_error ignored;
    lam_channel_send(channel, LAM_CHECKPOINTED,
                     LAM_WIRE(LAM_NUMBER(ticket), LAM_NUMBER(taken), LAM_TEXT(text)), &ignored);
}

static void end_job(int status, const struct lam_error *reason)
{
    pthread_mutex_lock(&mutex);
    ending_status = status;
    ending_reason = *reason;
    pthread_mutex_unlock(&mutex);
    kill(getpid(), SIGALRM);
}

int lam_checkpoints_take_ending(struct lam_error *reason)
{
    pthread_mutex_lock(&mutex);
    int status = ending_status;
    *reason = ending_reason;
    ending_status = 0;
    pthread_mutex_unlock(&mutex);
    return status;
}

static bool has_lost_rank(void)
{
    return damaged_job == coordinator.job;
}

static int save(bool stop, struct lam_error *error)
{
    if (has_lost_rank())
        return lam_error_set(error, "a rank has died, so no further checkpoint can be taken");
    int rc = takes_images ? lam_freezer_save(&coordinator, stop, error)
                          : LAM_COORDINATOR_HAS_SAFE_POINTS;
    takes_images = rc != LAM_COORDINATOR_HAS_SAFE_POINTS;
    return takes_images ? rc : lam_coordinator_run(&coordinator, error);
}

/* Returns whether the job goes on. */
static bool take_checkpoint(struct tickets tickets)
{
    static struct lam_error last_failure;
    struct lam_error error = {""};
    bool stop = tickets.stop || tickets.signalled;
    int rc = save(stop, &error);
    char *path = lam_checkpoint_store_path(settings->store);
    if (rc == 0 && settings->verbose)
        lam_command_say("saved %s", path);
    if (rc == -1 && (tickets.signalled || strcmp(error.text, last_failure.text) != 0))
        lam_command_say("no checkpoint was taken, and the job goes on: %s", error.text);
    last_failure = rc == -1 ? error : (struct lam_error){""};
    for (size_t i = 0; i < tickets.count; i++)
        answer(&coordinator.channel, tickets.items[i], rc == 0, rc == 0 ? path : error.text);
    if (rc == 0 && tickets.signalled) {
        lam_error_set(&error, "SIG%s has stopped the job. The same command resumes it from %s",
                      sigabbrev_np(settings->signal), path);
        end_job(EX_TEMPFAIL, &error);
    }
    free(tickets.items);
    free(path);
    return rc != 0 || !stop;
}

/* Returns whether the job goes on. If a rank has ended, the daemons end it, except under --ft. */
static bool thaw(void)
{
    struct lam_error error;
    int rc = lam_freezer_thaw(&coordinator, &error);
    if (rc == -1 || rc == LAM_COORDINATOR_DAMAGED)
        end_job(rc == -1 ? EXIT_FAILURE : LAM_IMAGE_REFUSED, &error);
    else if (rc != 0 && outlives_ranks)
        end_job(LAM_IMAGE_REFUSED, &(struct lam_error){"a rank could not be restored"});
    is_restoring = rc != 0;
    return rc == 0;
}

static void *run(void *unused)
{
    bool going_on = !is_restoring || thaw();
    for (struct tickets tickets; going_on && await_checkpoint(&tickets);)
        going_on = take_checkpoint(tickets);
    return unused;
}

void lam_checkpoints_begin(const struct lam_checkpoint_options *options, const char *session,
                           uint64_t job, const struct lam_job *description)
{
    assert(!running);
    if (!options->directory)
        return;
    settings = options;
    takes_images = description->movable;
    outlives_ranks = description->tolerant;
    is_restoring = description->images != NULL;
    /* Attempts go on counting, since a rank of the last job may not have died yet. */
    coordinator = (struct lam_coordinator){
        .job = job,
        .nodes = lam_nodes_create(description->nodes, (size_t)description->size),
        .store = options->store,
        .manifest = options->manifest,
        .pause = pause_for,
        .has_lost_rank = has_lost_rank,
        .all_read_input = description->input_rank == LAM_JOB_ALL_RANKS,
        .attempt = coordinator.attempt};
    struct lam_error error;
    /* If the daemon is gone, the job's own connection is about to say so. */
    if (lam_channel_open(&coordinator.channel, session, &error) < 0)
        return;
    if (lam_thread_create(&thread, run, NULL) < 0) {
        lam_thread_explain(&error, "the thread that takes checkpoints");
        lam_command_fail("%s", error.text);
    }
    running = true;
}

void lam_checkpoints_take_request(const struct lam_checkpoint_options *options,
                                  struct lam_channel *channel, struct lam_wire *note)
{
    int64_t ticket = lam_wire_get_number(note);
    if (!options->directory) {
        answer(channel, ticket, false, "the job was started without --checkpoint-dir");
        return;
    }
    pthread_mutex_lock(&mutex);
    waiting.items = lam_reallocate(waiting.items, waiting.count + 1, sizeof ticket);
    waiting.items[waiting.count++] = ticket;
    waiting.stop |= lam_wire_get_number(note) != 0;
    pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&changed);
}

void lam_checkpoints_take_signal(void)
{
    pthread_mutex_lock(&mutex);
    waiting.signalled = true;
    pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&changed);
}

bool lam_checkpoints_has_thawed(void)
{
    return running && !is_restoring;
}

void lam_checkpoints_note_death(uint64_t job)
{
    /* A rank may die while others are still being started. */
    if (!running || job == coordinator.job)
        damaged_job = job;
}

void lam_checkpoints_end(void)
{
    if (!running)
        return;
    pthread_mutex_lock(&mutex);
    job_is_over = true;
    waiting.count = 0;
    waiting.stop = false;
    pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&changed);
    pthread_join(thread, NULL);
    lam_channel_close(&coordinator.channel);
    free(coordinator.nodes.ids);
    running = job_is_over = false;
    ending_status = 0;
}
