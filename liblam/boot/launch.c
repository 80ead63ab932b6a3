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

struct launch {
    struct lam_agent agent; /* None runs if this place is free. */
    int slot, width;        /* It goes to `width` hosts, from `slot` on. */
    int done;               /* How many of them have said so. */
    struct lam_wire unsent;
    int64_t deadline_ms; /* 0 once a shell's host is up: those below it have their own. */
    char line[sizeof(struct lam_error) + 64];
    size_t line_length;
    char words[400]; /* The last of what else it printed. */
};

struct fan_out {
    const struct lam_boot_config *config;
    const struct lam_progress *progress;
    const struct lam_boot_ops *ops;
    bool in_step; /* One visit goes to all hosts, and its agent stays with their daemons. */
    int lifeline; /* What lam_boot_launch_tether() was given; otherwise -1. */
    struct launch launches[AT_ONCE];
};

void lam_boot_launch_report(const char *word, const char *text)
{
    char *flat = lam_text_copy(text ? text : "");
    for (char *c = flat; (c = strchr(c, '\n'));)
        *c = NEWLINE;
    dprintf(STDOUT_FILENO, "\n" MARK "%s %s\n", word, flat);
    free(flat);
}

int lam_boot_launch_blame(const struct lam_boot_config *config, int slot, struct lam_error *error)
{
    const struct lam_node *node = &config->universe.nodes[slot];
    return lam_error_prefix(error, "cannot %s n%d (%s)",
                            config->action == LAM_BOOT_WIPE ? "wipe" : "boot", node->id,
                            node->host);
}

static int blame(const struct fan_out *fan_out, const struct launch *launch,
                 struct lam_error *error)
{
    if (launch->width == 1)
        return lam_boot_launch_blame(fan_out->config, launch->slot, error);
    const struct lam_node *first = &fan_out->config->universe.nodes[launch->slot];
    const struct lam_node *last = first + launch->width - 1;
    return lam_error_prefix(error, "cannot boot n%d (%s) to n%d (%s)", first->id, first->host,
                            last->id, last->host);
}

static int start_agent(const struct fan_out *fan_out, struct launch *launch,
                       struct lam_error *error)
{
    const struct lam_login *login = &fan_out->config->logins[launch->slot];
    char *program = login->prefix && *login->prefix ? lam_format("%s/bin/lamd", login->prefix)
                                                    : lam_prefix_path("bin/lamd", error);
    bool tether = fan_out->lifeline >= 0;
    struct lam_boot_target target = {
        .nodes = &fan_out->config->universe.nodes[launch->slot],
        .count = tether ? 0 : launch->width,
        .user = login->user ? login->user : "",
        .program = program,
        .argument = tether             ? "--tether"
                    : fan_out->in_step ? "--step"
                                       : "--boot",
    };
    int rc = program
                 ? lam_agent_start(&launch->agent, fan_out->ops, &target, fan_out->lifeline, error)
                 : -1;
    free(program);
    return rc;
}

static int begin(struct fan_out *fan_out, struct launch *launch, int slot, int width,
                 struct lam_error *error)
{
    *launch = (struct launch){.slot = slot, .width = width};
    if (start_agent(fan_out, launch, error) < 0)
        return blame(fan_out, launch, error);
    struct lam_boot_config config = *fan_out->config;
    config.universe.self = slot;
    if (fan_out->lifeline < 0)
        launch->unsent = lam_boot_config_frame(&config);
    launch->deadline_ms = lam_clock_ms() + 1000 * lam_boot_settings.timeout_s;
    if (fan_out->progress->running)
        fan_out->progress->running(&config.universe.nodes[slot], launch->agent.command);
    return GOING_ON;
}

/* Closing its input tells a shell's other side to undo what it has begun. A step ends with its
 * daemons, which would have no time to clear up if it were killed. */
static void end_launch(const struct fan_out *fan_out, struct launch *launch, int patience_ms)
{
    if (fan_out->in_step)
        lam_agent_leave(&launch->agent);
    else
        lam_agent_end(&launch->agent, patience_ms);
    lam_wire_destroy(&launch->unsent);
}

