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
    MOST_TURNS = 64,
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
static struct lam_use turns[MOST_TURNS];
static int turn_count;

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
    if (!tsearch((void *)(uintptr_t)hash_of(fact), &own_index, by_key))
        lam_runtime_abort(1, "out of memory");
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
    turn_count = 0;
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

static struct lam_use identify(const struct lam_comm *comm)
{
    return (struct lam_use){comm, lam_site_fingerprint(), lam_usage_hash_comm(comm->lineage), 0};
}

static void note_site(const struct lam_use *use)
{
    learn(LAM_FACT(sampling && step == 0 ? LAM_SITE_IN_PROLOGUE : LAM_SITE_IN_STEP, use->site));
    if (calls_left_after_cut > 0)
        calls_left_after_cut--;
    if (sampling && (++calls == MOST_CALLS || own.count == LAM_USAGE_MOST_FACTS))
        sampling = false;
}

void lam_usage_note_send(const struct lam_data *data, int process, const struct lam_comm *comm)
{
    if (!comm->lineage || (!lam_usage_is_sampled() && !lam_audit_is_in_prologue()))
        return;
    struct lam_use use = identify(comm);
    if (step == 0)
        use.checksum = lam_log_checksum(data, LAM_MIN(data->bytes, SUMMED_BYTES));
    lam_audit_send(&use, process);
    if (sampling && step == 0)
        learn(LAM_FACT(LAM_SITE_SENT_THIS, use.site, use.checksum));
    if (lam_usage_is_sampled())
        note_site(&use);
    lam_cr_review_subscriptions();
}

static void note_turn(const struct lam_use *use)
{
    for (int i = 0; i < turn_count; i++)
        if (turns[i].site == use->site && turns[i].comm_hash == use->comm_hash)
            return;
    for (int i = 0; i < turn_count; i++) {
        if (turns[i].site != use->site)
            continue;
        learn(LAM_FACT(LAM_SITE_ORDERED, use->site, turns[i].comm_hash, use->comm_hash));
        lam_audit_order(turns[i].comm_hash, use);
    }
    if (turn_count < MOST_TURNS)
        turns[turn_count++] = *use;
}

static void note_receive(const struct lam_use *use)
{
    bool has_turned = learn(LAM_FACT(LAM_SITE_USED_COMM, use->site, use->comm_hash));
    if (sampling)
        note_turn(use);
    if (sampling && step > 0) {
        learn(LAM_FACT(LAM_COMM_IN_STEP, use->comm_hash));
        if (!is_known(LAM_FACT(LAM_SITE_IN_STEP, use->site)))
            learn(LAM_FACT(LAM_SITE_FOUND, use->site, step));
        if (!is_known(LAM_FACT(LAM_SITE_FOUND, use->site, step))) {
            learn(LAM_FACT(LAM_SITE_RECURS, use->site));
            if (has_turned)
                learn(LAM_FACT(LAM_SITE_ROAMS, use->site));
        }
    }
    note_site(use);
}

void lam_usage_note_receive(const struct lam_envelope *wanted, const struct lam_comm *comm)
{
    if (!comm->lineage)
        return;
    const struct lam_envelope *logged = lam_audit_find_logged(wanted);
    if (!logged && !lam_usage_is_sampled())
        return;
    struct lam_use use = identify(comm);
    if (logged)
        lam_audit_delivery(&use, logged);
    if (lam_usage_is_sampled())
        note_receive(&use);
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
