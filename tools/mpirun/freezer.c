/* Gives the orders of a freeze, and commits the images. */
#include "tools/mpirun/freezer.h"

#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/system.h"
#include "tools/common/command/command.h"
#include "tools/mpirun/input.h"
#include "tools/mpirun/job_files.h"
#include "tools/mpirun/kept_commands.h"

#include <stdlib.h>

enum {
    AGAIN = 1,
    SILENT_WAIT_MS = 10000,
    BUSY_PATIENCE_MS = 60000,
    LONGEST_BUSY_PAUSE_MS = 20,
};

struct freezer {
    struct lam_coordinator *coordinator;
    struct lam_task_list tasks; /* From the latest poll. */
    struct lam_error *error;
};

static int too_late(const struct freezer *freezer)
{
    lam_error_set(freezer->error, "a rank of the job ended before the checkpoint");
    return LAM_COORDINATOR_TOO_LATE;
}

static int poll_ranks(struct freezer *freezer, uint32_t order)
{
    struct lam_coordinator *coordinator = freezer->coordinator;
    struct lam_query query = {coordinator->job, LAM_QUERY_FREEZE,
                              .directive.attempt = coordinator->attempt, .freeze_order = order};
    lam_task_list_destroy(&freezer->tasks);
    return lam_task_list_gather(&freezer->tasks, &coordinator->channel, coordinator->nodes, &query,
                                freezer->error);
}

static bool has_left(const struct lam_task *task)
{
    return task->phase == LAM_PHASE_FINALIZED || task->round > 0;
}

static int check_all_there(const struct freezer *freezer)
{
    bool ending = freezer->tasks.count < (size_t)freezer->coordinator->manifest->size;
    for (size_t i = 0; i < freezer->tasks.count; i++) {
        if (freezer->tasks.ranks[i].task.round > 0)
            return lam_error_set(freezer->error, LAM_COORDINATOR_LATER_PROGRAM);
        ending |= has_left(&freezer->tasks.ranks[i].task);
    }
    return ending ? too_late(freezer) : 0;
}

static const struct lam_task *find_unready(const struct freezer *freezer)
{
    for (size_t i = 0; i < freezer->tasks.count; i++) {
        const struct lam_task *task = &freezer->tasks.ranks[i].task;
        if (task->phase != LAM_PHASE_ACTIVE || task->stopped)
            return task;
    }
    return NULL;
}

/* No rank is held up while another has yet to start MPI. */
static int await_start(struct freezer *freezer)
{
    bool has_said = false;
    for (int64_t start_ms = lam_clock_ms();;) {
        if (poll_ranks(freezer, 0) < 0)
            return freezer->coordinator->channel.lost ? too_late(freezer) : -1;
        int rc = check_all_there(freezer);
        const struct lam_task *late = find_unready(freezer);
        if (rc != 0 || !late)
            return rc;
        if (!has_said && lam_clock_ms() - start_ms > SILENT_WAIT_MS) {
            lam_command_say("a checkpoint is waiting for rank %d to %s", late->rank,
                            late->stopped ? "be continued" : "start MPI");
            has_said = true;
        }
        if (!lam_coordinator_pause(freezer->coordinator, start_ms))
            return too_late(freezer);
    }
}

static bool all_have_obeyed(const struct freezer *freezer, uint32_t order)
{
    enum lam_freeze_command command = lam_freeze_command_of(order);
    for (size_t i = 0; i < freezer->tasks.count; i++) {
        const struct lam_task_report *rank = &freezer->tasks.ranks[i];
        struct lam_freeze freeze = lam_task_freeze(rank);
        bool is_out = command != LAM_FREEZE_BEGIN && !lam_freeze_is_on(&freeze);
        if (freeze.done != order && !is_out && !has_left(&rank->task))
            return false;
    }
    return true;
}

/* Returns what the gravest objection calls for. */
static int judge(const struct freezer *freezer)
{
    struct lam_freeze_report gravest = {0};
    for (size_t i = 0; i < freezer->tasks.count; i++) {
        const struct lam_task_report *rank = &freezer->tasks.ranks[i];
        struct lam_freeze_report report = lam_task_freeze(rank).report;
        if (report.objection <= gravest.objection)
            continue;
        gravest = report;
        lam_error_set(freezer->error, "rank %d %s", rank->task.rank, report.reason);
    }
    switch ((enum lam_freeze_objection)gravest.objection) {
    case LAM_FREEZE_WILLING:
        return 0;
    case LAM_FREEZE_BUSY:
        return AGAIN;
    case LAM_FREEZE_DAMAGED:
        return LAM_COORDINATOR_DAMAGED;
    case LAM_FREEZE_FINISHED:
        return too_late(freezer);
    case LAM_FREEZE_HAS_SAFE_POINTS:
        return LAM_COORDINATOR_HAS_SAFE_POINTS;
    default:
        return -1;
    }
}

/* Repeats an order until every rank that is left has carried it out. A node that is silent is
 * waited for, since its ranks may be frozen. If it stays so, the daemons end the job. */
static int command(struct freezer *freezer, enum lam_freeze_command what)
{
    struct lam_coordinator *coordinator = freezer->coordinator;
    uint32_t order = lam_freeze_order(++coordinator->orders, what);
    for (int64_t start_ms = lam_clock_ms();;) {
        int rc = poll_ranks(freezer, order);
        if ((rc == 0 || coordinator->has_lost_rank()) && all_have_obeyed(freezer, order))
            break;
        if (coordinator->channel.lost || !lam_coordinator_pause(coordinator, start_ms))
            return too_late(freezer);
    }
    int rc = check_all_there(freezer);
    return rc != 0 ? rc : judge(freezer);
}

