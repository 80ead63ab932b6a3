/* A rank's side of the runtime, as far as it is the same under every launcher. */
#include "liblam/protocol/patience.h"
#include "liblam/protocol/round.h"
#include "liblam/rank/self.h"
#include "liblam/util/limits.h"
#include "liblam/util/number.h"
#include "liblam/util/segment.h"
#include "liblam/util/system.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct lam_rank_state lam_rank_state = {
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .descriptor = -1,
    .requests.socket = -1,
    .events.socket = -1,
};

/* The first that claims the process has it. */
static const struct lam_launcher *const launchers[] = {&lam_launcher_lamd, &lam_launcher_foreign,
                                                       &lam_launcher_singleton};

static int read_patience(long *patience_s, struct lam_error *error)
{
    if (lam_ssi_settings_gather(&lam_rank_state.settings, error) < 0)
        return -1;
    const char *text = lam_ssi_settings_find(&lam_rank_state.settings, "boot_patience", NULL);
    *patience_s = LAM_PATIENCE_S;
    if (text && lam_number_parse_size(text, 1, LAM_PATIENCE_MAX_S, patience_s, error) < 0)
        return lam_error_prefix(error, "SSI parameter boot_patience");
    return 0;
}

struct lam_job_page *lam_job_page_create_private(int size, int local_size, struct lam_error *error)
{
    long patience_s;
    if (read_patience(&patience_s, error) < 0)
        return NULL;
    struct lam_job_page *page = mmap(NULL, lam_job_page_bytes(size, local_size),
                                     PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) {
        lam_error_errno(error, "cannot map a status record");
        return NULL;
    }
    page->size = size;
    page->local_size = local_size;
    page->patience_s = (int)patience_s;
    lam_address_parse("127.0.0.1", &page->address);
    snprintf(page->host, sizeof page->host, "%s", lam_host_name());
    return page;
}

void lam_self_take_place(struct lam_job_page *page)
{
    struct lam_identity *identity = &lam_rank_state.identity;
    struct lam_place place = lam_job_page_places(page)[identity->name.rank];
    identity->pid = getpid();
    identity->universe_size = page->universe_size;
    identity->node_count = page->node_count;
    identity->local_rank = place.local_rank;
    identity->local_size = page->local_size;
    identity->node = place.node;
    identity->host = page->host;
    identity->crowded = page->crowded_cpus > 0;
    identity->crowded_cpus = page->crowded_cpus;
    identity->patience_s = page->patience_s;
    identity->record = page->entries[place.local_rank].records;
}

static void fill_identity(struct lam_identity *identity, struct lam_job_page *page)
{
    lam_self_take_place(page);
    lam_rank_state.round = page->entries[identity->local_rank].round;
    identity->name.job = lam_round_id(identity->name.job, lam_rank_state.round);
    identity->size = page->size;
    identity->checked = page->checked;
    identity->profiled = page->profiled;
    identity->timeline_events = page->timeline_events;
    identity->profile_origin_ns = page->profile_origin_ns;
    identity->tolerant = page->tolerant;
    identity->movable = page->movable;
    identity->first_crowded = identity->crowded;
    if (identity->movable)
        lam_rank_state.first_places =
            lam_duplicate(lam_job_page_places(page), (size_t)page->size, sizeof(struct lam_place));
}

static void join(struct lam_error *error)
{
    const struct lam_launcher *const *launcher = launchers;
    int rc;
    lam_limits_make_room(0);
    while ((rc = (*launcher)->join(error)) == LAM_LAUNCHER_ABSENT)
        launcher++;
    if (rc < 0)
        return;
    fill_identity(&lam_rank_state.identity, lam_rank_state.job_page);
    lam_rank_state.launcher = *launcher;
}

const struct lam_identity *lam_runtime_join(bool for_session, struct lam_error *error)
{
    pthread_mutex_lock(&lam_rank_state.lock);
    lam_rank_state.for_session = for_session;
    if (!lam_rank_state.launcher)
        join(error);
    pthread_mutex_unlock(&lam_rank_state.lock);
    if (!lam_rank_state.launcher)
        return NULL;
    const struct lam_identity *identity = &lam_rank_state.identity;
    if (lam_rank_state.job_page->entries[identity->local_rank].round != lam_rank_state.round) {
        lam_error_set(error, "this process had closed MPI, and a later program has taken its rank");
        return NULL;
    }
    lam_runtime_set_active(true);
    return identity;
}

int lam_runtime_node_of(int rank)
{
    assert(rank >= 0 && rank < lam_rank_state.job_page->size);
    return lam_job_page_places(lam_rank_state.job_page)[rank].node;
}

int lam_runtime_first_node_of(int rank)
{
    const struct lam_place *first = lam_rank_state.first_places;
    return first ? first[rank].node : lam_runtime_node_of(rank);
}

int lam_runtime_local_rank_of(int rank)
{
    assert(rank >= 0 && rank < lam_rank_state.job_page->size);
    return lam_job_page_places(lam_rank_state.job_page)[rank].local_rank;
}

void lam_runtime_set_active(bool active)
{
    struct lam_job_page *page =
        lam_rank_state.shared ? lam_rank_state.shared : lam_rank_state.job_page;
    if (page)
        atomic_store(&page->entries[lam_rank_state.identity.local_rank].phase,
                     active ? LAM_PHASE_ACTIVE : LAM_PHASE_FINALIZED);
}

bool lam_runtime_is_starting(void)
{
    const struct lam_job_page *page = lam_rank_state.job_page;
    return lam_rank_state.launcher == &lam_launcher_lamd &&
           page->entries[page->local_size - 1].phase == LAM_PHASE_OUTSIDE;
}

