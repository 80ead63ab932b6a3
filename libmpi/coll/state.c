/* What the collectives keep for a communicator: its modules, and the state of each. */
#include "libmpi/coll/coll.h"
#include "libmpi/coll/collective.h"

#include <stdlib.h>

static long oversubscribed, direct_ranks;
static const struct lam_ssi_param params[] = {
    {.name = "crowded",
     .value = &oversubscribed,
     .initial = -1,
     .min = -1,
     .max = 1,
     .help = "Prefer algorithms in which each rank waits least often: 1 yes, 0 no, -1 on nodes "
             "with more ranks than cores"},
    {.name = "direct",
     .value = &direct_ranks,
     .initial = 32,
     .min = 0,
     .max = INT_MAX,
     .help = "Most ranks among which a short collective may connect every pair over a network"},
    {0},
};

static const struct lam_ssi_module all_modules = {.kind = LAM_SSI_COLL, .params = params};
LAM_SSI_REGISTER(all_modules);

static void locate_group(struct lam_coll_state *state, const struct lam_group *group)
{
    for (int rank = 0; rank < group->size && state->one_job; rank++) {
        int process = group->processes[rank];
        if (process >= lam_self->size)
            state->one_job = state->one_node = false;
        else if (lam_runtime_first_node_of(process) !=
                 lam_runtime_first_node_of(lam_self->name.rank))
            state->one_node = false;
    }
}

static void locate_ranks(struct lam_coll_state *state, const struct lam_comm *comm)
{
    state->one_job = state->one_node = true;
    locate_group(state, comm->group);
    if (comm->local)
        locate_group(state, comm->remote);
    int ranks = comm->size + (comm->local ? comm->remote->size : 0);
    /* The ranks of a movable job must choose alike before and after a move. */
    bool movable = lam_self->movable;
    bool near =
        state->one_node && (movable || lam_process_shares_memory(&lam_engine, lam_self->name.rank));
    bool crowded = movable ? lam_self->first_crowded : lam_self->crowded;
    state->shares_memory = near && !movable;
    state->spares_connections = !near && ranks > direct_ranks;
    state->oversubscribed = state->one_node && !state->spares_connections &&
                            (oversubscribed < 0 ? crowded : oversubscribed);
}

static const struct lam_coll_ops *find_fallback(void)
{
    static const struct lam_coll_ops *_Atomic fallback;
    size_t count;
    const struct lam_ssi_entry *entries = lam_ssi_entries(&count);
    for (size_t i = 0; i < count && !fallback; i++) {
        const struct lam_ssi_module *module = entries[i].module;
        const struct lam_coll_ops *ops =
            module && module->kind == LAM_SSI_COLL ? module->ops : NULL;
        if (ops && ops->is_fallback)
            fallback = ops;
    }
    assert(fallback);
    return fallback;
}

/* It waits for no other process. */
static void destroy(struct lam_comm *comm)
{
    struct lam_coll_state *state = comm->coll;
    for (int i = 0; i < state->module_count; i++)
        if (state->modules[i].state)
            state->modules[i].ops->destroy(state->modules[i].state);
    free(state);
    comm->coll = NULL;
}

struct lam_coll_state *lam_coll_state_create(struct lam_comm *comm)
{
    struct lam_coll_state *state = comm->coll = lam_allocate(1, sizeof *state);
    comm->destroy_coll = destroy;
    /* A single rank only copies. */
    if (comm->size > 1 || comm->local) {
        const struct lam_ssi_module *ranked[LAM_COLL_MODULES];
        struct lam_error why_not;
        locate_ranks(state, comm);
        size_t count = lam_ssi_rank(LAM_SSI_COLL, comm, ranked, LAM_COLL_MODULES, &why_not);
        for (size_t i = 0; i < count; i++) {
            const struct lam_coll_ops *ops = ranked[i]->ops;
            if (!comm->local || ops->serves_intercomms)
                state->modules[state->module_count++].ops = ops;
        }
    }
    state->modules[state->module_count++].ops = find_fallback();
    return state;
}

void lam_coll_enable_first(struct lam_steps *steps, const struct lam_collective *call)
{
    for (struct lam_coll_module *module = call->comm->coll->modules; !steps->stopped; module++) {
        lam_algorithm *algorithm = module->ops->choose(module->state, call, steps->recording);
        if (algorithm == lam_coll_enable_first) {
            module->ops->enable(&module->state, steps, call);
            algorithm = module->ops->choose(module->state, call, steps->recording);
        }
        if (algorithm && algorithm != lam_coll_enable_first && !steps->stopped) {
            algorithm(steps, call);
            return;
        }
    }
}
