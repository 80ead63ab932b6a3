/* Has the file worker write this rank's file. */
#include "libmpi/cr/writer.h"

#include "libmpi/cr/attempt.h"
#include "libmpi/cr/log.h"
#include "libmpi/cr/module.h"
#include "libmpi/cr/usage.h"
#include "libmpi/io/worker.h"
#include "libmpi/p2p/wait.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The file worker owns all of this while the task is pending. */
static struct {
    struct lam_worker_task task;
    const char *directory;
    struct lam_stored *file;
    struct lam_stored_seal seal;
    bool failed;
    struct lam_error failure;
} writer = {.task.done.outcome = LAM_SUCCEEDED};

static bool has_started_log;

static bool is_idle(void *unused)
{
    (void)unused;
    return lam_transfer_done(&writer.task.done);
}

static void submit(void (*work)(struct lam_worker_task *task))
{
    assert(is_idle(NULL));
    writer.task.work = work;
    lam_worker_submit(&writer.task);
}

static void close_file(void)
{
    writer.failed = lam_stored_close(writer.file, &writer.seal, &writer.failure) < 0;
    writer.file = NULL;
}

static void write_memory(struct lam_worker_task *task)
{
    (void)task;
    char *folder = lam_format(LAM_CR_ATTEMPT_PATH, writer.directory, (uintmax_t)lam_attempt.number);
    char *path = lam_format(LAM_CR_RANK_PATH, folder, lam_self->name.rank);
    writer.file = lam_stored_create(path);
    lam_cr_module->save(writer.file);
    if (lam_stored_failure(writer.file))
        close_file();
    if (writer.failed && access(folder, F_OK) < 0 && errno == ENOENT)
        lam_error_set(&writer.failure, "%s is not shared with %s, and must be", writer.directory,
                      lam_self->host);
    free(path);
    free(folder);
}

static void write_log(struct lam_worker_task *task)
{
    (void)task;
    lam_log_write(writer.file);
    lam_usage_write(writer.file);
    close_file();
}

static void refuse_if_failed(void)
{
    if (writer.failed)
        lam_attempt_refuse("could not save: %s", writer.failure.text);
}

void lam_writer_save_memory(const char *directory)
{
    writer.directory = directory;
    submit(write_memory);
    lam_wait_until(is_idle, NULL, NULL);
    refuse_if_failed();
}

void lam_writer_start_log(void)
{
    assert(writer.file && !has_started_log);
    has_started_log = true;
    lam_usage_freeze();
    submit(write_log);
}

bool lam_writer_has_started_log(void)
{
    return has_started_log;
}

bool lam_writer_poll_log(void)
{
    if (!has_started_log || !is_idle(NULL))
        return false;
    refuse_if_failed();
    return true;
}

struct lam_stored_seal lam_writer_seal(void)
{
    return writer.seal;
}

bool lam_writer_reset(void)
{
    if (!is_idle(NULL))
        return false;
    if (writer.file) {
        lam_stored_fail(writer.file, "abandoned");
        close_file();
    }
    has_started_log = writer.failed = false;
    return true;
}
