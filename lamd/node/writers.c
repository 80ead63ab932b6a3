/* Finds who holds a node job's output, and lets them go on writing once the node job is gone. */
#include "lamd/node/writers.h"

#include "liblam/util/process.h"
#include "liblam/util/text.h"

#include <event2/event.h>
#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STREAMS = 2, NAME_BYTES = 64, NAMED_MAX = 8 };

/* The node job's streams are numbered through all its ranks. */
static struct lam_output *output_at(const struct lam_node_job *node_job, int index)
{
    return &node_job->ranks[index / STREAMS].outputs[index % STREAMS];
}

bool lam_writers_exist(const struct lam_node_job *node_job)
{
    for (int i = 0; i < node_job->size * STREAMS; i++)
        if (output_at(node_job, i)->readable)
            return true;
    return false;
}

/* What /proc shows for the ranks' end of each open stream: "pipe:[INODE]" or "/dev/pts/N". */
static const char **name_streams(const struct lam_node_job *node_job)
{
    const char **names = NULL;
    for (int i = 0; i < node_job->size * STREAMS; i++) {
        if (!output_at(node_job, i)->readable)
            continue;
        int descriptor = event_get_fd(output_at(node_job, i)->readable);
        char path[NAME_BYTES], name[NAME_BYTES] = "";
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
        if (ptsname_r(descriptor, name, sizeof name) == 0 ||
            readlink(path, name, sizeof name - 1) > 0)
            lam_texts_add_copy(&names, name);
    }
    return names;
}

static bool links_to_any(const char *path, const char **targets)
{
    char target[NAME_BYTES] = "";
    return readlink(path, target, sizeof target - 1) > 0 && lam_texts_have(targets, target);
}

char *lam_writers_name(const struct lam_node_job *node_job)
{
    const char **streams = name_streams(node_job);
    glob_t links = {0};
    if (streams)
        glob("/proc/[0-9]*/fd/*", 0, NULL, &links);
    struct lam_error list = {0};
    int count = 0;
    pid_t last = 0;
    for (size_t i = 0; streams && i < links.gl_pathc; i++) {
        pid_t pid = (pid_t)strtol(links.gl_pathv[i] + strlen("/proc/"), NULL, 10);
        if (pid == last || pid == getpid() || !links_to_any(links.gl_pathv[i], streams))
            continue;
        last = pid;
        if (++count <= NAMED_MAX)
            lam_error_append(&list, "%s%s (pid %d)", count > 1 ? ", " : "",
                             lam_process_examine(pid).name, pid);
    }
    if (count > NAMED_MAX)
        lam_error_append(&list, " and %d more", count - NAMED_MAX);
    globfree(&links);
    lam_texts_destroy(streams);
    return lam_text_copy(list.text);
}

void lam_writers_abandon(struct lam_node_job *node_job)
{
    for (int i = 0; i < node_job->size * STREAMS; i++) {
        struct lam_output *output = output_at(node_job, i);
        if (!output->readable)
            continue;
        int stream = fcntl(event_get_fd(output->readable), F_DUPFD_CLOEXEC, 0);
        lam_output_finish(output);
        if (stream < 0)
            continue;
        fcntl(stream, F_SETFL, 0);
        /* A process of its own, since the daemon may halt long before the writer ends. */
        lam_child_start((const char *[]){"/bin/cat", NULL},
                        (struct lam_child){.input = stream,
                                           .output = LAM_CHILD_NULL,
                                           .flags = POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK});
        close(stream);
    }
}
