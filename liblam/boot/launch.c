/* Runs an agent for each host, sends it the boot configuration, and reads what it reports. */
#include "liblam/boot/launch.h"

#include "liblam/boot/agent.h"
#include "liblam/boot/handover.h"
#include "liblam/util/memory.h"
#include "liblam/util/prefix.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <assert.h>
#include <errno.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MARK "@lamina "

enum { AT_ONCE = 32, NEWLINE = 0x1f, NOT_FOUND = 127, EXIT_WAIT_MS = 1000 };
enum { BUSY_PATIENCE_MS = 3000, BUSY_PAUSE_US = 50000 };

/* The outcomes of a launch. FAILED is the -1 that the functions of error.h return. */
enum { FAILED_BELOW = LAM_BOOT_FAILED_BELOW, FAILED = -1, GOING_ON = 0, DONE = 1 };

/* One run of an agent. */
struct launch {
    struct lam_agent agent; /* None runs if this place is free. */
    const struct lam_boot_ops *ops;
    int slot, width; /* It goes to `width` hosts, from `slot` on. */
    int done;        /* How many of them have said so. */
    int offers;      /* How many have asked for the key. */
    struct lam_wire unsent;
    int64_t deadline_ms; /* 0 once a shell's host is up: those below it have their own. */
    char line[sizeof(struct lam_error) + 64];
    size_t line_length;
    char other_output[400];         /* The last of what else it printed. */
    struct lam_error first_failure; /* If this is the fallback. */
};

/* The launches of one call, of which AT_ONCE may be under way. */
struct fan_out {
    const struct lam_boot_config *config;
    const struct lam_progress *progress;
    const struct lam_boot_ops *ops;
    bool in_step; /* One launch goes to all hosts. */
    bool stays;   /* Agents stay with their daemons, since a batch system ends what they leave. */
    int tether;   /* What lam_boot_launch_tether() was given; otherwise -1. */
    int result;   /* 0, or the worst outcome so far. */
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
    bool is_tether = fan_out->tether >= 0;
    struct lam_boot_target target = {
        .nodes = &fan_out->config->universe.nodes[launch->slot],
        .count = is_tether ? 0 : launch->width,
        .user = login->user ? login->user : "",
        .port = login->port,
        .program = program,
        .argument = is_tether          ? "--tether"
                    : fan_out->in_step ? "--step"
                    : fan_out->stays   ? "--stay"
                                       : "--boot",
        .stays = fan_out->stays,
    };
    int rc = program ? lam_agent_start(&launch->agent, launch->ops, &target, fan_out->tether, error)
                     : -1;
    free(program);
    return rc;
}

static int begin(struct fan_out *fan_out, struct launch *launch, const struct lam_boot_ops *ops,
                 int slot, int width, struct lam_error *error)
{
    *launch = (struct launch){.ops = ops, .slot = slot, .width = width};
    if (start_agent(fan_out, launch, error) < 0)
        return blame(fan_out, launch, error);
    struct lam_boot_config config = *fan_out->config;
    config.universe.self = slot;
    if (fan_out->tether < 0)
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
    if (fan_out->in_step || (fan_out->stays && launch->done))
        lam_agent_leave(&launch->agent);
    else
        lam_agent_end(&launch->agent, patience_ms);
    lam_wire_destroy(&launch->unsent);
}

static void keep_output(struct launch *launch, const char *line)
{
    char *all = lam_format("%s\n  %s", launch->other_output, line);
    size_t length = strlen(all);
    snprintf(launch->other_output, sizeof launch->other_output, "%s",
             all + length - LAM_MIN(length, sizeof launch->other_output - 1));
    free(all);
}

static int explain(const struct fan_out *fan_out, const struct launch *launch, const char *command,
                   const char *outcome, int status, struct lam_error *error)
{
    const char *advice =
        status == NOT_FOUND
            ? "Install Lamina at the same path there, or give its prefix= in the hostfile"
            : launch->ops->advice;
    lam_error_set(error, "this command, run on %s, %s:\n  %.350s%s%s\n%s", lam_host_name(), outcome,
                  command, *launch->other_output ? "\nIt said:" : "", launch->other_output, advice);
    return blame(fan_out, launch, error);
}

