/* Agrees on a cut, sees the ranks through it, and checks that no collective crosses it. */
#include "tools/mpirun/coordinator.h"

#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/system.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    AGAIN = 1,        /* The attempt is lost, but another may succeed. */
    PAUSE_SHARE = 32, /* Polling adds about 1/32 to the time that a stage takes. */
    LONGEST_PAUSE_MS = 250,
    REVIEW_MS = 1000,
};

struct attempt {
    struct lam_coordinator *coordinator;
    struct lam_cr_directive directive;
    struct lam_error *error;

    /* From the latest poll. */
    struct lam_task_list tasks;
    enum lam_cr_stage least, most;
    uint64_t furthest; /* The most safe points that any rank has reached. */
};

/* Returns a reader of what follows the report. A rank that gave none counts as resting. */
static struct lam_wire read_report(const struct lam_task_report *rank, struct lam_cr_report *report)
{
    struct lam_wire rest = lam_wire_borrow(rank->snapshot.contents, rank->snapshot.content_bytes);
    lam_wire_get_raw(&rest, report, sizeof *report);
    return rest;
}

static int too_late(struct attempt *attempt)
{
    lam_error_set(attempt->error, "a rank of the job ended before the checkpoint");
    return LAM_COORDINATOR_TOO_LATE;
}

static int poll_ranks(struct attempt *attempt)
{
    struct lam_coordinator *coordinator = attempt->coordinator;
    struct lam_query query = {coordinator->job, LAM_QUERY_CHECKPOINT,
                              .directive = attempt->directive};
    struct lam_task_list *tasks = &attempt->tasks;
    lam_task_list_destroy(tasks);
    if (lam_task_list_gather(tasks, &coordinator->channel, coordinator->nodes, &query,
                             attempt->error) < 0)
        return coordinator->channel.lost ? too_late(attempt) : -1;
    attempt->least = LAM_CR_SEALED;
    attempt->most = LAM_CR_RESTING;
    bool ending = tasks->count < (size_t)coordinator->manifest->size, refused = false;
    for (const struct lam_task_report *rank = tasks->ranks; rank < tasks->ranks + tasks->count;
         rank++) {
        if (rank->task.round > 0)
            return lam_error_set(attempt->error, LAM_COORDINATOR_LATER_PROGRAM);
        struct lam_cr_report report;
        struct lam_wire rest = read_report(rank, &report);
        enum lam_cr_stage stage = (enum lam_cr_stage)report.stage;
        if (stage == LAM_CR_REFUSED && !refused)
            lam_error_set(attempt->error, "rank %d %s", rank->task.rank, lam_wire_get_text(&rest));
        refused |= stage == LAM_CR_REFUSED;
        if (stage == LAM_CR_REFUSED)
            continue;
        ending |= stage == LAM_CR_FINISHED || rank->task.phase == LAM_PHASE_FINALIZED;
        attempt->least = LAM_MIN(attempt->least, stage);
        attempt->most = LAM_MAX(attempt->most, stage);
        attempt->furthest = LAM_MAX(attempt->furthest, report.safe_points);
    }
    /* All that a rank does after missing the cut seems to cross it. So a refusal counts only once
     * every rank has said that it has not missed it. */
    if (attempt->most == LAM_CR_MISSED && !ending)
        return AGAIN;
    bool all_aimed = attempt->directive.command != LAM_CR_CUT_AT || attempt->least >= LAM_CR_DUE;
    if (refused && all_aimed)
        return -1;
    return ending ? too_late(attempt) : 0;
}

bool lam_coordinator_pause(const struct lam_coordinator *coordinator, int64_t start_ms)
{
    int64_t pause_ms = 1 + (lam_clock_ms() - start_ms) / PAUSE_SHARE;
    return coordinator->pause((int)LAM_MIN(pause_ms, LONGEST_PAUSE_MS));
}

/* Repeats a command until all ranks have come to a stage. */
static int drive(struct attempt *attempt, enum lam_cr_command command, enum lam_cr_stage goal)
{
    attempt->directive.command = command;
    int64_t start_ms = lam_clock_ms(), review_ms = start_ms + REVIEW_MS;
    for (uint64_t reviewed = attempt->furthest;;) {
        int rc = poll_ranks(attempt);
        if (rc != 0 || attempt->least >= goal)
            return rc;
        int64_t now_ms = lam_clock_ms();
        if (now_ms >= review_ms && attempt->most == LAM_CR_DUE) {
            /* The safe points have become rarer, and a nearer cut would come much sooner. */
            if (attempt->directive.cut - attempt->furthest > 2 * (attempt->furthest - reviewed) + 1)
                return AGAIN;
            reviewed = attempt->furthest;
            review_ms = now_ms + REVIEW_MS;
        }
        if (!lam_coordinator_pause(attempt->coordinator, start_ms))
            return too_late(attempt);
    }
}

