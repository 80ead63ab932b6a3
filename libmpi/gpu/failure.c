/* Keeps the failures that the program has yet to hear of. */
#include "libmpi/gpu/failure.h"

#include "liblam/util/list.h"
#include "libmpi/core/abort.h"
#include "libmpi/error/error.h"

#include <pthread.h>
#include <stdlib.h>

struct gpu_failure {
    struct lam_list link;
    uint64_t serial;
    struct lam_gpu_recipient recipient;
    char *text;
};

/* The file worker copies without the library's lock. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct lam_list failures = {&failures, &failures};

static bool has_failed(const struct lam_gpu_buffer *buffer)
{
    LAM_LIST_EACH(failure, &failures, struct gpu_failure, link)
        if (failure->serial == buffer->serial)
            return true;
    return false;
}

static char *describe(const struct lam_gpu_buffer *buffer, uintptr_t address, const char *cause)
{
    const struct lam_gpu_argument *argument = lam_gpu_argument_at(buffer, address);
    if (!argument)
        argument = buffer->arguments;
    return lam_format("%s is in GPU memory at %#jx, and cannot be copied: %s", argument->name,
                      (uintmax_t)argument->bounds.low, cause);
}

void lam_gpu_fail(const struct lam_gpu_buffer *buffer, uintptr_t address, const char *cause)
{
    if (buffer->recipient.is_fatal)
        lam_abort_job(MPI_ERR_BUFFER,
                      lam_format("MPI_ERR_BUFFER: %s", describe(buffer, address, cause)));
    pthread_mutex_lock(&mutex);
    if (!has_failed(buffer)) {
        struct gpu_failure *failure = lam_allocate(1, sizeof *failure);
        failure->serial = buffer->serial;
        failure->recipient = buffer->recipient;
        failure->text = describe(buffer, address, cause);
        lam_list_append(&failures, &failure->link);
    }
    pthread_mutex_unlock(&mutex);
}

void lam_gpu_buffer_pass_on(struct lam_gpu_buffer *buffer, uint32_t request)
{
    pthread_mutex_lock(&mutex);
    buffer->recipient.call = NULL;
    buffer->recipient.request = request;
    pthread_mutex_unlock(&mutex);
}

void lam_gpu_failures_pass_on(const struct lam_call *call, uint32_t request)
{
    pthread_mutex_lock(&mutex);
    LAM_LIST_EACH(failure, &failures, struct gpu_failure, link) {
        if (failure->recipient.call == call) {
            failure->recipient.call = NULL;
            failure->recipient.request = request;
        }
    }
    pthread_mutex_unlock(&mutex);
}

static void destroy(struct gpu_failure *failure)
{
    lam_list_remove(&failure->link);
    free(failure->text);
    free(failure);
}

static int report(const struct gpu_failure *failure)
{
    lam_blame_owner(lam_gpu_owner(failure->recipient.owner));
    return lam_fail(MPI_ERR_BUFFER, "%s", failure->text);
}

int lam_gpu_failure_take(const struct lam_call *call, bool (*is_over)(uint32_t request))
{
    int rc = MPI_SUCCESS;
    pthread_mutex_lock(&mutex);
    LAM_LIST_EACH(failure, &failures, struct gpu_failure, link) {
        const struct lam_gpu_recipient *recipient = &failure->recipient;
        if (recipient->call ? recipient->call != call : !is_over(recipient->request))
            continue;
        if (rc == MPI_SUCCESS)
            rc = report(failure);
        destroy(failure);
    }
    pthread_mutex_unlock(&mutex);
    return rc;
}
