/* Compares mpirun's attributes with the daemon's, and tries out those that differ. */
#include "lamd/node/inheritance.h"

#include "liblam/protocol/note.h"
#include "liblam/util/memory.h"
#include "liblam/util/process.h"

#include "lamd/core/daemon.h"
#include "lamd/leader/job.h"
#include "lamd/leader/run.h"
#include "lamd/net/job_messages.h"
#include "lamd/node/job.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The kernel's rules for who may change what are many, so a child asks it. */
static lam_attribute_set find_unattainable(const struct lam_attributes *wanted,
                                           lam_attribute_set changes)
{
    if (!changes)
        return 0;
    lam_attribute_set *failed =
        mmap(NULL, sizeof *failed, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (failed == MAP_FAILED)
        return changes;
    *failed = changes;
    pid_t child = fork();
    if (child == 0) {
        *failed = lam_attributes_apply(wanted, changes);
        _exit(EXIT_SUCCESS);
    }
    if (child > 0)
        lam_child_wait(child);
    lam_attribute_set result = *failed;
    munmap(failed, sizeof *failed);
    return result;
}

/* A batch system scales these by the job's share of each node, so mpirun's do not fit here. A soft
 * limit that is below the hard one is the user's. */
static void take_limits_of_batch_job(struct lam_job *job)
{
    static const int resources[] = {RLIMIT_RSS, RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU};
    for (size_t i = 0; i < LAM_LENGTH(resources); i++) {
        struct rlimit own, *wanted = &job->attributes.limits[resources[i]];
        rlim_t *soft = &job->limits[resources[i]];
        if (getrlimit(resources[i], &own) < 0 || own.rlim_max == RLIM_INFINITY)
            continue;
        *soft = *soft < wanted->rlim_max ? LAM_MIN(*soft, own.rlim_max) : own.rlim_cur;
        *wanted = (struct rlimit){*soft, own.rlim_max};
    }
}

lam_attribute_set lam_inheritance_plan(struct lam_node_job *node_job)
{
    bool at_leader = node_job->leader == lamd.universe.self;
    /* The first daemon of a temporary universe is mpirun's child, and a singleton runs already. */
    if ((at_leader && lamd.universe.temporary) || node_job->spec.adopted)
        return 0;
    if (!at_leader && lamd.config.batch_job.exists)
        take_limits_of_batch_job(&node_job->spec);
    lam_attribute_set changes = lam_attributes_compare(&node_job->spec.attributes, at_leader);
    lam_attribute_set failed = find_unattainable(&node_job->spec.attributes, changes);
    if (failed) {
        char *names = lam_attributes_describe(failed);
        lam_node_job_report(node_job, LAM_TO_LEADER_NOTE,
                            LAM_WIRE(LAM_NUMBER(LAM_NOTE_NOT_INHERITED),
                                     LAM_TEXT(lam_node_label(lamd.universe.self).text),
                                     LAM_TEXT(names), LAM_NUMBER(at_leader)));
        free(names);
    }
    return changes & ~failed;
}

const struct lam_descriptors *lam_inheritance_descriptors(const struct lam_node_job *node_job)
{
    static const struct lam_descriptors none;
    const struct lam_leader_job *job = lam_runs_find_job(node_job->id);
    return job && job->run->client ? &job->run->client->descriptors : &none;
}

/* As for a shell's <(COMMAND). The program is then sure to use it. */
static bool names_descriptor(const struct lam_program *program, int number)
{
    for (const char **word = program->arguments; *word; word++)
        for (const char *path = *word; (path = strstr(path, "/fd/")); path++)
            if (strtol(path + strlen("/fd/"), NULL, 10) == number)
                return true;
    return false;
}

/* As after `exec 3>&1` in a batch script. A restart must not cut that file back. */
static bool is_mpiruns_output(const struct lam_node_job *node_job,
                              const struct lam_given_descriptor *given)
{
    pid_t mpirun = lam_runs_find_job(node_job->id)->run->client->pid;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/fd/%d", mpirun, stream);
        struct stat status;
        if (stat(path, &status) == 0 && lam_descriptor_is(given, &status))
            return true;
    }
    return false;
}

void lam_inheritance_list_given(const struct lam_rank *rank, const int stdio[3])
{
    struct lam_rank_entry *entry = lam_rank_page_entry(rank);
    for (int number = 0; number < 3; number++)
        lam_descriptors_give(entry->given, &entry->given_count, stdio[number], number);
    const struct lam_descriptors *passed = lam_inheritance_descriptors(rank->node_job);
    for (int i = 0; i < passed->count; i++)
        if (!names_descriptor(rank->node_job->exec.program, passed->items[i].number))
            lam_descriptors_give(entry->given, &entry->given_count, passed->items[i].copy,
                                 passed->items[i].number);
    for (size_t i = 0; i < entry->given_count; i++)
        if (entry->given[i].is_jobs_file && is_mpiruns_output(rank->node_job, &entry->given[i]))
            entry->given[i].is_jobs_file = false;
}

void lam_inheritance_try(struct lam_client *client, struct lam_wire *request)
{
    struct lam_attributes wanted;
    lam_wire_get_raw(request, &wanted, sizeof wanted);
    char *names =
        lam_attributes_describe(find_unattainable(&wanted, lam_attributes_compare(&wanted, true)));
    lam_link_send(client->link, LAM_REPLY, LAM_WIRE(LAM_TEXT(names)));
    free(names);
}
