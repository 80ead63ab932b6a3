/* Leaves one daemon's job page and connections for another's. */
#include "liblam/rank/moving.h"

#include "liblam/protocol/checkpoint.h"
#include "liblam/rank/self.h"
#include "liblam/util/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* What the image has of the job page. */
static struct lam_rank_entry last_entry;
static size_t last_page_bytes;

static struct lam_rank_entry *entry_of(int rank)
{
    return &lam_rank_state.job_page->entries[lam_runtime_local_rank_of(rank)];
}

static struct lam_rank_entry *own_entry(void)
{
    return entry_of(lam_rank_state.identity.name.rank);
}

struct lam_freeze *lam_runtime_freeze(void)
{
    return &own_entry()->freeze;
}

_Atomic int64_t *lam_runtime_ticket_of(int rank)
{
    return &entry_of(rank)->ticket;
}

bool lam_runtime_is_in_fence(void)
{
    return lam_rank_state.in_fence;
}

bool lam_runtime_is_wrapped(void)
{
    return own_entry()->wrapped;
}

const char *lam_runtime_why_unmovable(void)
{
    if (lam_rank_state.has_notified)
        return "has revoked a communicator or taken part in an agreement, of which the daemons "
               "keep the state";
    return NULL;
}

bool lam_runtime_lock(struct lam_runtime_ties *ties)
{
    struct lam_rank_state *state = &lam_rank_state;
    if (pthread_mutex_trylock(&state->lock) != 0)
        return false;
    const struct lam_share *share = &state->shares[LAM_FOR_FIRST_ENGINE];
    memcpy(&last_entry, own_entry(), sizeof last_entry);
    last_page_bytes = lam_job_page_bytes(state->job_page->size, state->job_page->local_size);
    *ties = (struct lam_runtime_ties){
        .descriptors = {state->requests.socket, state->events.socket},
        .ranges = {{state->job_page, last_page_bytes}, {share->memory, share->mapped_bytes}},
        .range_count = share->memory ? 2 : 1,
        .given = own_entry()->given,
        .given_count = own_entry()->given_count};
    return true;
}

void lam_runtime_unlock(void)
{
    pthread_mutex_unlock(&lam_rank_state.lock);
}

const char *lam_handover_find(const struct lam_image_handover *handover, const char *name)
{
    for (const char *const *setting = handover->environment; *setting; setting++) {
        const char *rest = lam_text_after(*setting, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

/* Closes the others, which are mpirun's. The image has taken those that it needs. */
static int take_page_file(const struct lam_image_handover *handover)
{
    const char *number = lam_handover_find(handover, LAM_ENV_JOB_PAGE);
    int file = -1;
    for (uint64_t i = 0; number && i < handover->descriptor_count; i++)
        if (handover->descriptors[i].inherited_as == strtol(number, NULL, 10))
            file = handover->descriptors[i].now;
        else
            close(handover->descriptors[i].now);
    return file;
}

int lam_runtime_enter_page(const struct lam_image_handover *handover, struct lam_error *error)
{
    struct lam_rank_state *state = &lam_rank_state;
    int file = take_page_file(handover);
    if (file < 0)
        return lam_error_set(error, "only lamrestart can restore the image of a rank");
    struct lam_job_page *page = lam_self_map_job_page(file, error);
    if (!page)
        return -1;
    /* A thread may have been stopped as it used the old page. */
    if (mmap(state->job_page, last_page_bytes, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        return lam_error_errno(error, "cannot replace the job's status records");
    struct lam_share *share = &state->shares[LAM_FOR_FIRST_ENGINE];
    if (share->memory)
        munmap(share->memory, share->mapped_bytes);
    *share = (struct lam_share){0};
    state->shared = state->job_page = page;
    lam_self_take_place(page);

    struct lam_rank_entry *entry = own_entry();
    memcpy(entry->records, last_entry.records, sizeof *entry->records);
    entry->records->waiting_since_ms = last_entry.records->waiting_since_ms != 0;
    entry->records->moved_ms = 0;
    entry->initialized = last_entry.initialized;
    return 0;
}

/* Children of this process, and a later checkpoint, look for these. Each exists already, so
 * setenv() does not move the environment from under another thread. */
static void renew_variables(const struct lam_image_handover *handover)
{
    static const char *const names[] = {LAM_ENV_SESSION, LAM_ENV_JOB, LAM_ENV_CHECKPOINTS};
    for (size_t i = 0; i < LAM_LENGTH(names); i++) {
        const char *value = lam_handover_find(handover, names[i]);
        if (value && getenv(names[i]))
            setenv(names[i], value, 1);
    }
}

int lam_runtime_rejoin(const struct lam_image_handover *handover, struct lam_error *error)
{
    struct lam_rank_state *state = &lam_rank_state;
    const char *session = lam_handover_find(handover, LAM_ENV_SESSION);
    const char *job = lam_handover_find(handover, LAM_ENV_JOB);
    if (!session || !job)
        return lam_error_set(error, "only lamrestart can restore the image of a rank");
    renew_variables(handover);
    lam_channel_close(&state->requests);
    lam_channel_close(&state->events);
    free(state->session);
    state->session = NULL;
    state->present_job = strtoull(job, NULL, 10);
    lam_error_set(error, "another process has taken the rank's place");
    struct lam_name name = {state->present_job, state->identity.name.rank};
    if (lam_self_connect(session, name, error) < 0)
        return -1;
    close(state->requests.passed[0]);
    lam_self_take_events();
    lam_runtime_set_active(true);
    if (own_entry()->initialized &&
        lam_channel_send(&state->requests, LAM_EXPECT_ALL, NULL, error) < 0)
        return -1;
    return state->in_fence ? state->launcher->fence(error) : 0;
}
