/* Opens ranks' streams, and reads their output into lines for mpirun. */
#include "lamd/node/stdio.h"

#include "liblam/util/process.h"
#include "liblam/util/system.h"

#include "lamd/core/daemon.h"
#include "lamd/net/job_messages.h"
#include "lamd/node/debugging.h"
#include "lamd/node/job.h"
#include "lamd/node/rank.h"
#include "lamd/services/client.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 << 10,
    LINE_MAX_BYTES = 1 << 20, /* A longer line is sent in pieces. */
    PROMPT_PAUSE_MS = 50,
    BUSY_PROMPT_PAUSES = 10,
    BULK_READS = 256, /* So many, each within QUICK_MS of the last, are bulk output. */
    QUICK_MS = 10,
    REST_MIN_US = 50,
    REST_MAX_US = 3200,
    STDIO_BLOCK = 4096,
    LAST_READS = 32, /* More than a pipe holds; a process that escaped us may write for ever. */
};

void lam_output_send(struct lam_rank *rank, int number, const char *bytes, size_t length)
{
    const struct lam_node *node = lam_node_self();
    bool spawned = *rank->node_job->spec.parent_port;
    struct lam_wire message =
        *LAM_WIRE(LAM_NUMBER(rank->number), LAM_NUMBER(number), LAM_BYTES(bytes, length),
                  LAM_NUMBER(spawned), LAM_NUMBER(node->id), LAM_TEXT(node->host));
    rank->node_job->uncredited_bytes += message.length;
    lam_node_job_report(rank->node_job, LAM_TO_LEADER_OUTPUT, &message);
}

static void send_line(struct lam_output *output)
{
    if (output->line.length > 0)
        lam_output_send(output->rank, output->number, output->line.bytes, output->line.length);
    lam_wire_destroy(&output->line);
}

static void close_output(struct lam_output *output)
{
    send_line(output);
    int descriptor = event_get_fd(output->readable);
    event_free(output->readable);
    close(descriptor);
    output->readable = NULL;
    event_free(output->rest);
}

/* Returns how many bytes it read: 0 if none are waiting, -1 at the end. */
static ssize_t read_some(struct lam_output *output)
{
    static char bytes[READ_BYTES];
    ssize_t length = read(event_get_fd(output->readable), bytes, sizeof bytes);
    if (length <= 0)
        return length < 0 && errno == EAGAIN ? 0 : -1;
    output->may_end_in_prompt = length % STDIO_BLOCK != 0;
    output->prompt_pauses = 0;
    const char *newline = memrchr(bytes, '\n', length);
    size_t whole = newline ? newline + 1 - bytes : 0;
    if (lam_rank_has_console(output->rank))
        whole = length; /* It echoes each key. */
    lam_wire_put_raw(&output->line, bytes, whole);
    if (whole > 0 || output->line.length >= LINE_MAX_BYTES)
        send_line(output);
    lam_wire_put_raw(&output->line, bytes + whole, length - whole);
    return length;
}

/* An unfinished line may be a prompt if a person is watching, or if its rank can be answered. It is
 * none if the C library wrote it because a buffer was full. */
static bool may_be_prompt(const struct lam_output *output)
{
    const struct lam_job *job = &output->rank->node_job->spec;
    return output->line.length > 0 && output->may_end_in_prompt &&
           (job->terminal || (job->input && output->rank->number == LAM_MAX(job->input_rank, 0)));
}

/* Python writes a line in pieces, between which a busy node may keep it off the CPU. */
static bool is_prompt_due(struct lam_output *output)
{
    const struct lam_rank *rank = output->rank;
    return rank->node_job->spec.terminal || ++output->prompt_pauses >= BUSY_PROMPT_PAUSES ||
           lam_process_examine(lam_rank_program_pid(rank)).state != 'R';
}

/* Waking the daemon and mpirun for a line costs many times what writing it does. So bulk output is
 * left to gather, for as long as it takes to fill between a quarter and a half of the pipe. */
static void choose_rest(struct lam_output *output, ssize_t length)
{
    int64_t now_ms = lam_clock_ms();
    bool quick = now_ms - output->read_ms <= QUICK_MS;
    output->read_ms = now_ms;
    output->quick_reads = quick ? LAM_MIN(output->quick_reads + 1, BULK_READS) : 0;
    if (output->quick_reads < BULK_READS || length == 0) {
        output->rest_us = 0;
        return;
    }
    if (!output->capacity)
        output->capacity = fcntl(event_get_fd(output->readable), F_GETPIPE_SZ);
    if (length < output->capacity / 4)
        output->rest_us = LAM_MIN(LAM_MAX(2 * output->rest_us, REST_MIN_US), REST_MAX_US);
    else if (length > output->capacity / 2)
        output->rest_us = output->rest_us > REST_MIN_US ? output->rest_us / 2 : 0;
}

static void await_output(struct lam_output *output)
{
    event_add(output->readable, NULL);
    if (may_be_prompt(output))
        lam_timer_start(output->readable, PROMPT_PAUSE_MS);
    else
        event_remove_timer(output->readable);
}

