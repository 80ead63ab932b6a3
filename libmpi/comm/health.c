/* Keeps the deaths and the revocations, and applies them to communicators. */
#include "libmpi/comm/health.h"

#include "liblam/util/array.h"
#include "libmpi/comm/comm.h"
#include "libmpi/comm/notify.h"
#include "libmpi/error/error.h"
#include "rpi/engine/failure.h"
#include "rpi/engine/helper.h"

#include <assert.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>

enum {
    GRACE_US = 250000,
    COLLECTIVE_LANES = 1 << LAM_LANE_COLLECTIVE | 1 << LAM_LANE_CHECK,
    ALL_LANES = UINT8_MAX,
};

bool lam_any_failure;
uint64_t lam_health_interruptions;

static struct death {
    int process;
    int64_t due_us;
} * deaths;
static int death_count, overdue_count; /* So many are past their grace period. */

static void *revoked_contexts, *abandoned_contexts; /* Search trees. */

static lam_lane_withdrawal *withdrawals[CHAR_BIT]; /* By lane. */

void lam_health_on_closing(enum lam_lane lane, lam_lane_withdrawal *withdraw)
{
    assert(lane < LAM_LENGTH(withdrawals) && !withdrawals[lane]);
    withdrawals[lane] = withdraw;
}

static int compare_contexts(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

bool lam_health_is_member(const struct lam_comm *comm, int process)
{
    return lam_group_has(comm->remote, process) ||
           (comm->group != comm->remote && lam_group_has(comm->group, process));
}

int lam_health_list_dead(const struct lam_comm *comm, int **processes)
{
    int count = 0;
    *processes = lam_allocate((size_t)death_count, sizeof **processes);
    for (int i = 0; i < death_count; i++)
        if (lam_health_is_member(comm, deaths[i].process))
            (*processes)[count++] = deaths[i].process;
    return count;
}

/* Counts the dead members, and returns whether the grace period of any is over. */
static bool count_dead(struct lam_comm *comm)
{
    struct lam_health *health = &comm->health;
    bool overdue = false;
    health->failed = 0;
    health->sender_failed = false;
    for (int i = 0; i < death_count; i++) {
        if (!lam_health_is_member(comm, deaths[i].process))
            continue;
        overdue |= i < overdue_count;
        if (++health->failed > health->acknowledged)
            health->sender_failed |= lam_group_has(comm->remote, deaths[i].process);
    }
    lam_health_interruptions += health->sender_failed;
    return overdue;
}

void lam_health_withdraw(uint64_t context, unsigned lanes)
{
    LAM_ENGINES_EACH(engine, &lam_engine)
        lam_rpi_withdraw(engine, context, lanes);
}

void lam_health_review(struct lam_comm *comm)
{
    assert(lam_lock_is_held());
    struct lam_health *health = &comm->health;
    bool collectives_fail =
        count_dead(comm) || tfind(&comm->context, &abandoned_contexts, compare_contexts);
    health->revoked = tfind(&comm->context, &revoked_contexts, compare_contexts);
    if (health->owner) {
        lam_health_review(health->owner);
        health->revoked |= health->owner->health.revoked;
        collectives_fail |= health->owner->health.closed && !health->dedicated;
    }
    unsigned before = health->closed;
    health->closed = collectives_fail ? COLLECTIVE_LANES : 0;
    if (health->revoked || (collectives_fail && health->dedicated))
        health->closed = ALL_LANES;
    unsigned newly_closed = health->closed & ~before;
    if (newly_closed)
        lam_health_withdraw(comm->context, newly_closed);
    for (unsigned lane = 0; lane < LAM_LENGTH(withdrawals); lane++)
        if (withdrawals[lane] && newly_closed & 1U << lane)
            withdrawals[lane](comm);
    lam_engine.news = comm->engine->news = true;
}

void lam_health_dedicate(struct lam_comm *comm, bool dedicated, struct lam_comm *owner)
{
    comm->health.dedicated = dedicated;
    comm->health.owner = owner;
    if (lam_any_failure)
        lam_health_review(comm);
}

bool lam_health_interrupts(const struct lam_comm *comm, int rank)
{
    return comm && rank == MPI_ANY_SOURCE && comm->health.sender_failed;
}

static void note_failure(void)
{
    if (!lam_any_failure)
        lam_sides_cover(&lam_engine);
    lam_any_failure = true;
}

static void review_all(void)
{
    note_failure();
    LAM_OBJECTS_EACH(comm, struct lam_comm, LAM_KIND_COMM)
        lam_health_review(comm);
}

static void add_context(void **tree, uint64_t context)
{
    if (tfind(&context, tree, compare_contexts))
        return;
    lam_tree_insert(lam_duplicate(&context, 1, sizeof context), tree, compare_contexts);
    review_all();
}

void lam_health_revoke(uint64_t context)
{
    add_context(&revoked_contexts, context);
    /* A buffered send may outlive its communicator. */
    if (!lam_comm_of_context(context))
        lam_health_withdraw(context, ALL_LANES);
}

int lam_comm_revoke(struct lam_comm *comm)
{
    if (comm->health.revoked)
        return MPI_SUCCESS;
    struct lam_notice notice = {comm->context, .kind = LAM_NOTICE_REVOCATION};
    int rc = lam_comm_is_alone(comm) ? MPI_SUCCESS : lam_comm_notify(comm, &notice);
    if (rc == MPI_SUCCESS)
        lam_health_revoke(comm->context);
    return rc;
}

void lam_health_note_abandonment(uint64_t context)
{
    add_context(&abandoned_contexts, context);
}

static bool abandon(struct lam_comm *comm)
{
    if (!lam_self->tolerant && !comm->health.closed &&
        lam_process_count(&lam_engine) == lam_self->size)
        return false;
    /* A part of a collective has failed, so the whole of it has. */
    while (comm->health.owner && !comm->health.dedicated)
        comm = comm->health.owner;
    if (comm->health.closed)
        return true;
    lam_health_note_abandonment(comm->context);
    /* No news of a death will free the members that wait for this one. */
    if (!comm->health.failed)
        lam_comm_notify(comm, &(struct lam_notice){comm->context, .kind = LAM_NOTICE_ABANDONMENT});
    return true;
}

bool lam_health_abandon(struct lam_comm *comm)
{
    struct lam_engine *from = lam_library_enter();
    bool abandoned = abandon(comm);
    lam_library_return(from);
    return abandoned;
}

bool lam_health_in_grace(void)
{
    return overdue_count < death_count;
}

static void end_grace_periods(void);
static struct lam_reminder grace_reminder = {.remind = end_grace_periods};

static void end_grace_periods(void)
{
    while (lam_health_in_grace() && deaths[overdue_count].due_us <= lam_clock_us())
        overdue_count++;
    review_all();
    if (lam_health_in_grace())
        lam_helper_remind(&lam_engine, &grace_reminder, deaths[overdue_count].due_us);
}

bool lam_health_knows_death(int process)
{
    for (int i = 0; i < death_count; i++)
        if (deaths[i].process == process)
            return true;
    return false;
}

void lam_health_note_death(int process)
{
    assert(lam_lock_is_held());
    lam_process_mark_failed(&lam_engine, process, "has died");
    note_failure();
    *LAM_ARRAY_APPEND(deaths, death_count) = (struct death){process, lam_clock_us() + GRACE_US};
    lam_helper_remind(&lam_engine, &grace_reminder, deaths[overdue_count].due_us);
    review_all();
}

int lam_fail_peer(const char *why)
{
    return lam_fail(lam_self->tolerant ? MPIX_ERR_PROC_FAILED : MPI_ERR_PROC_ABORTED, "%s", why);
}

int lam_fail_comm(const struct lam_comm *comm)
{
    /* The message names a communicator that the program knows, if that shows the cause. */
    while (comm->health.owner && (comm->health.revoked || !comm->health.failed))
        comm = comm->health.owner;
    if (comm->health.revoked)
        return lam_fail(MPIX_ERR_REVOKED, "%s has been revoked", lam_comm_label(comm));
    int *dead, count = lam_health_list_dead(comm, &dead);
    int rc = lam_fail_peer(count > 0 ? lam_process_failure(&lam_engine, dead[count - 1])
                                     : "a member of the communicator cannot be reached");
    free(dead);
    return rc;
}

struct lam_comm *lam_health_find_closer(const struct lam_transfer *transfer)
{
    struct lam_comm *comm =
        lam_any_failure ? lam_comm_of_context(transfer->envelope.context) : NULL;
    return comm && lam_lane_is_closed(&comm->health, transfer->envelope.lane) ? comm : NULL;
}
