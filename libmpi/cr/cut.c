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
#include "libmpi/cr/writer.h"
#include "libmpi/p2p/wait.h"

#include <stdarg.h>
#include <stdlib.h>

struct lam_attempt lam_attempt;
const struct lam_cr_ops *lam_cr_module;
bool lam_cr_was_called;

static const char *directory;             /* That checkpoints are written to. */
static const char *checkpoint;            /* That this run restores, or NULL in a fresh start. */
static uint64_t safe_points;              /* How many the program has reached. */
static uint64_t next_slow_safe_point = 1; /* The next that has work to do, or 0. */
static bool counts_steps = true;          /* The sampling or the audit needs the next safe point. */
static bool restore_called;
static bool finishing; /* No safe point will follow. */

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

static void cut(void)
{
    lam_inventory_take();
    if (lam_attempt.stage != LAM_CR_DUE)
        return;
    lam_markers_send(LAM_CR_CUT);
    lam_usage_sample_after_cut();
    lam_writer_save_memory(directory);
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

static __attribute__((cold, noinline)) void pass_safe_point(void)
{
    lam_cr_was_called = true;
    if (safe_points == 1 && checkpoint && !restore_called)
        lam_runtime_reject_checkpoint("the program came to a safe point without calling "
                                      "MPIX_Checkpoint_restore");
    if (safe_points == 1)
        lam_replay_check_leftovers();
    bool auditing = lam_audit_pass();
    counts_steps = lam_usage_pass(safe_points) || auditing;
    next_slow_safe_point = counts_steps ? safe_points + 1 : lam_attempt.cut;
    /* A restart will not print again what the program has printed so far, and the job may be
     * stopped as soon as this rank has cut. The attempt may be given up during the flush. */
    if (is_at_cut())
        lam_work_aside(flush_streams, NULL, NULL);
    if (is_at_cut())
        cut();
}

int lam_checkpoint(void)
{
    if (LAM_UNLIKELY(++safe_points == next_slow_safe_point))
        pass_safe_point();
    return MPI_SUCCESS;
}

int lam_checkpoint_restore(bool *restored)
{
    lam_cr_was_called = true;
    if (safe_points > 0)
        return lam_fail(MPI_ERR_OTHER, "it must come before the first MPIX_Checkpoint");
    /* A fresh run fails too, or the mistake would come to light only when a restart is needed. */
    char *unfinished = lam_cr_module && !restore_called ? lam_inventory_unfinished() : NULL;
    if (unfinished) {
        int rc = lam_fail(MPI_ERR_REQUEST, "this rank has %s. Start it afterwards", unfinished);
        free(unfinished);
        return rc;
    }
    *restored = checkpoint != NULL;
    int rc = checkpoint ? lam_replay_start(checkpoint) : MPI_SUCCESS;
    if (rc == MPI_SUCCESS && lam_cr_module && !restore_called)
        lam_usage_begin();
    restore_called |= rc == MPI_SUCCESS;
    return rc;
}

/* Returns false while the writer still needs what is left of the attempt. */
static bool end_attempt(void)
{
    lam_attempt.stage = LAM_CR_RESTING;
    if (!lam_writer_reset())
        return false;
    lam_inventory_forget();
    lam_log_forget();
    lam_usage_rest();
    lam_markers_forget();
    return true;
}

/* A restart takes no checkpoint until it has caught up with the one that it came from. */
static void begin_attempt(uint64_t number)
{
    bool ready = !checkpoint || (restore_called && !lam_replay_is_unfinished());
    if (number != lam_attempt.number && ready && end_attempt())
        lam_attempt = (struct lam_attempt){.number = number, .stage = LAM_CR_WATCHING};
}

/* mpirun repeats this directive until the rank has cut and its markers have arrived. */
static void cut_at(uint64_t safe_point)
{
    /* If this rank has passed the cut unawares, what it has refused did not really cross it. */
    if (lam_attempt.stage == LAM_CR_REFUSED && !lam_attempt.cut && safe_points >= safe_point)
        lam_attempt.stage = LAM_CR_MISSED;
    if (lam_attempt.stage == LAM_CR_WATCHING) {
        lam_replay_end();
        lam_attempt.cut = safe_point;
        next_slow_safe_point = counts_steps ? safe_points + 1 : safe_point;
        lam_attempt.stage = safe_points < safe_point ? LAM_CR_DUE : LAM_CR_MISSED;
    }
    if (lam_attempt.stage == LAM_CR_SAVED && lam_markers_echoed())
        lam_attempt.stage = LAM_CR_FLUSHED;
}

/* mpirun repeats this directive until the file is closed. */
static void seal(void)
{
    if (lam_attempt.stage == LAM_CR_FLUSHED)
        lam_markers_send(LAM_CR_ENDED);
    if (lam_attempt.stage == LAM_CR_ENDED && !lam_writer_has_started_log() && lam_log_complete())
        lam_writer_start_log();
    if (lam_writer_poll_log() && lam_attempt.stage == LAM_CR_ENDED)
        lam_attempt.stage = LAM_CR_SEALED;
}

static void carry_out(const struct lam_cr_directive *directive)
{
    if (directive->command == LAM_CR_WATCH)
        begin_attempt(directive->attempt);
    else if (directive->command == LAM_CR_CUT_AT)
        cut_at(directive->cut);
    else if (directive->command == LAM_CR_SEAL)
        seal();
    else if (directive->attempt == lam_attempt.number)
        end_attempt();
    if (finishing && lam_attempt.stage < LAM_CR_CUT)
        lam_attempt.stage = LAM_CR_FINISHED;
    lam_cr_review_subscriptions();
}

void lam_cr_take_directive(const struct lam_cr_directive *directive, struct lam_snapshot *snapshot)
{
    if (lam_cr_module)
        carry_out(directive);
    struct lam_cr_report head = {.stage = lam_attempt.stage, .safe_points = safe_points};
    if (lam_attempt.stage == LAM_CR_SEALED)
        head.seal = lam_writer_seal();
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
    if (!module->ops)
        return 0;
    lam_cr_module = module->ops;
    directory = lam_format("%s", wanted);
    const char *restart = lam_runtime_checkpoint_path(LAM_ENV_RESTART);
    checkpoint = restart ? lam_format("%s", restart) : NULL;
    lam_markers_open();
    lam_cr_review_subscriptions();
    return 0;
}

bool lam_cr_is_finishing(void)
{
    return finishing;
}

void lam_cr_finish(void)
{
    finishing = true;
    lam_replay_wait_for_early();
}