static int take_offer(const struct fan_out *fan_out, struct launch *launch, const char *offer,
                      struct lam_error *error)
{
    if (launch->offers == 0)
        lam_wire_put_raw(&launch->unsent, &launch->width, sizeof launch->width);
    int rc = ++launch->offers > launch->width
                 ? lam_error_set(error, "the universe's key was asked for once too often")
                 : lam_handover_pack(&launch->unsent, offer, fan_out->config->key, error);
    return rc < 0 ? blame(fan_out, launch, error) : GOING_ON;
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
    if ((rest = lam_text_after(line, MARK "offer ")))
        return take_offer(fan_out, launch, rest, error);
    if ((rest = lam_text_after(line, MARK "failed "))) {
        for (char *c = line; (c = strchr(c, NEWLINE));)
            *c = '\n';
        lam_error_set(error, "%s", rest);
        /* The text names the host already if it comes from a step, or from a host that is up and
         * tells of one below it. */
        if (fan_out->in_step)
            return FAILED;
        return launch->deadline_ms ? lam_boot_launch_blame(fan_out->config, launch->slot, error)
                                   : FAILED_BELOW;
    }
    if ((rest = lam_text_after(line, MARK "up "))) {
        long slot = strtol(rest, NULL, 10);
        if (!fan_out->in_step)
            launch->deadline_ms = 0;
        if (fan_out->progress->finished && slot >= 0 && slot < fan_out->config->universe.count)
            fan_out->progress->finished(&fan_out->config->universe.nodes[slot]);
    } else if (*line) {
        keep_output(launch, line);
    }
    if (fan_out->in_step && fnmatch(fan_out->ops->death_notice, line, 0) == 0)
        return explain(fan_out, launch, launch->agent.command, "could not start a daemon",
                       NOT_FOUND, error);
    return GOING_ON;
}

static int end_unanswered(struct fan_out *fan_out, struct launch *launch, bool late,
                          struct lam_error *error)
{
    launch->line[launch->line_length] = '\0';
    if (*launch->line)
        keep_output(launch, launch->line);
    char *command = lam_text_copy(launch->agent.command);
    int status = lam_agent_end(&launch->agent, late ? 0 : EXIT_WAIT_MS);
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
        return end_unanswered(fan_out, launch, false, error);
    int outcome = GOING_ON;
    for (ssize_t i = 0; i < length && outcome == GOING_ON; i++)
        if (bytes[i] == '\n')
            outcome = take_line(fan_out, launch, error);
        else if (launch->line_length + 1 < sizeof launch->line)
            launch->line[launch->line_length++] = bytes[i];
    if (outcome != GOING_ON)
        end_launch(fan_out, launch, EXIT_WAIT_MS);
    return outcome;
}

static void send_some(struct launch *launch)
{
    struct lam_wire *unsent = &launch->unsent;
    ssize_t sent = send(launch->agent.input, unsent->bytes + unsent->at,
                        unsent->length - unsent->at, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0)
        unsent->at += sent;
    else if (errno != EAGAIN)
        unsent->at = unsent->length; /* The agent has gone, and its output will say why. */
}

/* Waits for something to happen. Each launch has two entries in `ready`, and the last is our input.
 */
static void wait_for_agents(const struct fan_out *fan_out, struct pollfd ready[2 * AT_ONCE + 1])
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

static int advance(struct fan_out *fan_out, struct launch *launch, const struct pollfd pair[2],
                   struct lam_error *error)
{
    if (pair[1].revents)
        send_some(launch);
    if (pair[0].revents)
        return take_output(fan_out, launch, error);
    if (launch->deadline_ms && lam_clock_ms() >= launch->deadline_ms)
        return end_unanswered(fan_out, launch, true, error);
    return GOING_ON;
}

/* Pauses, and returns true, if the launch was refused in a way that may pass. All hosts share one
 * deadline for that, since a site that forbids the agent refuses it for each in the same words. */
static bool wait_if_busy(const struct launch *launch)
{
    static int64_t deadline_ms;
    if (!launch->ops->busy_notice || !strstr(launch->other_output, launch->ops->busy_notice))
        return false;
    if (!deadline_ms)
        deadline_ms = lam_clock_ms() + BUSY_PATIENCE_MS;
    if (lam_clock_ms() >= deadline_ms)
        return false;
    usleep(BUSY_PAUSE_US);
    return true;
}

