/* Starts and ends agents. */
#include "liblam/boot/agent.h"

#include "liblam/util/escape.h"
#include "liblam/util/limits.h"
#include "liblam/util/memory.h"
#include "liblam/util/process.h"
#include "liblam/util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns the pid, or -1 with errno set. */
static pid_t spawn(const struct lam_boot_ops *ops, const char **words, int input, int output,
                   bool stays)
{
    const char **environment = lam_allocate(1, sizeof *environment);
    for (char **variable = environ; *variable; variable++)
        if (!lam_text_starts_any(*variable, ops->harmful_settings))
            lam_texts_append(&environment, *variable);
    /* The terminal's signals are not for one that outlasts the boot. Others may ask questions. */
    short flags = stays ? POSIX_SPAWN_SETSID : 0;
    pid_t pid = lam_child_start(words, (struct lam_child){input, output, flags, environment});
    free(environment);
    return pid;
}

static int run(struct lam_agent *agent, const struct lam_boot_ops *ops, const char **words,
               int input, bool stays, struct lam_error *error)
{
    /* A socket, because writing to one can be kept from raising SIGPIPE. */
    int in[2] = {-1, -1}, out[2] = {-1, -1};
    lam_limits_make_room(LAM_LENGTH(in) + LAM_LENGTH(out));
    bool ready = (input >= 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, in) == 0) &&
                 pipe2(out, O_CLOEXEC) == 0;
    pid_t pid = ready ? spawn(ops, words, input >= 0 ? input : in[1], out[1], stays) : -1;
    int failure = errno;
    *agent = (struct lam_agent){.pid = pid, .input = in[0], .output = out[0]};
    close(in[1]);
    close(out[1]);
    if (pid < 0) {
        lam_agent_leave(agent);
        errno = failure;
        lam_error_errno(error, "cannot run %s", words[0]);
        if (!ready || failure == EAGAIN || failure == ENOMEM)
            return failure == EAGAIN ? lam_error_append(error, " (see ulimit -u)") : -1;
        return lam_error_append(error, ". Install it, or name another in %s", ops->agent_setting);
    }
    agent->command = lam_escape_command(words);
    return 0;
}

int lam_agent_start(struct lam_agent *agent, const struct lam_boot_ops *ops,
                    const struct lam_boot_target *target, int input, struct lam_error *error)
{
    const char **words = ops->command(target, error);
    int rc = words ? run(agent, ops, words, input, target->stays, error) : -1;
    lam_texts_destroy(words);
    return rc;
}

char *lam_agent_ask(const struct lam_boot_ops *ops, const char **words)
{
    struct lam_agent agent;
    struct lam_error ignored;
    if (run(&agent, ops, words, -1, false, &ignored) < 0)
        return lam_text_copy("");
    struct pollfd output = {.fd = agent.output, .events = POLLIN};
    int patience_ms = 1000 * (int)lam_boot_settings.timeout_s;
    char *answer = NULL;
    size_t length = 0;
    ssize_t got;
    do {
        answer = lam_reallocate(answer, length + BUFSIZ, 1);
        bool ready = TEMP_FAILURE_RETRY(poll(&output, 1, patience_ms)) > 0;
        got = ready ? read(agent.output, answer + length, BUFSIZ) : -1;
        length += LAM_MAX(got, 0);
    } while (got > 0);
    answer[lam_agent_end(&agent, got < 0 ? 0 : patience_ms) == 0 ? length : 0] = '\0';
    return answer;
}

int lam_agent_end(struct lam_agent *agent, int patience_ms)
{
    close(agent->input);
    agent->input = -1;
    struct pollfd ended = {.fd = lam_process_watch(agent->pid), .events = POLLIN};
    if (ended.fd < 0)
        ended = (struct pollfd){.fd = dup(agent->output)};
    if (poll(&ended, 1, patience_ms) <= 0)
        kill(agent->pid, SIGKILL);
    int status = lam_child_wait(agent->pid);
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
