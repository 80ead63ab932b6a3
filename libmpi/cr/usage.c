/* Samples the program's sends and receives. Each takes microseconds then, so the sampling soon
 * ends, and from there on they take the fast path. */
#include "libmpi/cr/usage.h"

#include "liblam/util/array.h"
#include "liblam/util/checksum.h"
#include "libmpi/cr/audit.h"
#include "libmpi/cr/events.h"
#include "libmpi/cr/log.h"
#include "libmpi/observer/site.h"

#include <search.h>
#include <stdlib.h>

enum {
    FEWEST_STEPS = 4,
    ENOUGH_STEPS = 128,
    ENOUGH_CALLS = 2048,
    MOST_CALLS = 1 << 16, /* The sampling then ends in the middle of a step. */
    MOST_FIRST_RECEIVES = 64,
    SUMMED_BYTES = 4096,
};

struct facts {
    uint64_t *hashes;
    size_t count;
};

static struct facts own, frozen, stored; /* The last is sorted. */
static void *own_index;                  /* A search tree, whose keys are the hashes themselves. */

static bool sampling;
static uint64_t step; /* The safe points that the sampling has passed. */
static long calls, calls_left_after_cut;

/* The first receive of each site on each communicator, in this step. */
static struct lam_sample first_receives[MOST_FIRST_RECEIVES];
static int first_receive_count;

static uint64_t hash_of(struct lam_fact fact)
{
    return XXH64(&fact, sizeof fact, 0);
}

uint64_t lam_usage_hash_comm(const char *lineage)
{
    return XXH64(lineage, strlen(lineage), 0);
}