/* After a launch has failed, begins it anew if its module has a remedy. */
static int try_again(struct fan_out *fan_out, struct launch *launch, struct lam_error *error)
{
    if (wait_if_busy(launch))
        return begin(fan_out, launch, launch->ops, launch->slot, launch->width, error);
    struct lam_error failure = launch->first_failure;
    if (launch->ops->fallback) {
        failure = *error;
        if (begin(fan_out, launch, launch->ops->fallback, launch->slot, launch->width, error) ==
            GOING_ON) {
            launch->first_failure = failure;
            return GOING_ON;
        }
    }
    return *failure.text ? lam_error_append(error, "\nBefore that: %s", failure.text) : FAILED;
}

/* Takes the outcome of a launch that is over. Returns whether the others should go on. */
static bool note_outcome(struct fan_out *fan_out, int outcome, const struct lam_error *error)
{
    const struct lam_progress *progress = fan_out->progress;
    if (outcome == DONE)
        return true;
    if (fan_out->result != FAILED)
        fan_out->result = outcome;
    if (progress->failed)
        progress->failed(error->text);
    return outcome != FAILED || progress->failed;
}

/* Starts launches in the free places. Returns whether to go on. */
static bool begin_more(struct fan_out *fan_out, int *next, int end, struct lam_error *error)
{
    int width = fan_out->in_step ? end - *next : 1;
    for (int i = 0; i < AT_ONCE; i++) {
        struct launch *launch = &fan_out->launches[i];
        for (; !launch->agent.pid && *next < end; *next += width)
            if (begin(fan_out, launch, fan_out->ops, *next, width, error) == FAILED &&
                !note_outcome(fan_out, FAILED, error))
                return false;
    }
    return true;
}

/* Waits until an agent needs us, and serves those that do. Returns whether to go on. */
static bool advance_all(struct fan_out *fan_out, struct lam_error *error)
{
    struct pollfd ready[2 * AT_ONCE + 1];
    wait_for_agents(fan_out, ready);
    if (ready[2 * AT_ONCE].revents) {
        fan_out->result = lam_error_set(error, "the boot was called off");
        return false;
    }
    for (size_t i = 0; i < AT_ONCE; i++) {
        struct launch *launch = &fan_out->launches[i];
        int outcome = launch->agent.pid ? advance(fan_out, launch, &ready[2 * i], error) : GOING_ON;
        if (outcome == FAILED)
            outcome = try_again(fan_out, launch, error);
        if (outcome != GOING_ON && !note_outcome(fan_out, outcome, error))
            return false;
    }
    return true;
}

static bool any_is_running(const struct fan_out *fan_out)
{
    for (int i = 0; i < AT_ONCE; i++)
        if (fan_out->launches[i].agent.pid)
            return true;
    return false;
}

static int run(struct fan_out *fan_out, int first, int end, struct lam_error *error)
{
    int next = first;
    while (begin_more(fan_out, &next, end, error) && any_is_running(fan_out) &&
           advance_all(fan_out, error))
        continue;
    for (struct launch *launch = fan_out->launches; launch < fan_out->launches + AT_ONCE; launch++)
        if (launch->agent.pid)
            end_launch(fan_out, launch, launch->deadline_ms ? 0 : EXIT_WAIT_MS);
    return fan_out->result;
}

static int launch_slots(const struct lam_boot_config *config, int first, int end, int tether,
                        const struct lam_progress *progress, struct lam_error *error)
{
    assert(first >= 0 && end <= config->universe.count);
    const struct lam_boot_ops *ops = lam_boot_module(config, error);
    if (!ops)
        return -1;
    struct fan_out *fan_out = lam_allocate(1, sizeof *fan_out);
    fan_out->config = config;
    fan_out->progress = progress;
    fan_out->ops = ops;
    fan_out->in_step = lam_boot_has_steps(ops) && config->action == LAM_BOOT_START;
    fan_out->stays =
        fan_out->in_step || (config->batch_job.exists && config->action == LAM_BOOT_START);
    fan_out->tether = tether;
    int rc = run(fan_out, first, end, error);
    free(fan_out);
    return rc;
}

int lam_boot_launch(const struct lam_boot_config *config, int first, int end,
                    const struct lam_progress *progress, struct lam_error *error)
{
    return launch_slots(config, first, end, -1, progress, error);
}

int lam_boot_launch_tether(const struct lam_boot_config *config, int socket,
                           const struct lam_progress *progress, struct lam_error *error)
{
    /* Slot 0 may not be one of the scheduler's hosts, so its prefix may not hold there. */
    int slot = config->universe.count > 1 ? 1 : 0;
    return launch_slots(config, slot, slot + 1, socket, progress, error);
}
