/* lamsh: a console for a universe and its jobs. */
#include "liblam/util/memory.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"
#include "tools/lamsh/commands.h"
#include "tools/lamsh/complete.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <readline/history.h>
#include <readline/readline.h>

enum { HISTORY_LINES = 1000 };

static const char usage[] =
    "Usage: lamsh\n"
    "A console for a universe and its jobs, with history and completion. `help` lists its\n"
    "commands. From a pipe it reads a command per line, and its status is that of the first\n"
    "that failed.\n";

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal)
{
    interrupted = signal;
}

/* Ctrl-C drops the line, as in a shell. */
static int drop_line(void)
{
    if (!interrupted)
        return 0;
    interrupted = 0;
    rl_replace_line("", 1);
    rl_crlf();
    rl_on_new_line();
    rl_redisplay();
    return 0;
}

static int converse(void)
{
    char *history = getenv("HOME") ? lam_format("%s/.lamsh_history", getenv("HOME")) : NULL;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt}, NULL);
    rl_readline_name = "lamsh";
    rl_signal_event_hook = drop_line;
    rl_attempted_completion_function = lam_complete;
    stifle_history(HISTORY_LINES);
    if (history)
        read_history(history);
    puts("Lamina " LAM_VERSION ". Type help for the commands; Tab completes.");
    for (char *line; !lam_console.done && (line = readline("lamsh> ")); free(line)) {
        if (*line)
            add_history(line);
        if (*line && history)
            write_history(history);
        lam_console_run(line);
        interrupted = 0;
    }
    free(history);
    return EXIT_SUCCESS;
}

static int run_script(void)
{
    int first_failure = EXIT_SUCCESS;
    char *line = NULL;
    size_t room = 0;
    while (!lam_console.done && getline(&line, &room, stdin) >= 0) {
        int status = lam_console_run(line);
        fflush(stdout);
        if (first_failure == EXIT_SUCCESS)
            first_failure = status;
    }
    free(line);
    return first_failure;
}

static const struct lam_flag flags[] = {
    LAM_COMMON_FLAGS,
    {0},
};

int main(int argc, char **argv)
{
    (void)argc;
    lam_flags_parse(argv, usage, flags);
    lam_console.interactive = isatty(STDIN_FILENO);
    return lam_console.interactive ? converse() : run_script();
}