static int by_key(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static int by_value(const void *one, const void *other)
{
    uint64_t a = *(const uint64_t *)one, b = *(const uint64_t *)other;
    return (a > b) - (a < b);
}

static bool is_known(struct lam_fact fact)
{
    return tfind((void *)(uintptr_t)hash_of(fact), &own_index, by_key);
}

/* Returns whether the fact is new. */
static bool learn(struct lam_fact fact)
{
    if (own.count == LAM_USAGE_MOST_FACTS || is_known(fact))
        return false;
    lam_tree_insert((void *)(uintptr_t)hash_of(fact), &own_index, by_key);
    *LAM_ARRAY_APPEND(own.hashes, own.count) = hash_of(fact);
    return true;
}

bool lam_usage_was(struct lam_fact fact)
{
    uint64_t hash = hash_of(fact);
    return stored.count > 0 && bsearch(&hash, stored.hashes, stored.count, sizeof hash, by_value);
}

void lam_usage_begin(void)
{
    sampling = true;
    lam_cr_review_subscriptions();
}

bool lam_usage_pass(uint64_t safe_point)
{
    first_receive_count = 0;
    if (sampling)
        step = safe_point;
    if (sampling && step > FEWEST_STEPS) {
        learn(LAM_FACT(LAM_STEPS_SAMPLED, 0));
        sampling = step <= ENOUGH_STEPS && calls < ENOUGH_CALLS;
    }
    lam_cr_review_subscriptions();
    return sampling;
}

void lam_usage_sample_after_cut(void)
{
    calls_left_after_cut = own.count > 0 ? ENOUGH_CALLS : 0;
    lam_cr_review_subscriptions();
}

bool lam_usage_is_sampled(void)
{
    return sampling || calls_left_after_cut > 0;
}

static struct lam_sample identify(const struct lam_comm *comm)
{
    return (struct lam_sample){comm, lam_site_fingerprint(), lam_usage_hash_comm(comm->lineage), 0};
}

static void note_site(const struct lam_sample *sample)
{
    learn(LAM_FACT(sampling && step == 0 ? LAM_SITE_IN_PROLOGUE : LAM_SITE_IN_STEP, sample->site));
    if (calls_left_after_cut > 0)
        calls_left_after_cut--;
    if (sampling && (++calls == MOST_CALLS || own.count == LAM_USAGE_MOST_FACTS))
        sampling = false;
}

void lam_usage_note_send(const struct lam_data *data, int process, const struct lam_comm *comm)
{
    if (!comm->lineage || (!lam_usage_is_sampled() && !lam_audit_is_in_prologue()))
        return;
    struct lam_sample sample = identify(comm);
    if (step == 0)
        sample.checksum = lam_log_checksum(data, LAM_MIN(data->bytes, SUMMED_BYTES));
    lam_audit_send(&sample, process);
    if (sampling && step == 0)
        learn(LAM_FACT(LAM_SITE_SENT_THIS, sample.site, sample.checksum));
    if (lam_usage_is_sampled())
        note_site(&sample);
    lam_cr_review_subscriptions();
}

static void note_order(const struct lam_sample *sample)
{
    for (int i = 0; i < first_receive_count; i++)
        if (first_receives[i].site == sample->site &&
            first_receives[i].comm_hash == sample->comm_hash)
            return;
    for (int i = 0; i < first_receive_count; i++) {
        if (first_receives[i].site != sample->site)
            continue;
        learn(LAM_FACT(LAM_SITE_ORDERED, sample->site, first_receives[i].comm_hash,
                       sample->comm_hash));
        lam_audit_order(first_receives[i].comm_hash, sample);
    }
    if (first_receive_count < MOST_FIRST_RECEIVES)
        first_receives[first_receive_count++] = *sample;
}

static void note_receive(const struct lam_sample *sample)
{
    bool is_new_comm = learn(LAM_FACT(LAM_SITE_USED_COMM, sample->site, sample->comm_hash));
    if (sampling)
        note_order(sample);
    if (sampling && step > 0) {
        learn(LAM_FACT(LAM_COMM_IN_STEP, sample->comm_hash));
        if (!is_known(LAM_FACT(LAM_SITE_IN_STEP, sample->site)))
            learn(LAM_FACT(LAM_SITE_FOUND, sample->site, step));
        if (!is_known(LAM_FACT(LAM_SITE_FOUND, sample->site, step))) {
            learn(LAM_FACT(LAM_SITE_RECURS, sample->site));
            if (is_new_comm)
                learn(LAM_FACT(LAM_SITE_ROAMS, sample->site));
        }
    }
    note_site(sample);
}

void lam_usage_note_receive(const struct lam_envelope *wanted, const struct lam_comm *comm)
{
    if (!comm->lineage)
        return;
    const struct lam_envelope *logged = lam_audit_find_logged(wanted);
    if (!logged && !lam_usage_is_sampled())
        return;
    struct lam_sample sample = identify(comm);
    if (logged)
        lam_audit_delivery(&sample, logged);
    if (lam_usage_is_sampled())
        note_receive(&sample);
    lam_cr_review_subscriptions();
}

void lam_usage_rest(void)
{
    free(frozen.hashes);
    frozen = (struct facts){0};
    calls_left_after_cut = 0;
    lam_cr_review_subscriptions();
}

void lam_usage_freeze(void)
{
    lam_usage_rest();
    if (own.count > 0)
        frozen =
            (struct facts){lam_duplicate(own.hashes, own.count, sizeof *own.hashes), own.count};
}

void lam_usage_write(struct lam_stored *file)
{
    lam_stored_put_number(file, frozen.count);
    for (size_t i = 0; i < frozen.count; i++)
        lam_stored_put_number(file, frozen.hashes[i]);
}

void lam_usage_read(struct lam_stored *file)
{
    if (lam_stored_version(file) < 2)
        return;
    stored.count = lam_stored_get_number(file, LAM_USAGE_MOST_FACTS);
    stored.hashes = lam_reallocate(stored.hashes, stored.count + 1, sizeof *stored.hashes);
    for (size_t i = 0; i < stored.count; i++)
        stored.hashes[i] = lam_stored_get_number(file, UINT64_MAX);
    qsort(stored.hashes, stored.count, sizeof *stored.hashes, by_value);
}
