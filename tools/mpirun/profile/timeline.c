/* Joins the parts of calls, finds how long each waited, and pairs sends with receipts. */
#include "tools/mpirun/profile/timeline.h"

#include "liblam/util/array.h"
#include "tools/mpirun/profile/lookup.h"

#include <stdlib.h>

/* A send, or an entry into a collective, of any rank. */
struct numbered_step {
    const struct lam_interval *step;
    int rank;
};

struct timeline_builder {
    const struct lam_job_profile *profile;
    struct lam_timeline timeline;
    struct numbered_step *steps; /* In the order of by_number(). */
    size_t step_count;
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Sends go by their ranks and numbers, and the entries into one collective by their times. */
static int by_number(const void *left, const void *right)
{
    const struct numbered_step *a = left, *b = right;
    int order = COMPARE(a->step->kind, b->step->kind);
    if (!order)
        order = COMPARE(a->step->key, b->step->key);
    if (!order && a->step->kind == LAM_INTERVAL_SEND)
        order = COMPARE(a->rank, b->rank);
    if (!order)
        order = COMPARE(a->step->number, b->step->number);
    return order ? order : COMPARE(a->step->end_ns, b->step->end_ns);
}

/* The last step that does not come after such a one, if that has its kind and key; or NULL. */
static const struct numbered_step *last_up_to(const struct timeline_builder *builder, int rank,
                                              struct lam_interval step)
{
    size_t low = 0, high = builder->step_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_number(&builder->steps[middle], &(struct numbered_step){&step, rank}) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct numbered_step *found = low > 0 ? &builder->steps[low - 1] : NULL;
    return found && found->step->kind == step.kind && found->step->key == step.key ? found : NULL;
}

static int64_t shown_ns(const struct timeline_builder *builder, int rank, int64_t time_ns)
{
    const struct lam_job_profile *profile = builder->profile;
    return lam_job_clocks_correct(&profile->clocks, profile->job->nodes[rank], time_ns) -
           profile->start_ns;
}

/* The last step of another rank that a part of a call waited for. Its `step` is NULL if there was
 * none. */
static struct numbered_step last_awaited(const struct timeline_builder *builder, int rank,
                                         const struct lam_interval *part)
{
    const struct lam_job_profile *profile = builder->profile;
    struct numbered_step last = {NULL, part->peer};
    if (part->need == LAM_CALL_NEEDS_MESSAGE && part->peer != LAM_NO_PEER) {
        const struct lam_interval_log *steps = &profile->ranks[part->peer].profile.details;
        const struct lam_interval *step;
        for (int64_t time_ns = part->start_ns;
             time_ns < part->end_ns &&
             (step = lam_call_awaited_step(profile, rank, part, steps, time_ns));
             time_ns = step->end_ns)
            last.step = step;
    } else if (part->need == LAM_CALL_NEEDS_GROUP) {
        struct lam_interval entry = {.end_ns = part->end_ns + builder->timeline.clock_error_ns,
                                     .key = part->key,
                                     .number = part->number,
                                     .kind = LAM_INTERVAL_ENTRY};
        const struct numbered_step *found = last_up_to(builder, rank, entry);
        if (found && found->step->number == part->number && found->rank != rank)
            last = *found;
    }
    return last;
}

static void add_call_part(struct timeline_builder *builder, int rank,
                          const struct lam_interval *part)
{
    struct lam_timeline *timeline = &builder->timeline;
    int64_t start_ns = shown_ns(builder, rank, part->start_ns);
    struct lam_timeline_call *call =
        timeline->call_count ? &timeline->calls[timeline->call_count - 1] : NULL;
    if (!part->continued || !call || call->rank != rank || call->end_ns != start_ns) {
        call = LAM_ARRAY_APPEND(timeline->calls, timeline->call_count);
        *call = (struct lam_timeline_call){.start_ns = start_ns,
                                           .awaited = LAM_NO_PEER,
                                           .rank = rank,
                                           .track = part->track,
                                           .site = part->site};
    }
    call->end_ns = shown_ns(builder, rank, part->end_ns);

    int64_t until_ns = start_ns;
    struct numbered_step last = last_awaited(builder, rank, part);
    if (part->need == LAM_CALL_NEEDS_EPOCH || part->need == LAM_CALL_NEEDS_LOCK ||
        (part->unfinished && part->need != LAM_CALL_NEEDS_NOTHING)) {
        until_ns = call->end_ns;
        last.rank = part->need == LAM_CALL_NEEDS_LOCK ? LAM_NO_PEER : part->peer;
    } else if (last.step) {
        until_ns = LAM_MIN(shown_ns(builder, last.rank, last.step->end_ns), call->end_ns);
    }
    if (until_ns > start_ns) {
        call->waited_ns = until_ns - call->start_ns;
        call->awaited = last.rank;
    }
}

static struct lam_timeline_end end_of(const struct timeline_builder *builder, int rank,
                                      const struct lam_interval *step)
{
    return (struct lam_timeline_end){shown_ns(builder, rank, step->end_ns), rank, step->track};
}

static void add_message(struct timeline_builder *builder, int rank,
                        const struct lam_interval *receipt)
{
    int sender = (int)(receipt->key % LAM_ROUTE_RANKS);
    struct lam_interval wanted = {.end_ns = INT64_MAX,
                                  .key = lam_route_key(receipt->key / LAM_ROUTE_RANKS, rank),
                                  .number = receipt->number,
                                  .kind = LAM_INTERVAL_SEND};
    const struct numbered_step *send = last_up_to(builder, sender, wanted);
    /* Under --check, a message of the checker's may have taken the number that the send expected.
     */
    uint32_t leeway = builder->profile->job->checked ? 1 : 0;
    if (!send || send->rank != sender || receipt->number - send->step->number > leeway)
        return;
    struct lam_timeline *timeline = &builder->timeline;
    *LAM_ARRAY_APPEND(timeline->messages, timeline->message_count) =
        (struct lam_timeline_message){end_of(builder, send->rank, send->step),
                                      end_of(builder, rank, receipt), receipt->bytes, receipt->tag};
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static void list_windows(struct timeline_builder *builder, struct lam_windows windows)
{
    const struct lam_job_profile *profile = builder->profile;
    struct lam_timeline *timeline = &builder->timeline;
    int64_t *starts_ns = NULL;
    size_t count = 0;
    for (size_t i = 0; i < timeline->call_count; i++) {
        int64_t time_ns = timeline->calls[i].start_ns + profile->start_ns;
        int64_t start_ns = time_ns & ~(windows.period_ns - 1);
        if (time_ns - start_ns < windows.width_ns && (!count || starts_ns[count - 1] != start_ns))
            *LAM_ARRAY_APPEND(starts_ns, count) = start_ns;
    }
    if (count > 0)
        qsort(starts_ns, count, sizeof *starts_ns, by_value);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || starts_ns[i] != starts_ns[i - 1])
            *LAM_ARRAY_APPEND(timeline->windows, timeline->window_count) =
                (struct lam_timeline_window){
                    LAM_MAX(starts_ns[i], profile->start_ns) - profile->start_ns,
                    LAM_MIN(starts_ns[i] + windows.width_ns, profile->end_ns) - profile->start_ns};
    free(starts_ns);
}

static void list_steps(struct timeline_builder *builder)
{
    for (int rank = 0; rank < builder->profile->size; rank++) {
        const struct lam_interval_log *log = &builder->profile->ranks[rank].profile.details;
        for (size_t i = 0; i < log->count; i++)
            if (log->items[i].kind == LAM_INTERVAL_SEND || log->items[i].kind == LAM_INTERVAL_ENTRY)
                *LAM_ARRAY_APPEND(builder->steps, builder->step_count) =
                    (struct numbered_step){&log->items[i], rank};
    }
    if (builder->step_count > 0)
        qsort(builder->steps, builder->step_count, sizeof *builder->steps, by_number);
}

struct lam_timeline lam_timeline_create(struct lam_job_profile *profile)
{
    struct timeline_builder builder = {.profile = profile};
    struct lam_windows windows = {1, 1};
    for (int rank = 0; rank < profile->size; rank++) {
        int64_t error_ns = lam_job_clocks_error_ns(&profile->clocks, profile->job->nodes[rank]);
        builder.timeline.clock_error_ns = LAM_MAX(builder.timeline.clock_error_ns, 2 * error_ns);
        if (profile->ranks[rank].is_present)
            windows = lam_windows_common(windows, profile->ranks[rank].profile.details.windows);
    }
    for (int rank = 0; rank < profile->size; rank++)
        lam_interval_log_narrow(&profile->ranks[rank].profile.details, windows);
    list_steps(&builder);
    for (int rank = 0; rank < profile->size; rank++) {
        const struct lam_interval_log *log = &profile->ranks[rank].profile.details;
        for (size_t i = 0; i < log->count; i++) {
            if (log->items[i].kind == LAM_INTERVAL_CALL && log->items[i].site != LAM_NO_SITE)
                add_call_part(&builder, rank, &log->items[i]);
            else if (log->items[i].kind == LAM_INTERVAL_RECEIPT)
                add_message(&builder, rank, &log->items[i]);
        }
    }
    builder.timeline.is_whole = lam_windows_are_whole(windows);
    if (!builder.timeline.is_whole)
        list_windows(&builder, windows);
    free(builder.steps);
    return builder.timeline;
}

void lam_timeline_destroy(struct lam_timeline *timeline)
{
    free(timeline->calls);
    free(timeline->messages);
    free(timeline->windows);
}
