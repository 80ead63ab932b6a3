/* A wrapper such as `env -i` takes away the variables by which a rank finds its job. Such a process
 * still descends from its daemon, which can tell it them again. */
#include "liblam/rank/pmi.h"
#include "liblam/rank/self.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/process.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_daemon(pid_t pid)
{
    char path[32], name[32];
    snprintf(path, sizeof path, "/proc/%d/comm", pid);
    lam_file_read(path, name, sizeof name);
    return strcmp(name, "lamd\n") == 0;
}

/* The daemon keeps the path of its session in a file in memory. */
static bool read_session(pid_t daemon, char session[PATH_MAX])
{
    char *folder = lam_format("/proc/%d/fd", daemon);
    DIR *descriptors = opendir(folder);
    bool found = false;
    for (struct dirent *entry; descriptors && !found && (entry = readdir(descriptors));) {
        char *path = lam_path_join(folder, entry->d_name), target[64] = "";
        found = readlink(path, target, sizeof target - 1) > 0 &&
                lam_text_after(target, "/memfd:" LAM_SESSION_FILE) &&
                lam_file_read(path, session, PATH_MAX) > 0;
        free(path);
    }
    if (descriptors)
        closedir(descriptors);
    free(folder);
    return found;
}

static void restore(const char *setting)
{
    char *name = lam_text_copy(setting), *value = name;
    strsep(&value, "=");
    if (value)
        setenv(name, value, false);
    free(name);
}

static int ask_daemon(pid_t daemon, struct lam_wire *settings, struct lam_error *error)
{
    char session[PATH_MAX];
    struct lam_channel channel;
    if (!read_session(daemon, session))
        return lam_error_set(error, "its daemon is another user's, or another release's");
    if (lam_channel_open(&channel, session, error) < 0)
        return -1;
    int rc = lam_channel_call(&channel, LAM_RECALL_VARIABLES, settings, error);
    lam_channel_close(&channel);
    return rc;
}

static bool has_a_ranks_output(void)
{
    return fcntl(STDOUT_FILENO, F_GETSIG) == LAM_OUTPUT_MARK ||
           fcntl(STDERR_FILENO, F_GETSIG) == LAM_OUTPUT_MARK;
}

void lam_self_recall_variables(void)
{
    struct lam_error error;
    const struct lam_pmi *other_launcher;
    /* A launcher that has left only its sizes may be ours, which sets the others' variables too. */
    if (lam_pmi_detect(&other_launcher, &error) == 0 && other_launcher)
        return;
    pid_t ancestor = getppid();
    while (ancestor > 0 && !is_daemon(ancestor))
        ancestor = lam_process_examine(ancestor).parent;
    struct lam_wire settings = {0};
    int rc = 0;
    if (ancestor > 0)
        rc = ask_daemon(ancestor, &settings, &error);
    else if (has_a_ranks_output())
        rc = lam_error_set(&error, "it cannot see its daemon, as in a PID namespace of its own. "
                                   "Pass the variables that start with LAM into the container");
    if (rc < 0)
        dprintf(STDERR_FILENO,
                "%s: this process is a world of size 1. It descends from a rank, but has lost the "
                "LAM variables of its environment, and cannot get them back: %s\n",
                program_invocation_short_name, error.text);
    while (lam_wire_has_more(&settings))
        restore(lam_wire_get_text(&settings));
    lam_wire_destroy(&settings);
}
