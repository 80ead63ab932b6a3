/* What each command of the console does. The table is at the end. */
#include "tools/lamsh/commands.h"

#include "liblam/util/number.h"
#include "liblam/util/process.h"
#include "liblam/util/suggest.h"
#include "liblam/util/text.h"
#include "liblam/util/words.h"
#include "tools/common/inspect/inspect.h"

#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

struct lam_console lam_console;

static bool in_background; /* The line ends with an ampersand. */

static int misuse(const struct lam_console_command *command)
{
    lam_command_say("usage: %s %s", command->name, command->operands);
    return LAM_EXIT_USAGE;
}

static bool is_number(const char *word)
{
    return *word && !word[strspn(word, "0123456789")];
}

static int run_program(const struct lam_console_command *command, char **operands)
{
    const char **arguments = NULL;
    lam_texts_append(&arguments, command->program);
    lam_texts_extend(&arguments, (const char *[]){command->flag, NULL});
    if (command->takes & LAM_TAKES_JOB && *operands && is_number(*operands))
        lam_texts_append(&arguments, "--job");
    lam_texts_extend(&arguments, (const char **)operands);
    /* The rest of a script is ours to read, and Ctrl-C is not for what runs in the background. */
    struct lam_child child = {.input =
                                  in_background || !lam_console.interactive ? LAM_CHILD_NULL : 0,
                              .flags = in_background ? POSIX_SPAWN_SETPGROUP : 0};
    struct lam_error error;
    fflush(stdout);
    pid_t pid = lam_child_start_ours(arguments, child, &error);
    free(arguments);
    if (pid < 0) {
        lam_command_say("%s", error.text);
        return EXIT_FAILURE;
    }
    return in_background ? 0 : lam_child_wait(pid);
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
    struct lam_task_list tasks = lam_inspection_gather(&inspection, (struct lam_query){0});
    int rc = lam_error_set(&error, "job %ld is not running. `jobs` lists those that are", number);
    if (tasks.count > 0)
        rc = lam_channel_ask_node(tasks.ranks->channel, LAM_ALL_NODES, LAM_SERVICE_SIGNAL,
                                  LAM_WIRE(LAM_NUMBER(tasks.ranks->task.job), LAM_NUMBER(signal)),
                                  &error);
    if (rc < 0)
        lam_command_say("%s", error.text);
    lam_task_list_destroy(&tasks);
    lam_inspection_close(&inspection);
    return rc < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int signal_job(const struct lam_console_command *command, char **operands)
{
    if (!operands[0] || !operands[1] || operands[2])
        return misuse(command);
    int signal = lam_signal_named(operands[1]);
    if (signal)
        return send_signal(operands[0], signal);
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
