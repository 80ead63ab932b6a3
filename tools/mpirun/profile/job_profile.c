/* Gathers the ranks' profiles, and merges their sites and their traffic. */
#include "tools/mpirun/profile/job_profile.h"

#include "liblam/util/array.h"
#include "liblam/util/escape.h"
#include "liblam/util/text.h"
#include "tools/common/format/table.h"
#include "tools/common/inspect/symbolizer.h"
#include "tools/mpirun/profile/lookup.h"

#include <search.h>
#include <stdlib.h>

/* A site as ranks tell it apart. Several may have one text, and so be one site of the job. */
struct distinct_site {
    const struct lam_site *site;
    struct lam_job_site *merged;
};

struct site_merger {
    struct lam_symbolizer symbolizer;
    void *by_key, *by_text;
    struct lam_job_site **sites;
    size_t count;
};

void lam_job_profile_take(struct lam_job_profile *profile, struct lam_wire *note)
{
    int number = lam_wire_get_int(note);
    size_t offset = (size_t)lam_wire_get_number(note), whole = (size_t)lam_wire_get_number(note);
    size_t length;
    const void *bytes = lam_wire_get_bytes(note, &length);
    if (note->failed || number < 0 || number >= profile->size)
        return;
    struct lam_job_rank *rank = &profile->ranks[number];
    if (offset == 0)
        lam_wire_destroy(&rank->pieces);
    lam_wire_put_raw(&rank->pieces, bytes, length);
    if (rank->pieces.length != whole)
        return;
    struct lam_wire reader = lam_wire_borrow(rank->pieces.bytes, whole);
    lam_rank_profile_destroy(&rank->profile);
    lam_rank_profile_code(&reader, &rank->profile);
    rank->is_present = !reader.failed;
    lam_wire_destroy(&rank->pieces);
}

static int by_key(const void *left, const void *right)
{
    uint64_t a = ((const struct distinct_site *)left)->site->key;
    uint64_t b = ((const struct distinct_site *)right)->site->key;
    return (a > b) - (a < b);
}

static int by_text(const void *left, const void *right)
{
    const struct lam_job_site *a = left, *b = right;
    int order = strcmp(a->place, b->place);
    return order ? order : strcmp(a->call, b->call);
}

static struct lam_job_site *merged_site(struct site_merger *merger, const struct lam_site *site)
{
    struct distinct_site distinct = {.site = site};
    struct distinct_site **known = tfind(&distinct, &merger->by_key, by_key);
    if (known)
        return (*known)->merged;
    struct lam_name_text call = lam_name_escape(site->call);
    struct lam_job_site wanted = {
        .call = call.text, .place = (char *)lam_symbolizer_locate(&merger->symbolizer, site)};
    struct lam_job_site **same = tfind(&wanted, &merger->by_text, by_text);
    if (same) {
        distinct.merged = *same;
    } else {
        wanted.call = lam_text_copy(wanted.call);
        wanted.place = lam_text_copy(wanted.place);
        distinct.merged = lam_duplicate(&wanted, 1, sizeof wanted);
        lam_tree_insert(distinct.merged, &merger->by_text, by_text);
        *LAM_ARRAY_APPEND(merger->sites, merger->count) = distinct.merged;
    }
    lam_tree_insert(lam_duplicate(&distinct, 1, sizeof distinct), &merger->by_key, by_key);
    return distinct.merged;
}

static bool is_used(const struct lam_profiled_site *site)
{
    return site->site.call[0] != '\0';
}

static void look_up_places(const struct lam_job_profile *profile, struct lam_symbolizer *symbolizer)
{
    const struct lam_site **sites = NULL;
    size_t count = 0;
    for (int rank = 0; rank < profile->size; rank++) {
        const struct lam_rank_profile *own = &profile->ranks[rank].profile;
        for (size_t i = 0; i < own->site_count; i++)
            if (is_used(&own->sites[i]))
                *LAM_ARRAY_APPEND(sites, count) = &own->sites[i].site;
    }
    lam_symbolizer_prepare(symbolizer, sites, count);
    free(sites);
}

static void add_figures(struct lam_job_profile *profile, struct site_merger *merger,
                        struct lam_job_rank *rank)
{
    const struct lam_rank_profile *own = &rank->profile;
    for (const struct lam_profiled_site *site = own->sites; site < own->sites + own->site_count;
         site++) {
        if (is_used(site))
            lam_site_figures_add(&merged_site(merger, &site->site)->figures, &site->figures);
        rank->mpi_ns += site->figures.time_ns;
        profile->calls += site->figures.calls;
    }
    if (profile->present_count++ == 0 || own->opened_ns < profile->start_ns)
        profile->start_ns = own->opened_ns;
    profile->end_ns = LAM_MAX(profile->end_ns, own->taken_ns);
    profile->crowded |= own->crowded;
    profile->finalized_count += own->finalized;
    profile->open_ns += (uint64_t)(own->taken_ns - own->opened_ns);
    profile->whole_ns += (uint64_t)(own->taken_ns - own->opened_ns + own->overlap_ns);
    profile->mpi_ns += rank->mpi_ns;
}

