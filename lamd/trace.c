/* Runs lamtrace, and collects what it prints. */
#include "lamd/trace.h"

#include "lamd/crew.h"
#include "lamd/daemon.h"
#include "liblam/prefix.h"
#include "liblam/text.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { TRACE_LIMIT_S = 30 };

struct trace {
    struct event *readable;
    struct lam_wire output;
    void (*finish)(const struct trace *trace, const char *output);
    struct lam_asker asker; /* Of a question. */
    uint64_t job;           /* Of a crash, with its rank. */
    int rank;
};

static void on_readable(evutil_socket_t pipe, short what, void *context)
{
    (void)what;
    struct trace *trace = context;
    char bytes[4096];
    ssize_t length = read(pipe, bytes, sizeof bytes);
    if (length > 0) {
        lam_wire_put_raw(&trace->output, bytes, length);
        return;
    }
    lam_wire_put_raw(&trace->output, "", 1);
    trace->finish(trace, trace->output.bytes);
    event_free(trace->readable);
    close(pipe);
    lam_wire_destroy(&trace->output);
    free(trace);
}

static _Noreturn void become_tracer(const char *path, const char **arguments, int output)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(TRACE_LIMIT_S);
    dup2(output, STDOUT_FILENO);
    execv(path, (char **)arguments);
    _exit(EXIT_FAILURE);
}

/* The first of `arguments` is the command's name. */
static int start(struct trace trace, const char **arguments, struct lam_error *error)
{
    int ends[2], rc = -1;
    char *path = lam_prefix_path("bin/lamtrace", error);
    if (!path)
        return -1;
    if (access(path, X_OK) < 0) {
        lam_error_set(error, "Lamina on %s was built without elfutils' libdw, which reads stacks",
                      lam_node_label(lamd.universe.self).text);
    } else if (pipe2(ends, O_CLOEXEC) < 0) {
        lam_error_errno(error, "cannot make a pipe");
    } else {
        /* If the fork fails, the output is simply empty. */
        if (fork() == 0)
            become_tracer(path, arguments, ends[1]);
        close(ends[1]);
        struct trace *kept = lam_duplicate(&trace, 1, sizeof trace);
        kept->readable = event_new(lamd.base, ends[0], EV_READ | EV_PERSIST, on_readable, kept);
        rc = event_add(kept->readable, NULL);
    }
    free(path);
    return rc;
}

static void answer(const struct trace *trace, const char *output)
{
    lam_answer(trace->asker, LAM_WIRE(LAM_TEXT(output)));
}

void lam_trace_serve(struct lam_asker asker, struct lam_wire *question)
{
    struct lam_error error;
    const char **arguments = NULL;
    lam_wire_code_texts(question, &arguments);
    if (question->failed || !arguments[0])
        lam_answer_error(asker, "the question is malformed");
    else if (start((struct trace){.finish = answer, .asker = asker}, arguments, &error) < 0)
        lam_answer_error(asker, "%s", error.text);
}

static void let_die(struct lam_rank *rank)
{
    /* Pairs with the rank's load in its signal handler. */
    atomic_store(&lam_rank_seat(rank)->may_die, true);
}

static void keep_stack(const struct trace *trace, const char *output)
{
    struct lam_rank *rank = lam_crews_find_rank(trace->job, trace->rank);
    if (!rank)
        return;
    rank->stack = lam_text_copy(output);
    let_die(rank);
}

void lam_trace_crash(struct lam_rank *rank, struct lam_wire *message)
{
    /* The first crash ends a job without --ft, so ranks that crash with it wait to be killed. */
    if (rank->crew->crashed && !rank->crew->job.tolerant)
        return;
    rank->crew->crashed = true;
    char thread[24];
    snprintf(thread, sizeof thread, "%d", lam_wire_get_int(message));
    struct lam_error ignored;
    struct trace trace = {.finish = keep_stack, .job = rank->crew->id, .rank = rank->number};
    if (start(trace, (const char *[]){"lamtrace", "--crashed", thread, NULL}, &ignored) < 0)
        let_die(rank);
}
