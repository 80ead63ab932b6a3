/* Safe points, and the course of an attempt on one rank. */
#include "api/cr.h"
#include "liblam/settings/ssi.h"
#include "libmpi/core/streams.h"
#include "libmpi/cr/attempt.h"
#include "libmpi/cr/audit.h"
#include "libmpi/cr/cr.h"
#include "libmpi/cr/events.h"
#include "libmpi/cr/inventory.h"
#include "libmpi/cr/log.h"
#include "libmpi/cr/marker.h"
#include "libmpi/cr/module.h"
#include "libmpi/cr/replay.h"
#include "libmpi/io/worker.h"
#include "libmpi/p2p/wait.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

struct lam_attempt lam_attempt;
const struct lam_cr_ops *lam_cr_module;

static const char *directory, *checkpoint; /* To write to, and to restore; or NULL. */
static uint64_t safe_points;               /* That the program has reached. */
static uint64_t due = 1;                   /* The next that needs attention, or 0. */
static bool wants_each = true;             /* Whatever the cut, the next one needs attention. */
static bool restore_called;
static bool finishing; /* No safe point will follow. */

/* The file worker does the writing, and has all this while its task is pending. It takes no
 * signals, so a limit on the size of files is an error like any other. */
static struct {
    struct lam_worker_task task;
    struct lam_stored *file;
    struct lam_stored_seal seal;
    bool sealing, failed;
    struct lam_error failure;
} writer = {.task.done.outcome = LAM_SUCCEEDED};

void lam_attempt_refuse(const char *format, ...)
{
    if (!lam_attempt_is_between(LAM_CR_WATCHING, LAM_CR_ENDED))
        return;
    va_list values;
    va_start(values, format);
    lam_error_vset(&lam_attempt.refusal, format, values);
    va_end(values);
    lam_attempt.stage = LAM_CR_REFUSED;
}

static bool writer_is_idle(void *unused)
{
    (void)unused;
    return lam_transfer_done(&writer.task.done);
}

static void start_writer(void (*work)(struct lam_worker_task *task))
{
    writer.task.work = work;
    lam_worker_submit(&writer.task);
}

static void close_file(struct lam_worker_task *task)
{
    (void)task;
    writer.failed = lam_stored_close(writer.file, &writer.seal, &writer.failure) < 0;
    writer.file = NULL;
}

static void write_memory(struct lam_worker_task *task)
{
    char *folder = lam_format(LAM_CR_ATTEMPT_PATH, directory, (uintmax_t)lam_attempt.number);
    char *path = lam_format(LAM_CR_RANK_PATH, folder, lam_self->name.rank);
    writer.file = lam_stored_create(path);
    lam_cr_module->save(writer.file);
    if (lam_stored_failure(writer.file))
        close_file(task);
    if (writer.failed && access(folder, F_OK) < 0 && errno == ENOENT)
        lam_error_set(&writer.failure, "%s is not shared with %s, and must be", directory,
                      lam_self->host);
    free(path);
    free(folder);
}

static void write_log(struct lam_worker_task *task)
{
    lam_log_write(writer.file);
    lam_usage_write(writer.file);
    close_file(task);
}

static void check_writer(void)
{
    if (writer.failed)
        lam_attempt_refuse("could not save: %s", writer.failure.text);
}

static void cut(void)
{
    lam_inventory_take();
    if (lam_attempt.stage != LAM_CR_DUE)
        return;
    lam_markers_send(LAM_CR_CUT);
    lam_usage_sample_after_cut();
    start_writer(write_memory);
    lam_wait_until(writer_is_idle, NULL, NULL);
    check_writer();
    if (lam_attempt.stage == LAM_CR_CUT)
        lam_markers_send(LAM_CR_SAVED);
}

static void flush_streams(void *unused)
{
    (void)unused;
    lam_flush_streams();
}

static bool is_at_cut(void)
{
    return lam_attempt.stage == LAM_CR_DUE && safe_points == lam_attempt.cut;
}

static __attribute__((cold, noinline)) int attend(void)
{
    if (safe_points == 1 && checkpoint && !restore_called)
        lam_runtime_reject_checkpoint("the program came to a safe point without calling "
                                      "MPIX_Checkpoint_restore");
    if (safe_points == 1)
        lam_replay_check_claimed();
    bool auditing = lam_audit_pass();
    wants_each = lam_usage_pass(safe_points) || auditing;
    due = wants_each ? safe_points + 1 : lam_attempt.cut;
    /* A restart will not print again what the program has printed so far, and the job may be
     * stopped as soon as this rank has cut. The attempt may be given up during the flush. */
    if (is_at_cut())
        lam_work_aside(flush_streams, NULL, NULL);
    if (is_at_cut())
        cut();
    return MPI_SUCCESS;
}

int lam_checkpoint(void)
{
    return LAM_LIKELY(++safe_points != due) ? MPI_SUCCESS : attend();
}

