/* Looks at the whole job at each tick, and follows each wait to its cause. */
#include "tools/mpirun/profile/causes.h"

#include "liblam/util/array.h"
#include "tools/mpirun/profile/lookup.h"
#include "tools/mpirun/profile/verdict.h"

#include <stdlib.h>

/* These bound the time that the search takes, at about a second. */
enum { MOST_TICKS = 1 << 14, LEAST_TICKS = 256, MOST_SAMPLES = 1 << 20 };

enum { NOBODY = -1, SOMEBODY = -2, UNSOLVED = -3, BEING_SOLVED = -4 };

/* A rank in a group, and its next entry into a collective there, as of `time_ns`. */
struct group_member {
    uint32_t key;
    int rank;
    int64_t time_ns;
    const struct lam_interval *entry; /* May be NULL. */
};

/* A rank at the tick that is being looked at. */
struct rank_moment {
    int track_count;
    const struct lam_interval *activity; /* Computing, if any of its threads was; or NULL. */
    int awaited;                         /* The rank that it waits for, NOBODY or SOMEBODY. */
    int culprit;                         /* The end of that chain, or UNSOLVED. */
};

struct cause_search {
    struct lam_job_profile *profile;
    struct lam_causes causes;
    int64_t time_ns;
    struct rank_moment *ranks;
    struct group_member *members; /* By key. */
    size_t member_count;
    struct lam_blamed_sample *blamed;
    size_t blamed_count;
    /* How many samples found a call under way, and how many of those found it waiting. */
    struct sample_tally {
        uint64_t calls, waits;
    } * by_site, *by_rank;
};

static const struct lam_rank_profile *profile_of(const struct cause_search *search, int rank)
{
    return &search->profile->ranks[rank].profile;
}

/* Those that are furthest behind come first: they have more collectives to enter, or are later. */
static int by_key_and_lateness(const void *left, const void *right)
{
    const struct group_member *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    if (!a->entry || !b->entry)
        return !a->entry - !b->entry;
    if (a->entry->number != b->entry->number)
        return (int32_t)(a->entry->number - b->entry->number);
    return (a->entry->end_ns < b->entry->end_ns) - (a->entry->end_ns > b->entry->end_ns);
}

static void list_members(struct cause_search *search)
{
    for (int rank = 0; rank < search->profile->size; rank++) {
        const struct lam_interval_log *log = &profile_of(search, rank)->samples;
        for (size_t i = 0; i < log->count; i++)
            if (log->items[i].kind == LAM_INTERVAL_ENTRY && log->items[i].unfinished)
                *LAM_ARRAY_APPEND(search->members, search->member_count) =
                    (struct group_member){log->items[i].key, rank, -1, NULL};
    }
    if (search->member_count > 0)
        qsort(search->members, search->member_count, sizeof *search->members, by_key_and_lateness);
}

