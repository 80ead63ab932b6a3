/* Chooses between equal shares, a layout and the user's lists, and applies the result. */
#include "lamd/node/placement.h"

#include "liblam/util/text.h"

#include "lamd/core/daemon.h"
#include "lamd/cpus/layout.h"
#include "lamd/cpus/selection.h"
#include "lamd/cpus/shares.h"
#include "lamd/node/job.h"
#include "lamd/node/rank.h"
#include "lamd/node/stdio.h"
#include "liblam/util/limits.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The CPUs of `allowed` that the policy's own set leaves; or NULL. */
static struct lam_topology *list_usable(const struct lam_policy *policy, cpu_set_t allowed,
                                        struct lam_error *error)
{
    if (lam_topology_is_made_up())
        memset(&allowed, 0xff, sizeof allowed);
    struct lam_topology *all = lam_topology_list(&allowed), *usable = NULL;
    if (!*policy->cpu_set)
        return all;
    if (lam_selection_find(all, policy->cpu_set, lam_policy_cpu_level(policy), &allowed, error) < 0)
        lam_error_prefix(error, "the CPU set %.64s", policy->cpu_set);
    else
        usable = lam_topology_narrow(all, &allowed);
    free(all);
    return usable;
}

static cpu_set_t set_of(const struct lam_topology *topology)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    for (int i = 0; i < topology->count; i++)
        CPU_SET(topology->cpus[i].number, &set);
    return set;
}

static void leave_unbound(struct lam_placement *placement)
{
    free(placement->sets);
    placement->sets = NULL;
}

static int bind_to_lists(struct lam_node_job *node_job, const struct lam_topology *topology,
                         struct lam_error *error)
{
    const struct lam_policy *policy = &node_job->spec.policy;
    enum lam_level level = policy->kernel_numbers ? LAM_LEVEL_UNSET : lam_policy_cpu_level(policy);
    size_t count = lam_texts_count(policy->cpu_lists);
    for (int i = 0; i < node_job->size; i++) {
        int rank = node_job->ranks[i].number;
        const char *list = policy->cpu_lists[policy->lists_by_node ? i % count : (size_t)rank];
        if (lam_selection_find(topology, list, level, &node_job->placement.sets[i], error) < 0)
            return lam_error_prefix(error, "cannot bind rank %d to %.64s", rank, list);
    }
    return 0;
}

static int bind_to_layout(struct lam_node_job *node_job, const struct lam_topology *topology,
                          const cpu_set_t *unclaimed, struct lam_error *error)
{
    const struct lam_policy *policy = &node_job->spec.policy;
    if (lam_layout_place(topology, unclaimed, policy, node_job->size, node_job->placement.sets))
        return 0;
    if (policy->cpus_per_rank && !policy->may_overload)
        return lam_error_set(
            error,
            "%d ranks with %d CPUs each do not fit the %d that this node allows%s. "
            "Use fewer, or --bind-to none, or --oversubscribe",
            node_job->size, policy->cpus_per_rank, topology->count,
            policy->map_by ? ", as they are mapped" : "");
    /* A binding that only follows from the mapping is not worth sharing a CPU for. */
    if (!policy->bind_to && !policy->cpus_per_rank)
        leave_unbound(&node_job->placement);
    return 0;
}

/* Ranks that find no free cores are left to the scheduler, and never piled onto busy ones. */
static void bind_to_shares(struct lam_node_job *node_job, const struct lam_topology *topology,
                           const cpu_set_t *unclaimed)
{
    struct lam_topology *spare = lam_topology_narrow(topology, unclaimed);
    if (!lam_shares_divide(spare, node_job->size, node_job->placement.sets))
        leave_unbound(&node_job->placement);
    free(spare);
}

static bool is_asked(const struct lam_policy *policy)
{
    return policy->cpu_lists[0] || lam_layout_is_asked(policy);
}

static int bind_ranks(struct lam_node_job *node_job, const struct lam_topology *topology,
                      struct lam_error *error)
{
    const struct lam_policy *policy = &node_job->spec.policy;
    struct lam_placement *placement = &node_job->placement;
    placement->sets = lam_allocate(node_job->size, sizeof *placement->sets);
    cpu_set_t unclaimed = set_of(topology), used;
    if (!placement->is_made_up)
        lam_claims_take(&placement->claims, &unclaimed);
    int rc = 0;
    if (policy->cpu_lists[0])
        rc = bind_to_lists(node_job, topology, error);
    else if (lam_layout_is_asked(policy))
        rc = bind_to_layout(node_job, topology, &unclaimed, error);
    else
        bind_to_shares(node_job, topology, &unclaimed);
    CPU_ZERO(&used);
    for (int i = 0; placement->sets && i < node_job->size; i++)
        CPU_OR(&used, &used, &placement->sets[i]);
    lam_claims_keep(&placement->claims, &used);
    if (CPU_COUNT(&used) < node_job->size && !placement->is_made_up)
        placement->overloaded_cpus = CPU_COUNT(&used);
    return rc;
}

