/* What the collectives keep for a communicator, and the choice of its modules. */
#include "libmpi/coll/basic/basic.h"
#include "libmpi/coll/coll.h"
#include "libmpi/coll/shm/shm.h"
#include "libmpi/coll/smp/layout.h"

#include <stdlib.h>

static long crowded;
static const struct lam_ssi_param params[] = {
    {.name = "crowded",
     .value = &crowded,
     .initial = -1,
     .min = -1,
     .max = 1,
     .help = "Prefer algorithms in which each rank waits least often: 1 yes, 0 no, -1 on nodes "
             "with more ranks than cores"},
    {0},
};

static const struct lam_ssi_module all_modules = {.kind = LAM_SSI_COLL, .params = params};
LAM_SSI_REGISTER(all_modules);

static void locate_ranks(struct lam_coll_state *state, const struct lam_group *group)
{
    state->one_job = state->one_node = true;
    for (int rank = 0; rank < group->size && state->one_job; rank++) {
        int process = group->processes[rank];
        if (process >= lam_self->size)
            state->one_job = state->one_node = false;
        else if (lam_runtime_node_of(process) != lam_self->node)
            state->one_node = false;
    }
    state->crowded = state->one_node && (crowded < 0 ? lam_self->crowded : crowded);
}

struct lam_coll_state *lam_coll_state_create(struct lam_comm *comm)
{
    struct lam_coll_state *state = comm->coll = lam_allocate(1, sizeof *state);
    size_t count = 0;
    /* A single rank only copies. An intercommunicator chooses modules for its local group. */
    if (comm->size > 1 && !comm->local) {
        const struct lam_ssi_module *ranked[LAM_COLL_MODULES];
        struct lam_error why_not;
        locate_ranks(state, comm->group);
        count = lam_ssi_rank(LAM_SSI_COLL, comm, ranked, LAM_COLL_MODULES, &why_not);
        for (size_t i = 0; i < count; i++)
            state->modules[i] = ranked[i]->ops;
    }
    state->modules[count] = &lam_basic_ops;
    return state;
}

void lam_coll_state_destroy(struct lam_comm *comm)
{
    if (!comm->coll)
        return;
    lam_shm_team_destroy(comm->coll->shm);
    lam_smp_layout_destroy(comm->coll->smp);
    free(comm->coll);
    comm->coll = NULL;
}
