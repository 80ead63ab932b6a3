/* Looks through /proc for another MPI among a rank's processes. */
#include "lamd/node/strays.h"

#include "lamd/core/daemon.h"
#include "lamd/exec/auditor/auditor.h"
#include "lamd/exec/linkage.h"
#include "liblam/util/memory.h"
#include "liblam/util/process.h"
#include "liblam/util/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Another MPI takes longer than the first wait to start. Each wait is a quarter longer. */
enum { FIRST_WAIT_MS = 5, LONGEST_WAIT_MS = 10000, MOST_PROCESSES = 32 };

struct lam_strays {
    struct lam_node_job *node_job;
    struct event *timer;
    int wait_ms;
    char *searched; /* The paths of files, each between two newlines. */
};

/* The process may have a root directory of its own, in a container. */
static bool holds_mpi(struct lam_strays *strays, pid_t pid, const char *path)
{
    char *entry = lam_format("\n%s\n", path), *old = strays->searched;
    bool holds = false;
    if (!strstr(old, entry)) {
        strays->searched = lam_format("%s%s", old, entry);
        free(old);
        char *seen_from_here = lam_format("/proc/%d/root%s", pid, path);
        holds = lam_linkage_holds_mpi(seen_from_here);
        free(seen_from_here);
    }
    free(entry);
    return holds;
}

/* The process's executable or library that holds another MPI, as a new text; or NULL. */
static char *find_in_process(struct lam_strays *strays, pid_t pid)
{
    char name[32], program[PATH_MAX] = "";
    snprintf(name, sizeof name, "/proc/%d/maps", pid);
    FILE *maps = fopen(name, "re");
    if (!maps)
        return NULL;
    char *line = NULL, *found = NULL;
    bool audited = false;
    for (size_t room = 0; !found && getline(&line, &room, maps) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strchr(line, '/');
        if (!path || !strstr(line, " r-xp "))
            continue;
        audited = audited || strcmp(basename(path), LAM_AUDITOR_FILE) == 0;
        if (lam_text_after(basename(path), LAM_FOREIGN_STEM) && holds_mpi(strays, pid, path))
            found = lam_text_copy(path);
    }
    free(line);
    fclose(maps);
    snprintf(name, sizeof name, "/proc/%d/exe", pid);
    if (!found && !audited && readlink(name, program, sizeof program - 1) > 0 &&
        holds_mpi(strays, pid, program))
        found = lam_text_copy(program);
    return found;
}

/* The same for a process and its descendants. */
static char *find_in_family(struct lam_strays *strays, pid_t ancestor)
{
    pid_t family[MOST_PROCESSES] = {ancestor};
    char *found = NULL;
    for (int next = 0, count = 1; next < count && !found; next++) {
        found = find_in_process(strays, family[next]);
        pid_t *children = lam_process_children(family[next]);
        for (const pid_t *child = children; *child && count < MOST_PROCESSES; child++)
            family[count++] = *child;
        free(children);
    }
    return found;
}

static void search(evutil_socket_t unused, short events, void *context)
{
    (void)unused, (void)events;
    struct lam_strays *strays = context;
    const struct lam_rank *rank = &strays->node_job->ranks[0];
    /* A script may go on to another program. */
    if (!rank->running || (rank->joined && !rank->wrapped))
        return;
    char *found = rank->client ? NULL : find_in_family(strays, rank->pid);
    if (found) {
        lam_node_job_remark(strays->node_job,
                            lam_format("rank 0 runs %s, which holds another MPI. If it calls "
                                       "MPI_Init, each rank is a world of size 1. Rebuild the "
                                       "program with Lamina, or let it keep the LD_ and LAM "
                                       "variables of its environment",
                                       found));
        free(found);
        return;
    }
    strays->wait_ms = LAM_MIN(strays->wait_ms * 5 / 4, LONGEST_WAIT_MS);
    lam_timer_start(strays->timer, strays->wait_ms);
}

struct lam_strays *lam_strays_create(struct lam_node_job *node_job)
{
    if (node_job->ranks[0].number != 0)
        return NULL;
    struct lam_strays *strays = lam_allocate(1, sizeof *strays);
    *strays = (struct lam_strays){node_job, evtimer_new(lamd.base, search, strays), FIRST_WAIT_MS,
                                  lam_text_copy("")};
    lam_timer_start(strays->timer, FIRST_WAIT_MS);
    return strays;
}

void lam_strays_destroy(struct lam_strays *strays)
{
    if (!strays)
        return;
    event_free(strays->timer);
    free(strays->searched);
    free(strays);
}