static int by_falling_time(const void *left, const void *right)
{
    const struct lam_job_site *a = *(struct lam_job_site *const *)left;
    const struct lam_job_site *b = *(struct lam_job_site *const *)right;
    if (a->figures.time_ns != b->figures.time_ns)
        return a->figures.time_ns < b->figures.time_ns ? 1 : -1;
    return by_text(a, b);
}

static void renumber(struct lam_interval_log *log, const uint32_t *numbers, size_t count)
{
    for (struct lam_interval *each = log->items; each < log->items + log->count; each++)
        each->site = each->site < count ? numbers[each->site] : LAM_NO_SITE;
    lam_intervals_sort(log);
}

/* Gives the rank's intervals the job's numbers for sites, and finds where it spent the most. */
static void adopt_numbers(struct lam_job_profile *profile, struct site_merger *merger, int rank,
                          uint64_t *times_ns)
{
    struct lam_rank_profile *own = &profile->ranks[rank].profile;
    uint32_t *numbers = lam_allocate(own->site_count, sizeof *numbers);
    for (size_t i = 0; i < own->site_count; i++) {
        numbers[i] = LAM_NO_SITE;
        if (!is_used(&own->sites[i]))
            continue;
        struct lam_job_site *merged = merged_site(merger, &own->sites[i].site);
        struct lam_job_site **place =
            bsearch(&merged, merger->sites, merger->count, sizeof(void *), by_falling_time);
        numbers[i] = (uint32_t)(place - merger->sites);
        times_ns[numbers[i]] += own->sites[i].figures.time_ns;
        if (times_ns[numbers[i]] > merged->most_ns) {
            merged->most_ns = times_ns[numbers[i]];
            merged->most_rank = rank;
        }
    }
    renumber(&own->samples, numbers, own->site_count);
    renumber(&own->steps, numbers, own->site_count);
    renumber(&own->details, numbers, own->site_count);
    free(numbers);
}

void lam_job_profile_settle(struct lam_job_profile *profile, struct lam_channel *channel)
{
    struct site_merger merger = {.symbolizer.channel = channel};
    look_up_places(profile, &merger.symbolizer);
    for (int rank = 0; rank < profile->size; rank++)
        if (profile->ranks[rank].is_present)
            add_figures(profile, &merger, &profile->ranks[rank]);
    if (merger.count > 0)
        qsort(merger.sites, merger.count, sizeof(void *), by_falling_time);
    for (int rank = 0; rank < profile->size; rank++) {
        uint64_t *times_ns = lam_allocate(merger.count, sizeof *times_ns);
        adopt_numbers(profile, &merger, rank, times_ns);
        free(times_ns);
    }
    profile->site_count = merger.count;
    profile->sites = lam_allocate(merger.count, sizeof *profile->sites);
    for (size_t i = 0; i < merger.count; i++)
        profile->sites[i] = *merger.sites[i];
    tdestroy(merger.by_key, free);
    tdestroy(merger.by_text, free);
    free(merger.sites);
    lam_symbolizer_destroy(&merger.symbolizer);
}

void lam_job_profile_clear(struct lam_job_profile *profile)
{
    for (int rank = 0; rank < profile->size; rank++) {
        lam_rank_profile_destroy(&profile->ranks[rank].profile);
        lam_wire_destroy(&profile->ranks[rank].pieces);
        profile->ranks[rank] = (struct lam_job_rank){0};
    }
    for (size_t i = 0; i < profile->site_count; i++) {
        free(profile->sites[i].call);
        free(profile->sites[i].place);
    }
    free(profile->sites);
    *profile = (struct lam_job_profile){profile->job, profile->clocks, profile->size,
                                        .ranks = profile->ranks};
}

static void add_run(uint64_t *table, int rows, int each, int rank,
                    const struct lam_traffic_run *run)
{
    for (int row = run->first / each; row <= run->last / each && row < rows; row++) {
        int ranks = LAM_MIN(run->last + 1, (row + 1) * each) - LAM_MAX(run->first, row * each);
        int from = run->kind == LAM_TRAFFIC_FETCHED ? row : rank / each;
        int to = run->kind == LAM_TRAFFIC_FETCHED ? rank / each : row;
        table[from * rows + to] += run->bytes * (uint64_t)ranks;
    }
}

uint64_t *lam_job_profile_traffic(const struct lam_job_profile *profile, enum lam_traffic_kind kind,
                                  int each)
{
    int rows = lam_rows_of(profile->size, each);
    uint64_t *table = lam_allocate((size_t)rows * (size_t)rows, sizeof *table);
    for (int rank = 0; rank < profile->size; rank++) {
        const struct lam_rank_profile *own = &profile->ranks[rank].profile;
        for (size_t i = 0; i < own->traffic_count; i++)
            if (kind == LAM_TRAFFIC_KINDS || kind == LAM_MIN(own->traffic[i].kind, LAM_TRAFFIC_PUT))
                add_run(table, rows, each, rank, &own->traffic[i]);
    }
    return table;
}

char *lam_job_profile_command(const struct lam_job_profile *profile)
{
    const char **words = NULL;
    for (int i = 0; i < profile->job->program_count; i++) {
        if (i > 0)
            lam_texts_append(&words, ":");
        lam_texts_extend(&words, profile->job->programs[i].arguments);
    }
    char *command = lam_escape_command(words), *safe = lam_escape(command);
    free(command);
    free(words);
    return safe;
}
