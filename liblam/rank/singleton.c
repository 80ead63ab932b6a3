/* A process that no launcher started is a job of one rank, and serves itself.
 *
 * When it needs a daemon it starts `mpirun --adopt JOB`, which makes a job of it, boots a universe
 * if need be, and prints what its children write. So the library holds no code for those. */
#include "liblam/rank/self.h"
#include "liblam/util/process.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct value {
    struct lam_list link;
    char *key;
    void *bytes;
    size_t length;
};

static struct lam_list values = {&values, &values};

static int join(struct lam_error *error)
{
    struct lam_job_page *page = lam_job_page_create_private(1, 1, error);
    if (!page)
        return -1;
    cpu_set_t cpus;
    page->node_count = 1;
    page->universe_size = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    lam_rank_state.job_page = page;
    lam_rank_state.identity.name = (struct lam_name){.job = lam_random() | 1};
    return 0;
}

static int put(const char *key, const void *value, size_t bytes, struct lam_error *error)
{
    (void)error;
    struct value *kept = lam_allocate(1, sizeof *kept);
    kept->key = lam_text_copy(key);
    kept->bytes = lam_duplicate(value, bytes, 1);
    kept->length = bytes;
    lam_list_append(&values, &kept->link);
    return 0;
}

static long get(struct lam_name owner, const char *key, void *value, size_t room,
                struct lam_error *error)
{
    const struct value *latest = NULL;
    LAM_LIST_EACH(kept, &values, struct value, link) {
        if (strcmp(kept->key, key) == 0)
            latest = kept;
    }
    if (!latest || owner.job != lam_rank_state.identity.name.job)
        return lam_error_set(error, "rank %d of that job is not running in this universe",
                             owner.rank);
    memcpy(value, latest->bytes, LAM_MIN(latest->length, room));
    return (long)latest->length;
}

const struct lam_launcher lam_launcher_singleton = {.join = join, .put = put, .get = get};

static int start_mpirun(int input, struct lam_error *error)
{
    char job[24];
    snprintf(job, sizeof job, "%" PRIu64, lam_rank_state.identity.name.job);
    pid_t pid = lam_child_start_ours((const char *[]){"mpirun", "--adopt", job, NULL},
                                     (struct lam_child){.input = input}, error);
    if (pid < 0)
        return -1;
    /* It forks and ends at once, so the program is left with no child that it does not know. */
    lam_child_wait(pid);
    return 0;
}

static int enter(const char *session, struct lam_error *error)
{
    if (lam_self_connect(session, lam_rank_state.identity.name, error) < 0)
        return -1;
    close(lam_rank_state.requests.passed[1]);
    struct lam_job_page *page = lam_self_map_job_page(lam_rank_state.requests.passed[0], error);
    if (!page) {
        lam_channel_close(&lam_rank_state.requests);
        free(lam_rank_state.session);
        lam_rank_state.session = NULL;
        return -1;
    }
    lam_rank_state.shared = page;
    lam_rank_state.launcher = &lam_launcher_lamd;
    int rc = 0;
    LAM_LIST_EACH(kept, &values, struct value, link) {
        rc |= lam_launcher_lamd.put(kept->key, kept->bytes, kept->length, error);
        lam_list_remove(&kept->link);
        free(kept->key);
        free(kept->bytes);
        free(kept);
    }
    return rc;
}

int lam_singleton_attach(struct lam_error *error)
{
    assert(pthread_mutex_trylock(&lam_rank_state.lock) == EBUSY);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return lam_error_errno(error, "cannot make a socket");
    struct lam_channel mpirun = {.socket = ends[0]};
    struct lam_wire reply = {0};
    int rc = start_mpirun(ends[1], error);
    close(ends[1]);
    if (rc == 0 && lam_channel_receive(&mpirun, &reply, error) < 0)
        rc = lam_error_set(error, "no daemon could be started for this process. Use mpirun");
    if (rc == 0)
        rc = enter(lam_wire_get_text(&reply), error);
    lam_wire_destroy(&reply);
    lam_channel_close(&mpirun);
    return rc;
}
