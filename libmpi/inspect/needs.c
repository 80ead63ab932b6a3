/* Puts a rank's long wait into a snapshot. Whatever is in doubt becomes an unknown need. */
#include "libmpi/inspect/needs.h"

#include "liblam/util/array.h"
#include "libmpi/ft/agreement.h"
#include "libmpi/inspect/check.h"
#include "libmpi/inspect/site.h"
#include "libmpi/io/worker.h"
#include "libmpi/start/lifetime.h"
#include "rpi/engine/inspect.h"
#include "rpi/engine/progress_thread.h"
#include "rpi/engine/wait.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

/* Past the first few, needs that differ only in their tags are left out. */
enum { DETAILED_NEEDS = 16, MOST_NEEDS = 512 };

struct stalled {
    const struct lam_transfer *transfer;
    int process;
};

struct lam_needs {
    struct lam_snapshot *snapshot;
    struct stalled *stalled; /* By address. */
    size_t stalled_count;
    int processes[MOST_NEEDS]; /* Of each need. */
    bool overflowed;
};

static bool threads_allowed;

void lam_needs_allow_threads(void)
{
    threads_allowed = true;
}

static void add_rank(struct lam_rank_span **spans, int *count, int first_span, int rank)
{
    if (*count > first_span && (*spans)[*count - 1].last == rank - 1)
        (*spans)[*count - 1].last = rank;
    else
        *LAM_ARRAY_APPEND(*spans, *count) = (struct lam_rank_span){rank, rank};
}

static void add_group(struct lam_rank_span **spans, int *count, const struct lam_group *group)
{
    for (int i = 0, first_span = *count; i < group->size; i++)
        if (group->processes[i] < lam_self->size)
            add_rank(spans, count, first_span, group->processes[i]);
}

static bool is_repeat(const struct lam_needs *needs, const struct lam_need *need, int process)
{
    int count = needs->snapshot->need_count;
    for (int i = 0; i < count; i++) {
        const struct lam_need *other = &needs->snapshot->needs[i];
        if (needs->processes[i] == process && other->kind == need->kind &&
            other->background == need->background && other->context == need->context &&
            (other->tag == need->tag || count >= DETAILED_NEEDS))
            return true;
    }
    return false;
}

/* The need is of `process` or, with LAM_ANY, of the communicator that its context names. */
static void add(struct lam_needs *needs, struct lam_need need, int process)
{
    struct lam_snapshot *snapshot = needs->snapshot;
    if (is_repeat(needs, &need, process))
        return;
    if (snapshot->need_count == MOST_NEEDS) {
        /* If the wait needs all, then some of its needs are enough to prove that it is stuck. */
        needs->overflowed |= need.background || !snapshot->standing.needs_all;
        return;
    }
    const struct lam_comm *comm = need.context ? lam_comm_of_context(need.context) : NULL;
    snprintf(need.comm, sizeof need.comm, "%.31s", comm ? lam_comm_label(comm) : "?");
    need.first_span = snapshot->span_count;
    if (need.kind == LAM_NEED_FENCE) {
        add_rank(&snapshot->spans, &snapshot->span_count, need.first_span, 0);
        snapshot->spans[need.first_span].last = lam_self->size - 1;
    } else if (process != LAM_ANY && process < lam_self->size) {
        add_rank(&snapshot->spans, &snapshot->span_count, need.first_span, process);
    } else if (process == LAM_ANY && comm && lam_group_is_within_job(comm->remote)) {
        add_group(&snapshot->spans, &snapshot->span_count, comm->remote);
    } else if (need.kind != LAM_NEED_PARTS) {
        need.kind = LAM_NEED_UNKNOWN;
    }
    need.span_count = snapshot->span_count - need.first_span;
    needs->processes[snapshot->need_count] = process;
    *LAM_ARRAY_APPEND(snapshot->needs, snapshot->need_count) = need;
}

static struct lam_need need_of_envelope(const struct lam_envelope *envelope)
{
    int tag = envelope->tag == LAM_ANY ? LAM_RECORD_ANY : envelope->tag;
    return (struct lam_need){.kind = LAM_NEED_RECEIVE,
                             .context = envelope->context,
                             .tag = envelope->lane == LAM_LANE_P2P ? tag : LAM_RECORD_NONE};
}

static void add_stalled(struct lam_needs *needs, const struct stalled *stalled, bool background)
{
    const struct lam_transfer *transfer = stalled->transfer;
    struct lam_need need = need_of_envelope(&transfer->envelope);
    need.background = background;
    if (!transfer->receiving) {
        need.kind = LAM_NEED_SEND;
        need.bytes = transfer->data.bytes;
        need.hold = lam_transfer_hold(transfer);
        if (lam_checking && need.hold == LAM_HOLD_SYNCHRONOUS)
            need.hold = LAM_HOLD_CHECK;
    }
    add(needs, need, stalled->process);
}

static int by_address(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct stalled *)left)->transfer;
    uintptr_t b = (uintptr_t)((const struct stalled *)right)->transfer;
    return (a > b) - (a < b);
}

void lam_needs_require_all(struct lam_needs *needs)
{
    needs->snapshot->standing.needs_all = true;
}