static void keep_words(struct launch *launch, const char *line)
{
    char *all = lam_format("%s\n  %s", launch->words, line);
    size_t length = strlen(all);
    snprintf(launch->words, sizeof launch->words, "%s",
             all + length - LAM_MIN(length, sizeof launch->words - 1));
    free(all);
}

static int explain(const struct fan_out *fan_out, const struct launch *launch, const char *command,
                   const char *outcome, int status, struct lam_error *error)
{
    const char *advice =
        status == NOT_FOUND
            ? "Install Lamina at the same path there, or give its prefix= in the hostfile"
            : fan_out->ops->advice;
    lam_error_set(error, "this command, run on %s, %s:\n  %.350s%s%s\n%s", lam_host_name(), outcome,
                  command, *launch->words ? "\nIt said:" : "", launch->words, advice);
    return blame(fan_out, launch, error);
}

static int take_line(struct fan_out *fan_out, struct launch *launch, struct lam_error *error)
{
    char *line = launch->line;
    const char *rest;
    line[launch->line_length] = '\0';
    *strchrnul(line, '\r') = '\0';
    launch->line_length = 0;
    if (strcmp(line, MARK "done ") == 0)
        return ++launch->done == launch->width ? DONE : GOING_ON;
    if ((rest = lam_text_after(line, MARK "failed "))) {
        for (char *c = line; (c = strchr(c, NEWLINE));)
            *c = '\n';
        lam_error_set(error, "%s", rest);
        /* A step's host has named itself, and a host that is up the one below it that failed. */
        if (fan_out->in_step)
            return FAILED;
        return launch->deadline_ms ? lam_boot_launch_blame(fan_out->config, launch->slot, error)
                                   : FAILED_BELOW;
    }
    if ((rest = lam_text_after(line, MARK "up "))) {
        long slot = strtol(rest, NULL, 10);
        launch->deadline_ms = fan_out->in_step ? launch->deadline_ms : 0;
        if (fan_out->progress->finished && slot >= 0 && slot < fan_out->config->universe.count)
            fan_out->progress->finished(&fan_out->config->universe.nodes[slot]);
    } else if (*line) {
        keep_words(launch, line);
    }
    if (fan_out->in_step && fnmatch(fan_out->ops->death_notice, line, 0) == 0)
        return explain(fan_out, launch, launch->agent.command, "could not start a daemon",
                       NOT_FOUND, error);
    return GOING_ON;
}

static int explain_silence(struct fan_out *fan_out, struct launch *launch, bool late,
                           struct lam_error *error)
{
    launch->line[launch->line_length] = '\0';
    if (*launch->line)
        keep_words(launch, launch->line);
    char *command = lam_text_copy(launch->agent.command);
    int status = lam_agent_end(&launch->agent, late ? 0 : PARTING_MS);
    lam_wire_destroy(&launch->unsent);
    char outcome[64];
    if (late)
        snprintf(outcome, sizeof outcome, "gave no answer in %ld s (boot_timeout)",
                 lam_boot_settings.timeout_s);
    else
        snprintf(outcome, sizeof outcome, "ended with status %d", status);
    explain(fan_out, launch, command, outcome, status, error);
    free(command);
    return FAILED;
}

static int take_output(struct fan_out *fan_out, struct launch *launch, struct lam_error *error)
{
    char bytes[4096];
    ssize_t length = TEMP_FAILURE_RETRY(read(launch->agent.output, bytes, sizeof bytes));
    if (length <= 0)
        return explain_silence(fan_out, launch, false, error);
    int outcome = GOING_ON;
    for (ssize_t i = 0; i < length && outcome == GOING_ON; i++)
        if (bytes[i] == '\n')
            outcome = take_line(fan_out, launch, error);
        else if (launch->line_length + 1 < sizeof launch->line)
            launch->line[launch->line_length++] = bytes[i];
    if (outcome != GOING_ON)
        end_launch(fan_out, launch, PARTING_MS);
    return outcome;
}

static void send_some(struct launch *launch)
{
    struct lam_wire *unsent = &launch->unsent;
    ssize_t sent = send(launch->agent.input, unsent->bytes + unsent->at,
                        unsent->length - unsent->at, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0 || errno != EAGAIN)
        unsent->at = sent < 0 ? unsent->length : unsent->at + sent;
}

