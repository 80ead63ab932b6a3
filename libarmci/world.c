/* The shared state, and the ways to end a job. */
#include "libarmci/world.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct lam_armci_world lam_armci;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void lam_armci_lock(void)
{
    if (lam_armci.threaded)
        pthread_mutex_lock(&lock);
}

void lam_armci_unlock(void)
{
    if (lam_armci.threaded)
        pthread_mutex_unlock(&lock);
}

static _Noreturn void end_job(const char *call, const char *message, int code)
{
    int started, ended, rank;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    /* An error must not look like success, and an exit status has eight bits. */
    int status = code % 256 == 0 ? 1 : code;
    if (started && !ended) {
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        fprintf(stderr, "rank %d: %s: %s\n", rank, call, message);
        MPI_Abort(MPI_COMM_WORLD, status);
    }
    fprintf(stderr, "%s: %s\n", call, message);
    exit(status);
}

void lam_armci_fail(const char *call, const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    end_job(call, message, 1);
}

void *lam_armci_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        lam_armci_fail("ARMCI", "out of memory for %zu items of %zu bytes", count, size);
    return memory;
}

void ARMCI_Error(const char *message, int code)
{
    end_job(__func__, message ? message : "the program gave up", code);
}

void armci_msg_abort(int code)
{
    end_job(__func__, "the program gave up", code);
}

/* Programs call this before they abort. MPI frees the segments however a job ends. */
void ARMCI_Cleanup(void)
{
}
