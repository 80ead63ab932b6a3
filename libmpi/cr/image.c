/* The `image` module, which saves a rank's whole process. liblam/protocol/freeze.h has the course
 * of a checkpoint, and all of this runs in the helper thread.
 *
 * The library's objects are plain memory, so a transfer or a collective that is under way needs no
 * care: once no frame is on its way, the transports can be exchanged beneath it. */
#include "liblam/image/journal/journal.h"
#include "liblam/protocol/checkpoint.h"
#include "liblam/protocol/note.h"
#include "liblam/protocol/safe_points.h"
#include "liblam/rank/moving.h"
#include "liblam/settings/ssi.h"
#include "liblam/util/system.h"
#include "libmpi/cr/cr.h"
#include "libmpi/cr/module.h"
#include "libmpi/cr/shared_windows.h"
#include "libmpi/gpu/driver.h"
#include "libmpi/p2p/p2p.h"
#include "rpi/engine/detach.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { POLL_PAUSE_NS = 100000 };

static const struct lam_ssi_module image = {.kind = LAM_SSI_CR, .name = "image", .priority = 5};
LAM_SSI_REGISTER(image);

#define WRAPPED                                                                                    \
    "is the child of a script or another command, which cannot be saved. Have that start it with " \
    "exec, or give -ssi cr_drop_wrapper 1 if a restart can do without the rest of it"

static long drops_wrappers;
static long allows_any_clock;             /* The daemon reads it, as it starts the restorer. */
static long allows_any_files, copy_limit; /* mpirun reads these. */
static const struct lam_ssi_param params[] = {
    {.name = "any_clock",
     .value = &allows_any_clock,
     .max = 1,
     .help = "1 lets a restart set the monotonic clock back, and needs no time namespace"},
    {.name = "any_files",
     .value = &allows_any_files,
     .max = 1,
     .help = "1 lets a restart go on, with a warning, where it cannot put a closed file back"},
    {.name = "copy_limit",
     .value = &copy_limit,
     .initial = LAM_JOURNAL_COPY_LIMIT,
     .max = LONG_MAX,
     .help = "Bytes of the largest file that is copied before the job overwrites it"},
    {.name = "drop_wrapper",
     .value = &drops_wrappers,
     .max = 1,
     .help = "1 saves a rank without the script that has started it, whose rest a restart lacks"},
    {0},
};
static const struct lam_ssi_module restarts = {.kind = LAM_SSI_CR, .params = params};
LAM_SSI_REGISTER(restarts);

/* What the orders so far have done, and so what CONTINUE must undo. */
struct freezing {
    bool polls, detached, has_runtime, stopped;
    struct lam_runtime_ties ties;
    struct lam_image_range *ranges;
    struct lam_image_request request;
    const struct lam_image_handover *handover; /* Once this is a restored process. */
    /* Likewise, in the one rank that is to name them. */
    const char *lost_descriptors, *parted_descriptors;
    char directory[PATH_MAX], path[PATH_MAX]; /* The attempt's, and the image's. */
};

static bool is_held_by_wrapper(void)
{
    return lam_runtime_is_wrapped() && !drops_wrappers;
}

static void remark(char *text)
{
    lam_runtime_note(LAM_WIRE(LAM_NUMBER(LAM_NOTE_REMARK), LAM_TEXT(text)));
    free(text);
}

void lam_cr_open_images(void)
{
    static bool is_open;
    if (is_open || !lam_self->movable)
        return;
    is_open = true;
    lam_image_init();
    /* The first checkpoint may be due only when the job's time has run out. */
    if (lam_self->name.rank == 0 && is_held_by_wrapper() &&
        !(lam_cr_module && lam_program_has_safe_points("/proc/self/exe")))
        remark(lam_format("checkpoints will be refused, since rank 0 " WRAPPED ". If a library "
                          "has MPIX_Checkpoint calls, give -ssi cr self"));
}

static struct lam_freeze_report *report(void)
{
    return &lam_runtime_freeze()->report;
}

static LAM_PRINTF(2, 3) void object(enum lam_freeze_objection objection, const char *format, ...)
{
    if (report()->objection >= (int32_t)objection)
        return;
    report()->objection = (int32_t)objection;
    va_list values;
    va_start(values, format);
    vsnprintf(report()->reason, sizeof report()->reason, format, values);
    va_end(values);
}

static void refuse(int rc, const struct lam_error *error)
{
    object(rc == LAM_IMAGE_BUSY ? LAM_FREEZE_BUSY : LAM_FREEZE_REFUSED, "cannot be saved: %s",
           error->text);
}

