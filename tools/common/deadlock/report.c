/* The cycle of a deadlock, and what each rank waits for. */
#include "tools/common/deadlock/report.h"

#include "liblam/util/memory.h"
#include "liblam/util/text.h"
#include "tools/common/format/rank_set.h"
#include "tools/common/format/table.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_LINES = 16, MOST_NEEDS = 3, MOST_THREADS = 4, CYCLE_ENDS = 4, SMALLEST_SET = 4 };

/* Ranks that differ in every detail are described ever more loosely, until they are alike. */
enum wording { EXACT, RELATIVE, VAGUE, WORDINGS };

struct phrase {
    FILE *out;
    const struct lam_deadlock *deadlock;
    int rank;
    enum wording wording;
    int wait;
};

int lam_need_peer(const struct lam_snapshot *snapshot, const struct lam_need *need)
{
    if (need->span_count != 1)
        return LAM_RECORD_ANY;
    struct lam_rank_span span = snapshot->spans[need->first_span];
    return span.first == span.last ? span.first : LAM_RECORD_ANY;
}

static void put_peer(const struct phrase *phrase, int peer)
{
    int size = phrase->deadlock->size, ahead = (peer - phrase->rank + size) % size;
    if (peer == LAM_RECORD_ANY)
        fputs("any rank", phrase->out);
    else if (phrase->wording == EXACT)
        fprintf(phrase->out, "rank %d", peer);
    else if (phrase->wording == VAGUE)
        fputs("various ranks", phrase->out);
    else if (ahead == 0)
        fputs("itself", phrase->out);
    else
        fprintf(phrase->out, "rank%+d", 2 * ahead > size ? ahead - size : ahead);
}

static void put_route(const struct phrase *phrase, const char *direction, int peer, int tag)
{
    fprintf(phrase->out, " %s ", direction);
    put_peer(phrase, peer);
    if (tag == LAM_RECORD_ANY)
        fputs(", any tag", phrase->out);
    else if (tag >= 0 && phrase->wording != VAGUE)
        fprintf(phrase->out, ", tag %d", tag);
}

/* The messages that the library sends for itself have no tag. */
static bool is_unmet_message(const struct phrase *phrase, const struct lam_need *need)
{
    const struct lam_deadlock_rank *ranks = phrase->deadlock->ranks;
    return need->wait == phrase->wait && need->tag != LAM_RECORD_NONE &&
           (need->kind == LAM_NEED_SEND || need->kind == LAM_NEED_RECEIVE) &&
           (ranks[phrase->rank].verdict != LAM_STUCK ||
            !lam_need_may_be_met(ranks, phrase->rank, need));
}

/* For a wait on several requests. */
static void put_needs(const struct phrase *phrase, const struct lam_snapshot *snapshot)
{
    int count = 0;
    for (int i = 0; i < snapshot->need_count; i++) {
        const struct lam_need *need = &snapshot->needs[i];
        if (!is_unmet_message(phrase, need) || count++ >= MOST_NEEDS)
            continue;
        fputs(count == 1                                ? " for"
              : snapshot->waits[phrase->wait].needs_all ? "; and"
                                                        : "; or",
              phrase->out);
        put_route(phrase, need->kind == LAM_NEED_SEND ? "a send to" : "a receive from",
                  lam_need_peer(snapshot, need), need->tag);
        fprintf(phrase->out, ", on %s", lam_name_escape(need->comm).text);
    }
    if (count > MOST_NEEDS)
        fputs("; and more", phrase->out);
}

static void put_call(const struct phrase *phrase, const struct lam_record_wait *about,
                     const char *direction)
{
    bool detailed = about->peer != LAM_RECORD_NONE;
    if (detailed && about->collective)
        fprintf(phrase->out, " with root %d", about->peer);
    else if (detailed)
        put_route(phrase, direction, about->peer_world_rank, about->tag);
    if (*about->datatype && phrase->wording != VAGUE) {
        fprintf(phrase->out, "%s %" PRId64 " %s", detailed ? "," : " of", about->count,
                lam_name_escape(about->datatype).text);
        detailed = true;
    }
    if (*about->comm)
        fprintf(phrase->out, "%s on %s", detailed ? "," : "", lam_name_escape(about->comm).text);
}

static void put_wait(const struct phrase *phrase, const struct lam_snapshot *snapshot)
{
    const struct lam_thread_wait *wait = &snapshot->waits[phrase->wait];
    enum lam_need_kind kind = LAM_NEED_UNKNOWN;
    int awaited = 0, unmet = 0;
    for (int i = 0; i < snapshot->need_count; i++) {
        if (snapshot->needs[i].wait == phrase->wait && awaited++ == 0)
            kind = snapshot->needs[i].kind;
        unmet += is_unmet_message(phrase, &snapshot->needs[i]);
    }
    fprintf(phrase->out, "%s%s", wait->polls ? "polls " : "",
            lam_name_escape(wait->about.call).text);
    if (awaited > 1 && unmet > 0)
        put_needs(phrase, snapshot);
    else
        put_call(phrase, &wait->about,
                 kind == LAM_NEED_SEND      ? "to"
                 : kind == LAM_NEED_RECEIVE ? "from"
                                            : "with");
    fprintf(phrase->out, " at %s",
            phrase->deadlock->place_of(phrase->deadlock->context, &wait->site));
}

