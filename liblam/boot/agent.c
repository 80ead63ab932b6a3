/* Starts and ends agents. */
#include "liblam/boot/agent.h"

#include "liblam/escape.h"
#include "liblam/memory.h"
#include "liblam/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool starts_with_any(const char *text, const char *const *starts)
{
    for (; starts && *starts; starts++)
        if (strncmp(text, *starts, strlen(*starts)) == 0)
            return true;
    return false;
}

static char **environment_without(const char *const *starts)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **kept = lam_allocate(count + 1, sizeof *kept), **next = kept;
    for (char **variable = environ; *variable; variable++)
        if (!starts_with_any(*variable, starts))
            *next++ = *variable;
    return kept;
}

/* Returns an error number. */
static int spawn(pid_t *pid, const struct lam_boot_ops *ops, char **words, int input, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    /* A step outlasts the boot, so the terminal's signals are not for it. ssh may ask questions. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, lam_boot_has_steps(ops) ? POSIX_SPAWN_SETSID : 0);
    char **environment = environment_without(ops->harmful_settings);
    int failure = posix_spawnp(pid, words[0], &actions, &attributes, words, environment);
    free(environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static int run(struct lam_agent *agent, const struct lam_boot_ops *ops, char **words, int input,
               struct lam_error *error)
{
    /* A socket, because writing to one can be kept from raising SIGPIPE. */
    int in[2] = {-1, -1}, out[2] = {-1, -1};
    bool ready = (input >= 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, in) == 0) &&
                 pipe2(out, O_CLOEXEC) == 0;
    *agent = (struct lam_agent){.input = in[0], .output = out[0]};
    int failure =
        ready ? spawn(&agent->pid, ops, words, input >= 0 ? input : in[1], out[1]) : errno;
    close(in[1]);
    close(out[1]);
    if (failure) {
        lam_agent_leave(agent);
        return lam_error_set(error, "cannot run %s: %s. Install it, or name another in %s",
                             words[0], strerror(failure), ops->agent_setting);
    }
    agent->command = lam_escape_command((const char *const *)words);
    return 0;
}

int lam_agent_start(struct lam_agent *agent, const struct lam_boot_ops *ops,
                    const struct lam_boot_errand *errand, int input, struct lam_error *error)
{
    char **words = ops->command(errand, error);
    int rc = words ? run(agent, ops, words, input, error) : -1;
    for (char **word = words; word && *word; word++)
        free(*word);
    free(words);
    return rc;
}

int lam_agent_end(struct lam_agent *agent, int patience_ms)
{
    close(agent->input);
    agent->input = -1;
    int status = 0;
    struct pollfd ended = {.fd = lam_process_watch(agent->pid), .events = POLLIN};
    if (ended.fd < 0)
        ended = (struct pollfd){.fd = dup(agent->output)};
    if (poll(&ended, 1, patience_ms) <= 0)
        kill(agent->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(agent->pid, &status, 0));
    close(ended.fd);
    lam_agent_leave(agent);
    return status;
}

void lam_agent_leave(struct lam_agent *agent)
{
    close(agent->input);
    close(agent->output);
    free(agent->command);
    *agent = (struct lam_agent){0};
}