static void begin(struct freezing *freezing)
{
    *report() = (struct lam_freeze_report){0};
    const char *directory = lam_runtime_checkpoint_path(LAM_ENV_CHECKPOINTS);
    if (lam_cr_module && lam_cr_was_called)
        object(LAM_FREEZE_HAS_SAFE_POINTS, "has safe points");
    if (lam_cr_is_finishing() && !lam_runtime_is_in_fence())
        object(LAM_FREEZE_FINISHED, "is closing MPI");
    if (!directory)
        object(LAM_FREEZE_REFUSED, "has lost " LAM_ENV_CHECKPOINTS " from its environment");
    if (is_held_by_wrapper())
        object(LAM_FREEZE_REFUSED, WRAPPED);
    if (lam_runtime_why_unmovable())
        object(LAM_FREEZE_REFUSED, "%s", lam_runtime_why_unmovable());
    if (lam_gpu_look() && lam_gpu->is_started())
        object(LAM_FREEZE_REFUSED, "cannot be saved: it holds a device, since it has started the "
                                   "driver of a GPU");
    if (lam_engine_is_known_outside(&lam_engine))
        object(LAM_FREEZE_REFUSED, "has spawned or connected to another job, or has opened a port, "
                                   "and only a job that keeps to itself can be saved");
    if (report()->objection)
        return;
    snprintf(freezing->directory, sizeof freezing->directory, LAM_CR_ATTEMPT_PATH, directory,
             (uintmax_t)lam_runtime_freeze()->attempt);
    if (snprintf(freezing->path, sizeof freezing->path, LAM_CR_RANK_PATH, freezing->directory,
                 lam_self->name.rank) >= PATH_MAX)
        object(LAM_FREEZE_REFUSED, "cannot be saved: the directory's path is too long");
    else if (access(freezing->directory, F_OK) < 0 && errno == ENOENT)
        object(LAM_FREEZE_REFUSED, "cannot be saved: %s is not shared with %s, and must be",
               directory, lam_self->host);
    freezing->polls = true;
}

static void count_frames(struct freezing *freezing)
{
    (void)freezing;
    lam_rpi_poll(&lam_engine);
    struct lam_engine_traffic traffic = lam_engine_count_traffic(&lam_engine);
    report()->sent = traffic.sent;
    report()->arrived = traffic.arrived;
    report()->moving = traffic.moving;
}

static void check_steps(void)
{
    if (lam_uncuttable_steps > 0)
        object(LAM_FREEZE_BUSY, "keeps being found as it locks a file, makes or frees a shared "
                                "window, or splits a communicator by type");
}

static void halt(struct freezing *freezing)
{
    freezing->polls = false;
    if (!freezing->handover)
        check_steps();
}

static void show_progress(uint64_t written_bytes, uint64_t total_bytes, void *unused)
{
    (void)unused;
    report()->written_bytes = written_bytes;
    report()->image_bytes = total_bytes;
}

static void describe_image(struct freezing *freezing)
{
    const struct lam_runtime_ties *ties = &freezing->ties;
    size_t count;
    freezing->ranges = lam_shared_windows_list(ties->range_count, &count);
    memcpy(freezing->ranges + count, ties->ranges, ties->range_count * sizeof *ties->ranges);
    freezing->request =
        (struct lam_image_request){.path = freezing->path,
                                   .copies = "../" LAM_CR_COPIES,
                                   .descriptors = ties->descriptors,
                                   .descriptor_count = LAM_LENGTH(ties->descriptors),
                                   .ranges = freezing->ranges,
                                   .range_count = count + ties->range_count,
                                   .given = ties->given,
                                   .given_count = ties->given_count,
                                   .progress = show_progress};
}

static void stop(struct freezing *freezing)
{
    lam_messages_detach();
    lam_engine_detach(&lam_engine);
    freezing->detached = true;
    freezing->has_runtime = lam_runtime_lock(&freezing->ties);
    if (!freezing->has_runtime) {
        object(LAM_FREEZE_BUSY, "keeps being found as it waits for its daemon");
        return;
    }
    describe_image(freezing);
    struct lam_error error;
    int rc = lam_image_stop(&error);
    freezing->stopped = rc == 0;
    check_steps();
    if (rc == 0 && !report()->objection)
        rc = lam_image_check(&freezing->request, &error);
    if (rc < 0)
        refuse(rc, &error);
}

static void refuse_restart(int rc, const struct lam_error *error)
{
    object(rc == LAM_WINDOWS_DAMAGED ? LAM_FREEZE_DAMAGED : LAM_FREEZE_REFUSED,
           "cannot be restored: %s", error->text);
}

static void arrive(struct freezing *freezing, const struct lam_image_result *result)
{
    struct lam_error error;
    const struct lam_image_handover *handover = freezing->handover = result->handover;
    if (lam_self->local_rank == 0 && *result->lost_descriptors)
        freezing->lost_descriptors = result->lost_descriptors;
    if (lam_self->local_rank == 0 && lam_self->size > 1 && *result->parted_descriptors)
        freezing->parted_descriptors = result->parted_descriptors;
    if (lam_runtime_enter_page(handover, &error) < 0) {
        lam_error_append(&error, "\n");
        lam_write_all(STDERR_FILENO, error.text, strlen(error.text));
        _exit(EXIT_FAILURE);
    }
    int rc = lam_shared_windows_load(lam_handover_find(handover, LAM_ENV_RESTART), &error);
    if (rc == 0)
        rc = lam_image_follow_journal(lam_handover_find(handover, LAM_ENV_CHECKPOINTS), &error);
    if (rc < 0)
        refuse_restart(rc, &error);
}