static void put_threads(struct phrase phrase, const struct lam_snapshot *snapshot)
{
    int sleepers = snapshot->standing.sleepers, left_out = snapshot->wait_count - MOST_THREADS;
    for (; phrase.wait < LAM_MIN(snapshot->wait_count, MOST_THREADS); phrase.wait++) {
        if (phrase.wait > 0)
            fputs("\n    and in another thread: ", phrase.out);
        put_wait(&phrase, snapshot);
    }
    if (left_out > 0)
        fprintf(phrase.out, "\n    and %d more thread%s in MPI", left_out, lam_plural(left_out));
    if (snapshot->standing.excuse != LAM_EXCUSE_UNPROVED)
        return;
    if (snapshot->wait_count == 0)
        fputs("outside MPI, where every thread sleeps with no timeout", phrase.out);
    else if (sleepers > 0)
        fprintf(phrase.out, "\n    and outside MPI: %d thread%s asleep with no timeout", sleepers,
                lam_plural(sleepers));
}

static bool has_line(const struct lam_deadlock *deadlock, int rank)
{
    return deadlock->states ? deadlock->states[rank] != NULL
                            : deadlock->ranks[rank].verdict == LAM_STUCK;
}

static char *describe(const struct lam_deadlock *deadlock, int rank, enum wording wording)
{
    char *text;
    size_t length;
    struct phrase phrase = {open_memstream(&text, &length), deadlock, rank, wording, 0};
    if (deadlock->ranks[rank].now)
        put_threads(phrase, deadlock->ranks[rank].now);
    if (deadlock->states)
        fputs(deadlock->states[rank], phrase.out);
    fclose(phrase.out);
    return text;
}

/* Gives a line to each rank that has none yet and that enough others share this wording with. */
static void word_lines(const struct lam_deadlock *deadlock, char **lines, enum wording wording,
                       int fewest)
{
    char **texts = lam_allocate(deadlock->size, sizeof *texts);
    for (int rank = 0; rank < deadlock->size; rank++)
        if (has_line(deadlock, rank) && !lines[rank])
            texts[rank] = describe(deadlock, rank, wording);
    struct lam_rank_set *sets = lam_rank_sets_by_text(texts, deadlock->size);
    for (const struct lam_rank_set *set = sets; set->count; set++)
        for (int i = 0; i < set->count && set->count >= fewest; i++)
            lines[set->ranks[i]] = lam_text_copy(set->text);
    free(sets);
    lam_rank_texts_destroy(texts, deadlock->size);
}

void lam_deadlock_report_lines(FILE *out, const struct lam_deadlock *deadlock)
{
    char **lines = lam_allocate(deadlock->size, sizeof *lines);
    for (enum wording wording = EXACT; wording < WORDINGS; wording++)
        word_lines(deadlock, lines, wording, wording == VAGUE ? 2 * SMALLEST_SET : SMALLEST_SET);
    word_lines(deadlock, lines, EXACT, 1);
    struct lam_rank_set *sets = lam_rank_sets_by_text(lines, deadlock->size);
    int left_out = 0;
    for (const struct lam_rank_set *set = sets; set->count; set++) {
        if (set - sets < MOST_LINES || deadlock->states)
            fprintf(out, "\n  %s: %s", lam_ranks_describe(set->ranks, set->count).text, set->text);
        else
            left_out += set->count;
    }
    if (left_out > 0)
        fprintf(out, "\n  and %d more, which mpitask shows", left_out);
    free(sets);
    lam_rank_texts_destroy(lines, deadlock->size);
}

static bool leads_on(const struct lam_deadlock *deadlock, int rank)
{
    return deadlock->ranks[rank].verdict == LAM_STUCK && deadlock->ranks[rank].waits_for >= 0;
}

static void put_cycle(FILE *out, const struct lam_deadlock *deadlock, int rank)
{
    /* A walk as long as the job is large ends in a cycle, if it does not end sooner. */
    int previous = rank;
    for (int step = 0; step < deadlock->size && leads_on(deadlock, rank); step++) {
        previous = rank;
        rank = deadlock->ranks[rank].waits_for;
    }
    if (deadlock->ranks[rank].verdict == LAM_GONE)
        fprintf(out, "\n  rank %d waits for rank %d, which has ended", previous, rank);
    if (!leads_on(deadlock, rank))
        return;
    int lowest = rank, length = 1;
    for (int at = deadlock->ranks[rank].waits_for; at != rank; at = deadlock->ranks[at].waits_for) {
        lowest = LAM_MIN(lowest, at);
        length++;
    }
    rank = lowest;
    fprintf(out, "\n  cycle: rank %d", rank);
    for (int step = 1; step <= length; step++) {
        rank = deadlock->ranks[rank].waits_for;
        if (step < CYCLE_ENDS || step > length - CYCLE_ENDS)
            fprintf(out, " -> %d", rank);
        else if (step == CYCLE_ENDS)
            fputs(" -> ...", out);
    }
    fputs(length == 1 ? " (it waits for itself)" : " (each waits for the next)", out);
}

char *lam_deadlock_report(const struct lam_deadlock *deadlock)
{
    int stuck = 0, first = -1;
    for (int rank = deadlock->size - 1; rank >= 0; rank--) {
        if (deadlock->ranks[rank].verdict == LAM_STUCK) {
            stuck++;
            first = rank;
        }
    }
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (deadlock->quiet_s > 0)
        fprintf(
            out,
            "no message has moved for %.0f s, and no rank computes. This is no proof of a deadlock",
            deadlock->quiet_s);
    else
        fprintf(out, "%d of %d rank%s can never proceed", stuck, deadlock->size,
                lam_plural(deadlock->size));
    put_cycle(out, deadlock, first);
    lam_deadlock_report_lines(out, deadlock);
    lam_deadlock_report_hints(out, deadlock);
    fclose(out);
    return text;
}