/* Waits for something to happen. Each visit has two entries in `ready`, and the last is our input.
 */
static void wait_for_visits(const struct fan_out *fan_out, struct pollfd ready[2 * AT_ONCE + 1])
{
    int64_t now_ms = lam_clock_ms(), wait_ms = INT32_MAX;
    for (const struct launch *launch = fan_out->launches; launch < fan_out->launches + AT_ONCE;
         launch++) {
        bool sending = launch->agent.pid && launch->unsent.at < launch->unsent.length;
        struct pollfd *pair = &ready[2 * (launch - fan_out->launches)];
        pair[0] =
            (struct pollfd){.fd = launch->agent.pid ? launch->agent.output : -1, .events = POLLIN};
        pair[1] = (struct pollfd){.fd = sending ? launch->agent.input : -1, .events = POLLOUT};
        if (launch->agent.pid && launch->deadline_ms)
            wait_ms = LAM_MIN(wait_ms, LAM_MAX(launch->deadline_ms - now_ms, 0));
    }
    ready[2 * AT_ONCE] =
        (struct pollfd){.fd = fan_out->progress->watch_input ? STDIN_FILENO : -1, .events = POLLIN};
    poll(ready, 2 * AT_ONCE + 1, (int)wait_ms);
}

static int attend(struct fan_out *fan_out, struct launch *launch, const struct pollfd pair[2],
                  struct lam_error *error)
{
    if (pair[1].revents)
        send_some(launch);
    if (pair[0].revents)
        return take_output(fan_out, launch, error);
    if (launch->deadline_ms && lam_clock_ms() >= launch->deadline_ms)
        return explain_silence(fan_out, launch, true, error);
    return GOING_ON;
}

static int travel(struct fan_out *fan_out, int first, int end, struct lam_error *error)
{
    const struct lam_progress *progress = fan_out->progress;
    int width = fan_out->in_step ? end - first : 1;
    struct pollfd ready[2 * AT_ONCE + 1] = {0};
    int next = first, left = end - first, rc = 0;
    bool going_on = true;
    while (going_on && left > 0) {
        for (int i = 0; i < AT_ONCE && going_on; i++) {
            struct launch *launch = &fan_out->launches[i];
            int outcome = launch->agent.pid ? attend(fan_out, launch, &ready[2 * (size_t)i], error)
                                            : GOING_ON;
            if (outcome == GOING_ON && !launch->agent.pid && next < end) {
                outcome = begin(fan_out, launch, next, width, error);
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
            wait_for_visits(fan_out, ready);
        if (ready[2 * AT_ONCE].revents) {
            rc = lam_error_set(error, "the boot was called off");
            going_on = false;
        }
    }
    for (struct launch *launch = fan_out->launches; launch < fan_out->launches + AT_ONCE; launch++)
        if (launch->agent.pid)
            end_launch(fan_out, launch, launch->deadline_ms ? 0 : PARTING_MS);
    return rc;
}

static int make_tour(const struct lam_boot_config *config, int first, int end, int lifeline,
                     const struct lam_progress *progress, struct lam_error *error)
{
    const struct lam_boot_ops *ops = lam_boot_module(config, error);
    if (!ops)
        return -1;
    struct fan_out *fan_out = lam_allocate(1, sizeof *fan_out);
    fan_out->config = config;
    fan_out->progress = progress;
    fan_out->ops = ops;
    fan_out->in_step = lam_boot_has_steps(ops) && config->action == LAM_BOOT_START;
    fan_out->lifeline = lifeline;
    int rc = travel(fan_out, first, end, error);
    free(fan_out);
    return rc;
}

int lam_boot_launch(const struct lam_boot_config *config, int first, int end,
                    const struct lam_progress *progress, struct lam_error *error)
{
    return make_tour(config, first, end, -1, progress, error);
}

int lam_boot_launch_tether(const struct lam_boot_config *config, int lifeline,
                           const struct lam_progress *progress, struct lam_error *error)
{
    int slot = config->universe.count > 1; /* One whose prefix holds on the scheduler's hosts. */
    return make_tour(config, slot, slot + 1, lifeline, progress, error);
}