int lam_runtime_require_lamd(const char *feature, struct lam_error *error)
{
    if (lam_rank_state.launcher != &lam_launcher_foreign)
        return 0;
    return lam_error_set(error,
                         "%s needs Lamina's daemons, but another launcher started this job. Start "
                         "it with Lamina's mpirun",
                         feature);
}

int lam_runtime_share(struct lam_share *share, struct lam_error *error)
{
    assert(lam_rank_state.launcher && lam_rank_state.launcher->share);
    share->semaphores = -1;
    pthread_mutex_lock(&lam_rank_state.lock);
    int rc = 0;
    struct lam_share *mapped = &lam_rank_state.shares[share->part];
    if (mapped->memory)
        *share = *mapped;
    else if ((rc = lam_rank_state.launcher->share(share, error)) == 0)
        *mapped = *share;
    pthread_mutex_unlock(&lam_rank_state.lock);
    return rc;
}

bool lam_runtime_allows_side_engines(void)
{
    const struct lam_identity *self = &lam_rank_state.identity;
    bool ports_are_few = lam_rank_state.job_page->ports.first != 0;
    if (self->movable)
        return false;
    return self->size == 1 || (!ports_are_few && lam_limits_address_space_left() == SIZE_MAX);
}

void *lam_runtime_create_segment(size_t bytes, int64_t *ticket, struct lam_error *error)
{
    pthread_mutex_lock(&lam_rank_state.lock);
    struct lam_job_page *page = lam_rank_state.shared;
    void *memory = lam_segment_create(
        bytes, ticket, page ? &page->entries[lam_rank_state.identity.local_rank].segment_key : NULL,
        error);
    pthread_mutex_unlock(&lam_rank_state.lock);
    return memory;
}

int lam_runtime_listen(struct sockaddr_storage *address, struct lam_error *error)
{
    const struct lam_job_page *page =
        lam_rank_state.shared ? lam_rank_state.shared : lam_rank_state.job_page;
    union lam_address own = page->address;
    int listener = lam_network_listen(&own, page->ports, error);
    if (listener < 0 && errno == EADDRINUSE && page->ports.first)
        return lam_error_append(
            error,
            ". This job needs %d there, one for each rank, beside the daemon's. Widen the range",
            page->local_size);
    memset(address, 0, sizeof *address);
    memcpy(address, &own, sizeof own);
    return listener;
}

int lam_runtime_put(const char *key, const void *value, size_t bytes, struct lam_error *error)
{
    if (bytes > LAM_RUNTIME_VALUE_MAX)
        return lam_error_set(error, "the value of %s has %zu bytes, but the limit is %d", key,
                             bytes, LAM_RUNTIME_VALUE_MAX);
    pthread_mutex_lock(&lam_rank_state.lock);
    int rc = lam_rank_state.launcher->put(key, value, bytes, error);
    pthread_mutex_unlock(&lam_rank_state.lock);
    return rc;
}

int lam_runtime_commit(struct lam_error *error)
{
    pthread_mutex_lock(&lam_rank_state.lock);
    int rc = lam_rank_state.launcher->commit ? lam_rank_state.launcher->commit(error) : 0;
    pthread_mutex_unlock(&lam_rank_state.lock);
    return rc;
}

static long fetch(struct lam_name owner, const char *key, bool waits, void *value, size_t room,
                  struct lam_error *error)
{
    pthread_mutex_lock(&lam_rank_state.lock);
    const struct lam_launcher *launcher = lam_rank_state.launcher;
    long length =
        (waits || !launcher->peek ? launcher->get : launcher->peek)(owner, key, value, room, error);
    pthread_mutex_unlock(&lam_rank_state.lock);
    if (length > (long)room)
        return lam_error_set(error, "the value of %s has %ld bytes, but there is room for %zu", key,
                             length, room);
    return length;
}

long lam_runtime_get(struct lam_name owner, const char *key, void *value, size_t room,
                     struct lam_error *error)
{
    return fetch(owner, key, true, value, room, error);
}

long lam_runtime_peek(struct lam_name owner, const char *key, void *value, size_t room,
                      struct lam_error *error)
{
    return fetch(owner, key, false, value, room, error);
}

int lam_runtime_fence(struct lam_error *error)
{
    if (lam_rank_state.descriptor < 0)
        return 0;
    pthread_mutex_lock(&lam_rank_state.lock);
    lam_rank_state.in_fence = true;
    int rc = lam_rank_state.launcher->fence(error);
    pthread_mutex_unlock(&lam_rank_state.lock);
    return rc;
}

int lam_runtime_descriptor(void)
{
    return lam_rank_state.descriptor;
}

void lam_runtime_serve(const struct lam_runtime_events *events)
{
    if (lam_rank_state.descriptor >= 0)
        lam_rank_state.launcher->serve(events);
}

_Noreturn void lam_self_die(void)
{
    kill(getpid(), SIGKILL);
    _exit(128 + SIGKILL); /* The first process of a PID namespace cannot signal itself. */
}

_Noreturn void lam_runtime_abort(int status, const char *reason)
{
    /* An exit status has 8 bits, and an abort must never look like a success. */
    status &= 0xff;
    if (status == 0)
        status = EXIT_FAILURE;
    fflush(stdout);
    fflush(stderr);
    /* Only lamd can be told by a rank that has not joined. */
    const struct lam_launcher *launcher =
        lam_rank_state.launcher ? lam_rank_state.launcher : &lam_launcher_lamd;
    if (!launcher->abort || launcher->abort(status, reason) < 0)
        dprintf(STDERR_FILENO, "%s: %s\n", program_invocation_short_name, reason);
    _exit(status);
}
