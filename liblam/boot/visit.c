/* Visits to other hosts. */
#include "liblam/boot/visit.h"

#include "liblam/boot/module.h"
#include "liblam/escape.h"
#include "liblam/memory.h"
#include "liblam/prefix.h"
#include "liblam/ssi.h"
#include "liblam/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MARK "@lamina "

enum { AT_ONCE = 32, NEWLINE = 0x1f, NOT_FOUND = 127, PARTING_MS = 1000 };

/* Each function that takes a visit returns one of these. */
enum { FAILED_BELOW = LAM_VISIT_FAILED_BELOW, FAILED, GOING_ON, DONE };

struct visit {
    pid_t pid; /* 0 if this place is free. */
    int slot;
    int input, output;
    struct lam_wire unsent;
    char *command;
    int64_t deadline_ms; /* 0 once the host is up: those below it have their own. */
    char line[sizeof(struct lam_error) + 64];
    size_t line_length;
    char words[400]; /* The last of what else it printed. */
};

struct tour {
    const struct lam_order *order;
    const struct lam_progress *progress;
    struct visit visits[AT_ONCE];
};

void lam_visit_report(const char *word, const char *text)
{
    char *flat = lam_format("%s", text ? text : "");
    for (char *c = flat; (c = strchr(c, '\n'));)
        *c = NEWLINE;
    dprintf(STDOUT_FILENO, "\n" MARK "%s %s\n", word, flat);
    free(flat);
}

int lam_visit_blame(const struct lam_order *order, int slot, struct lam_error *error)
{
    const struct lam_node *node = &order->universe.nodes[slot];
    return lam_error_prefix(error, "cannot %s n%d (%s)",
                            order->action == LAM_ORDER_WIPE ? "wipe" : "boot", node->id,
                            node->host);
}

static char **build_command(const struct lam_order *order, int slot, struct lam_error *error)
{
    const struct lam_ssi_module *module = lam_ssi_select(LAM_SSI_BOOT, NULL, error);
    const struct lam_login *login = &order->logins[slot];
    char *program = login->prefix && *login->prefix ? lam_format("%s/bin/lamd", login->prefix)
                                                    : lam_prefix_path("bin/lamd", error);
    char **words = NULL;
    if (module && program)
        words = ((const struct lam_boot_ops *)module->ops)
                    ->command(order->universe.nodes[slot].host, login->user ? login->user : "",
                              program, error);
    free(program);
    return words;
}

static int spawn(struct visit *visit, char **words, struct lam_error *error)
{
    /* A socket, because writing to one can be kept from raising SIGPIPE. */
    int input[2], output[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, input) < 0)
        return lam_error_errno(error, "cannot make a socket");
    if (pipe2(output, O_CLOEXEC) < 0)
        output[0] = output[1] = -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDERR_FILENO);
    int failure =
        output[0] < 0 ? errno : posix_spawnp(&visit->pid, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(input[1]);
    close(output[1]);
    visit->input = input[0];
    visit->output = output[0];
    if (failure == 0)
        return 0;
    close(visit->input);
    close(visit->output);
    visit->pid = 0;
    return lam_error_set(error,
                         "cannot run %s: %s. Install it, or name another remote shell in LAMRSH",
                         words[0], strerror(failure));
}

static int begin(struct tour *tour, struct visit *visit, int slot, struct lam_error *error)
{
    *visit = (struct visit){.slot = slot};
    char **words = build_command(tour->order, slot, error);
    if (words && spawn(visit, words, error) == 0)
        visit->command = lam_escape_command((const char *const *)words);
    for (char **word = words; word && *word; word++)
        free(*word);
    free(words);
    if (!visit->pid)
        return lam_visit_blame(tour->order, slot, error);
    struct lam_order order = *tour->order;
    order.universe.self = slot;
    visit->unsent = lam_order_frame(&order);
    visit->deadline_ms = lam_clock_ms() + 1000 * lam_boot_settings.timeout_s;
    if (tour->progress->running)
        tour->progress->running(&order.universe.nodes[slot], visit->command);
    return GOING_ON;
}

/* Closing its input tells the other side to undo what it has begun. It gets `patience_ms` to end.
 * Returns the wait status. */
static int end_visit(struct visit *visit, int patience_ms)
{
    close(visit->input);
    int status = 0;
    struct pollfd ended = {.fd = lam_process_watch(visit->pid), .events = POLLIN};
    if (ended.fd < 0)
        ended = (struct pollfd){.fd = dup(visit->output)};
    if (poll(&ended, 1, patience_ms) <= 0)
        kill(visit->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(visit->pid, &status, 0));
    close(ended.fd);
    close(visit->output);
    lam_wire_destroy(&visit->unsent);
    free(visit->command);
    visit->pid = 0;
    return status;
}