/* The counts only grow. So if two in a row agree, there was a moment between them at which each
 * rank had those numbers, and all that had been sent had arrived. */
static int drain(struct freezer *freezer)
{
    bool was_quiet = false;
    for (uint32_t before = 0;;) {
        int rc = command(freezer, LAM_FREEZE_DRAIN);
        uint32_t sent = 0, arrived = 0;
        bool moving = false;
        for (size_t i = 0; i < freezer->tasks.count; i++) {
            struct lam_freeze_report report = lam_task_freeze(&freezer->tasks.ranks[i]).report;
            sent += report.sent;
            arrived += report.arrived;
            moving |= report.moving;
        }
        bool quiet = sent == arrived && !moving;
        if (rc != 0 || (quiet && was_quiet && sent == before))
            return rc;
        was_quiet = quiet;
        before = sent;
    }
}

/* Fills in what the manifest says of the images. */
static int collect(const struct freezer *freezer)
{
    struct lam_manifest *manifest = freezer->coordinator->manifest;
    uint64_t input_bytes = 0;
    for (int rank = 0; rank < manifest->size; rank++) {
        struct lam_freeze freeze = lam_task_freeze(&freezer->tasks.ranks[rank]);
        manifest->seals[rank] = freeze.report.seal;
        if (freezer->coordinator->all_read_input && rank > 0 && freeze.input_bytes != input_bytes)
            return lam_error_set(freezer->error,
                                 "ranks 0 and %d are at different places in the standard input",
                                 rank);
        input_bytes = LAM_MAX(input_bytes, freeze.input_bytes);
    }
    manifest->has_images = true;
    free(manifest->input.path);
    manifest->input = lam_input_locate(input_bytes);
    return 0;
}

static int commit(const struct freezer *freezer, const char *path)
{
    struct lam_coordinator *coordinator = freezer->coordinator;
    struct lam_manifest *manifest = coordinator->manifest;
    if (lam_commands_keep(coordinator->store->path, &manifest->commands, freezer->error) < 0)
        return -1;
    long before = coordinator->store->good;
    if (lam_checkpoint_store_commit(coordinator->store, path, manifest, freezer->error) < 0)
        return -1;
    lam_job_files_prune(coordinator->store, before);
    return 0;
}

static int save_images(struct freezer *freezer, const char *path)
{
    int rc = command(freezer, LAM_FREEZE_BEGIN);
    if (rc == 0)
        rc = drain(freezer);
    for (enum lam_freeze_command next = LAM_FREEZE_HALT; rc == 0 && next <= LAM_FREEZE_STOP; next++)
        rc = command(freezer, next);
    if (rc == 0)
        rc = lam_job_files_cut(freezer->coordinator->store, path, freezer->error);
    if (rc == 0 && (rc = command(freezer, LAM_FREEZE_SAVE)) != 0)
        lam_job_files_withdraw_cut(freezer->coordinator->store);
    return rc == 0 ? collect(freezer) : rc;
}

static void let_go(const struct freezer *freezer)
{
    struct lam_error ignored;
    struct freezer ending = {freezer->coordinator, .error = &ignored};
    command(&ending, LAM_FREEZE_CONTINUE);
    command(&ending, LAM_FREEZE_RELEASE);
    lam_task_list_destroy(&ending.tasks);
}

static int try_once(struct freezer *freezer, bool stays_frozen)
{
    int rc = await_start(freezer);
    if (rc != 0)
        return rc;
    char *path = lam_coordinator_begin_attempt(freezer->coordinator, freezer->error);
    if (!path)
        return -1;
    rc = save_images(freezer, path);
    if (!stays_frozen)
        let_go(freezer);
    if (rc == 0)
        rc = commit(freezer, path);
    if (stays_frozen && rc != 0)
        let_go(freezer);
    lam_path_remove(path);
    free(path);
    return rc;
}

int lam_freezer_save(struct lam_coordinator *coordinator, bool stays_frozen,
                     struct lam_error *error)
{
    struct freezer freezer = {coordinator, .error = error};
    int64_t deadline_ms = lam_clock_ms() + BUSY_PATIENCE_MS;
    int rc;
    /* A pause of random length keeps the attempts out of step with the program. */
    while ((rc = try_once(&freezer, stays_frozen)) == AGAIN && lam_clock_ms() < deadline_ms)
        coordinator->pause(1 + (int)(lam_random() % LONGEST_BUSY_PAUSE_MS));
    lam_task_list_destroy(&freezer.tasks);
    /* If they have filled the disk, the job needs the room back. */
    if (rc == -1)
        lam_checkpoint_store_prune(coordinator->store, coordinator->manifest->size);
    return rc == AGAIN ? -1 : rc;
}

int lam_freezer_thaw(struct lam_coordinator *coordinator, struct lam_error *error)
{
    struct freezer freezer = {coordinator, .error = error};
    int rc = command(&freezer, LAM_FREEZE_HALT);
    if (rc == 0)
        rc = lam_job_files_check(coordinator->store, error);
    if (rc == 0)
        rc = command(&freezer, LAM_FREEZE_CONTINUE);
    if (rc == 0)
        command(&freezer, LAM_FREEZE_RELEASE);
    lam_task_list_destroy(&freezer.tasks);
    return rc;
}