static void save(struct freezing *freezing)
{
    assert(freezing->stopped);
    struct lam_error error;
    struct lam_image_result result;
    int rc = lam_image_follow_journal(lam_runtime_checkpoint_path(LAM_ENV_CHECKPOINTS), &error);
    if (rc == 0)
        rc = lam_shared_windows_save(freezing->directory, &error);
    if (rc == 0)
        rc = lam_image_save(&freezing->request, &result, &error);
    if (rc < 0)
        refuse(-1, &error);
    else if (rc == LAM_IMAGE_SAVED)
        report()->seal = result.seal;
    else
        arrive(freezing, &result);
}

/* Only the RPI may change. The ranks are at different points of their collectives, and so would not
 * agree on when those change. */
static int take_settings(const struct lam_image_handover *handover, struct lam_error *error)
{
    size_t count;
    const struct lam_ssi_entry *entries = lam_ssi_entries(&count);
    for (size_t i = 0; i < count; i++) {
        char *variable = lam_format("LAM_MPI_SSI_%s", entries[i].name);
        const char *value = lam_handover_find(handover, variable);
        free(variable);
        if (value && entries[i].kind == LAM_SSI_RPI &&
            lam_ssi_change(i, value, "environment", error) < 0)
            return lam_error_append(error, ". An image has only the modules that its job loaded");
    }
    return 0;
}

/* A restored rank that fails here has no way back, and mpirun ends the job. */
static void go_on(struct freezing *freezing)
{
    const struct lam_image_handover *handover = freezing->handover;
    struct lam_error error;
    if (handover && lam_shared_windows_attach(&error) < 0) {
        refuse_restart(-1, &error);
        return;
    }
    /* If the checkpoint has failed, the journal is back in its last epoch. Either will do. */
    if (freezing->stopped && !handover)
        lam_image_follow_journal(lam_runtime_checkpoint_path(LAM_ENV_CHECKPOINTS), &error);
    if (freezing->stopped)
        lam_image_continue();
    int rc = handover ? lam_runtime_rejoin(handover, &error) : 0;
    if (freezing->has_runtime)
        lam_runtime_unlock();
    if (rc == 0 && freezing->lost_descriptors)
        remark(
            lam_format("the job goes on without these descriptors, which mpirun had inherited: %s",
                       freezing->lost_descriptors));
    if (rc == 0 && freezing->parted_descriptors)
        remark(lam_format("each rank now has an offset of its own in these descriptors, which "
                          "matters if several ranks use one: %s",
                          freezing->parted_descriptors));
    if (rc == 0 && handover)
        rc = take_settings(handover, &error);
    if (rc == 0 && freezing->detached)
        rc = lam_engine_attach(&lam_engine, &error);
    if (rc == 0)
        rc = lam_shared_windows_check_rpi(&error);
    if (rc < 0 && handover)
        refuse_restart(rc, &error);
    else if (rc < 0)
        lam_runtime_abort(EXIT_FAILURE, error.text);
}

static void release(struct freezing *freezing)
{
    lam_shared_windows_settle();
    free(freezing->ranges);
    lam_engine_let_sleep(&lam_engine);
    lam_engine_end_visit(&lam_engine);
}

static uint32_t await_order(const struct freezing *freezing)
{
    struct lam_freeze *freeze = lam_runtime_freeze();
    uint32_t done = freeze->done, order;
    while ((order = freeze->order) == done) {
        if (freezing->polls && lam_rpi_poll(&lam_engine))
            continue;
        syscall(SYS_futex, &freeze->order, FUTEX_WAIT, done,
                freezing->polls ? &(struct timespec){.tv_nsec = POLL_PAUSE_NS} : NULL, NULL, 0);
    }
    return order;
}

void lam_cr_freeze(void)
{
    static void (*const steps[LAM_FREEZE_COMMANDS])(struct freezing *) = {
        [LAM_FREEZE_BEGIN] = begin,    [LAM_FREEZE_DRAIN] = count_frames,
        [LAM_FREEZE_HALT] = halt,      [LAM_FREEZE_STOP] = stop,
        [LAM_FREEZE_SAVE] = save,      [LAM_FREEZE_CONTINUE] = go_on,
        [LAM_FREEZE_RELEASE] = release};
    if (!lam_freeze_is_on(lam_runtime_freeze()))
        return;
    lam_engine_begin_visit(&lam_engine, true);
    lam_engine_keep_awake(&lam_engine);
    struct freezing freezing = {0};
    for (enum lam_freeze_command command = LAM_FREEZE_NONE; command != LAM_FREEZE_RELEASE;) {
        uint32_t order = await_order(&freezing);
        command = lam_freeze_command_of(order);
        steps[command](&freezing);
        /* The daemon of a restored rank never gave the order to save. */
        if (command != LAM_FREEZE_SAVE || !freezing.handover)
            lam_runtime_freeze()->done = order;
    }
}
