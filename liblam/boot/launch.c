/* Runs an agent for each host, sends it the order, and reads what it reports. */
#include "liblam/boot/launch.h"

#include "liblam/boot/agent.h"
#include "liblam/util/memory.h"
#include "liblam/util/prefix.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MARK "@lamina "

enum { AT_ONCE = 32, NEWLINE = 0x1f, NOT_FOUND = 127, PARTING_MS = 1000 };

/* Each function that takes a visit returns one of these. */
enum { FAILED_BELOW = LAM_BOOT_FAILED_BELOW, FAILED, GOING_ON, DONE };

struct visit {
    struct lam_agent agent; /* None runs if this place is free. */
    int slot, width;        /* It goes to `width` hosts, from `slot` on. */
    int done;               /* How many of them have said so. */
    struct lam_wire unsent;
    int64_t deadline_ms; /* 0 once a shell's host is up: those below it have their own. */
    char line[sizeof(struct lam_error) + 64];
    size_t line_length;
    char words[400]; /* The last of what else it printed. */
};

struct tour {
    const struct lam_boot_config *order;
    const struct lam_progress *progress;
    const struct lam_boot_ops *ops;
    bool in_step; /* One visit goes to all hosts, and its agent stays with their daemons. */
    int lifeline; /* What lam_boot_launch_tether() was given; otherwise -1. */
    struct visit visits[AT_ONCE];
};

void lam_boot_launch_report(const char *word, const char *text)
{
    char *flat = lam_text_copy(text ? text : "");
    for (char *c = flat; (c = strchr(c, '\n'));)
        *c = NEWLINE;
    dprintf(STDOUT_FILENO, "\n" MARK "%s %s\n", word, flat);
    free(flat);
}

int lam_boot_launch_blame(const struct lam_boot_config *order, int slot, struct lam_error *error)
{
    const struct lam_node *node = &order->universe.nodes[slot];
    return lam_error_prefix(error, "cannot %s n%d (%s)",
                            order->action == LAM_BOOT_WIPE ? "wipe" : "boot", node->id, node->host);
}

static int blame(const struct tour *tour, const struct visit *visit, struct lam_error *error)
{
    if (visit->width == 1)
        return lam_boot_launch_blame(tour->order, visit->slot, error);
    const struct lam_node *first = &tour->order->universe.nodes[visit->slot];
    const struct lam_node *last = first + visit->width - 1;
    return lam_error_prefix(error, "cannot boot n%d (%s) to n%d (%s)", first->id, first->host,
                            last->id, last->host);
}

static int start_agent(const struct tour *tour, struct visit *visit, struct lam_error *error)
{
    const struct lam_login *login = &tour->order->logins[visit->slot];
    char *program = login->prefix && *login->prefix ? lam_format("%s/bin/lamd", login->prefix)
                                                    : lam_prefix_path("bin/lamd", error);
    bool tether = tour->lifeline >= 0;
    struct lam_boot_target errand = {
        .nodes = &tour->order->universe.nodes[visit->slot],
        .count = tether ? 0 : visit->width,
        .user = login->user ? login->user : "",
        .program = program,
        .argument = tether          ? "--tether"
                    : tour->in_step ? "--step"
                                    : "--boot",
    };
    int rc =
        program ? lam_agent_start(&visit->agent, tour->ops, &errand, tour->lifeline, error) : -1;
    free(program);
    return rc;
}

static int begin(struct tour *tour, struct visit *visit, int slot, int width,
                 struct lam_error *error)
{
    *visit = (struct visit){.slot = slot, .width = width};
    if (start_agent(tour, visit, error) < 0)
        return blame(tour, visit, error);
    struct lam_boot_config order = *tour->order;
    order.universe.self = slot;
    if (tour->lifeline < 0)
        visit->unsent = lam_boot_config_frame(&order);
    visit->deadline_ms = lam_clock_ms() + 1000 * lam_boot_settings.timeout_s;
    if (tour->progress->running)
        tour->progress->running(&order.universe.nodes[slot], visit->agent.command);
    return GOING_ON;
}

/* Closing its input tells a shell's other side to undo what it has begun. A step ends with its
 * daemons, which would have no time to clear up if it were killed. */
static void end_visit(const struct tour *tour, struct visit *visit, int patience_ms)
{
    if (tour->in_step)
        lam_agent_leave(&visit->agent);
    else
        lam_agent_end(&visit->agent, patience_ms);
    lam_wire_destroy(&visit->unsent);
}

