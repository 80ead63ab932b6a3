/* Starts a program on a pipe, and reads that in the daemon's loop. */
#include "lamd/exec/capture.h"

#include "liblam/util/memory.h"

#include "lamd/core/daemon.h"
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct lam_capture {
    struct lam_capture_request request;
    pid_t pid;
    struct event *readable;
    struct lam_wire output;
};

static void destroy(struct lam_capture *capture)
{
    int pipe = event_get_fd(capture->readable);
    event_free(capture->readable);
    close(pipe);
    lam_wire_destroy(&capture->output);
    free(capture);
}

static void on_readable(evutil_socket_t pipe, short what, void *context)
{
    (void)what;
    struct lam_capture *capture = context;
    char bytes[4096];
    ssize_t length = read(pipe, bytes, sizeof bytes);
    if (length > 0) {
        lam_wire_put_raw(&capture->output, bytes, length);
        return;
    }
    lam_wire_put_raw(&capture->output, "", 1);
    capture->request.done(capture->request.context, capture->output.bytes);
    destroy(capture);
}

/* The child runs in the daemon's memory, so it makes only system calls. */
static pid_t start_program(const struct lam_capture_request *request, int output)
{
    sigset_t none;
    sigemptyset(&none);
    pid_t pid = vfork();
    if (pid != 0)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(request->limit_s);
    dup2(output, STDOUT_FILENO);
    if (chdir(request->directory) == 0)
        execve(request->words[0], (char **)request->words, request->environment);
    _exit(EXIT_FAILURE);
}

struct lam_capture *lam_capture_start(struct lam_capture_request request, struct lam_error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        lam_error_errno(error, "cannot make a pipe");
        return NULL;
    }
    struct lam_capture *capture = lam_allocate(1, sizeof *capture);
    capture->request = request;
    capture->pid = start_program(&request, ends[1]);
    close(ends[1]);
    capture->readable = event_new(lamd.base, ends[0], EV_READ | EV_PERSIST, on_readable, capture);
    event_add(capture->readable, NULL);
    return capture;
}

void lam_capture_cancel(struct lam_capture *capture)
{
    /* Once the program has been reaped, its pid may be another process's. */
    if (capture->pid > 0 && waitpid(capture->pid, NULL, WNOHANG) == 0)
        kill(capture->pid, SIGKILL);
    destroy(capture);
}
