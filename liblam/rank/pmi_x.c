/* PMIx, through libpmix. That is loaded only here, so other jobs do not wait for it. Most of its
 * macros call its functions by name, and so its structures are filled in by hand. */
#include "liblam/rank/pmi.h"

#ifdef LAM_HAVE_PMIX

#include "liblam/util/memory.h"

#include <dlfcn.h>
#include <pmix.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#define LIBRARY "libpmix.so.2"

static struct {
    __typeof__(PMIx_Init) *init;
    __typeof__(PMIx_Finalize) *finalize;
    __typeof__(PMIx_Abort) *abort;
    __typeof__(PMIx_Put) *put;
    __typeof__(PMIx_Commit) *commit;
    __typeof__(PMIx_Get) *get;
    __typeof__(PMIx_Fence_nb) *fence;
    __typeof__(PMIx_Error_string) *describe;
} pmix;

static pmix_proc_t self;
static int fences;                         /* Counts those that have ended. */
static _Atomic pmix_status_t fence_status; /* Of the latest. */

static int load(struct lam_error *error)
{
    /* The cluster's own, which suits its launcher, goes before the one that we were built with. */
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        library = dlopen(LAM_PMIX_LIBDIR "/" LIBRARY, RTLD_NOW | RTLD_GLOBAL);
    if (library && (pmix.init = dlsym(library, "PMIx_Init")) &&
        (pmix.finalize = dlsym(library, "PMIx_Finalize")) &&
        (pmix.abort = dlsym(library, "PMIx_Abort")) && (pmix.put = dlsym(library, "PMIx_Put")) &&
        (pmix.commit = dlsym(library, "PMIx_Commit")) && (pmix.get = dlsym(library, "PMIx_Get")) &&
        (pmix.fence = dlsym(library, "PMIx_Fence_nb")) &&
        (pmix.describe = dlsym(library, "PMIx_Error_string")))
        return 0;
    return lam_error_set(error, "%s. Add the folder of " LIBRARY " to LD_LIBRARY_PATH", dlerror());
}

static int check(const char *call, pmix_status_t status, struct lam_error *error)
{
    if (status == PMIX_SUCCESS)
        return 0;
    return lam_error_set(error, "%s failed with %s", call, pmix.describe(status));
}

/* The caller frees the value, and what it points to. */
static pmix_value_t *fetch(pmix_rank_t rank, const char *key, pmix_data_type_t type,
                           struct lam_error *error)
{
    pmix_proc_t owner = self;
    pmix_value_t *value;
    owner.rank = rank;
    if (check("PMIx_Get", pmix.get(&owner, key, NULL, 0, &value), error) < 0) {
        lam_error_prefix(error, "%s", key);
        return NULL;
    }
    if (value->type == type)
        return value;
    lam_error_set(error, "%s has the PMIx type %d, and not %d", key, value->type, type);
    free(value);
    return NULL;
}

static int fetch_number(pmix_rank_t rank, const char *key, struct lam_error *error)
{
    pmix_value_t *value = fetch(rank, key, PMIX_UINT32, error);
    int number = value ? (int)value->data.uint32 : -1;
    free(value);
    return number;
}

static int initialize(struct lam_error *error)
{
    /* Its thread inherits the mask, so the program's signals never reach it. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pmix_status_t status = pmix.init(&self, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return check("PMIx_Init", status, error);
}

/* Slurm gives no PMIX_NODEID, so nodes are numbered by the names that the launcher has for them. */
static int read_layout(struct lam_pmi_job *job, struct lam_error *error)
{
    char **names = lam_allocate(job->size, sizeof *names);
    job->nodes = lam_allocate(job->size, sizeof *job->nodes);
    int rank = 0, count = 0;
    for (pmix_value_t *host;
         rank < job->size && (host = fetch(rank, PMIX_HOSTNAME, PMIX_STRING, error)); rank++) {
        int node = count - 1;
        while (node >= 0 && strcmp(names[node], host->data.string) != 0)
            node--;
        if (node < 0)
            names[node = count++] = host->data.string;
        else
            free(host->data.string);
        free(host);
        job->nodes[rank] = node;
    }
    while (count > 0)
        free(names[--count]);
    free(names);
    return rank == job->size ? 0 : -1;
}

static int open_job(struct lam_pmi_job *job, struct lam_error *error)
{
    if (load(error) < 0 || initialize(error) < 0 ||
        (job->size = fetch_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, error)) < 0)
        return -1;
    if ((job->descriptor = fences = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return lam_error_errno(error, "cannot watch the launcher");
    snprintf(job->name, sizeof job->name, "%s", self.nspace);
    job->rank = (int)self.rank;
    job->appnum = fetch_number(self.rank, PMIX_APPNUM, error);
    return read_layout(job, error);
}

static int put(const char *key, const void *value, size_t bytes, struct lam_error *error)
{
    pmix_key_t name;
    snprintf(name, sizeof name, "lam.%s", key);
    pmix_value_t object = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)value, bytes}};
    if (check("PMIx_Put", pmix.put(PMIX_GLOBAL, name, &object), error) < 0)
        return -1;
    return check("PMIx_Commit", pmix.commit(), error);
}

static long get(int rank, const char *key, void *value, size_t room, struct lam_error *error)
{
    pmix_key_t name;
    snprintf(name, sizeof name, "lam.%s", key);
    pmix_value_t *object = fetch(rank, name, PMIX_BYTE_OBJECT, error);
    if (!object)
        return -1;
    size_t length = object->data.bo.size;
    if (length > 0)
        memcpy(value, object->data.bo.bytes, LAM_MIN(length, room));
    free(object->data.bo.bytes);
    free(object);
    return (long)length;
}

static void note_fence(pmix_status_t status, void *unused)
{
    (void)unused;
    fence_status = status;
    eventfd_write(fences, 1);
}

static int fence(struct lam_error *error)
{
    static pmix_info_t collect = {.key = PMIX_COLLECT_DATA,
                                  .value = {.type = PMIX_BOOL, .data.flag = true}};
    pmix_status_t status = pmix.fence(NULL, 0, &collect, 1, note_fence, NULL);
    if (status != PMIX_OPERATION_SUCCEEDED)
        return check("PMIx_Fence", status, error);
    note_fence(PMIX_SUCCESS, NULL);
    return 0;
}

static int passed(struct lam_error *error)
{
    if (eventfd_read(fences, &(eventfd_t){0}) < 0)
        return 0;
    return check("PMIx_Fence", fence_status, error) < 0 ? -1 : 1;
}

static void abort_job(int status, const char *reason)
{
    pmix.abort(status, reason, NULL, 0);
}

static void close_job(void)
{
    pmix.finalize(NULL, 0);
}

#else

static int open_job(struct lam_pmi_job *job, struct lam_error *error)
{
    (void)job;
    return lam_error_set(error, "this Lamina was built without libpmix");
}

#endif

const struct lam_pmi lam_pmi_x = {
    .name = "PMIx",
    .variable = "PMIX_NAMESPACE",
    .open = open_job,
#ifdef LAM_HAVE_PMIX
    .put = put,
    .get = get,
    .fence = fence,
    .passed = passed,
    .abort = abort_job,
    .close = close_job,
#endif
};