static void take_output(struct lam_output *output, bool after_prompt_pause)
{
    output->paused = output->rank->node_job->uncredited_bytes >= LAM_OUTPUT_WINDOW;
    if (output->paused) {
        event_del(output->readable);
        return;
    }
    ssize_t length = read_some(output);
    if (length < 0) {
        close_output(output);
        return;
    }
    if (length == 0 && after_prompt_pause && is_prompt_due(output))
        send_line(output);
    choose_rest(output, length);
    if (output->rest_us > 0) {
        event_del(output->readable);
        event_add(output->rest, &(struct timeval){.tv_usec = output->rest_us});
    } else {
        await_output(output);
    }
}

static void on_readable(evutil_socket_t unused, short what, void *context)
{
    (void)unused;
    struct lam_output *output = context, *first = &output->rank->outputs[0];
    /* An error message must not overtake the lines that led up to it. */
    if (output != first && first->readable && first->rest_us > 0 &&
        output->rank->node_job->uncredited_bytes < LAM_OUTPUT_WINDOW)
        read_some(first);
    take_output(output, what & EV_TIMEOUT);
}

static void on_rested(evutil_socket_t unused, short what, void *output)
{
    (void)unused, (void)what;
    take_output(output, false);
}

void lam_output_credit(struct lam_node_job *node_job, size_t bytes)
{
    node_job->uncredited_bytes -= bytes;
    for (int i = 0; i < node_job->size; i++)
        for (size_t j = 0; j < LAM_LENGTH(node_job->ranks[i].outputs); j++) {
            struct lam_output *output = &node_job->ranks[i].outputs[j];
            if (!output->paused)
                continue;
            output->paused = false;
            await_output(output);
        }
}

void lam_output_finish(struct lam_output *output)
{
    if (!output->readable)
        return;
    for (int reads = 0; reads < LAST_READS && read_some(output) > 0; reads++)
        continue;
    close_output(output);
}

/* Ours is the first end. A raw terminal passes bytes unchanged. */
static int open_terminal(int ends[2], bool raw)
{
    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[0] < 0)
        return -1;
    unlockpt(ends[0]);
    ends[1] = ioctl(ends[0], TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    struct termios settings;
    if (ends[1] < 0 || tcgetattr(ends[1], &settings) < 0) {
        close(ends[0]);
        return -1;
    }
    if (raw)
        cfmakeraw(&settings);
    tcsetattr(ends[1], TCSANOW, &settings);
    return 0;
}

static void read_output(struct lam_rank *rank, int number, int descriptor)
{
    fcntl(descriptor, F_SETFL, O_NONBLOCK);
    struct lam_output *output = &rank->outputs[number - 1];
    output->rank = rank;
    output->number = number;
    output->readable = event_new(lamd.base, descriptor, EV_READ | EV_PERSIST, on_readable, output);
    output->rest = evtimer_new(lamd.base, on_rested, output);
    event_add(output->readable, NULL);
}

/* A rank's output is a terminal where mpirun's is. A machine has only so many; past those, ranks
 * get pipes. */
static int open_output(struct lam_rank *rank, int number)
{
    int ends[2];
    bool terminal =
        number == STDOUT_FILENO && rank->node_job->spec.terminal && open_terminal(ends, true) == 0;
    if (!terminal && pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    read_output(rank, number, ends[0]);
    fcntl(ends[1], F_SETSIG, LAM_OUTPUT_MARK);
    return ends[1];
}

/* All three streams are one terminal, which edits lines and turns Ctrl-C into a signal. */
static int open_console(struct lam_rank *rank, int stdio[3], struct lam_error *error)
{
    const struct lam_job *job = &rank->node_job->spec;
    int ends[2], keys;
    if (open_terminal(ends, false) < 0)
        return lam_error_errno(error, "cannot make a terminal for gdb");
    ioctl(ends[0], TIOCSWINSZ,
          &(struct winsize){.ws_row = job->console_rows, .ws_col = job->console_columns});
    read_output(rank, STDOUT_FILENO, ends[0]);
    stdio[STDIN_FILENO] = ends[1];
    if ((stdio[STDOUT_FILENO] = fcntl(ends[1], F_DUPFD_CLOEXEC, 0)) < 0 ||
        (stdio[STDERR_FILENO] = fcntl(ends[1], F_DUPFD_CLOEXEC, 0)) < 0 ||
        (keys = fcntl(ends[0], F_DUPFD_CLOEXEC, 0)) < 0)
        return lam_error_errno(error, "cannot make a terminal for gdb");
    lam_input_attach(rank, keys);
    return 0;
}

int lam_stdio_open(struct lam_rank *rank, int stdio[3], struct lam_error *error)
{
    const struct lam_job *job = &rank->node_job->spec;
    if (lam_rank_has_console(rank))
        return open_console(rank, stdio, error);
    bool reads = job->input_rank == rank->number || job->input_rank == LAM_JOB_ALL_RANKS;
    if (job->input && reads && (stdio[STDIN_FILENO] = lam_input_open(rank)) < 0)
        return lam_error_errno(error, "cannot make a pipe for standard input");
    for (int number = STDOUT_FILENO; !job->quiet && number <= STDERR_FILENO; number++) {
        bool merged = job->merged && number == STDERR_FILENO;
        stdio[number] =
            merged ? fcntl(stdio[STDOUT_FILENO], F_DUPFD_CLOEXEC, 0) : open_output(rank, number);
        if (stdio[number] < 0)
            return lam_error_errno(error, "cannot make a pipe for output");
    }
    return 0;
}