int lam_checkpoint_restore(bool *restored)
{
    if (safe_points > 0)
        return lam_fail(MPI_ERR_OTHER, "it must come before the first MPIX_Checkpoint");
    /* A fresh run fails too, or the mistake would come to light only when a restart is needed. */
    char *unfinished = lam_cr_module && !restore_called ? lam_inventory_unfinished() : NULL;
    if (unfinished) {
        int rc = lam_fail(MPI_ERR_REQUEST, "this rank has %s. Start it afterwards", unfinished);
        free(unfinished);
        return rc;
    }
    *restored = checkpoint;
    int rc = checkpoint ? lam_replay_start(checkpoint) : MPI_SUCCESS;
    if (rc == MPI_SUCCESS && lam_cr_module && !restore_called)
        lam_usage_begin();
    restore_called |= rc == MPI_SUCCESS;
    return rc;
}

/* Returns false while the writer still needs what is left of the attempt. */
static bool rest(void)
{
    lam_attempt.stage = LAM_CR_RESTING;
    if (!writer_is_idle(NULL))
        return false;
    if (writer.file) {
        lam_stored_fail(writer.file, "abandoned");
        close_file(NULL);
    }
    writer.sealing = writer.failed = false;
    lam_inventory_forget();
    lam_log_forget();
    lam_usage_rest();
    lam_markers_forget();
    return true;
}

static void watch(uint64_t number)
{
    bool ready = !checkpoint || (restore_called && !lam_replay_is_unfinished());
    if (number != lam_attempt.number && ready && rest())
        lam_attempt = (struct lam_attempt){.number = number, .stage = LAM_CR_WATCHING};
}

static void aim(uint64_t safe_point)
{
    /* If this rank has passed the cut unawares, what it has refused did not really cross it. */
    if (lam_attempt.stage == LAM_CR_REFUSED && !lam_attempt.cut && safe_points >= safe_point)
        lam_attempt.stage = LAM_CR_MISSED;
    if (lam_attempt.stage == LAM_CR_WATCHING) {
        lam_replay_end();
        lam_attempt.cut = safe_point;
        due = wants_each ? safe_points + 1 : safe_point;
        lam_attempt.stage = safe_points < safe_point ? LAM_CR_DUE : LAM_CR_MISSED;
    }
    if (lam_attempt.stage == LAM_CR_SAVED && lam_markers_echoed())
        lam_attempt.stage = LAM_CR_FLUSHED;
}

static void seal(void)
{
    if (lam_attempt.stage == LAM_CR_FLUSHED)
        lam_markers_send(LAM_CR_ENDED);
    if (lam_attempt.stage == LAM_CR_ENDED && !writer.sealing && lam_log_complete()) {
        writer.sealing = true;
        lam_usage_freeze();
        start_writer(write_log);
    }
    if (!writer.sealing || !writer_is_idle(NULL))
        return;
    check_writer();
    if (lam_attempt.stage == LAM_CR_ENDED)
        lam_attempt.stage = LAM_CR_SEALED;
}

static void follow(const struct lam_cr_order *order)
{
    if (order->command == LAM_CR_WATCH)
        watch(order->attempt);
    else if (order->command == LAM_CR_CUT_AT)
        aim(order->cut);
    else if (order->command == LAM_CR_SEAL)
        seal();
    else if (order->attempt == lam_attempt.number)
        rest();
    if (finishing && lam_attempt.stage < LAM_CR_CUT)
        lam_attempt.stage = LAM_CR_FINISHED;
    lam_cr_review_subscriptions();
}

void lam_cr_take_order(const struct lam_cr_order *order, struct lam_snapshot *snapshot)
{
    if (lam_cr_module)
        follow(order);
    struct lam_cr_report head = {.stage = lam_attempt.stage, .safe_points = safe_points};
    if (lam_attempt.stage == LAM_CR_SEALED)
        head.seal = writer.seal;
    if (!lam_cr_module) {
        head.stage = LAM_CR_REFUSED;
        lam_error_set(&lam_attempt.refusal,
                      "has lost " LAM_ENV_CHECKPOINTS " from its environment");
    }
    struct lam_wire report = {0};
    lam_wire_put_raw(&report, &head, sizeof head);
    if (head.stage == LAM_CR_REFUSED)
        lam_wire_put_text(&report, lam_attempt.refusal.text);
    if (head.stage == LAM_CR_SEALED)
        lam_inventory_put_tallies(&report);
    snapshot->contents = lam_duplicate(report.bytes, report.length, 1);
    snapshot->content_bytes = report.length;
    lam_wire_destroy(&report);
}

int lam_cr_open(struct lam_error *error)
{
    finishing = false;
    const char *wanted = lam_cr_module ? NULL : lam_runtime_checkpoint_path(LAM_ENV_CHECKPOINTS);
    if (!wanted)
        return 0;
    const struct lam_ssi_module *module = lam_ssi_select(LAM_SSI_CR, lam_self, error);
    if (!module)
        return -1;
    lam_cr_module = module->ops;
    directory = lam_format("%s", wanted);
    const char *restart = lam_runtime_checkpoint_path(LAM_ENV_RESTART);
    checkpoint = restart ? lam_format("%s", restart) : NULL;
    lam_markers_open();
    lam_cr_review_subscriptions();
    return 0;
}

void lam_cr_finish(void)
{
    finishing = true;
    lam_replay_wait_for_early();
}
