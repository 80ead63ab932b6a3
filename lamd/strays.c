/* Finding the processes that left their rank's group. */
#include "lamd/strays.h"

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

static enum answer is_stray_of(const struct lam_crew *crew, pid_t stray)
{
    char setting[48];
    snprintf(setting, sizeof setting, LAM_ENV_JOB "=%" PRIu64, crew->id);
    return started_with(stray, setting);
}

/* Returns the strays of all jobs, with a 0 after the last, for the caller to free. A child's pid
 * cannot pass to another until we have reaped it. */
static pid_t *list_strays(void)
{
    FILE *children = fopen("/proc/thread-self/children", "re");
    pid_t *strays = lam_allocate(1, sizeof *strays);
    char *word = NULL;
    for (size_t room, count = 0; children && getdelim(&word, &room, ' ', children) > 0;) {
        pid_t child = (pid_t)strtol(word, NULL, 10);
        /* What the daemon runs for itself stays in its group. */
        if (child <= 0 || lam_crews_find_child(child) || getpgid(child) == getpgrp())
            continue;
        strays = lam_reallocate(strays, count + 2, sizeof *strays);
        strays[count++] = child;
        strays[count] = 0;
    }
    if (children)
        fclose(children);
    free(word);
    return strays;
}

bool lam_strays_exist(void)
{
    pid_t *strays = list_strays();
    bool exist = *strays != 0;
    free(strays);
    has_spared &= exist;
    return exist;
}

bool lam_strays_kill(const struct lam_crew *crew)
{
    bool takes_all = lam_crews.next == lam_crews.previous && !has_spared, found = false;
    pid_t *strays = list_strays();
    for (const pid_t *stray = strays; *stray; stray++) {
        enum answer ours = takes_all ? YES : is_stray_of(crew, *stray);
        found |= ours == NOT_KNOWN_YET || (ours == YES && kill(*stray, SIGKILL) == 0);
    }
    free(strays);
    return found;
}

static bool is_anothers(const struct lam_crew *crew, pid_t stray)
{
    LAM_LIST_EACH(other, &lam_crews, struct lam_crew, link)
        if (other != crew && is_stray_of(other, stray) == YES)
            return true;
    return false;
}

void lam_strays_spare(const struct lam_crew *crew)
{
    pid_t *strays = list_strays();
    for (const pid_t *stray = strays; *stray && !has_spared; stray++)
        has_spared = !is_anothers(crew, *stray);
    free(strays);
}

bool lam_strays_spared(void)
{
    return has_spared && lam_strays_exist();
}
