/* The search for ranks that can never proceed. */
#include "tools/common/deadlock/proof.h"

#include <stdlib.h>

enum { MAY_BE_MET = -2, NOBODY = -1 };

static bool is_still(const struct lam_snapshot *snapshot, enum lam_rigor rigor)
{
    return snapshot && (snapshot->standing.excuse == LAM_EXCUSE_NONE ||
                        (snapshot->standing.excuse == LAM_EXCUSE_UNPROVED && rigor == LAM_SUSPECT));
}

static bool has_stood_still(const struct lam_deadlock_rank *rank, enum lam_rigor rigor)
{
    return is_still(rank->before, rigor) && is_still(rank->now, rigor) &&
           rank->before->standing.wait == rank->now->standing.wait &&
           rank->before->standing.threads == rank->now->standing.threads;
}

static int by_rank(const void *left, const void *right)
{
    return ((const struct lam_flow *)left)->rank - ((const struct lam_flow *)right)->rank;
}

static struct lam_flow flow_with(const struct lam_snapshot *snapshot, int rank)
{
    struct lam_flow none = {.rank = rank};
    if (snapshot->flow_count == 0)
        return none;
    const struct lam_flow *flow =
        bsearch(&none, snapshot->flows, snapshot->flow_count, sizeof none, by_rank);
    return flow ? *flow : none;
}

/* What a free rank sends is of no account: whoever needs that rank is free anyway. */
static void free_receivers(struct lam_deadlock_rank *ranks, int sender)
{
    const struct lam_deadlock_rank *from = &ranks[sender];
    for (int i = 0; i < from->now->flow_count; i++) {
        struct lam_flow flow = from->now->flows[i];
        struct lam_deadlock_rank *to = &ranks[flow.rank];
        if (to->verdict == LAM_STUCK && (flow_with(from->before, flow.rank).sent != flow.sent ||
                                         flow_with(to->before, sender).arrived != flow.sent ||
                                         flow_with(to->now, sender).arrived != flow.sent))
            to->verdict = LAM_FREE;
    }
}

static bool has_come(const struct lam_deadlock_rank *member, const struct lam_need *need,
                     bool tolerant)
{
    /* A rank that has ended may have passed the fence, while the news is still to reach us. */
    if (need->kind == LAM_NEED_FENCE)
        return member->verdict == LAM_GONE || member->now->standing.fences >= need->number;
    if (member->verdict == LAM_GONE)
        return tolerant;
    for (int i = 0; member->verdict == LAM_STUCK && i < member->now->need_count; i++) {
        const struct lam_need *own = &member->now->needs[i];
        if (own->kind == LAM_NEED_MEETING && own->context == need->context &&
            own->number == need->number)
            return true;
    }
    return false;
}

const struct lam_open_epoch *lam_lock_held(const struct lam_snapshot *snapshot, uint64_t context,
                                           int target)
{
    for (int i = 0; i < snapshot->epoch_count; i++) {
        const struct lam_open_epoch *epoch = &snapshot->epochs[i];
        bool is_lock =
            epoch->sort == LAM_OPEN_SHARED_LOCK || epoch->sort == LAM_OPEN_EXCLUSIVE_LOCK;
        if (epoch->context == context && is_lock && epoch->ranks.first <= target &&
            target <= epoch->ranks.last)
            return epoch;
    }
    return NULL;
}

/* A shared lock is no obstacle to another, which in time overtakes any exclusive request. */
static int find_holder(const struct lam_deadlock_rank *ranks, int rank, const struct lam_need *need)
{
    const struct lam_snapshot *waiter = ranks[rank].now;
    int target = waiter->spans[need->first_span].first;
    for (int other = 0; other < waiter->standing.job_size; other++) {
        const struct lam_open_epoch *lock =
            ranks[other].verdict == LAM_STUCK
                ? lam_lock_held(ranks[other].now, need->context, target)
                : NULL;
        if (lock && (need->exclusive || lock->sort == LAM_OPEN_EXCLUSIVE_LOCK))
            return other;
    }
    return MAY_BE_MET;
}

/* A rank that stands in the way of a need, NOBODY if it cannot be met all the same, or MAY_BE_MET.
 */
