/* The likely causes of a deadlock: near misses, sends that were not buffered, and collectives that
 * the ranks disagree about. */
#include "liblam/util/memory.h"
#include "tools/common/deadlock/report.h"
#include "tools/common/format/rank_set.h"
#include "tools/common/format/table.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OF_A_SORT = 3 };

/* Hints of one sort. */
struct hints {
    FILE *out;
    const struct lam_deadlock *deadlock;
    int count;
};

static void LAM_PRINTF(2, 3) hint(struct hints *hints, const char *format, ...)
{
    if (hints->count++ >= MOST_OF_A_SORT)
        return;
    va_list values;
    va_start(values, format);
    fputs("\n  hint: ", hints->out);
    vfprintf(hints->out, format, values);
    va_end(values);
}

static void sum_up(const struct hints *hints)
{
    if (hints->count > MOST_OF_A_SORT)
        fprintf(hints->out, " (and %d more like this)", hints->count - MOST_OF_A_SORT);
}

static const struct lam_snapshot *stuck_at(const struct lam_deadlock *deadlock, int rank)
{
    return rank >= 0 && deadlock->ranks[rank].verdict == LAM_STUCK ? deadlock->ranks[rank].now
                                                                   : NULL;
}

/* Returns false unless the message would have matched but for one thing. */
static bool hint_near_miss(struct hints *hints, int rank, const struct lam_need *need,
                           const struct lam_record_message *message, const char *sent)
{
    if (need->kind != LAM_NEED_RECEIVE || need->tag == LAM_RECORD_NONE)
        return false;
    int peer = lam_need_peer(stuck_at(hints->deadlock, rank), need);
    bool other_source = peer != LAM_RECORD_ANY && peer != message->source_world_rank;
    bool other_tag = need->tag != LAM_RECORD_ANY && need->tag != message->tag;
    bool other_comm = need->context != message->context;
    if (other_source + other_tag + other_comm != 1)
        return false;
    if (other_tag)
        hint(hints, "%s, but rank %d waits for tag %d", sent, rank, need->tag);
    else if (other_source)
        hint(hints, "%s, but rank %d waits for rank %d", sent, rank, peer);
    else
        hint(hints, "%s on %s, but rank %d waits on %s", sent, lam_name_escape(message->comm).text,
             rank, lam_name_escape(need->comm).text);
    return true;
}

static bool is_like(const struct lam_record_message *a, const struct lam_record_message *b)
{
    return a->source_world_rank == b->source_world_rank && a->tag == b->tag &&
           a->context == b->context;
}

/* Whether a stuck rank's own line tells of a message already. */
static bool is_being_sent(const struct lam_deadlock *deadlock,
                          const struct lam_record_message *message, int receiver)
{
    int source = message->source_world_rank;
    const struct lam_snapshot *sender = source < deadlock->size ? stuck_at(deadlock, source) : NULL;
    for (int i = 0; sender && i < sender->need_count; i++) {
        const struct lam_need *need = &sender->needs[i];
        if (need->kind == LAM_NEED_SEND && need->tag == message->tag &&
            need->context == message->context && lam_need_peer(sender, need) == receiver)
            return true;
    }
    return false;
}

static void hint_messages(struct hints *near, struct hints *stray, int rank)
{
    const struct lam_snapshot *snapshot = stuck_at(near->deadlock, rank);
    for (int i = 0; i < snapshot->message_count; i++) {
        const struct lam_record_message *message = &snapshot->messages[i];
        if (message->collective || (i > 0 && is_like(message, message - 1)))
            continue;
        char *sent =
            lam_format("rank %d sent tag %d (%" PRId64 " %s)", message->source_world_rank,
                       message->tag, message->count, lam_name_escape(message->datatype).text);
        bool hinted = false;
        for (int k = 0; k < snapshot->need_count && !hinted; k++)
            hinted = hint_near_miss(near, rank, &snapshot->needs[k], message, sent);
        if (!hinted && !is_being_sent(near->deadlock, message, rank))
            hint(stray, "%s to rank %d, which has not received it", sent, rank);
        free(sent);
    }
}

static void hint_holds(struct hints *hints)
{
    static const char *const reasons[] = {
        [LAM_HOLD_LONG] = "is too long to be buffered, so it waits for its receive",
        [LAM_HOLD_CREDIT] = "is held by flow control: too many earlier ones have not been received",
        [LAM_HOLD_CHECK] = "waits for its receive, as every send does under --check",
    };
    bool said[LAM_LENGTH(reasons)] = {[LAM_HOLD_SYNCHRONOUS] = true};
    for (int rank = 0; rank < hints->deadlock->size; rank++) {
        const struct lam_snapshot *snapshot = stuck_at(hints->deadlock, rank);
        for (int i = 0; snapshot && i < snapshot->need_count; i++) {
            const struct lam_need *need = &snapshot->needs[i];
            if (need->kind != LAM_NEED_SEND || need->tag < 0 || said[need->hold])
                continue;
            said[need->hold] = true;
            hint(hints, "the message of %" PRIu64 " bytes from rank %d to rank %d %s", need->bytes,
                 rank, lam_need_peer(snapshot, need), reasons[need->hold]);
        }
    }
}

/* -1 if it is not known. */
static int64_t collectives_begun(const struct lam_snapshot *snapshot, uint64_t context)
{
    for (int i = 0; i < snapshot->tally_count; i++)
        if (snapshot->tallies[i].context == context)
            return (int64_t)snapshot->tallies[i].collectives;
    return -1;
}

