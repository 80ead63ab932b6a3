/* Meetings in shared memory. */
#include "libmpi/coll/shm/team.h"

#include "libmpi/engine/engine.h"
#include "libmpi/p2p/wait.h"
#include "rpi/engine/arena.h"

static inline void wake_others(const struct lam_comm *comm)
{
    for (int rank = 0; rank < comm->size; rank++)
        if (rank != comm->rank)
            lam_rpi_wake(&lam_engine, comm->group->processes[rank]);
}

LAM_ALWAYS_INLINE void announce(const struct lam_coll_shm_team *team,
                                struct lam_coll_shm_outbox *outbox, uint32_t signature)
{
    atomic_store_explicit(&outbox->signature, signature, memory_order_relaxed);
    /* Pairs with the acquire in has_come(): whoever sees the number sees the writer's areas. */
    atomic_store_explicit(&outbox->meeting, team->meeting, memory_order_release);
    wake_others(team->comm);
}

struct awaited {
    const struct lam_coll_shm_outbox *outbox;
    uint64_t meeting;
    const struct lam_comm *comm;
};

static bool has_come(void *subject)
{
    const struct awaited *awaited = subject;
    return atomic_load_explicit(&awaited->outbox->meeting, memory_order_acquire) >=
           awaited->meeting;
}

/* Nobody leaves a meeting before it is complete, so a member that is dead by then never came. */
static bool has_come_or_never_will(void *subject)
{
    const struct lam_health *health = &((const struct awaited *)subject)->comm->health;
    return has_come(subject) || LAM_UNLIKELY(health->failed || health->closed);
}

static void explain(void *subject, struct lam_needs *needs)
{
    const struct awaited *awaited = subject;
    lam_needs_add_meeting(needs, awaited->comm->context, awaited->meeting);
}

/* Returns whether the outbox has this rank's signature. */
LAM_ALWAYS_INLINE bool await(const struct lam_coll_shm_team *team, struct lam_steps *steps,
                             const struct lam_coll_shm_outbox *outbox)
{
    struct awaited awaited = {outbox, team->meeting, team->comm};
    if (!has_come(&awaited)) {
        lam_wait_explained(has_come_or_never_will, &awaited, NULL, explain);
        if (LAM_UNLIKELY(!has_come(&awaited))) {
            lam_steps_fail_comm(steps, team->comm);
            return false;
        }
    }
    return atomic_load_explicit(&outbox->signature, memory_order_relaxed) == team->signature;
}

static bool conclude(const struct lam_coll_shm_team *team, struct lam_steps *steps, bool agreed)
{
    atomic_store_explicit(&lam_self->record->meeting, team->meeting, memory_order_relaxed);
    if (LAM_UNLIKELY(!agreed))
        lam_steps_fail_length(steps, -1, team->call_bytes);
    return agreed;
}

bool lam_coll_shm_meet_and(struct lam_coll_shm_team *team, struct lam_steps *steps,
                           lam_coll_shm_summing *sum_up, const struct lam_collective *call)
{
    struct lam_coll_shm_control *control = lam_coll_shm_control(team, 0);
    uint32_t size = (uint32_t)team->comm->size;
    uint64_t arrival = (uint64_t)team->signature << 32 | 1;
    team->meeting++;
    /* Each arrival releases its rank's areas to the later ones, and the last to everyone. */
    uint64_t all =
        atomic_fetch_add_explicit(&control->arrivals, arrival, memory_order_acq_rel) + arrival;
    if ((uint32_t)all < size)
        return conclude(team, steps, await(team, steps, &control->outcome));
    /* If every rank has this one's signature, their sum is `size` times it. */
    bool agreed = all == arrival * size;
    atomic_store_explicit(&control->arrivals, 0, memory_order_relaxed);
    if (agreed && sum_up)
        sum_up(team, steps, call);
    announce(team, &control->outcome, agreed ? team->signature : ~team->signature);
    return conclude(team, steps, agreed);
}

bool lam_coll_shm_meet(struct lam_coll_shm_team *team, struct lam_steps *steps)
{
    const struct lam_comm *comm = team->comm;
    if (comm->size > LAM_COLL_SHM_FEW_RANKS)
        return lam_coll_shm_meet_and(team, steps, NULL, NULL);
    team->meeting++;
    announce(team, &lam_coll_shm_control(team, comm->rank)->outboxes[team->turn % 2],
             team->signature);
    bool agreed = true;
    for (int rank = 0; rank < comm->size; rank++)
        if (rank != comm->rank)
            agreed &=
                await(team, steps, &lam_coll_shm_control(team, rank)->outboxes[team->turn % 2]);
    return conclude(team, steps, agreed);
}
