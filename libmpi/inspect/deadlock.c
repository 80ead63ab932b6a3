/* Puts the needs of a rank's waits into a snapshot. Whatever is in doubt becomes an unknown need.
 */
#include "libmpi/inspect/deadlock.h"

#include "liblam/util/array.h"
#include "libmpi/comm/comm.h"
#include "libmpi/ft/agreement.h"
#include "libmpi/observer/needs.h"
#include "rpi/engine/hook.h"
#include "rpi/engine/inspect.h"

#include <stdio.h>
#include <stdlib.h>

/* Past the first few, needs that differ only in their tags are left out. */
enum { DETAILED_NEEDS = 16, MOST_NEEDS = 512 };

struct stalled {
    const struct lam_transfer *transfer;
    int process;
};

/* The state of putting needs into a snapshot. */
struct collector {
    struct lam_snapshot *snapshot;
    struct stalled *stalled; /* By address. */
    size_t stalled_count;
    int processes[MOST_NEEDS]; /* Of each need. */
    int wait;                  /* Whose needs are being added. */
    bool overflowed;
};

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

static bool is_repeat(const struct collector *collector, const struct lam_need *need, int process)
{
    int count = collector->snapshot->need_count;
    for (int i = 0; i < count; i++) {
        const struct lam_need *other = &collector->snapshot->needs[i];
        if (collector->processes[i] == process && other->kind == need->kind &&
            other->wait == need->wait && other->background == need->background &&
            other->context == need->context && other->number == need->number &&
            (other->tag == need->tag || count >= DETAILED_NEEDS))
            return true;
    }
    return false;
}

/* The need is of `process` or, with LAM_ANY, of the communicator that its context names. */
static void add(struct collector *collector, struct lam_need need, int process)
{
    struct lam_snapshot *snapshot = collector->snapshot;
    need.wait = need.background ? LAM_NO_WAIT : collector->wait;
    if (is_repeat(collector, &need, process))
        return;
    if (snapshot->need_count == MOST_NEEDS) {
        /* If the wait needs all, then some of its needs are enough to prove that it is stuck. */
        collector->overflowed |= need.background || !snapshot->waits[need.wait].needs_all;
        return;
    }
    const struct lam_comm *comm = need.context ? lam_comm_of_context(need.context) : NULL;
    snprintf(need.comm, sizeof need.comm, "%.31s", comm ? lam_comm_label(comm) : "?");
    if (comm && comm->is_private)
        need.tag = LAM_RECORD_NONE;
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
    collector->processes[snapshot->need_count] = process;
    *LAM_ARRAY_APPEND(snapshot->needs, snapshot->need_count) = need;
}

static void add_stalled(struct collector *collector, const struct stalled *stalled, bool background)
{
    const struct lam_transfer *transfer = stalled->transfer;
    struct lam_need need = lam_need_of_message(&transfer->envelope);
    need.background = background;
    if (!transfer->receiving) {
        need.kind = LAM_NEED_SEND;
        need.bytes = transfer->data.bytes;
        need.hold = lam_transfer_hold(transfer);
        if (lam_self->checked && need.hold == LAM_HOLD_SYNCHRONOUS)
            need.hold = LAM_HOLD_CHECK;
    }
    add(collector, need, stalled->process);
}

static int by_address(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct stalled *)left)->transfer;
    uintptr_t b = (uintptr_t)((const struct stalled *)right)->transfer;
    return (a > b) - (a < b);
}

/* A pending transfer that is not stalled may end by itself. */
static void add_transfer(struct collector *collector, const struct lam_transfer *transfer)
{
    const struct stalled *stalled =
        bsearch(&(struct stalled){.transfer = transfer}, collector->stalled,
                collector->stalled_count, sizeof *stalled, by_address);
    if (stalled)
        add_stalled(collector, stalled, false);
    else
        add(collector, (struct lam_need){.kind = LAM_NEED_UNKNOWN}, LAM_ANY);
}