static void keep_words(struct visit *visit, const char *line)
{
    char *all = lam_format("%s\n  %s", visit->words, line);
    size_t length = strlen(all);
    snprintf(visit->words, sizeof visit->words, "%s",
             all + length - LAM_MIN(length, sizeof visit->words - 1));
    free(all);
}

static int take_line(struct tour *tour, struct visit *visit, struct lam_error *error)
{
    char *line = visit->line;
    line[visit->line_length] = '\0';
    *strchrnul(line, '\r') = '\0';
    visit->line_length = 0;
    if (strcmp(line, MARK "done ") == 0)
        return DONE;
    if (strncmp(line, MARK "failed ", strlen(MARK "failed ")) == 0) {
        for (char *c = line; (c = strchr(c, NEWLINE));)
            *c = '\n';
        lam_error_set(error, "%s", line + strlen(MARK "failed "));
        /* A host that is up has named the one below it that failed. */
        return visit->deadline_ms ? lam_visit_blame(tour->order, visit->slot, error) : FAILED_BELOW;
    }
    if (strncmp(line, MARK "up ", strlen(MARK "up ")) == 0) {
        long slot = strtol(line + strlen(MARK "up "), NULL, 10);
        visit->deadline_ms = 0;
        if (tour->progress->finished && slot >= 0 && slot < tour->order->universe.count)
            tour->progress->finished(&tour->order->universe.nodes[slot]);
    } else if (*line) {
        keep_words(visit, line);
    }
    return GOING_ON;
}

static const char *advice_for(int status)
{
    if (status == NOT_FOUND)
        return "\nInstall Lamina at the same path there, or give its prefix= in the hostfile";
    return "\nThe command must work by hand, with no password";
}

static int explain_silence(struct tour *tour, struct visit *visit, bool late,
                           struct lam_error *error)
{
    visit->line[visit->line_length] = '\0';
    if (*visit->line)
        keep_words(visit, visit->line);
    char *command = lam_format("%s", visit->command), outcome[64];
    int status = end_visit(visit, late ? 0 : PARTING_MS);
    status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    if (late)
        snprintf(outcome, sizeof outcome, "gave no answer in %ld s (boot_timeout)",
                 lam_boot_settings.timeout_s);
    else
        snprintf(outcome, sizeof outcome, "ended with status %d", status);
    lam_error_set(error, "this command, run on %s, %s:\n  %.300s%s%s%s", lam_host_name(), outcome,
                  command, *visit->words ? "\nIt said:" : "", visit->words, advice_for(status));
    free(command);
    return lam_visit_blame(tour->order, visit->slot, error);
}

static int take_output(struct tour *tour, struct visit *visit, struct lam_error *error)
{
    char bytes[4096];
    ssize_t length = TEMP_FAILURE_RETRY(read(visit->output, bytes, sizeof bytes));
    if (length <= 0)
        return explain_silence(tour, visit, false, error);
    int outcome = GOING_ON;
    for (ssize_t i = 0; i < length && outcome == GOING_ON; i++)
        if (bytes[i] == '\n')
            outcome = take_line(tour, visit, error);
        else if (visit->line_length + 1 < sizeof visit->line)
            visit->line[visit->line_length++] = bytes[i];
    if (outcome != GOING_ON)
        end_visit(visit, PARTING_MS);
    return outcome;
}

static void send_some(struct visit *visit)
{
    struct lam_wire *unsent = &visit->unsent;
    ssize_t sent = send(visit->input, unsent->bytes + unsent->at, unsent->length - unsent->at,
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
        bool sending = visit->pid && visit->unsent.at < visit->unsent.length;
        struct pollfd *pair = &ready[2 * (visit - tour->visits)];
        pair[0] = (struct pollfd){.fd = visit->pid ? visit->output : -1, .events = POLLIN};
        pair[1] = (struct pollfd){.fd = sending ? visit->input : -1, .events = POLLOUT};
        if (visit->pid && visit->deadline_ms)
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

int lam_visit(const struct lam_order *order, int first, int end,
              const struct lam_progress *progress, struct lam_error *error)
{
    struct tour *tour = lam_allocate(1, sizeof *tour);
    tour->order = order;
    tour->progress = progress;
    struct pollfd ready[2 * AT_ONCE + 1] = {0};
    int next = first, left = end - first, rc = 0;
    bool going_on = true;
    while (going_on && left > 0) {
        for (int i = 0; i < AT_ONCE && going_on; i++) {
            struct visit *visit = &tour->visits[i];
            int outcome = visit->pid ? attend(tour, visit, &ready[2 * (size_t)i], error) : GOING_ON;
            if (outcome == GOING_ON && !visit->pid && next < end)
                outcome = begin(tour, visit, next++, error);
            left -= outcome != GOING_ON;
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
        if (visit->pid)
            end_visit(visit, visit->deadline_ms ? 0 : PARTING_MS);
    free(tour);
    return rc;
}