static void keep_words(struct visit *visit, const char *line)
{
    char *all = lam_format("%s\n  %s", visit->words, line);
    size_t length = strlen(all);
    snprintf(visit->words, sizeof visit->words, "%s",
             all + length - LAM_MIN(length, sizeof visit->words - 1));
    free(all);
}

static int explain(const struct tour *tour, const struct visit *visit, const char *command,
                   const char *outcome, int status, struct lam_error *error)
{
    const char *advice =
        status == NOT_FOUND
            ? "Install Lamina at the same path there, or give its prefix= in the hostfile"
            : tour->ops->advice;
    lam_error_set(error, "this command, run on %s, %s:\n  %.350s%s%s\n%s", lam_host_name(), outcome,
                  command, *visit->words ? "\nIt said:" : "", visit->words, advice);
    return blame(tour, visit, error);
}

static int take_line(struct tour *tour, struct visit *visit, struct lam_error *error)
{
    char *line = visit->line;
    const char *rest;
    line[visit->line_length] = '\0';
    *strchrnul(line, '\r') = '\0';
    visit->line_length = 0;
    if (strcmp(line, MARK "done ") == 0)
        return ++visit->done == visit->width ? DONE : GOING_ON;
    if ((rest = lam_text_after(line, MARK "failed "))) {
        for (char *c = line; (c = strchr(c, NEWLINE));)
            *c = '\n';
        lam_error_set(error, "%s", rest);
        /* A step's host has named itself, and a host that is up the one below it that failed. */
        if (tour->in_step)
            return FAILED;
        return visit->deadline_ms ? lam_boot_launch_blame(tour->order, visit->slot, error)
                                  : FAILED_BELOW;
    }
    if ((rest = lam_text_after(line, MARK "up "))) {
        long slot = strtol(rest, NULL, 10);
        visit->deadline_ms = tour->in_step ? visit->deadline_ms : 0;
        if (tour->progress->finished && slot >= 0 && slot < tour->order->universe.count)
            tour->progress->finished(&tour->order->universe.nodes[slot]);
    } else if (*line) {
        keep_words(visit, line);
    }
    if (tour->in_step && fnmatch(tour->ops->death_notice, line, 0) == 0)
        return explain(tour, visit, visit->agent.command, "could not start a daemon", NOT_FOUND,
                       error);
    return GOING_ON;
}

static int explain_silence(struct tour *tour, struct visit *visit, bool late,
                           struct lam_error *error)
{
    visit->line[visit->line_length] = '\0';
    if (*visit->line)
        keep_words(visit, visit->line);
    char *command = lam_text_copy(visit->agent.command);
    int status = lam_agent_end(&visit->agent, late ? 0 : PARTING_MS);
    lam_wire_destroy(&visit->unsent);
    char outcome[64];
    if (late)
        snprintf(outcome, sizeof outcome, "gave no answer in %ld s (boot_timeout)",
                 lam_boot_settings.timeout_s);
    else
        snprintf(outcome, sizeof outcome, "ended with status %d", status);
    explain(tour, visit, command, outcome, status, error);
    free(command);
    return FAILED;
}

static int take_output(struct tour *tour, struct visit *visit, struct lam_error *error)
{
    char bytes[4096];
    ssize_t length = TEMP_FAILURE_RETRY(read(visit->agent.output, bytes, sizeof bytes));
    if (length <= 0)
        return explain_silence(tour, visit, false, error);
    int outcome = GOING_ON;
    for (ssize_t i = 0; i < length && outcome == GOING_ON; i++)
        if (bytes[i] == '\n')
            outcome = take_line(tour, visit, error);
        else if (visit->line_length + 1 < sizeof visit->line)
            visit->line[visit->line_length++] = bytes[i];
    if (outcome != GOING_ON)
        end_visit(tour, visit, PARTING_MS);
    return outcome;
}

static void send_some(struct visit *visit)
{
    struct lam_wire *unsent = &visit->unsent;
    ssize_t sent = send(visit->agent.input, unsent->bytes + unsent->at, unsent->length - unsent->at,
                        MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0 || errno != EAGAIN)
        unsent->at = sent < 0 ? unsent->length : unsent->at + sent;
}

/* Waits for something to happen. Each visit has two entries in `ready`, and the last is our input.
 */
