/* Groups the samples of waiting by where they waited and by what the culprit was doing. */
#include "tools/mpirun/profile/verdict.h"

#include "liblam/util/array.h"
#include "liblam/util/text.h"
#include "tools/common/format/rank_set.h"
#include "tools/common/format/table.h"

#include <stdlib.h>

/* A cause is named if it cost each of its ranks this share of the run, rests on so many samples,
 * and is at least this part of the largest. */
enum { LEAST_PERCENT = 1, LEAST_SAMPLES = 8, LEAST_PART = 50, MOST_CAUSES = 6 };

/* A sentence names the ranks that have at least this part of the largest one's share. */
enum { NAMED_PART = 4 };

/* Some ranks, and what they add up to. */
struct named_ranks {
    char text[2 * sizeof(struct lam_ranks_text)];
    int count, foremost;
    uint64_t sum;
};

struct sample_group {
    const struct lam_blamed_sample *samples;
    size_t count;
};

/* Chooses the ranks with much, and sets the amounts of the others to 0. */
static struct named_ranks name_foremost(uint64_t *amounts, int size)
{
    struct named_ranks named = {0};
    for (int rank = 0; rank < size; rank++)
        if (amounts[rank] > amounts[named.foremost])
            named.foremost = rank;
    int *ranks = lam_allocate((size_t)size, sizeof *ranks);
    for (int rank = 0; rank < size; rank++) {
        if (amounts[rank] * NAMED_PART < amounts[named.foremost])
            amounts[rank] = 0;
        if (amounts[rank] > 0)
            ranks[named.count++] = rank;
        named.sum += amounts[rank];
    }
    /* In a sentence, "0,939,973" would read as one number. */
    struct lam_ranks_text list = lam_ranks_describe(ranks, named.count);
    for (char *from = list.text, *to = named.text; *from; from++) {
        *to++ = *from;
        if (*from == ',')
            *to++ = ' ';
    }
    free(ranks);
    return named;
}

static char *describe_culprits(const struct lam_job_profile *profile,
                               const struct lam_blamed_sample *sample,
                               const struct named_ranks *culprits)
{
    const char *ranks = culprits->text, *was = culprits->count == 1 ? "was" : "were";
    if (sample->culprit_state == LAM_CULPRIT_UNKNOWN)
        return lam_text_copy("a rank that cannot be named");
    if (sample->culprit_state == LAM_CULPRIT_UNSEEN)
        return lam_format("%s, which %s not being profiled", ranks, was);
    if (sample->culprit_state == LAM_CULPRIT_STARTING)
        return lam_format("%s, which had not called MPI_Init yet", ranks);
    const struct lam_job_site *site = &profile->sites[sample->culprit_site];
    return lam_format("%s, which %s %s %s at %s", ranks, was,
                      sample->culprit_state == LAM_CULPRIT_IN_CALL ? "in" : "computing after",
                      site->call, site->place);
}

static void add_cause(struct lam_causes *causes, const struct lam_job_profile *profile,
                      struct sample_group group)
{
    const struct lam_blamed_sample *samples = group.samples;
    bool has_culprits = samples->culprit_state != LAM_CULPRIT_UNKNOWN;
    uint64_t *caused = lam_allocate((size_t)profile->size, sizeof *caused);
    uint64_t *waited = lam_allocate((size_t)profile->size, sizeof *waited);
    for (size_t i = 0; has_culprits && i < group.count; i++)
        caused[samples[i].culprit]++;
    struct named_ranks culprits = name_foremost(caused, profile->size);
    for (size_t i = 0; i < group.count; i++)
        waited[samples[i].waiter] += !has_culprits || caused[samples[i].culprit] > 0;
    struct named_ranks waiters = name_foremost(waited, profile->size);
    free(caused);
    free(waited);