static int find_obstacle(const struct lam_deadlock_rank *ranks, int rank,
                         const struct lam_need *need)
{
    if (need->kind == LAM_NEED_UNKNOWN)
        return MAY_BE_MET;
    if (need->kind == LAM_NEED_LOCK)
        return find_holder(ranks, rank, need);
    bool needs_each = need->kind == LAM_NEED_MEETING || need->kind == LAM_NEED_FENCE;
    int obstacle = NOBODY;
    const struct lam_rank_span *spans = ranks[rank].now->spans + need->first_span;
    for (const struct lam_rank_span *span = spans; span < spans + need->span_count; span++) {
        for (int other = span->first; other <= span->last; other++) {
            bool is_free = ranks[other].verdict == LAM_FREE;
            if (needs_each && !is_free &&
                !has_come(&ranks[other], need, ranks[rank].now->standing.tolerant))
                return other;
            if (!needs_each && is_free)
                return MAY_BE_MET;
            if (obstacle == NOBODY || obstacle == rank)
                obstacle = other;
        }
    }
    return needs_each ? MAY_BE_MET : obstacle;
}

bool lam_need_may_be_met(const struct lam_deadlock_rank *ranks, int rank,
                         const struct lam_need *need)
{
    return find_obstacle(ranks, rank, need) == MAY_BE_MET;
}

/* `wait` may be LAM_NO_WAIT, for the background. */
static bool may_end(struct lam_deadlock_rank *ranks, int rank, int wait)
{
    const struct lam_snapshot *snapshot = ranks[rank].now;
    bool needs_all = wait != LAM_NO_WAIT && snapshot->waits[wait].needs_all, blocked = false;
    for (int i = 0; i < snapshot->need_count; i++) {
        if (snapshot->needs[i].wait != wait)
            continue;
        int obstacle = find_obstacle(ranks, rank, &snapshot->needs[i]);
        if (obstacle == MAY_BE_MET && !needs_all)
            return true;
        blocked |= obstacle != MAY_BE_MET;
        if (obstacle >= 0 && ranks[rank].waits_for == NOBODY)
            ranks[rank].waits_for = obstacle;
    }
    return !blocked && wait != LAM_NO_WAIT;
}

/* One thread that proceeds might release all the others. */
static bool may_proceed(struct lam_deadlock_rank *ranks, int rank)
{
    ranks[rank].waits_for = NOBODY;
    for (int wait = 0; wait < ranks[rank].now->wait_count; wait++)
        if (may_end(ranks, rank, wait))
            return true;
    return may_end(ranks, rank, LAM_NO_WAIT);
}

/* Under --ft, a rank that is free may yet revoke the communicators that the others wait in. */
static int allow_for_revocation(struct lam_deadlock_rank *ranks, int size, int stuck)
{
    bool tolerant = false, any_free = false;
    for (int rank = 0; rank < size; rank++) {
        tolerant |= ranks[rank].verdict == LAM_STUCK && ranks[rank].now->standing.tolerant;
        any_free |= ranks[rank].verdict == LAM_FREE;
    }
    if (!tolerant || !any_free)
        return stuck;
    for (int rank = 0; rank < size; rank++)
        if (ranks[rank].verdict == LAM_STUCK)
            ranks[rank].verdict = LAM_FREE;
    return 0;
}

int lam_deadlock_find(struct lam_deadlock_rank *ranks, int size, enum lam_rigor rigor)
{
    for (int rank = 0; rank < size; rank++)
        if (ranks[rank].verdict == LAM_STUCK && !has_stood_still(&ranks[rank], rigor))
            ranks[rank].verdict = LAM_FREE;
    for (int rank = 0; rank < size; rank++)
        if (ranks[rank].verdict == LAM_STUCK)
            free_receivers(ranks, rank);

    /* Passes go up and down in turn, so a chain of ranks is freed at once whichever way it runs. */
    for (bool upward = true;; upward = !upward) {
        int stuck = 0, freed = 0;
        for (int i = 0; i < size; i++) {
            int rank = upward ? i : size - 1 - i;
            if (ranks[rank].verdict == LAM_STUCK && may_proceed(ranks, rank)) {
                ranks[rank].verdict = LAM_FREE;
                freed++;
            }
            stuck += ranks[rank].verdict == LAM_STUCK;
        }
        if (freed == 0)
            return allow_for_revocation(ranks, size, stuck);
    }
}