/* Two looks at the ranks tell how far they get while a directive is on its way. */
static int cut(struct attempt *attempt)
{
    uint64_t *lead = &attempt->coordinator->lead;
    int rc = drive(attempt, LAM_CR_WATCH, LAM_CR_WATCHING);
    uint64_t before = attempt->furthest;
    if (rc != 0 || (rc = drive(attempt, LAM_CR_WATCH, LAM_CR_WATCHING)) != 0)
        return rc;
    *lead = LAM_MAX(*lead, 2 * (attempt->furthest - before));
    before = attempt->furthest;
    attempt->directive.cut = before + 1 + *lead;
    rc = drive(attempt, LAM_CR_CUT_AT, LAM_CR_FLUSHED);
    if (rc != AGAIN)
        *lead /= 2; /* Less may do next time. */
    else if (attempt->most == LAM_CR_MISSED)
        *lead = 2 * (attempt->furthest - before) - 1; /* Twice as far as the ranks have got. */
    else
        *lead = 0; /* The cut was too far ahead. */
    return rc;
}

struct claim {
    struct lam_cr_tally tally;
    int rank;
};

static int by_context_and_rank(const void *one, const void *other)
{
    const struct claim *a = one, *b = other;
    if (a->tally.context != b->tally.context)
        return a->tally.context < b->tally.context ? -1 : 1;
    return a->rank - b->rank;
}

/* Takes all the claims about one communicator. */
static int compare_claims(const struct claim *first, size_t count, struct lam_error *error)
{
    const struct lam_cr_tally *ours = &first->tally;
    for (const struct claim *other = first + 1; other < first + count; other++) {
        if (other->tally.collectives != ours->collectives)
            return lam_error_set(
                error,
                "a collective on %s crosses the safe point: rank %d had called %ju "
                "by then, and rank %d had called %ju",
                ours->label, first->rank, (uintmax_t)ours->collectives, other->rank,
                (uintmax_t)other->tally.collectives);
        if (other->tally.children != ours->children)
            return lam_error_set(error,
                                 "the making of a communicator from %s crosses the safe point "
                                 "between ranks %d and %d",
                                 ours->label, first->rank, other->rank);
    }
    if (count == ours->members)
        return 0;
    return lam_error_set(error,
                         "the making or freeing of rank %d's communicator %s crosses the safe "
                         "point: %zu of its %ju members had it then",
                         first->rank, ours->label, count, (uintmax_t)ours->members);
}

/* Fills in the manifest's seals, and compares the ranks' tallies. */
static int collect(struct attempt *attempt)
{
    assert(attempt->least == LAM_CR_SEALED);
    struct claim *claims = lam_allocate(1, sizeof *claims);
    size_t count = 0;
    for (int rank = 0; rank < (int)attempt->tasks.count; rank++) {
        struct lam_cr_report report;
        struct lam_wire rest = read_report(&attempt->tasks.ranks[rank], &report);
        attempt->coordinator->manifest->seals[rank] = report.seal;
        size_t more = (rest.length - rest.at) / sizeof claims->tally;
        claims = lam_reallocate(claims, count + more + 1, sizeof *claims);
        for (; more > 0; more--) {
            claims[count].rank = rank;
            lam_wire_get_raw(&rest, &claims[count++].tally, sizeof claims->tally);
        }
    }
    qsort(claims, count, sizeof *claims, by_context_and_rank);
    int rc = 0;
    for (size_t first = 0, end = 0; first < count && rc == 0; first = end) {
        while (end < count && claims[end].tally.context == claims[first].tally.context)
            end++;
        rc = compare_claims(&claims[first], end - first, attempt->error);
    }
    free(claims);
    return rc;
}

char *lam_coordinator_begin_attempt(struct lam_coordinator *coordinator, struct lam_error *error)
{
    for (;;) {
        char *path = lam_format(LAM_CR_ATTEMPT_PATH, coordinator->store->path,
                                (uintmax_t)++coordinator->attempt);
        if (mkdir(path, 0700) == 0)
            return path;
        bool is_taken = errno == EEXIST; /* What has this name is the user's. */
        lam_error_errno(error, "cannot make %s", path);
        free(path);
        if (!is_taken)
            return NULL;
    }
}

static int try_once(struct lam_coordinator *coordinator, struct lam_error *error)
{
    char *path = lam_coordinator_begin_attempt(coordinator, error);
    if (!path)
        return -1;
    struct attempt attempt = {coordinator, {.attempt = coordinator->attempt}, .error = error};
    coordinator->manifest->has_images = false;
    int rc = cut(&attempt);
    if (rc == 0)
        rc = drive(&attempt, LAM_CR_SEAL, LAM_CR_SEALED);
    if (rc == 0)
        rc = collect(&attempt);
    if (rc == 0)
        rc = lam_checkpoint_store_commit(coordinator->store, path, coordinator->manifest, error);

    struct lam_error ignored;
    attempt.error = &ignored;
    attempt.directive.command = LAM_CR_REST;
    poll_ranks(&attempt);
    lam_task_list_destroy(&attempt.tasks);
    lam_path_remove(path);
    free(path);
    return rc;
}

int lam_coordinator_run(struct lam_coordinator *coordinator, struct lam_error *error)
{
    int rc;
    while ((rc = try_once(coordinator, error)) == AGAIN)
        continue;
    return rc;
}
