/* Sizes a thread's stack, names the thread, and keeps signals from it. */
#include "liblam/util/thread.h"

#include "liblam/util/memory.h"

#include <errno.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { THREAD_STACK_BYTES = 2 << 20 };

static int add_thread_local_bytes(struct dl_phdr_info *object, size_t size, void *total)
{
    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)total += object->dlpi_phdr[i].p_memsz + 4 * object->dlpi_phdr[i].p_align;
    return 0;
}

/* The C library takes the thread-local data of the program and its libraries out of each stack. */
static size_t stack_bytes(void)
{
    size_t bytes = THREAD_STACK_BYTES;
    dl_iterate_phdr(add_thread_local_bytes, &bytes);
    return bytes;
}

struct thread_start {
    void *(*body)(void *);
    void *argument;
};

static void *start_thread(void *argument)
{
    struct thread_start start = *(struct thread_start *)argument;
    prctl(PR_SET_NAME, LAM_THREAD_NAME);
    free(argument);
    return start.body(start.argument);
}

int lam_thread_create(pthread_t *created, void *(*body)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes());
    /* The new thread inherits the mask, so the program's signals never reach it. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    struct thread_start *start =
        lam_duplicate(&(struct thread_start){body, argument}, 1, sizeof *start);
    int failure = pthread_create(created, &attributes, start_thread, start);
    if (failure)
        free(start);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    errno = failure;
    return failure ? -1 : 0;
}

int lam_thread_explain(struct lam_error *error, const char *thread)
{
    /* pthread_create() gives EAGAIN both for too many threads and for no memory. */
    if (errno == EAGAIN) {
        size_t bytes = stack_bytes();
        void *stack = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (stack == MAP_FAILED)
            return lam_error_errno(error, "cannot map a stack of %zu KiB for %s", bytes >> 10,
                                   thread);
        munmap(stack, bytes);
        return lam_error_set(error,
                             "cannot start %s: there are too many processes and threads (see "
                             "ulimit -u, and the cgroup's pids.max)",
                             thread);
    }
    return lam_error_errno(error, "cannot start %s", thread);
}