/* The rank's wait in a collective of this communicator, or NULL. */
static const struct lam_record_wait *collective_on(const struct lam_snapshot *snapshot,
                                                   uint64_t context)
{
    for (int i = 0; snapshot && i < snapshot->wait_count; i++)
        if (snapshot->waits[i].about.collective && snapshot->waits[i].about.context == context)
            return &snapshot->waits[i].about;
    return NULL;
}

/* How a member's collectives differ from those of a rank that waits in one, or NULL. */
static char *compare_member(const struct lam_snapshot *ours, const struct lam_snapshot *theirs)
{
    const struct lam_record_wait *call = &ours->waits->about,
                                 *other = collective_on(theirs, call->context);
    int64_t our_count = collectives_begun(ours, call->context);
    int64_t their_count = collectives_begun(theirs, call->context);
    if (!other && their_count < our_count)
        return lam_format("did not enter");
    if (!other || our_count != their_count)
        return their_count > our_count ? lam_format("went past") : NULL;
    if (strncmp(call->call, other->call, LAM_RECORD_NAME) != 0)
        return lam_format("called %s in place of", lam_name_escape(other->call).text);
    return call->peer != other->peer ? lam_format("gave root %d to", other->peer) : NULL;
}

static void hint_collective(struct hints *hints, int rank, bool *covered)
{
    const struct lam_deadlock *deadlock = hints->deadlock;
    const struct lam_snapshot *ours = stuck_at(deadlock, rank);
    const struct lam_record_wait *call = &ours->waits->about;
    char **differences = lam_allocate(deadlock->size, sizeof *differences);
    for (int i = 0; i < ours->member_count; i++) {
        for (int member = ours->members[i].first; member <= ours->members[i].last; member++) {
            const struct lam_snapshot *theirs = stuck_at(deadlock, member);
            covered[member] |= collective_on(theirs, call->context) != NULL;
            differences[member] = theirs ? compare_member(ours, theirs) : NULL;
        }
    }
    struct lam_rank_set *sets = lam_rank_sets_by_text(differences, deadlock->size);
    for (const struct lam_rank_set *set = sets; set->count; set++)
        hint(hints, "%s %s the %s on %s that rank %d is in",
             lam_ranks_describe(set->ranks, set->count).text, set->text,
             lam_name_escape(call->call).text, lam_name_escape(call->comm).text, rank);
    free(sets);
    lam_rank_texts_destroy(differences, deadlock->size);
}

static void hint_window(struct hints *hints, int rank)
{
    const struct lam_snapshot *snapshot = stuck_at(hints->deadlock, rank);
    const struct lam_need *need = snapshot->needs;
    int obstacle = hints->deadlock->ranks[rank].waits_for, peer = lam_need_peer(snapshot, need);
    struct lam_name_text window = lam_name_escape(need->comm);
    if (need->kind == LAM_NEED_POST || need->kind == LAM_NEED_COMPLETE)
        hint(hints, "rank %d has not called %s for rank %d on %s", peer,
             need->kind == LAM_NEED_POST ? "MPI_Win_post" : "MPI_Win_complete", rank, window.text);
    if (need->kind != LAM_NEED_LOCK || !stuck_at(hints->deadlock, obstacle))
        return;
    const struct lam_open_epoch *lock =
        lam_lock_held(stuck_at(hints->deadlock, obstacle), need->context, peer);
    if (lock)
        hint(hints, "rank %d holds %s lock on rank %d of %s, and rank %d waits for %s one",
             obstacle, lock->sort == LAM_OPEN_EXCLUSIVE_LOCK ? "an exclusive" : "a shared", peer,
             window.text, rank, need->exclusive ? "an exclusive" : "a shared");
}

static void hint_windows(struct hints hints)
{
    for (int rank = 0; rank < hints.deadlock->size; rank++)
        if (stuck_at(hints.deadlock, rank) && stuck_at(hints.deadlock, rank)->need_count > 0)
            hint_window(&hints, rank);
    sum_up(&hints);
}

static bool is_finalizing(const struct lam_snapshot *snapshot)
{
    return snapshot && snapshot->need_count > 0 && snapshot->needs[0].kind == LAM_NEED_FENCE;
}

static void hint_finalized(struct hints *hints)
{
    const struct lam_deadlock *deadlock = hints->deadlock;
    for (int rank = 0; rank < deadlock->size && hints->count == 0; rank++) {
        int peer = deadlock->ranks[rank].waits_for;
        if (stuck_at(deadlock, rank) && is_finalizing(stuck_at(deadlock, peer)))
            hint(hints, "rank %d waits for rank %d, which has called MPI_Finalize", rank, peer);
    }
}

void lam_deadlock_report_hints(FILE *out, const struct lam_deadlock *deadlock)
{
    const struct hints none = {out, deadlock, 0};
    struct hints near = none, stray = none, collectives = none, holds = none, finalized = none;
    char *strays;
    size_t length;
    stray.out = open_memstream(&strays, &length);
    for (int rank = 0; rank < deadlock->size; rank++)
        if (stuck_at(deadlock, rank))
            hint_messages(&near, &stray, rank);
    sum_up(&near);
    sum_up(&stray);
    fclose(stray.out);
    fputs(strays, out);
    free(strays);
    hint_holds(&holds);
    hint_windows(none);

    bool *covered = lam_allocate(deadlock->size, sizeof *covered);
    for (int rank = 0; rank < deadlock->size; rank++)
        if (stuck_at(deadlock, rank) && !covered[rank] &&
            stuck_at(deadlock, rank)->member_count > 0)
            hint_collective(&collectives, rank, covered);
    sum_up(&collectives);
    free(covered);
    hint_finalized(&finalized);
}
