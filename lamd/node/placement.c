/* Which CPUs each rank of a node job runs on.
 *
 * A job claims each CPU that it binds a rank to, by naming an abstract socket after it. All users
 * and universes of the machine see the name, and the kernel frees it however the daemon ends. */
#include "lamd/node/placement.h"

#include "liblam/util/system.h"

#include "lamd/core/daemon.h"
#include "lamd/cpus/shares.h"
#include "lamd/cpus/topology.h"
#include "lamd/node/job.h"
#include "lamd/node/rank.h"
#include "lamd/node/stdio.h"
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

/* Returns the claim, or -1 if another job has the CPU. The socket never listens. */
static int claim(int cpu)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    int length = snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "lamina-cpu-%d", cpu);
    int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (holder < 0 || bind(holder, (struct sockaddr *)&name,
                           offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0)
        return holder;
    close(holder);
    return -1;
}

static int list_cpus(const struct lam_node_job *node_job, const cpu_set_t *set,
                     struct lam_cpu *cpus)
{
    /* With a rank for every CPU there is nothing to choose, and no need to wait for hwloc. */
    bool plain = node_job->spec.binding == LAM_BIND_AUTO && node_job->spec.cpus_per_rank == 0 &&
                 node_job->size >= CPU_COUNT(set);
    return plain ? lam_topology_list_flat(set, cpus) : lam_topology_list(set, cpus);
}

static bool divide(struct lam_node_job *node_job, const cpu_set_t *set)
{
    struct lam_cpu *cpus = lam_allocate(CPU_SETSIZE, sizeof *cpus);
    struct lam_shares_wish wish = {node_job->size, node_job->spec.binding,
                                   node_job->spec.cpus_per_rank};
    bool fits =
        lam_shares_divide(cpus, list_cpus(node_job, set, cpus), wish, node_job->placement.sets);
    free(cpus);
    return fits;
}

/* Divides the CPUs that no other job has, and keeps a claim on those that it gave out. */
static bool divide_free(struct lam_node_job *node_job)
{
    struct lam_placement *placement = &node_job->placement;
    int *claims = lam_allocate(CPU_SETSIZE, sizeof *claims);
    cpu_set_t unclaimed, used;
    CPU_ZERO(&unclaimed);
    CPU_ZERO(&used);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &node_job->cpus) && (claims[cpu] = claim(cpu)) >= 0)
            CPU_SET(cpu, &unclaimed);
    bool fits = divide(node_job, &unclaimed);
    for (int i = 0; fits && i < node_job->size; i++)
        CPU_OR(&used, &used, &placement->sets[i]);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &used))
            claims[placement->claim_count++] = claims[cpu];
        else if (CPU_ISSET(cpu, &unclaimed))
            close(claims[cpu]);
    placement->claims = claims;
    return fits;
}

int lam_placement_choose(struct lam_node_job *node_job, struct lam_error *error)
{
    const struct lam_job *job = &node_job->spec;
    bool asked = job->binding != LAM_BIND_AUTO || job->cpus_per_rank > 0;
    /* A lone rank's share is everything. Under a quota the machine is shared with unseen others. */
    bool pointless = node_job->size == 1 || node_job->size > CPU_COUNT(&node_job->cpus) ||
                     lam_cpus_usable(&node_job->cpus) < CPU_COUNT(&node_job->cpus);
    if (job->binding == LAM_BIND_NONE || job->adopted || (!asked && pointless))
        return 0;
    struct lam_placement *placement = &node_job->placement;
    placement->sets = lam_allocate(node_job->size, sizeof *placement->sets);
    if (divide_free(node_job))
        return 0;
    /* Ranks that find no free cores are left to the scheduler, and never piled onto busy ones. */
    bool possible = !asked || job->cpus_per_rank == 0 || divide(node_job, &node_job->cpus);
    free(placement->sets);
    placement->sets = NULL;
    if (possible)
        return 0;
    return lam_error_set(error,
                         "%d ranks with %d CPUs each do not fit the %d that this node allows. "
                         "Use fewer, or --bind-to none",
                         node_job->size, job->cpus_per_rank, CPU_COUNT(&node_job->cpus));
}

const cpu_set_t *lam_placement_of(const struct lam_node_job *node_job, ptrdiff_t local_rank)
{
    return node_job->placement.sets ? &node_job->placement.sets[local_rank] : &node_job->cpus;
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
    fprintf(stream, "rank %d on %s %s CPUs ", rank->number, lam_node_label(lamd.universe.self).text,
            node_job->placement.sets ? "is bound to" : "is not bound, and may use");
    print_cpus(stream, lam_placement_of(node_job, rank - node_job->ranks));
    fputc('\n', stream);
    fclose(stream);
    lam_output_send(rank, STDERR_FILENO, line, length);
    free(line);
}

void lam_placement_clear(struct lam_placement *placement)
{
    for (int i = 0; i < placement->claim_count; i++)
        close(placement->claims[i]);
    free(placement->claims);
    free(placement->sets);
}
