/* Finding the processes that left their rank's group. */
#include "lamd/strays.h"

#include "liblam/process.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum answer { NO, YES, NOT_KNOWN_YET };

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

static enum answer is_stray_of(const struct lam_crew *crew, pid_t child)
{
    /* What the daemon runs for itself stays in its group. */
    if (lam_crews_find_child(child) || getpgid(child) == getpgrp())
        return NO;
    char setting[48];
    snprintf(setting, sizeof setting, LAM_ENV_JOB "=%" PRIu64, crew->id);
    bool last_crew = lam_crews.next == lam_crews.previous;
    return last_crew ? YES : started_with(child, setting);
}

bool lam_strays_kill(const struct lam_crew *crew)
{
    FILE *children = fopen("/proc/thread-self/children", "re");
    char *word = NULL;
    bool found = false;
    /* A child's pid cannot pass to another until we have reaped it. */
    for (size_t room; children && getdelim(&word, &room, ' ', children) > 0;) {
        pid_t child = (pid_t)strtol(word, NULL, 10);
        enum answer stray = child > 0 ? is_stray_of(crew, child) : NO;
        found |= stray == NOT_KNOWN_YET || (stray == YES && kill(child, SIGKILL) == 0);
    }
    if (children)
        fclose(children);
    free(word);
    return found;
}
