/* Makes a rank's process from an exec spec. */
#include "lamd/node/process.h"

#include "liblam/util/memory.h"

#include "lamd/node/debugging.h"
#include "lamd/node/inheritance.h"
#include "liblam/protocol/checkpoint.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_STACK_BYTES = 64 << 10 };

struct child {
    const struct lam_rank *rank;
    const int *stdio;
    const char **instead; /* The command to run in place of the program, or NULL. */
    int *failure;         /* An errno. */
};

/* Runs while the daemon waits, and as a rule in its memory. The daemon's own standard descriptors
 * are /dev/null, and all its others close on exec. */
static int become_rank(void *context)
{
    const struct child *child = context;
    const struct lam_node_job *node_job = child->rank->node_job;
    const struct lam_job *job = &node_job->spec;
    const struct lam_exec_spec *exec = &node_job->exec;
    if (lam_rank_has_console(child->rank) && setsid() > 0)
        ioctl(child->stdio[STDIN_FILENO], TIOCSCTTY, 0);
    else
        setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int descriptor = 0; descriptor < 3; descriptor++)
        if (child->stdio[descriptor] >= 0)
            dup2(child->stdio[descriptor], descriptor);
    if (*job->images)
        fcntl(node_job->job_page_file, F_SETFD, 0);
    umask(job->umask);
    lam_placement_apply(node_job, child->rank - node_job->ranks);
    lam_attributes_apply(&job->attributes, node_job->changes);
    if (lam_descriptors_install(lam_inheritance_descriptors(node_job)) == 0 &&
        chdir(exec->directory) == 0) {
        lam_attributes_apply_limits(&job->attributes, job->limits);
        lam_attributes_apply_signals(&job->attributes);
        execve(child->instead ? child->instead[0] : exec->path,
               (char **)(child->instead ? child->instead : exec->program->arguments),
               (char **)exec->environment);
    }
    *child->failure = errno;
    return LAM_CANNOT_RUN;
}

/* Returns the pid, or -1 with errno set. `failure` gets the errno that kept it from its program. */
static pid_t start_child(const struct lam_rank *rank, const int stdio[3], const char **instead,
                         int *failure)
{
    static _Alignas(max_align_t) char stack[CHILD_STACK_BYTES];
    struct child child = {rank, stdio, instead, failure};
    if (!rank->node_job->changes)
        return clone(become_rank, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &child);
    /* Some attributes belong to the address space, so this child needs a copy of ours. */
    child.failure =
        mmap(NULL, sizeof *failure, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (child.failure == MAP_FAILED)
        return -1;
    pid_t pid = clone(become_rank, stack + sizeof stack, CLONE_VFORK | SIGCHLD, &child);
    *failure = *child.failure;
    munmap(child.failure, sizeof *failure);
    return pid;
}

static void blame_interpreter(const char *path, struct lam_error *error)
{
    char line[256];
    lam_file_read(path, line, sizeof line);
    *strchrnul(line, '\n') = '\0';
    lam_error_append(error, ". The file exists, so its interpreter or loader does not");
    if (lam_text_after(line, "#!"))
        lam_error_append(error, ". It starts with %s", line);
    if (lam_text_matches(line, "#!*\r"))
        lam_error_append(error, ", so it has the line ends of Windows. Convert it with dos2unix");
}

static void advise(const char *path, int failure, struct lam_error *error)
{
    if (failure == ENOENT)
        blame_interpreter(path, error);
    else if (failure == ENOEXEC)
        lam_error_append(
            error, ". It is not a program for this machine, nor a script that starts with #!");
    else if (failure == EACCES)
        lam_error_append(
            error, ". It must be an executable file (chmod +x), on a file system that allows that");
}

int lam_process_start(struct lam_rank *rank, const int stdio[3], struct lam_error *error)
{
    struct lam_exec_spec *exec = &rank->node_job->exec;
    lam_exec_spec_set_rank(exec, lam_node_job_numbers_of(rank));
    int failure = 0;
    const char **gdb = lam_rank_is_under_gdb(rank) ? lam_debugging_gdb_command(rank) : NULL;
    if (lam_rank_is_under_gdb(rank) && !gdb) {
        lam_error_set(error, "--gdb needs gdb on this node, and there is none in PATH");
        return LAM_NOT_FOUND;
    }
    const char *images = rank->node_job->spec.images;
    char *image = *images ? lam_format(LAM_CR_RANK_PATH, images, rank->number) : NULL;
    bool any_clock = strcmp(lam_exec_spec_value(exec, "LAM_MPI_SSI_cr_any_clock=", ""), "1") == 0;
    const char *restorer[] = {exec->path, any_clock ? "--any-clock" : image,
                              any_clock ? image : NULL, NULL};
    rank->pid = start_child(rank, stdio, image ? restorer : gdb, &failure);
    free(image);
    if (gdb)
        free((char *)gdb[0]);
    free(gdb);
    if (rank->pid < 0) {
        lam_error_set(error, "cannot make a process: %s. See ulimit -u, and the free memory",
                      strerror(errno));
        return EXIT_FAILURE;
    }
    if (failure == 0)
        return 0;
    waitpid(rank->pid, NULL, 0);
    lam_error_set(error, "cannot run %s: %s", *images ? exec->path : exec->program->arguments[0],
                  strerror(failure));
    advise(exec->path, failure, error);
    return LAM_CANNOT_RUN;
}
