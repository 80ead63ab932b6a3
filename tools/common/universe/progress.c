/* Prints a line for each node, or a running count. */
#include "tools/common/universe/progress.h"

#include "liblam/util/memory.h"
#include "tools/common/command/command.h"

#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

static struct {
    int total, finished;
    const char *outcome;
    bool counting;
} shown;

int lam_progress_show_nodes(struct lam_parser *parser)
{
    int *verbosity = parser->flag->target;
    *verbosity = LAM_MAX(*verbosity, 1);
    return 0;
}

int lam_progress_show_commands(struct lam_parser *parser)
{
    int *verbosity = parser->flag->target;
    *verbosity = 2;
    return 0;
}

static void say_running(const struct lam_node *node, const char *command)
{
    lam_command_say("n%d (%s): running %s", node->id, node->host, command);
}

static void say_finished(const struct lam_node *node)
{
    lam_command_say("n%d (%s) %s", node->id, node->host, shown.outcome);
}

static void count_finished(const struct lam_node *node)
{
    (void)node;
    fprintf(stderr, CLEAR_LINE "%d of %d nodes ", ++shown.finished, shown.total);
}

static void say_restarted(const char *why)
{
    lam_command_say("%s\nStarting again, with every login made from this node", why);
}

static void count_restarted(const char *why)
{
    (void)why;
    shown.finished = 0;
}

struct lam_progress lam_progress_begin(int verbosity, int total, const char *outcome)
{
    shown.total = total;
    shown.finished = 0;
    shown.outcome = outcome;
    shown.counting = verbosity == 0 && total > 1 && isatty(STDERR_FILENO);
    return (struct lam_progress){
        .running = verbosity > 1 ? say_running : NULL,
        .restarted = verbosity > 0 ? say_restarted : count_restarted,
        .finished = verbosity > 0    ? say_finished
                    : shown.counting ? count_finished
                                     : NULL,
    };
}

void lam_progress_end(void)
{
    if (shown.counting)
        fputs(CLEAR_LINE, stderr);
    shown.counting = false;
}
