/* Writes each piece of input to the pipes of its readers. */
#include "lamd/node/input.h"

#include "lamd/core/daemon.h"
#include "lamd/node/job.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

struct lam_input_pipe {
    struct lam_input *input;
    struct lam_rank *reader;
    struct event *writable; /* NULL once the pipe is closed. */
    size_t written;         /* Of the piece. */
};

static void ask_for_more(struct lam_input *input)
{
    lam_wire_destroy(&input->piece);
    lam_node_job_report(input->node_job, LAM_TO_LEADER_INPUT_WANTED,
                        LAM_WIRE(LAM_NUMBER(input->open > 0)));
}

static void close_pipe(struct lam_input_pipe *pipe)
{
    int descriptor = event_get_fd(pipe->writable);
    event_free(pipe->writable);
    close(descriptor);
    pipe->writable = NULL;
    pipe->input->open--;
}

static void on_writable(evutil_socket_t descriptor, short what, void *context)
{
    (void)what;
    struct lam_input_pipe *pipe = context;
    const struct lam_wire *piece = &pipe->input->piece;
    ssize_t written =
        write(descriptor, piece->bytes + pipe->written, piece->length - pipe->written);
    pipe->written += LAM_MAX(written, 0);
    pipe->reader->input_bytes += LAM_MAX(written, 0);
    if (written < 0 && errno != EAGAIN)
        close_pipe(pipe);
    if (pipe->writable && pipe->written < piece->length)
        event_add(pipe->writable, NULL);
    else if (--pipe->input->busy == 0)
        ask_for_more(pipe->input);
}

void lam_input_attach(struct lam_rank *rank, int descriptor)
{
    struct lam_node_job *node_job = rank->node_job;
    struct lam_input *input = &node_job->input;
    int readers = node_job->spec.input_rank == LAM_JOB_ALL_RANKS ? node_job->size : 1;
    fcntl(descriptor, F_SETFL, O_NONBLOCK);
    input->node_job = node_job;
    if (!input->pipes)
        input->pipes = lam_allocate(readers, sizeof *input->pipes);
    struct lam_input_pipe *pipe = &input->pipes[input->count++];
    pipe->input = input;
    pipe->reader = rank;
    struct stat status;
    rank->input_pipe = fstat(descriptor, &status) == 0 ? status.st_ino : 0;
    pipe->writable = event_new(lamd.base, descriptor, EV_WRITE, on_writable, pipe);
    if (++input->open == readers)
        ask_for_more(input);
}

int lam_input_open(struct lam_rank *rank)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    lam_input_attach(rank, ends[1]);
    return ends[0];
}

/* Our own end may be closed by now. A program that has closed the other needs no more input. */
uint64_t lam_input_count_read(const struct lam_rank *rank)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd/0", rank->pid);
    struct stat status;
    bool is_ours =
        stat(path, &status) == 0 && S_ISFIFO(status.st_mode) && status.st_ino == rank->input_pipe;
    int unread = 0, end = is_ours ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (end >= 0) {
        ioctl(end, FIONREAD, &unread);
        close(end);
    }
    return rank->input_bytes - (uint64_t)unread;
}

void lam_input_take(struct lam_input *input, struct lam_wire *message)
{
    size_t length;
    const void *bytes = lam_wire_get_bytes(message, &length);
    if (length == 0) {
        lam_input_close(input);
        return;
    }
    lam_wire_put_raw(&input->piece, bytes, length);
    input->busy = input->open;
    for (int i = 0; i < input->count; i++) {
        struct lam_input_pipe *pipe = &input->pipes[i];
        pipe->written = 0;
        if (pipe->writable)
            on_writable(event_get_fd(pipe->writable), EV_WRITE, pipe);
    }
}

void lam_input_close(struct lam_input *input)
{
    for (int i = 0; i < input->count; i++)
        if (input->pipes[i].writable)
            close_pipe(&input->pipes[i]);
    free(input->pipes);
    lam_wire_destroy(&input->piece);
    *input = (struct lam_input){0};
}
