/* tping: times echoes through the daemons. */
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"
#include "tools/common/universe/connection.h"

#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char usage[] =
    "Usage: tping [FLAGS] WHERE\n"
    "Times an echo from each node of WHERE (N, n0-3, h, o) until Ctrl-C, and then sums up.\n";

enum { LONGEST_ECHO = 1 << 20 };

static const char **locations;
static int rounds, delay_s = 1, bytes = 1;
static bool quiet;

static struct {
    long count;
    double least_ms, most_ms, sum_ms;
} times = {.least_ms = INFINITY};

static const struct lam_flag flags[] = {
    {"WHERE", .list = &locations, .accepts = lam_location_is_word},
    {"-c", "COUNT", "stop after so many rounds", .number = &rounds, 1, INT_MAX},
    {"-d", "SECONDS", "wait so long between rounds (default: 1)", .number = &delay_s, 0, INT_MAX},
    {"-l", "BYTES", "the length of an echo (default: 1)", .number = &bytes, 0, LONGEST_ECHO},
    {"-v", .help = "print only the summary", .on = &quiet},
    LAM_COMMON_FLAGS,
    {0},
};

static void echo(struct lam_connection *connection, int node, const char *payload)
{
    struct lam_error error;
    struct lam_wire message = *LAM_WIRE(LAM_BYTES(payload, bytes));
    int64_t start_ns = lam_clock_ns();
    if (lam_channel_ask_node(&connection->local.channel, node, LAM_SERVICE_PING, &message, &error) <
        0)
        lam_command_fail("%s", error.text);
    double ms = (double)(lam_clock_ns() - start_ns) / 1e6;
    size_t length;
    const void *answer = lam_wire_get_bytes(&message, &length);
    if (length != (size_t)bytes || memcmp(answer, payload, length) != 0)
        lam_command_fail("the echo from n%d differs from what was sent", node);
    lam_wire_destroy(&message);

    times.count++;
    times.sum_ms += ms;
    times.least_ms = LAM_MIN(times.least_ms, ms);
    times.most_ms = LAM_MAX(times.most_ms, ms);
    if (!quiet)
        printf("%d byte%s from n%d (%s): %.3f ms\n", bytes, lam_plural(bytes), node,
               lam_connection_node(connection, node)->host, ms);
    fflush(stdout);
}

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal)
{
    (void)signal;
    interrupted = 1;
}

/* Blocking the signal round the test closes the gap in which it could arrive unseen. */
static void pause_between_rounds(void)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, NULL);
    if (!interrupted && sigtimedwait(&interrupt, NULL, &(struct timespec){delay_s, 0}) == SIGINT)
        interrupted = 1;
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
}

int main(int argc, char **argv)
{
    (void)argc;
    lam_flags_parse(argv, usage, flags);
    if (!locations)
        lam_command_misuse("no node was named; N names them all");
    struct lam_connection connection;
    struct lam_error error;
    struct lam_location_list list = {0};
    lam_connection_require(&connection);
    if (lam_connection_locate(&connection, locations, NULL, &list, &error) < 0)
        lam_command_fail("%s", error.text);

    /* A second Ctrl-C ends the wait for a node that does not answer. */
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND},
              NULL);
    char *payload = memset(lam_allocate(bytes, 1), 'e', bytes);
    for (long round = 1; !interrupted; round++) {
        for (size_t i = 0; i < list.count; i++)
            echo(&connection, list.nodes[i], payload);
        if (round == rounds)
            break;
        pause_between_rounds();
    }
    if (times.count > 0)
        printf("%ld echo%s; round trip min/avg/max: %.3f/%.3f/%.3f ms\n", times.count,
               times.count == 1 ? "" : "es", times.least_ms, times.sum_ms / (double)times.count,
               times.most_ms);
    free(payload);
    free(list.nodes);
    lam_connection_close(&connection);
    return EXIT_SUCCESS;
}
