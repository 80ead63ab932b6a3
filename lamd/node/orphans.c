/* Finding the processes that left their rank's group. */
#include "lamd/node/orphans.h"

#include "liblam/util/process.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum answer { NO, YES, NOT_KNOWN_YET };

static bool has_spared;

static enum answer started_with(pid_t pid, const char *setting)
{
    char *path = lam_format("/proc/%d/environ", pid), *entry = NULL;
    FILE *environment = fopen(path, "re");
    bool found = false;
    size_t room, seen = 0;
    ssize_t length;
    while (environment && !found && (length = getdelim(&entry, &room, '\0', environment)) > 0) {
        found = strcmp(entry, setting) == 0;
        seen += length;
    }
    if (environment)
        fclose(environment);
    free(entry);
    free(path);
    if (found)
        return YES;
    /* An exec or an exit takes the environment away, even while we read it. */
    struct lam_process_state process = lam_process_examine(pid);
    return process.has_program && process.environment_bytes == seen ? NO : NOT_KNOWN_YET;
}

static enum answer is_orphan_of(const struct lam_node_job *node_job, pid_t orphan)
{
    char setting[48];
    snprintf(setting, sizeof setting, LAM_ENV_JOB "=%" PRIu64, node_job->id);
    return started_with(orphan, setting);
}

/* Returns the orphans of all jobs, with a 0 after the last, for the caller to free. A child's pid
 * cannot pass to another until we have reaped it. */
static pid_t *list_orphans(void)
{
    pid_t *orphans = lam_process_children(getpid()), *end = orphans;
    /* What the daemon runs for itself stays in its group. */
    for (const pid_t *child = orphans; *child; child++)
        if (!lam_node_jobs_find_child(*child) && getpgid(*child) != getpgrp())
            *end++ = *child;
    *end = 0;
    return orphans;
}

bool lam_orphans_exist(void)
{
    pid_t *orphans = list_orphans();
    bool exist = *orphans != 0;
    free(orphans);
    if (!exist)
        has_spared = false;
    return exist;
}

bool lam_orphans_kill(const struct lam_node_job *node_job)
{
    bool is_last_job = lam_node_jobs.next == lam_node_jobs.previous;
    bool takes_all = is_last_job && !has_spared, found = false;
    pid_t *orphans = list_orphans();
    for (const pid_t *orphan = orphans; *orphan; orphan++) {
        enum answer ours = takes_all ? YES : is_orphan_of(node_job, *orphan);
        found |= ours == NOT_KNOWN_YET || (ours == YES && kill(*orphan, SIGKILL) == 0);
    }
    free(orphans);
    return found;
}

static bool is_anothers(const struct lam_node_job *node_job, pid_t orphan)
{
    LAM_LIST_EACH(other, &lam_node_jobs, struct lam_node_job, link)
        if (other != node_job && is_orphan_of(other, orphan) == YES)
            return true;
    return false;
}

void lam_orphans_spare(const struct lam_node_job *node_job)
{
    pid_t *orphans = list_orphans();
    for (const pid_t *orphan = orphans; *orphan && !has_spared; orphan++)
        has_spared = !is_anothers(node_job, *orphan);
    free(orphans);
}

bool lam_orphans_spared(void)
{
    return has_spared && lam_orphans_exist();
}
