/* Compares the summaries of a meeting. Each comparison returns whether it has reported something.
 */
#include "liblam/util/array.h"
#include "libmpi/check/finding.h"
#include "libmpi/check/summary.h"

#include <stdlib.h>

/* A call's name, without the parts in which ranks may differ: the width of counts, the way of
 * finding a place in a file, and hints. */
static void strip_name(const char *call, char name[LAM_RECORD_NAME])
{
    static const char *const parts[] = {"_c", "_at", "_with_info"};
    memcpy(name, call, LAM_RECORD_NAME);
    for (size_t i = 0; i < LAM_LENGTH(parts); i++) {
        size_t length = strlen(parts[i]);
        for (char *at = name; (at = strstr(at, parts[i]));)
            if (at[length] == '_' || at[length] == '\0')
                memmove(at, at + length, strlen(at + length) + 1);
            else
                at += length;
    }
}

static bool compare_calls(const struct lam_call_summary *first,
                          const struct lam_call_summary *other)
{
    const struct lam_site *a = &first->site, *b = &other->site;
    char one[LAM_RECORD_NAME], another[LAM_RECORD_NAME];
    strip_name(a->call, one);
    strip_name(b->call, another);
    if (strcmp(one, another) == 0)
        return false;
    lam_finding_report(a, b, "the collectives on %s differ: rank %d calls %s, but rank %d calls %s",
                       first->comm, a->rank, a->call, b->rank, b->call);
    return true;
}

static bool compare_claims(const struct lam_call_summary *summaries, struct lam_seating seating,
                           int place)
{
    const struct lam_call_summary *anywhere = NULL, *in_group = NULL;
    for (int seat = 0; seat < seating.count; seat++) {
        const struct lam_call_summary *own = &summaries[seat];
        const struct lam_claim *claim = &own->claims[place];
        if (seat == seating.second_group)
            in_group = NULL;
        if (!*claim->subject)
            continue;
        anywhere = anywhere ? anywhere : own;
        in_group = in_group ? in_group : own;
        const struct lam_call_summary *witness = claim->witness == LAM_WITNESS_ANYWHERE ? anywhere
                                                 : claim->witness == LAM_WITNESS_IN_GROUP
                                                     ? in_group
                                                     : &summaries[claim->witness];
        if (witness->claims[place].hash == claim->hash)
            continue;
        const struct lam_call_summary *a = LAM_MIN(own, witness), *b = LAM_MAX(own, witness);
        lam_finding_report(&a->site, &b->site,
                           "the %s of %s on %s differ: %s on rank %d, but %s on rank %d",
                           claim->subject, b->site.call, a->comm, a->claims[place].shown,
                           a->site.rank, b->claims[place].shown, b->site.rank);
        return true;
    }
    return false;
}

static bool compare_amounts(const struct lam_call_summary *sender, struct lam_amount sent,
                            const struct lam_call_summary *receiver, struct lam_amount expected)
{
    if (sent.bytes < 0 || expected.bytes < 0 || !lam_amounts_differ(sent, expected))
        return false;
    const struct lam_site *a = &sender->site, *b = &receiver->site;
    if (!sender->bare_edges)
        lam_finding_report(a, b,
                           "the data of %s on %s differ: rank %d sends %s, but rank %d expects %s",
                           a->call, sender->comm, a->rank, lam_amount_words(sent).text, b->rank,
                           lam_amount_words(expected).text);
    else
        lam_finding_report(a, b,
                           "the edges of %s on %s differ: rank %d gives %s edges to rank %d than "
                           "that gives from it",
                           a->call, sender->comm, a->rank, sent.bytes ? "more" : "fewer", b->rank);
    return true;
}

/* The seats from `first` up to, but without, `end`. */
struct bench {
    const struct lam_call_summary *first, *end;
};

/* One that has this side and, since bytes match anything, one with a signature if there is any. */
static const struct lam_call_summary *find_typical(struct bench bench, enum lam_side side)
{
    const struct lam_call_summary *typical = bench.first;
    for (const struct lam_call_summary *each = bench.first; each < bench.end; each++)
        if (typical->each[side].bytes < 0 ||
            (!typical->each[side].signature && each->each[side].signature))
            typical = each;
    return typical;
}

static bool compare_equal_blocks(struct bench senders, struct bench receivers)
{
    const struct lam_call_summary *sender = find_typical(senders, LAM_SENT);
    const struct lam_call_summary *receiver = find_typical(receivers, LAM_EXPECTED);
    for (const struct lam_call_summary *each = receivers.first; each < receivers.end; each++)
        if (compare_amounts(sender, sender->each[LAM_SENT], each, each->each[LAM_EXPECTED]))
            return true;
    for (const struct lam_call_summary *each = senders.first; each < senders.end; each++)
        if (compare_amounts(each, each->each[LAM_SENT], receiver, receiver->each[LAM_EXPECTED]))
            return true;
    return false;
}

static bool compare_all_equal_blocks(const struct lam_call_summary *summaries,
                                     struct lam_seating seating)
{
    struct bench first = {summaries, summaries + seating.second_group};
    struct bench second = {first.end, summaries + seating.count};
    if (second.first == second.end)
        return compare_equal_blocks(first, first);
    return compare_equal_blocks(first, second) || compare_equal_blocks(second, first);
}

static int by_ends(const void *left, const void *right)
{
    const struct lam_edge *a = left, *b = right;
    return a->from != b->from ? a->from - b->from
           : a->to != b->to   ? a->to - b->to
                              : a->number - b->number;
}

/* All ranks' edges of one side, in order, and then one that is greater than any. */
static struct lam_edge *sort_edges(const struct lam_call_summary *summaries,
                                   struct lam_edge *const *edges, int seats, enum lam_side side)
{
    struct lam_edge *sorted = NULL;
    size_t count = 0;
    for (int seat = 0; seat < seats; seat++) {
        const int32_t *counts = summaries[seat].edge_counts;
        for (int i = 0; i < counts[side]; i++)
            *LAM_ARRAY_APPEND(sorted, count) =
                edges[seat][side == LAM_SENT ? i : counts[LAM_SENT] + i];
    }
    LAM_ARRAY_APPEND(sorted, count)->from = seats;
    qsort(sorted, count, sizeof *sorted, by_ends);
    return sorted;
}

static void compare_edges(const struct lam_call_summary *summaries, struct lam_edge *const *edges,
                          int seats)
{
    static const struct lam_amount none = {0};
    struct lam_edge *all_sent = sort_edges(summaries, edges, seats, LAM_SENT);
    struct lam_edge *all_expected = sort_edges(summaries, edges, seats, LAM_EXPECTED);
    const struct lam_edge *sent = all_sent, *expected = all_expected;
    while (sent->from < seats || expected->from < seats) {
        int order = by_ends(sent, expected);
        const struct lam_edge *edge = order < 0 ? sent : expected;
        if (compare_amounts(&summaries[edge->from], order <= 0 ? sent->amount : none,
                            &summaries[edge->to], order >= 0 ? expected->amount : none))
            break;
        sent++;
        expected++;
    }
    free(all_sent);
    free(all_expected);
}

void lam_summaries_compare(const struct lam_call_summary *summaries, struct lam_edge *const *edges,
                           struct lam_seating seating)
{
    for (int seat = 1; seat < seating.count; seat++)
        if (compare_calls(summaries, &summaries[seat]))
            return;
    for (int place = 0; place < LAM_MOST_AGREED; place++)
        if (compare_claims(summaries, seating, place))
            return;
    if (!compare_all_equal_blocks(summaries, seating))
        compare_edges(summaries, edges, seating.count);
}
