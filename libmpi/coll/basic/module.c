/* The `basic` module's choice of algorithm. */
#include "libmpi/coll/basic/basic.h"

static long crossover;
static const struct lam_ssi_param params[] = {
    {.name = "crossover",
     .value = &crossover,
     .initial = 4,
     .min = 0,
     .max = INT_MAX,
     .help = "Most ranks for which barrier, broadcast and reduce are linear, not logarithmic"},
    {0},
};

/* A missing entry is the linear one. */
static const struct forms {
    lam_algorithm *linear, *logarithmic, *inter;
} algorithms[LAM_COLL_KINDS] = {
    [LAM_BARRIER] = {lam_basic_barrier_linear, lam_basic_barrier_tree, lam_basic_inter_barrier},
    [LAM_BCAST] = {lam_basic_bcast_linear, lam_basic_bcast_tree, lam_basic_inter_bcast},
    [LAM_GATHER] = {.linear = lam_basic_gather},
    [LAM_GATHERV] = {.linear = lam_basic_gather},
    [LAM_SCATTER] = {.linear = lam_basic_scatter},
    [LAM_SCATTERV] = {.linear = lam_basic_scatter},
    [LAM_ALLGATHER] = {.linear = lam_basic_exchange},
    [LAM_ALLGATHERV] = {.linear = lam_basic_exchange},
    [LAM_ALLTOALL] = {.linear = lam_basic_exchange},
    [LAM_ALLTOALLV] = {.linear = lam_basic_exchange},
    [LAM_REDUCE] = {lam_basic_reduce_linear, lam_basic_reduce_tree, lam_basic_inter_reduce},
    [LAM_ALLREDUCE] = {lam_basic_allreduce, .inter = lam_basic_inter_allreduce},
    [LAM_REDUCE_SCATTER] = {lam_basic_reduce_scatter, .inter = lam_basic_inter_reduce_scatter},
    [LAM_SCAN] = {.linear = lam_basic_scan},
    [LAM_EXSCAN] = {.linear = lam_basic_exscan},
    [LAM_NEIGHBOR_ALLGATHER] = {.linear = lam_basic_neighbors},
    [LAM_NEIGHBOR_ALLTOALL] = {.linear = lam_basic_neighbors},
};

static lam_algorithm *choose(const void *state, const struct lam_collective *call, bool recorded)
{
    (void)state;
    (void)recorded;
    const struct forms *forms = &algorithms[call->kind];
    if (call->comm->local)
        return forms->inter ? forms->inter : forms->linear;
    if (call->in_place && (call->kind == LAM_ALLTOALL || call->kind == LAM_ALLTOALLV))
        return lam_basic_alltoall_in_place;
    return forms->logarithmic && call->comm->size > crossover ? forms->logarithmic : forms->linear;
}

static const struct lam_coll_ops ops = {
    .choose = choose, .is_fallback = true, .serves_intercomms = true};

static const struct lam_ssi_module basic = {
    .kind = LAM_SSI_COLL, .name = "basic", .params = params, .priority = 10, .ops = &ops};
LAM_SSI_REGISTER(basic);