static void wait_for_visits(const struct tour *tour, struct pollfd ready[2 * AT_ONCE + 1])
{
    int64_t now_ms = lam_clock_ms(), wait_ms = INT32_MAX;
    for (const struct visit *visit = tour->visits; visit < tour->visits + AT_ONCE; visit++) {
        bool sending = visit->agent.pid && visit->unsent.at < visit->unsent.length;
        struct pollfd *pair = &ready[2 * (visit - tour->visits)];
        pair[0] =
            (struct pollfd){.fd = visit->agent.pid ? visit->agent.output : -1, .events = POLLIN};
        pair[1] = (struct pollfd){.fd = sending ? visit->agent.input : -1, .events = POLLOUT};
        if (visit->agent.pid && visit->deadline_ms)
            wait_ms = LAM_MIN(wait_ms, LAM_MAX(visit->deadline_ms - now_ms, 0));
    }
    ready[2 * AT_ONCE] =
        (struct pollfd){.fd = tour->progress->watch_input ? STDIN_FILENO : -1, .events = POLLIN};
    poll(ready, 2 * AT_ONCE + 1, (int)wait_ms);
}

static int attend(struct tour *tour, struct visit *visit, const struct pollfd pair[2],
                  struct lam_error *error)
{
    if (pair[1].revents)
        send_some(visit);
    if (pair[0].revents)
        return take_output(tour, visit, error);
    if (visit->deadline_ms && lam_clock_ms() >= visit->deadline_ms)
        return explain_silence(tour, visit, true, error);
    return GOING_ON;
}

static int travel(struct tour *tour, int first, int end, struct lam_error *error)
{
    const struct lam_progress *progress = tour->progress;
    int width = tour->in_step ? end - first : 1;
    struct pollfd ready[2 * AT_ONCE + 1] = {0};
    int next = first, left = end - first, rc = 0;
    bool going_on = true;
    while (going_on && left > 0) {
        for (int i = 0; i < AT_ONCE && going_on; i++) {
            struct visit *visit = &tour->visits[i];
            int outcome =
                visit->agent.pid ? attend(tour, visit, &ready[2 * (size_t)i], error) : GOING_ON;
            if (outcome == GOING_ON && !visit->agent.pid && next < end) {
                outcome = begin(tour, visit, next, width, error);
                next += width;
            }
            left -= outcome != GOING_ON ? width : 0;
            if (outcome < 0 && progress->failed)
                progress->failed(error->text);
            rc = outcome < 0 && rc != FAILED ? outcome : rc;
            going_on = rc != FAILED || progress->failed;
        }
        memset(ready, 0, sizeof ready);
        bool room = end - next > 0 && left - (end - next) < AT_ONCE;
        if (going_on && left > 0 && !room)
            wait_for_visits(tour, ready);
        if (ready[2 * AT_ONCE].revents) {
            rc = lam_error_set(error, "the boot was called off");
            going_on = false;
        }
    }
    for (struct visit *visit = tour->visits; visit < tour->visits + AT_ONCE; visit++)
        if (visit->agent.pid)
            end_visit(tour, visit, visit->deadline_ms ? 0 : PARTING_MS);
    return rc;
}

static int make_tour(const struct lam_boot_config *order, int first, int end, int lifeline,
                     const struct lam_progress *progress, struct lam_error *error)
{
    const struct lam_boot_ops *ops = lam_boot_module(order, error);
    if (!ops)
        return -1;
    struct tour *tour = lam_allocate(1, sizeof *tour);
    tour->order = order;
    tour->progress = progress;
    tour->ops = ops;
    tour->in_step = lam_boot_has_steps(ops) && order->action == LAM_BOOT_START;
    tour->lifeline = lifeline;
    int rc = travel(tour, first, end, error);
    free(tour);
    return rc;
}

int lam_boot_launch(const struct lam_boot_config *order, int first, int end,
                    const struct lam_progress *progress, struct lam_error *error)
{
    return make_tour(order, first, end, -1, progress, error);
}

int lam_boot_launch_tether(const struct lam_boot_config *order, int lifeline,
                           const struct lam_progress *progress, struct lam_error *error)
{
    int slot = order->universe.count > 1; /* One whose prefix holds on the scheduler's hosts. */
    return make_tour(order, slot, slot + 1, lifeline, progress, error);
}