static bool is_worth_binding(const struct lam_node_job *node_job)
{
    const struct lam_policy *policy = &node_job->spec.policy;
    if (policy->unbound || node_job->spec.adopted)
        return false;
    if (is_asked(policy) || node_job->placement.is_made_up)
        return true;
    /* A lone rank's share is everything. Under a quota the machine is shared with unseen others. */
    int count = CPU_COUNT(&node_job->cpus);
    return node_job->size > 1 && node_job->size <= count &&
           lam_cpus_usable(&node_job->cpus) >= count;
}

int lam_placement_choose(struct lam_node_job *node_job, struct lam_error *error)
{
    const struct lam_policy *policy = &node_job->spec.policy;
    bool is_made_up = node_job->placement.is_made_up = lam_topology_is_made_up();
    if (!*policy->cpu_set && !is_worth_binding(node_job))
        return 0;
    /* With a rank for every CPU there is nothing to choose, and no need to wait for hwloc. */
    bool is_plain = !is_asked(policy) && !*policy->cpu_set && !is_made_up &&
                    node_job->size >= CPU_COUNT(&node_job->cpus);
    struct lam_topology *topology = is_plain ? lam_topology_list_flat(&node_job->cpus)
                                             : list_usable(policy, node_job->cpus, error);
    if (!topology)
        return -1;
    if (*policy->cpu_set && !is_made_up)
        node_job->cpus = set_of(topology);
    int rc = is_worth_binding(node_job) ? bind_ranks(node_job, topology, error) : 0;
    free(topology);
    return rc;
}

void lam_placement_serve_counts(struct lam_asker asker, struct lam_wire *question)
{
    struct lam_error error = {"the question is malformed"};
    struct lam_policy policy = {0};
    cpu_set_t allowed;
    bool is_mpiruns_node = lam_wire_get_int(question) == lam_node_self()->id;
    lam_wire_get_raw(question, &allowed, sizeof allowed);
    lam_policy_code(question, &policy, 0);
    if (!is_mpiruns_node || CPU_COUNT(&allowed) == 0)
        sched_getaffinity(0, sizeof allowed, &allowed);
    struct lam_topology *topology = question->failed ? NULL : list_usable(&policy, allowed, &error);
    if (!topology) {
        lam_answer_error(asker, "%s", error.text);
        return;
    }
    int counts[LAM_LEVELS] = {0};
    for (int level = LAM_LEVEL_THREAD; level < LAM_LEVELS; level++)
        counts[level] = lam_topology_count(topology, level);
    lam_answer(asker, LAM_WIRE(LAM_RAW(counts)));
    free(topology);
}

static const cpu_set_t *cpus_of(const struct lam_node_job *node_job, ptrdiff_t local_rank)
{
    return node_job->placement.sets ? &node_job->placement.sets[local_rank] : &node_job->cpus;
}

void lam_placement_apply(const struct lam_node_job *node_job, ptrdiff_t local_rank)
{
    bool is_made_up = node_job->placement.is_made_up;
    sched_setaffinity(0, sizeof(cpu_set_t),
                      is_made_up ? &node_job->cpus : cpus_of(node_job, local_rank));
}

static void print_cpus(FILE *stream, const cpu_set_t *set)
{
    const char *separator = "";
    for (int first = 0, last; first < CPU_SETSIZE; first = last + 1) {
        last = first;
        if (!CPU_ISSET(first, set))
            continue;
        while (last + 1 < CPU_SETSIZE && CPU_ISSET(last + 1, set))
            last++;
        fprintf(stream, last > first ? "%s%d-%d" : "%s%d", separator, first, last);
        separator = ",";
    }
}

void lam_placement_report(struct lam_rank *rank)
{
    const struct lam_node_job *node_job = rank->node_job;
    char *line;
    size_t length;
    FILE *stream = node_job->spec.report_bindings ? open_memstream(&line, &length) : NULL;
    if (!stream)
        return;
    const char *bound = node_job->placement.is_made_up ? "would be bound to" : "is bound to";
    fprintf(stream, "rank %d on %s %s CPUs ", rank->number, lam_node_label(lamd.universe.self).text,
            node_job->placement.sets ? bound : "is not bound, and may use");
    print_cpus(stream, cpus_of(node_job, rank - node_job->ranks));
    fputc('\n', stream);
    fclose(stream);
    lam_output_send(rank, STDERR_FILENO, line, length);
    free(line);
}

void lam_placement_clear(struct lam_placement *placement)
{
    lam_claims_release(&placement->claims);
    free(placement->sets);
}