static size_t members_before(const struct cause_search *search, uint64_t key)
{
    size_t low = 0, high = search->member_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (search->members[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct lam_interval *next_entry(const struct cause_search *search, int rank,
                                             uint32_t key)
{
    return lam_intervals_step_at(&profile_of(search, rank)->samples, LAM_INTERVAL_ENTRY, key,
                                 search->time_ns);
}

static bool is_behind(const struct lam_interval *entry, const struct lam_interval *call)
{
    return entry && lam_number_is_at_most(entry->number, call->number);
}

/* The last member to come, of those that came before the call ended. */
static int awaited_member(struct cause_search *search, int rank, const struct lam_interval *call)
{
    if (call->peer != LAM_NO_PEER && is_behind(next_entry(search, call->peer, call->key), call))
        return call->peer;
    size_t first = members_before(search, call->key);
    size_t count = members_before(search, (uint64_t)call->key + 1) - first;
    struct group_member *members = search->members + first;
    if (count > 0 && members[0].time_ns != search->time_ns) {
        for (size_t i = 0; i < count; i++) {
            members[i].time_ns = search->time_ns;
            members[i].entry = next_entry(search, members[i].rank, call->key);
        }
        qsort(members, count, sizeof *members, by_key_and_lateness);
    }
    for (size_t i = 0; i < count && is_behind(members[i].entry, call); i++)
        if (members[i].rank != rank &&
            members[i].entry->end_ns <=
                lam_call_deadline_ns(search->profile, rank, call, members[i].rank))
            return members[i].rank;
    return call->unfinished ? SOMEBODY : NOBODY;
}

static int awaited_peer(const struct cause_search *search, int rank,
                        const struct lam_interval *call)
{
    if (call->peer == LAM_NO_PEER)
        return call->unfinished ? SOMEBODY : NOBODY;
    const struct lam_interval_log *steps = &profile_of(search, call->peer)->steps;
    if (call->unfinished || !search->profile->ranks[call->peer].is_present)
        return call->peer;
    if (lam_windows_overlap(steps->windows, search->time_ns, search->time_ns))
        return lam_call_awaited_step(search->profile, rank, call, steps, search->time_ns)
                   ? call->peer
                   : NOBODY;
    /* The peer has too many peers to have kept its steps for this tick. It was late, most likely,
     * unless it was dealing with this rank just then. */
    const struct lam_interval *theirs = search->ranks[call->peer].activity;
    return theirs && theirs->kind == LAM_INTERVAL_CALL && theirs->peer == rank ? NOBODY
                                                                               : call->peer;
}

static int awaited_by(struct cause_search *search, int rank, const struct lam_interval *activity)
{
    switch (activity ? activity->need : LAM_CALL_NEEDS_NOTHING) {
    case LAM_CALL_NEEDS_MESSAGE:
        return awaited_peer(search, rank, activity);
    case LAM_CALL_NEEDS_GROUP:
        return awaited_member(search, rank, activity);
    case LAM_CALL_NEEDS_EPOCH:
        return activity->peer == LAM_NO_PEER ? SOMEBODY : activity->peer;
    case LAM_CALL_NEEDS_LOCK:
        return SOMEBODY;
    default:
        return NOBODY;
    }
}

/* The rank at the end of the chain that starts at `first`. Ranks that wait for each other, as in a
 * deadlock, are each their own end. */
static int culprit_of(struct rank_moment *ranks, int first)
{
    int end = first;
    for (; ranks[end].culprit == UNSOLVED && ranks[end].awaited >= 0; end = ranks[end].awaited)
        ranks[end].culprit = BEING_SOLVED;
    for (int at = end; ranks[at].culprit == BEING_SOLVED; at = ranks[at].awaited)
        ranks[at].culprit = at;
    if (ranks[end].culprit == UNSOLVED)
        ranks[end].culprit = end;
    for (int at = first; ranks[at].culprit == BEING_SOLVED; at = ranks[at].awaited)
        ranks[at].culprit = ranks[end].culprit;
    return ranks[first].culprit;
}

static struct lam_blamed_sample blame(struct cause_search *search, int awaited)
{
    struct lam_blamed_sample sample = {
        .culprit_site = LAM_NO_SITE, .culprit_state = LAM_CULPRIT_UNKNOWN, .culprit = LAM_NO_PEER};
    if (awaited == SOMEBODY)
        return sample;
    sample.culprit = culprit_of(search->ranks, awaited);
    const struct lam_interval *activity = search->ranks[sample.culprit].activity;
    if (activity) {
        sample.culprit_site = activity->site;
        sample.culprit_state =
            activity->kind == LAM_INTERVAL_CALL ? LAM_CULPRIT_IN_CALL : LAM_CULPRIT_COMPUTING;
    } else {
        sample.culprit_state = search->time_ns < profile_of(search, sample.culprit)->opened_ns
                                   ? LAM_CULPRIT_STARTING
                                   : LAM_CULPRIT_UNSEEN;
    }
    return sample;
}

static const struct lam_interval *activity_of(const struct cause_search *search, int rank,
                                              int track)
{
    const struct lam_interval *activity =
        lam_intervals_activity_at(&profile_of(search, rank)->samples, track, search->time_ns);
    return activity && activity->site != LAM_NO_SITE ? activity : NULL;
}

static void find_activity(struct cause_search *search, int rank)
{
    struct rank_moment *moment = &search->ranks[rank];
    moment->activity = NULL;
    moment->culprit = UNSOLVED;
    for (int track = 0; track < moment->track_count; track++) {
        const struct lam_interval *activity = activity_of(search, rank, track);
        if (activity && (!moment->activity || activity->kind == LAM_INTERVAL_COMPUTING))
            moment->activity = activity;
    }
}

static struct lam_rank_sample judge(struct cause_search *search, int rank,
                                    const struct lam_interval *activity, size_t tick)
{
    if (activity->kind == LAM_INTERVAL_COMPUTING)
        return (struct lam_rank_sample){LAM_SAMPLE_COMPUTING, activity->site, LAM_NO_PEER};
    const struct rank_moment *moment = &search->ranks[rank];
    int awaited =
        activity == moment->activity ? moment->awaited : awaited_by(search, rank, activity);
    search->by_site[activity->site].calls++;
    search->by_rank[rank].calls++;
    if (awaited == NOBODY)
        return (struct lam_rank_sample){LAM_SAMPLE_TRANSFER, activity->site, LAM_NO_PEER};
    search->by_site[activity->site].waits++;
    search->by_rank[rank].waits++;
    struct lam_blamed_sample sample = blame(search, awaited);
    sample.site = activity->site;
    sample.waiter = rank;
    sample.tick = (uint32_t)tick;
    *LAM_ARRAY_APPEND(search->blamed, search->blamed_count) = sample;
    if (sample.culprit != LAM_NO_PEER)
        search->profile->ranks[sample.culprit].caused_ns += (uint64_t)search->causes.period_ns;
    return (struct lam_rank_sample){LAM_SAMPLE_WAITING, activity->site, sample.culprit};
}

static void look_at_tick(struct cause_search *search, size_t tick)
{
    int size = search->profile->size;
    search->time_ns = search->causes.first_tick_ns + (int64_t)tick * search->causes.period_ns;
    for (int rank = 0; rank < size; rank++)
        find_activity(search, rank);
    for (int rank = 0; rank < size; rank++)
        search->ranks[rank].awaited = awaited_by(search, rank, search->ranks[rank].activity);
    for (int rank = 0; rank < size; rank++) {
        for (int track = 0; track < search->ranks[rank].track_count; track++) {
            const struct lam_interval *activity = activity_of(search, rank, track);
            if (!activity)
                continue;
            struct lam_rank_sample sample = judge(search, rank, activity, tick);
            if (activity == search->ranks[rank].activity)
                search->causes.samples[(size_t)rank * search->causes.tick_count + tick] = sample;
        }
    }
}

static struct lam_causes choose_ticks(const struct lam_job_profile *profile)
{
    int64_t period_ns = 1;
    for (int rank = 0; rank < profile->size; rank++)
        period_ns = LAM_MAX(period_ns, profile->ranks[rank].profile.samples.windows.period_ns);
    int64_t most = LAM_MAX(LAM_MIN(MOST_SAMPLES / profile->size, MOST_TICKS), LEAST_TICKS);
    while ((profile->end_ns - profile->start_ns) / period_ns > most)
        period_ns *= 2;
    struct lam_causes causes = {.first_tick_ns = (profile->start_ns | (period_ns - 1)) + 1,
                                .period_ns = period_ns};
    if (profile->end_ns > causes.first_tick_ns)
        causes.tick_count = (size_t)((profile->end_ns - causes.first_tick_ns) / period_ns) + 1;
    causes.samples =
        lam_allocate(causes.tick_count * (size_t)profile->size, sizeof *causes.samples);
    return causes;
}

/* A time is exact, and the samples only say how to divide it. */
static uint64_t waiting_part(uint64_t time_ns, struct sample_tally tally)
{
    return tally.calls ? (uint64_t)((double)time_ns * (double)tally.waits / (double)tally.calls)
                       : 0;
}

struct lam_causes lam_causes_find(struct lam_job_profile *profile)
{
    size_t size = (size_t)profile->size;
    struct cause_search search = {.profile = profile,
                                  .causes = choose_ticks(profile),
                                  .ranks = lam_allocate(size, sizeof *search.ranks),
                                  .by_site =
                                      lam_allocate(profile->site_count, sizeof *search.by_site),
                                  .by_rank = lam_allocate(size, sizeof *search.by_rank)};
    for (int rank = 0; rank < profile->size; rank++)
        search.ranks[rank].track_count =
            lam_intervals_track_count(&profile_of(&search, rank)->samples);
    list_members(&search);
    for (size_t tick = 0; tick < search.causes.tick_count; tick++)
        look_at_tick(&search, tick);

    for (size_t i = 0; i < profile->site_count; i++) {
        struct lam_job_site *site = &profile->sites[i];
        site->waiting_ns = waiting_part(site->figures.time_ns, search.by_site[i]);
        profile->waiting_ns += site->waiting_ns;
    }
    for (size_t i = 0; i < size; i++)
        profile->ranks[i].waiting_ns = waiting_part(profile->ranks[i].mpi_ns, search.by_rank[i]);
    lam_verdict_reach(&search.causes, profile, search.blamed, search.blamed_count);
    free(search.ranks);
    free(search.members);
    free(search.blamed);
    free(search.by_site);
    free(search.by_rank);
    return search.causes;
}

void lam_causes_destroy(struct lam_causes *causes)
{
    for (size_t i = 0; i < causes->count; i++)
        free(causes->items[i].text);
    free(causes->items);
    free(causes->summary);
    free(causes->samples);
}