    uint64_t waiting_ns = waiters.sum * (uint64_t)causes->period_ns;
    double each_ns = (double)waiting_ns / waiters.count;
    if (waiters.sum < LEAST_SAMPLES ||
        100 * each_ns < LEAST_PERCENT * (double)(profile->end_ns - profile->start_ns))
        return;
    size_t example = group.count / 2;
    while (has_culprits && samples[example].culprit != culprits.foremost)
        example = (example + 1) % group.count;
    const struct lam_job_site *site = &profile->sites[samples->site];
    char *whom = describe_culprits(profile, samples, &culprits);
    *LAM_ARRAY_APPEND(causes->items, causes->count) = (struct lam_cause){
        .text = lam_format("%s waited %s%s in %s at %s for %s", waiters.text,
                           lam_cell_duration(each_ns).text, waiters.count > 1 ? " each" : "",
                           site->call, site->place, whom),
        .waiting_ns = waiting_ns,
        .example_ns = causes->first_tick_ns + samples[example].tick * causes->period_ns,
        .example_rank = has_culprits ? culprits.foremost : waiters.foremost};
    free(whom);
}

static char *summarise(const struct lam_job_profile *profile)
{
    double percent = 100.0 * (double)profile->waiting_ns / (double)LAM_MAX(profile->whole_ns, 1);
    if (percent < LEAST_PERCENT)
        return lam_format("The ranks spent under %d%% of their time waiting for each other.",
                          LEAST_PERCENT);
    uint64_t *caused_ns = lam_allocate((size_t)profile->size, sizeof *caused_ns), all_ns = 0;
    for (int rank = 0; rank < profile->size; rank++)
        all_ns += caused_ns[rank] = profile->ranks[rank].caused_ns;
    struct named_ranks culprits = name_foremost(caused_ns, profile->size);
    free(caused_ns);
    char *start =
        lam_format("The ranks spent %.0f%% of their time waiting for each other", percent);
    double share = (double)culprits.sum / (double)LAM_MAX(all_ns, profile->waiting_ns);
    char *summary =
        culprits.count == 0 || culprits.count == profile->size || share < 0.5
            ? lam_format("%s, and no rank stands out as the cause.", start)
            : lam_format("%s, and %s caused %.0f%% of that.", start, culprits.text, 100 * share);
    free(start);
    return summary;
}

static int by_cause(const struct lam_blamed_sample *a, const struct lam_blamed_sample *b)
{
    if (a->site != b->site)
        return a->site < b->site ? -1 : 1;
    if (a->culprit_site != b->culprit_site)
        return a->culprit_site < b->culprit_site ? -1 : 1;
    return (int)a->culprit_state - (int)b->culprit_state;
}

static int by_cause_and_tick(const void *left, const void *right)
{
    const struct lam_blamed_sample *a = left, *b = right;
    int order = by_cause(a, b);
    return order ? order : (int)a->tick - (int)b->tick;
}

static int by_falling_time(const void *left, const void *right)
{
    uint64_t a = ((const struct lam_cause *)left)->waiting_ns;
    uint64_t b = ((const struct lam_cause *)right)->waiting_ns;
    return (a < b) - (a > b);
}

void lam_verdict_reach(struct lam_causes *causes, const struct lam_job_profile *profile,
                       struct lam_blamed_sample *samples, size_t count)
{
    causes->summary = summarise(profile);
    if (count > 0)
        qsort(samples, count, sizeof *samples, by_cause_and_tick);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_cause(&samples[first], &samples[end]) == 0)
            end++;
        if (end - first >= LEAST_SAMPLES)
            add_cause(causes, profile, (struct sample_group){samples + first, end - first});
    }
    if (causes->count > 0)
        qsort(causes->items, causes->count, sizeof *causes->items, by_falling_time);
    while (causes->count > MOST_CAUSES ||
           (causes->count > 0 &&
            causes->items[causes->count - 1].waiting_ns * LEAST_PART < causes->items[0].waiting_ns))
        free(causes->items[--causes->count].text);
}
