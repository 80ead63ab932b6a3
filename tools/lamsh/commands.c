/* What each command of the console does. The table is at the end. */
#include "tools/lamsh/commands.h"

#include "liblam/number.h"
#include "liblam/prefix.h"
#include "liblam/suggest.h"
#include "liblam/words.h"
#include "tools/common/inspect.h"
#include "tools/common/texts.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

struct lam_console lam_console;

static bool in_background; /* The line ends with an ampersand. */

static int misuse(const struct lam_console_command *command)
{
    lam_command_say("usage: %s %s", command->name, command->operands);
    return LAM_EXIT_USAGE;
}

static int start(const char **arguments, pid_t *pid, struct lam_error *error)
{
    char *relative = lam_format("bin/%s", arguments[0]), *path = lam_prefix_path(relative, error);
    free(relative);
    if (!path)
        return -1;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    /* The rest of a script is ours to read, and Ctrl-C is not for what runs in the background. */
    if (in_background || !lam_console.interactive)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (in_background)
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    fflush(stdout);
    errno = posix_spawn(pid, path, &actions, &attributes, (char **)arguments, environ);
    int rc = errno ? lam_error_errno(error, "cannot run %s", path) : 0;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    free(path);
    return rc;
}

static int await(pid_t pid)
{
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool is_number(const char *word)
{
    return *word && !word[strspn(word, "0123456789")];
}

static int run_program(const struct lam_console_command *command, char **operands)
{
    const char **arguments = NULL;
    lam_texts_append(&arguments, command->program);
    if (command->flag)
        lam_texts_append(&arguments, command->flag);
    if (command->takes & LAM_TAKES_JOB && *operands && is_number(*operands))
        lam_texts_append(&arguments, "--job");
    for (; *operands; operands++)
        lam_texts_append(&arguments, *operands);
    struct lam_error error;
    pid_t pid;
    int rc = start(arguments, &pid, &error);
    free(arguments);
    if (rc < 0) {
        lam_command_say("%s", error.text);
        return EXIT_FAILURE;
    }
    return in_background ? 0 : await(pid);
}

static int send_signal(const char *job, int signal)
{
    struct lam_error error;
    long number;
    if (lam_number_parse(job, 1, INT_MAX, &number, &error) < 0) {
        lam_command_say("%s. `jobs` lists the jobs", error.text);
        return LAM_EXIT_USAGE;
    }
    struct lam_inspection inspection = {.job_number = (int)number};
    lam_inspection_open(&inspection);
    struct lam_sweep sweep = lam_inspection_sweep(&inspection, (struct lam_query){0});
    int rc = lam_error_set(&error, "job %ld is not running. `jobs` lists those that are", number);
    if (sweep.count > 0) {
        struct lam_question question = {.service = LAM_SERVICE_SIGNAL};
        lam_wire_put_number(&question.message, (int64_t)sweep.ranks->task.job);
        lam_wire_put_number(&question.message, signal);
        rc = lam_channel_ask(sweep.ranks->channel, &question, &error);
    }
    if (rc < 0)
        lam_command_say("%s", error.text);
    lam_sweep_destroy(&sweep);
    lam_inspection_close(&inspection);
    return rc < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* 0 if the word names none. */
static int signal_named(const char *word)
{
    static const struct {
        const char *name;
        int number;
    } signals[] = {{"HUP", SIGHUP},   {"INT", SIGINT},   {"QUIT", SIGQUIT}, {"ABRT", SIGABRT},
                   {"KILL", SIGKILL}, {"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"ALRM", SIGALRM},
                   {"TERM", SIGTERM}, {"CONT", SIGCONT}, {"STOP", SIGSTOP}};
    const char *name = strncasecmp(word, "SIG", strlen("SIG")) == 0 ? word + strlen("SIG") : word;
    for (size_t i = 0; i < LAM_LENGTH(signals); i++)
        if (strcasecmp(name, signals[i].name) == 0)
            return signals[i].number;
    struct lam_error ignored;
    long number;
    return lam_number_parse(word, 1, SIGRTMAX, &number, &ignored) == 0 ? (int)number : 0;
}

static int signal_job(const struct lam_console_command *command, char **operands)
{
    if (!operands[0] || !operands[1] || operands[2])
        return misuse(command);
    if (signal_named(operands[1]))
        return send_signal(operands[0], signal_named(operands[1]));
    lam_command_say("%s is no signal. Give a number, or a name such as TERM, STOP or USR1",
                    operands[1]);
    return LAM_EXIT_USAGE;
}

static int kill_job(const struct lam_console_command *command, char **operands)
{
    return !operands[0] || operands[1] ? misuse(command) : send_signal(operands[0], SIGKILL);
}

static int quit(const struct lam_console_command *command, char **operands)
{
    (void)command, (void)operands;
    lam_console.done = true;
    return EXIT_SUCCESS;
}

static int refuse_unknown(const char *name)
{
    struct lam_suggestion suggestion = {.word = name};
    for (const struct lam_console_command *each = lam_console_commands; each->name; each++)
        lam_suggestion_offer(&suggestion, each->name);
    if (suggestion.best)
        lam_command_say("there is no command %s; did you mean %s?", name, suggestion.best);
    else
        lam_command_say("there is no command %s. `help` lists them", name);
    return LAM_EXIT_USAGE;
}

static int help(const struct lam_console_command *command, char **operands)
{
    (void)command;
    const struct lam_console_command *asked = *operands ? lam_console_find(*operands) : NULL;
    if (*operands && !asked)
        return refuse_unknown(*operands);
    for (const struct lam_console_command *each = lam_console_commands; each->name; each++)
        if (!asked || each == asked)
            printf("  %-8s %-22s %s\n", each->name, each->operands, each->help);
    if (!asked || !asked->program)
        return EXIT_SUCCESS;
    printf("It runs %s, and takes its flags.\n\n", asked->program);
    return run_program(asked, (char *[]){"--help", NULL});
}

enum { PLACES = LAM_TAKES_JOB | LAM_TAKES_NODE };

const struct lam_console_command lam_console_commands[] = {
    {"nodes", "[NODES]", "list the nodes", LAM_TAKES_NODE, "lamnodes", NULL, run_program},
    {"jobs", "", "list the jobs", LAM_TAKES_NOTHING, "mpitask", "--jobs", run_program},
    {"tasks", "[JOB] [NODES]", "show what each rank is doing", PLACES, "mpitask", NULL,
     run_program},
    {"messages", "[JOB] [NODES]", "show the unmatched messages", PLACES, "mpimsg", NULL,
     run_program},
    {"why", "[JOB]", "explain why a job is stuck", LAM_TAKES_JOB, "mpitask", "--why", run_program},
    {"stack", "[JOB] [NODES]", "print the ranks' stacks", PLACES, "mpitask", "--stack",
     run_program},
    {"watch", "[JOB] [NODES]", "show the ranks live", PLACES, "mpitask", "--watch", run_program},
    {"run", "[FLAGS] PROGRAM [&]", "run a job; with &, in the background", LAM_TAKES_FILE, "mpirun",
     NULL, run_program},
    {"signal", "JOB SIGNAL", "send a signal to every rank", LAM_TAKES_JOB, .run = signal_job},
    {"kill", "JOB", "end a job at once", LAM_TAKES_JOB, .run = kill_job},
    {"boot", "[HOSTFILE]", "start a universe", LAM_TAKES_FILE, "lamboot", NULL, run_program},
    {"grow", "HOST", "add a node", LAM_TAKES_NOTHING, "lamgrow", NULL, run_program},
    {"shrink", "NODE", "remove a node", LAM_TAKES_NODE, "lamshrink", NULL, run_program},
    {"halt", "", "end all jobs and the universe", LAM_TAKES_NOTHING, "lamhalt", NULL, run_program},
    {"help", "[COMMAND]", "list the commands, or describe one", LAM_TAKES_NOTHING, .run = help},
    {"quit", "", "leave; the universe and its jobs go on", LAM_TAKES_NOTHING, .run = quit},
    {0},
};

const struct lam_console_command *lam_console_find(const char *name)
{
    if (strcmp(name, "exit") == 0)
        name = "quit";
    for (const struct lam_console_command *each = lam_console_commands; each->name; each++)
        if (strcmp(each->name, name) == 0)
            return each;
    return NULL;
}

/* Takes an ampersand off the end of the words, unless the line has quoted it. */
static bool take_ampersand(const char *line, char **words)
{
    const char *mark = strrchr(line, '&');
    if (!*words || !mark || mark[1 + strspn(mark + 1, " \t\r\n")] ||
        (mark > line && mark[-1] == '\\'))
        return false;
    while (words[1])
        words++;
    char *last = strrchr(*words, '&');
    if (!last || last[1])
        return false;
    *last = '\0';
    if (last == *words)
        *words = NULL;
    return true;
}

int lam_console_run(const char *line)
{
    struct lam_error error;
    char **words = lam_words_split(line, LAM_WORDS_AT_WORD_START, &error);
    if (!words) {
        lam_command_say("%s", error.text);
        return LAM_EXIT_USAGE;
    }
    int status = EXIT_SUCCESS;
    in_background = take_ampersand(line, words);
    if (*words) {
        const struct lam_console_command *command = lam_console_find(*words);
        status = command ? command->run(command, words + 1) : refuse_unknown(*words);
    }
    free(words);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    return status;
}
