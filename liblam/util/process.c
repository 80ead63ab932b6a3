/* Starts and watches other processes, and names their signals. */
#include "liblam/util/process.h"

#include "liblam/util/array.h"
#include "liblam/util/descriptors.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/prefix.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void redirect(posix_spawn_file_actions_t *actions, int source, int target)
{
    if (source == LAM_CHILD_NULL)
        posix_spawn_file_actions_addopen(actions, target, "/dev/null", O_RDWR, 0);
    else if (source != 0)
        posix_spawn_file_actions_adddup2(actions, source, target);
}

static void withhold_descriptors(posix_spawn_file_actions_t *actions)
{
    size_t count;
    int *descriptors = lam_descriptors_inheritable(&count);
    for (size_t i = 0; i < count; i++)
        posix_spawn_file_actions_addclose(actions, descriptors[i]);
    free(descriptors);
}

pid_t lam_child_start(const char **words, struct lam_child child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    redirect(&actions, child.input, STDIN_FILENO);
    redirect(&actions, child.output, STDOUT_FILENO);
    redirect(&actions, child.output ? STDOUT_FILENO : 0, STDERR_FILENO);
    /* A child with a session of its own outlasts us, and must not keep our caller's pipes open. */
    if (child.flags & POSIX_SPAWN_SETSID)
        withhold_descriptors(&actions);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, child.flags);
    pid_t pid;
    int failure = posix_spawnp(&pid, words[0], &actions, &attributes, (char **)words,
                               child.environment ? (char **)child.environment : environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    return failure ? -1 : pid;
}

pid_t lam_child_start_ours(const char **words, struct lam_child child, struct lam_error *error)
{
    char *prefix = lam_prefix(error);
    if (!prefix)
        return -1;
    char *path = lam_format("%s/bin/%s", prefix, words[0]);
    const char **command = NULL;
    lam_texts_append(&command, path);
    lam_texts_extend(&command, words + 1);
    pid_t pid = lam_child_start(command, child);
    if (pid < 0)
        lam_error_errno(error, "cannot start %s", path);
    free(command);
    free(path);
    free(prefix);
    return pid;
}

int lam_child_wait(pid_t pid)
{
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

pid_t lam_process_peer(int socket)
{
    struct ucred peer;
    bool known = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0;
    return known && peer.uid == geteuid() ? peer.pid : -1;
}

int lam_process_watch(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

struct lam_process_state lam_process_examine(pid_t pid)
{
    /* The fields' numbers in proc(5). */
    enum {
        PARENT = 4,
        CODE_START = 26,
        IGNORED = 33,
        ENVIRONMENT_START = 50,
        ENVIRONMENT_END,
        FIELDS
    };
    char path[32], text[2048];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    lam_file_read(path, text, sizeof text);
    /* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
    char *start = strchr(text, '('), *end = strrchr(text, ')');
    if (!start || !end || strlen(end) < 4)
        return (struct lam_process_state){0};
    unsigned long long fields[FIELDS];
    char *next = end + 3;
    for (int i = PARENT; i < FIELDS; i++)
        fields[i] = strtoull(next, &next, 10);
    struct lam_process_state process = {
        .state = end[2],
        .parent = (pid_t)fields[PARENT],
        .has_program = fields[CODE_START] != 0,
        .environment_bytes = fields[ENVIRONMENT_END] - fields[ENVIRONMENT_START],
        .ignored_signals = (unsigned)fields[IGNORED],
    };
    snprintf(process.name, sizeof process.name, "%.*s", (int)(end - start - 1), start + 1);
    return process;
}

pid_t *lam_process_children(pid_t pid)
{
    char path[64], *word = NULL;
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, pid);
    FILE *file = fopen(path, "re");
    pid_t *children = NULL;
    size_t count = 0;
    for (size_t room; file && getdelim(&word, &room, ' ', file) > 0;)
        *LAM_ARRAY_APPEND(children, count) = (pid_t)strtol(word, NULL, 10);
    *LAM_ARRAY_APPEND(children, count) = 0;
    if (file)
        fclose(file);
    free(word);
    return children;
}

/* sigabbrev_np() would need glibc 2.32. */
#define NAME(name) [SIG##name] = #name
static const char *const signal_names[NSIG] = {
    NAME(HUP),  NAME(INT),    NAME(QUIT), NAME(ILL),  NAME(TRAP),   NAME(ABRT), NAME(BUS),
    NAME(FPE),  NAME(KILL),   NAME(USR1), NAME(SEGV), NAME(USR2),   NAME(PIPE), NAME(ALRM),
    NAME(TERM), NAME(STKFLT), NAME(CHLD), NAME(CONT), NAME(STOP),   NAME(TSTP), NAME(TTIN),
    NAME(TTOU), NAME(URG),    NAME(XCPU), NAME(XFSZ), NAME(VTALRM), NAME(PROF), NAME(WINCH),
    NAME(IO),   NAME(PWR),    NAME(SYS),
};

struct lam_signal_text lam_signal_describe(int signal)
{
    struct lam_signal_text result;
    if (signal < NSIG && signal_names[signal])
        snprintf(result.text, sizeof result.text, "signal %d (SIG%s, %s)", signal,
                 signal_names[signal], strsignal(signal));
    else
        snprintf(result.text, sizeof result.text, "signal %d (%s)", signal, strsignal(signal));
    return result;
}

int lam_signal_named(const char *word)
{
    const char *name = strncasecmp(word, "SIG", strlen("SIG")) == 0 ? word + strlen("SIG") : word;
    for (int signal = 1; signal < NSIG; signal++)
        if (signal_names[signal] && strcasecmp(name, signal_names[signal]) == 0)
            return signal;
    struct lam_error ignored;
    long number;
    return lam_number_parse(word, 1, SIGRTMAX, &number, &ignored) == 0 ? (int)number : 0;
}
