/* Chooses nodes for a spawned job, and launches it. */
#include "lamd/leader/spawn.h"

#include "liblam/util/system.h"

#include "lamd/core/daemon.h"
#include "lamd/leader/job.h"
#include "lamd/leader/run.h"
#include "lamd/leader/silences.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_called(int slot, const char *name)
{
    const struct lam_node *node = &lamd.universe.nodes[slot];
    char id[16];
    snprintf(id, sizeof id, "n%d", node->id);
    return strcasecmp(name, node->host) == 0 || strcmp(name, id) == 0 ||
           (slot == lamd.universe.self &&
            (strcasecmp(name, "localhost") == 0 || strcasecmp(name, lam_host_name()) == 0));
}

/* The first node whose CPUs have been filled the fewest times over, or -1. */
static int choose(const char *host, const int *loads)
{
    const struct lam_node *nodes = lamd.universe.nodes;
    int best = -1;
    for (int slot = 0; slot < lamd.universe.count; slot++) {
        if (nodes[slot].state != LAM_NODE_UP ||
            !(*host ? is_called(slot, host) : nodes[slot].schedule))
            continue;
        if (best < 0 ||
            loads[slot] / LAM_MAX(nodes[slot].cpus, 1) < loads[best] / LAM_MAX(nodes[best].cpus, 1))
            best = slot;
    }
    return best;
}

static int *count_ranks(void)
{
    int *loads = lam_allocate(lamd.universe.count, sizeof *loads);
    LAM_LIST_EACH(run, &lam_runs, struct lam_run, link)
        LAM_LIST_EACH(job, &run->jobs, struct lam_leader_job, link)
            for (int rank = 0; rank < job->spec.size; rank++) {
                int slot = lam_universe_find(&lamd.universe, job->spec.nodes[rank]);
                if (slot >= 0 && !job->ended[rank])
                    loads[slot]++;
            }
    return loads;
}

static int place(struct lam_job *job, struct lam_error *error)
{
    int *loads = count_ranks(), rc = 0;
    for (int rank = 0; rank < job->size && rc == 0; rank++) {
        const char *host = job->programs[lam_job_program_of(job, rank)].host;
        int slot = choose(host, loads);
        if (slot >= 0) {
            job->nodes[rank] = lamd.universe.nodes[slot].id;
            loads[slot]++;
        } else if (*host) {
            rc = lam_error_set(error, "the universe has no node %s. lamgrow can add it", host);
        } else {
            rc = lam_error_set(error, "every node has schedule=no, so a host must be named");
        }
    }
    free(loads);
    return rc;
}

/* What concerns the run as a whole is the parent's to say. */
static int adopt_child(struct lam_leader_job *child, const struct lam_leader_job *parent,
                       struct lam_error *error)
{
    if (!parent || parent->run->state == LAM_RUN_KILLED)
        return lam_error_set(error, "the parent job is ending");
    child->spec.attributes = parent->spec.attributes;
    child->spec.quiet = parent->spec.quiet;
    child->spec.checked = parent->spec.checked;
    child->spec.tolerant = parent->spec.tolerant;
    child->spec.terminal = parent->spec.terminal;
    child->spec.ports = parent->spec.ports;
    child->spec.merged = parent->spec.merged;
    child->spec.universe_size = parent->spec.universe_size;
    child->spec.policy.unbound = true;
    child->spec.interfaces = parent->run->interfaces;
    if (place(&child->spec, error) < 0)
        return -1;
    return lam_leader_launch(child, parent->run, error);
}

void lam_spawn_serve(struct lam_asker asker, struct lam_wire *question)
{
    struct lam_error error;
    struct lam_leader_job *parent = lam_runs_find_job(lam_wire_get_number(question));
    struct lam_leader_job *child = lam_leader_create(question, asker.slot, &error);
    if (child && adopt_child(child, parent, &error) == 0) {
        child->spawned = child->expects_all = true;
        child->spawner = asker;
        lam_leader_tell_of_silences(child);
        return;
    }
    lam_answer_error(asker, "%s", error.text);
    if (child)
        lam_leader_destroy(child);
}