void lam_needs_add_transfer(struct lam_needs *needs, const struct lam_transfer *transfer)
{
    if (lam_transfer_done(transfer))
        return;
    const struct stalled *stalled = bsearch(&(struct stalled){.transfer = transfer}, needs->stalled,
                                            needs->stalled_count, sizeof *stalled, by_address);
    if (stalled)
        add_stalled(needs, stalled, false);
    else
        add(needs, (struct lam_need){.kind = LAM_NEED_UNKNOWN}, LAM_ANY);
}

void lam_needs_add_request(struct lam_needs *needs, const struct lam_request *request)
{
    if (request->ops->made_of_transfers && !lam_transfer_done(&request->transfer))
        add(needs, (struct lam_need){.kind = LAM_NEED_PARTS}, LAM_ANY);
    else
        lam_needs_add_transfer(needs, &request->transfer);
}

void lam_needs_add_message(struct lam_needs *needs, const struct lam_envelope *wanted, int process)
{
    add(needs, need_of_envelope(wanted), process);
}

void lam_needs_add_meeting(struct lam_needs *needs, const struct lam_comm *comm, uint64_t number)
{
    add(needs,
        (struct lam_need){.kind = LAM_NEED_MEETING, .context = comm->context, .number = number},
        LAM_ANY);
}

void lam_needs_add_epoch(struct lam_needs *needs, const struct lam_need *need, int process)
{
    add(needs, *need, process);
}

void lam_needs_add_fence(struct lam_needs *needs)
{
    add(needs, (struct lam_need){.kind = LAM_NEED_FENCE, .number = lam_library_fences()}, LAM_ANY);
}

static void keep_stalled(const struct lam_transfer *transfer, int process, void *argument)
{
    struct lam_needs *needs = argument;
    *LAM_ARRAY_APPEND(needs->stalled, needs->stalled_count) = (struct stalled){transfer, process};
}

/* Whether the end of a transfer may start something that a provable wait depends on. The answer to
 * a knock at a port goes to a rank that connects, which counts as able to proceed anyway. */
static bool works_in_background(const struct lam_transfer *transfer)
{
    return transfer->on_done && transfer->envelope.lane != LAM_LANE_CHECK &&
           transfer->envelope.lane != LAM_LANE_CREATION;
}

/* Returns whether they all found room. */
static bool list_needs(struct lam_snapshot *snapshot, const struct lam_wait *wait)
{
    struct lam_needs needs = {snapshot, .stalled = lam_allocate(1, sizeof *needs.stalled)};
    lam_rpi_each_stalled(keep_stalled, &needs);
    qsort(needs.stalled, needs.stalled_count, sizeof *needs.stalled, by_address);
    wait->explain(wait->subject, &needs);
    for (size_t i = 0; i < needs.stalled_count; i++)
        if (works_in_background(needs.stalled[i].transfer))
            add_stalled(&needs, &needs.stalled[i], true);
    free(needs.stalled);
    return !needs.overflowed;
}

/* Whether there is a thread beside the one that waits and the library's own. */
static bool has_other_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return true;
    int count = 0;
    for (const struct dirent *task; (task = readdir(tasks));)
        count += task->d_name[0] != '.';
    closedir(tasks);
    return count != 2 + lam_progress_thread_exists() + lam_worker_exists();
}

/* Whether fault tolerance may end the wait, with no call by a rank of this job. */
static bool may_hear_news(void)
{
    bool others_may_revoke = lam_self->tolerant && lam_process_count() > lam_self->size;
    return others_may_revoke || lam_health_in_grace() || lam_agreement_in_background();
}

static enum lam_excuse find_excuse(struct lam_snapshot *snapshot, const struct lam_wait *wait)
{
    if (threads_allowed && has_other_threads())
        return LAM_EXCUSE_THREADS;
    if (!wait)
        return LAM_EXCUSE_RUNNING;
    if (!wait->explain) {
        add(&(struct lam_needs){.snapshot = snapshot}, (struct lam_need){0}, LAM_ANY);
        return LAM_EXCUSE_NONE;
    }
    bool stalled = !wait->ready(wait->subject) && !lam_rpi_moving() && !may_hear_news() &&
                   list_needs(snapshot, wait);
    return stalled ? LAM_EXCUSE_NONE : LAM_EXCUSE_MOVING;
}

void lam_needs_collect(struct lam_snapshot *snapshot)
{
    struct lam_standing *standing = &snapshot->standing;
    const struct lam_wait *wait = lam_wait_long(&standing->wait);
    standing->excuse = find_excuse(snapshot, wait);
    standing->tolerant = lam_self->tolerant;
    standing->job_size = lam_self->size;
    standing->fences = lam_library_fences();
    if (!wait)
        return;
    standing->about = lam_self->record->wait;
    lam_site_describe(&standing->site, standing->about.call,
                      (const void *)(uintptr_t)standing->about.caller);
    const struct lam_comm *comm =
        standing->about.collective ? lam_comm_of_context(standing->about.context) : NULL;
    if (comm)
        add_group(&snapshot->members, &snapshot->member_count, comm->group);
    if (comm && comm->remote != comm->group)
        add_group(&snapshot->members, &snapshot->member_count, comm->remote);
}
