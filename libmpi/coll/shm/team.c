/* Meetings in shared memory. */
#include "libmpi/coll/shm/team.h"

#include "libmpi/engine/engine.h"
#include "rpi/engine/arena.h"

#include <stdlib.h>

void lam_coll_shm_team_create(struct lam_coll_shm_team *team, struct lam_comm *comm, uint64_t id,
                              int64_t piece_bytes)
{
    *team = (struct lam_coll_shm_team){
        .comm = comm,
        .rank = comm->rank,
        .size = comm->size,
        .id = id,
        .stage_bytes = piece_bytes + (-piece_bytes & (LAM_REGION_ALIGNMENT - 1)),
        .piece_bytes = piece_bytes,
        .operands = lam_allocate((size_t)comm->size, sizeof *team->operands)};
}

void lam_coll_shm_team_destroy(struct lam_coll_shm_team *team)
{
    lam_region_close(&team->controls);
    lam_region_close(&team->stages);
    free((void *)team->operands);
}

static inline void wake_others(const struct lam_comm *comm)
{
    for (int rank = 0; rank < comm->size; rank++)
        if (rank != comm->rank)
            lam_rpi_wake(comm->engine, comm->group->processes[rank]);
}

LAM_ALWAYS_INLINE void announce(const struct lam_coll_shm_team *team,
                                struct lam_coll_shm_outbox *outbox, uint32_t signature)
{
    atomic_store_explicit(&outbox->signature, signature, memory_order_relaxed);
    /* Pairs with the acquire in lam_coll_shm_look_at(): whoever sees the number sees the writer's
     * areas. */
    atomic_store_explicit(&outbox->meeting, team->meeting, memory_order_release);
    wake_others(team->comm);
}

static __attribute__((noinline)) void arrive_among_many(const struct lam_coll_shm_team *team,
                                                        lam_coll_shm_summing *sum_up, void *subject)
{
    struct lam_coll_shm_control *control = lam_coll_shm_control(team, 0);
    uint32_t size = (uint32_t)team->size;
    uint64_t arrival = (uint64_t)team->signature << 32 | 1;
    /* Each arrival releases its rank's areas to the later ones, and the last to everyone. */
    uint64_t all =
        atomic_fetch_add_explicit(&control->arrivals, arrival, memory_order_acq_rel) + arrival;
    if ((uint32_t)all < size)
        return;
    /* If every rank has this one's signature, their sum is `size` times it. */
    bool agreed = all == arrival * size;
    atomic_store_explicit(&control->arrivals, 0, memory_order_relaxed);
    if (agreed && sum_up)
        sum_up(subject);
    announce(team, &control->outcome, agreed ? team->signature : ~team->signature);
}

void lam_coll_shm_arrive(struct lam_coll_shm_team *team, lam_coll_shm_summing *sum_up,
                         void *subject)
{
    team->meeting++;
    if (team->size > LAM_COLL_SHM_FEW_RANKS)
        arrive_among_many(team, sum_up, subject);
    else
        announce(team, lam_coll_shm_outbox(team, team->rank), team->signature);
}

void lam_coll_shm_explain(const struct lam_coll_shm_team *team, struct lam_needs *needs)
{
    lam_needs_add_meeting(needs, team->comm->context, lam_context_mix(team->id, team->meeting));
}