static void add_explanation(struct collector *collector, const struct lam_wait *wait)
{
    struct lam_needs needs = {0};
    if (wait->explain)
        wait->explain(wait->subject, &needs);
    else
        add(collector, (struct lam_need){.kind = LAM_NEED_UNKNOWN}, LAM_ANY);
    collector->snapshot->waits[collector->wait].needs_all = needs.all;
    for (size_t i = 0; i < needs.count; i++) {
        const struct lam_listed_need *item = &needs.items[i];
        if (item->transfer)
            add_transfer(collector, item->transfer);
        else
            add(collector, item->need, item->process);
    }
    free(needs.items);
}

static void keep_stalled(const struct lam_transfer *transfer, int process, void *argument)
{
    struct collector *collector = argument;
    *LAM_ARRAY_APPEND(collector->stalled, collector->stalled_count) =
        (struct stalled){transfer, process};
}

/* Whether the end of a transfer may start something that a provable wait depends on. The answer to
 * a request to a port goes to a rank that connects, which counts as able to proceed anyway. */
static bool works_in_background(const struct lam_transfer *transfer)
{
    return transfer->on_done && transfer->envelope.lane != LAM_LANE_CHECK &&
           transfer->envelope.lane != LAM_LANE_CREATION;
}

/* Returns false if a progress hook can advance by itself. */
static bool add_hooks(struct collector *collector)
{
    struct lam_needs needs = {0};
    bool stalled = true;
    LAM_ENGINES_EACH(engine, &lam_engine)
        for (struct lam_hook *hook = engine->hooks; hook && stalled; hook = hook->next)
            stalled = hook->ops->explain(hook, &needs);
    for (size_t i = 0; i < needs.count; i++) {
        needs.items[i].need.background = true;
        add(collector, needs.items[i].need, needs.items[i].process);
    }
    free(needs.items);
    return stalled;
}

/* Returns whether the background is stalled, and all needs found room. */
static bool list_needs(struct lam_snapshot *snapshot, const struct lam_long_wait *waits)
{
    struct collector collector = {snapshot, .stalled = lam_allocate(1, sizeof *collector.stalled)};
    LAM_ENGINES_EACH(engine, &lam_engine)
        lam_rpi_each_stalled(engine, keep_stalled, &collector);
    qsort(collector.stalled, collector.stalled_count, sizeof *collector.stalled, by_address);
    for (; collector.wait < snapshot->wait_count; collector.wait++)
        add_explanation(&collector, waits[collector.wait].wait);
    for (size_t i = 0; i < collector.stalled_count; i++)
        if (works_in_background(collector.stalled[i].transfer))
            add_stalled(&collector, &collector.stalled[i], true);
    free(collector.stalled);
    return add_hooks(&collector) && !collector.overflowed;
}

/* Whether fault tolerance may end the wait, with no call by a rank of this job. */
static bool may_hear_news(void)
{
    bool others_may_revoke = lam_self->tolerant && lam_process_count(&lam_engine) > lam_self->size;
    return others_may_revoke || lam_health_in_grace() || lam_agreement_in_background();
}

static void list_members(struct lam_snapshot *snapshot, const struct lam_record_wait *about)
{
    const struct lam_comm *comm = about->collective ? lam_comm_of_context(about->context) : NULL;
    if (comm)
        add_group(&snapshot->members, &snapshot->member_count, comm->group);
    if (comm && comm->remote != comm->group)
        add_group(&snapshot->members, &snapshot->member_count, comm->remote);
}

bool lam_inspect_needs(struct lam_snapshot *snapshot, const struct lam_long_wait *waits)
{
    for (int i = 0; i < snapshot->wait_count; i++) {
        const struct lam_wait *wait = waits[i].wait;
        if (wait->explain && wait->ready && wait->ready(wait->subject))
            return false;
    }
    if (snapshot->wait_count > 0)
        list_members(snapshot, &waits->about);
    LAM_ENGINES_EACH(engine, &lam_engine)
        if (lam_rpi_moving(engine))
            return false;
    return !may_hear_news() && list_needs(snapshot, waits);
}
