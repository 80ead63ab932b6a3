/* The proof of a deadlock, and the folding of its report. */
#include "liblam/util/memory.h"
#include "tests/unit/unit.h"
#include "tools/common/deadlock/report.h"
#include "tools/common/format/rank_set.h"

#include <stdlib.h>

enum { MOST_RANKS = 1000, MOST_NEEDS = 4 };

static struct rank {
    struct lam_snapshot before, now;
    struct lam_thread_wait waits[2];
    struct lam_need needs[MOST_NEEDS];
    struct lam_rank_span spans[MOST_NEEDS];
} ranks[MOST_RANKS];

static struct lam_deadlock_rank suspects[MOST_RANKS];

static struct lam_need *add_need(int rank, enum lam_need_kind kind, int first, int last)
{
    struct lam_snapshot *now = &ranks[rank].now;
    int at = now->need_count++;
    now->waits = ranks[rank].waits;
    now->wait_count = LAM_MAX(now->wait_count, 1);
    now->needs = ranks[rank].needs;
    now->spans = ranks[rank].spans;
    now->spans[at] = (struct lam_rank_span){first, last};
    now->needs[at] = (struct lam_need){kind, now->wait_count - 1, .first_span = at,
                                       .span_count = kind != LAM_NEED_PARTS};
    return &now->needs[at];
}

/* A rank is "-" if it runs and "x" if it has ended. Otherwise it is its needs: a digit receives
 * from that rank and "*" from any; "?" is unknown; "p" is parts; "m" and "n" are two meetings; "f"
 * is the fence. "b" puts the need before it in the background, and "&" asks for all. "!" is a wait
 * that began between the sweeps, and "t" one with other threads that run. "|" begins a second
 * thread's wait. "s" is a thread that sleeps, and "w" one that has woken between the sweeps. */
static void parse_rank(int rank, int size, const char *text)
{
    struct lam_snapshot *now = &ranks[rank].now;
    struct lam_need *need = NULL;
    for (const char *at = text; *at; at++) {
        if (*at >= '0' && *at <= '9')
            need = add_need(rank, LAM_NEED_RECEIVE, *at - '0', *at - '0');
        else if (*at == '*' || *at == '?')
            add_need(rank, *at == '*' ? LAM_NEED_RECEIVE : LAM_NEED_UNKNOWN, 0, size - 1);
        else if (*at == 'p')
            add_need(rank, LAM_NEED_PARTS, 0, 0);
        else if (*at == 'm' || *at == 'n')
            add_need(rank, LAM_NEED_MEETING, 0, size - 1)->number = (uint64_t)*at;
        else if (*at == 'f')
            add_need(rank, LAM_NEED_FENCE, 0, size - 1)->number = now->standing.fences = 1;
        else if (*at == 'b' && need)
            *need =
                (struct lam_need){need->kind, LAM_NO_WAIT, true, need->first_span, .span_count = 1};
        else if (*at == '|')
            now->wait_count++;
    }
    ranks[rank].waits[0].needs_all = strchr(text, '&') != NULL;
    now->standing.excuse = strchr(text, 't')   ? LAM_EXCUSE_THREADS
                           : strchr(text, 's') ? LAM_EXCUSE_UNPROVED
                                               : LAM_EXCUSE_NONE;
    ranks[rank].before = *now;
    now->standing.wait += strchr(text, '!') != NULL;
    now->standing.threads += strchr(text, 'w') != NULL;
    if (*text == '-' || *text == 'x')
        suspects[rank] = (struct lam_deadlock_rank){.verdict = *text == 'x' ? LAM_GONE : LAM_STUCK};
    else
        suspects[rank] = (struct lam_deadlock_rank){&ranks[rank].before, now, .verdict = LAM_STUCK};
}

static int parse(const char *const *texts)
{
    int size = 0;
    while (texts[size])
        size++;
    memset(ranks, 0, sizeof ranks);
    for (int rank = 0; rank < size; rank++)
        parse_rank(rank, size, texts[rank]);
    return size;
}

UNIT_TEST(exactly_the_ranks_that_cannot_proceed_are_stuck)
{
    static const struct {
        const char *ranks[5], *stuck;
    } cases[] = {
        {{"1", "0"}, "01"},         {{"0"}, "0"},
        {{"1", "-"}, ""},           {{"1", "2", "3", "-"}, ""},
        {{"-", "0", "1", "2"}, ""}, {{"1", "0", "0", "-"}, "012"},
        {{"1", "x"}, "0"},          {{"*", "0"}, "01"},
        {{"*", "0", "-"}, ""},      {{"12", "0", "-"}, ""},
        {{"12&", "0", "-"}, "01"},  {{"12&", "-", "-"}, ""},
        {{"?", "0"}, ""},           {{"?1", "0"}, ""},
        {{"?1&", "0"}, "01"},       {{"1t", "0"}, ""},
        {{"1!", "0"}, ""},          {{"12b", "0", "-"}, ""},
        {{"12b&", "0", "-"}, ""},   {{"p1b", "0"}, "01"},
        {{"p1b", "-"}, ""},         {{"p", "-"}, "0"},
        {{"m", "m"}, ""},           {{"m", "m", "-"}, ""},
        {{"m", "n"}, "01"},         {{"m", "0", "-"}, "01"},
        {{"m", "x"}, "0"},          {{"f", "f"}, ""},
        {{"f", "x"}, ""},           {{"f", "0"}, "01"},
        {{"f", "2", "-"}, ""},      {{"1|1", "0"}, "01"},
        {{"1|2", "0", "-"}, ""},    {{"12&|2", "0", "-"}, ""},
        {{"1|?", "0"}, ""},         {{"m|1", "m"}, ""},
        {{"1s", "0"}, ""},          {{"1w", "0"}, ""},
    };
    for (size_t i = 0; i < LAM_LENGTH(cases); i++) {
        int size = parse(cases[i].ranks), count = lam_deadlock_find(suspects, size, LAM_PROVE);
        char stuck[8] = "";
        for (int rank = 0; rank < size; rank++)
            if (suspects[rank].verdict == LAM_STUCK)
                stuck[strlen(stuck)] = (char)('0' + rank);
        if (strcmp(stuck, cases[i].stuck) != 0 || count != (int)strlen(stuck))
            fail_msg("case %zu: \"%s\" are stuck, not \"%s\"", i, stuck, cases[i].stuck);
    }
}

UNIT_TEST(a_suspicion_takes_sleep_for_waiting_but_not_waking_or_running)
{
    static const struct {
        const char *ranks[3];
        int stuck;
    } cases[] = {
        {{"1s", "0"}, 2}, {{"s", "0"}, 2}, {{"1sw", "0"}, 0}, {{"1s", "-"}, 0}, {{"1t", "0s"}, 0}};
    for (size_t i = 0; i < LAM_LENGTH(cases); i++)
        assert_int_equal(lam_deadlock_find(suspects, parse(cases[i].ranks), LAM_SUSPECT),
                         cases[i].stuck);
}

UNIT_TEST(counters_must_be_balanced_and_unchanged)
{
    static const struct {
        uint32_t sent[2], arrived[2]; /* Before, and now. */
        int stuck;
    } cases[] = {
        {{5, 5}, {5, 5}, 2}, {{5, 5}, {4, 4}, 0}, {{5, 5}, {4, 5}, 0},
        {{4, 5}, {4, 5}, 0}, {{4, 5}, {5, 5}, 0}, {{1, 1}, {0, 0}, 0},
    };
    for (size_t i = 0; i < LAM_LENGTH(cases); i++) {
        parse((const char *[]){"1", "0", NULL});
        struct lam_flow flows[] = {{1, cases[i].sent[0], 0},
                                   {1, cases[i].sent[1], 0},
                                   {0, 0, cases[i].arrived[0]},
                                   {0, 0, cases[i].arrived[1]}};
        struct lam_snapshot *owners[] = {&ranks[0].before, &ranks[0].now, &ranks[1].before,
                                         &ranks[1].now};
        for (size_t k = 0; k < LAM_LENGTH(owners); k++) {
            owners[k]->flows = &flows[k];
            owners[k]->flow_count = flows[k].sent || flows[k].arrived;
        }
        assert_int_equal(lam_deadlock_find(suspects, 2, LAM_PROVE), cases[i].stuck);
    }
}

static const char *same_place(void *context, const struct lam_site *site)
{
    (void)context, (void)site;
    return "a.c:1";
}

/* Each rank receives from rank * factor + 1, with a tag that is 0 or its rank. */
static char *report_on_many(int factor, bool own_tags)
{
    memset(ranks, 0, sizeof ranks);
    for (int rank = 0; rank < MOST_RANKS; rank++) {
        int peer = (rank * factor + 1) % MOST_RANKS;
        add_need(rank, LAM_NEED_RECEIVE, peer, peer);
        ranks[rank].waits[0].about = (struct lam_record_wait){
            .call = "MPI_Recv", .peer = peer, .peer_world_rank = peer, .tag = own_tags ? rank : 0};
        suspects[rank] =
            (struct lam_deadlock_rank){&ranks[rank].now, &ranks[rank].now, .verdict = LAM_STUCK};
    }
    assert_int_equal(lam_deadlock_find(suspects, MOST_RANKS, LAM_PROVE), MOST_RANKS);
    return lam_deadlock_report(
        &(struct lam_deadlock){suspects, MOST_RANKS, .place_of = same_place});
}

UNIT_TEST(a_thousand_ranks_take_three_lines)
{
    static const struct {
        int factor;
        bool own_tags;
        const char *line;
    } cases[] = {
        {0, false, "\n  ranks 0-999: MPI_Recv from rank 1, tag 0 at a.c:1"},
        {1, false, "\n  ranks 0-999: MPI_Recv from rank+1, tag 0 at a.c:1"},
        {7, true, "\n  ranks 0-999: MPI_Recv from various ranks at a.c:1"},
    };
    for (size_t i = 0; i < LAM_LENGTH(cases); i++) {
        char *report = report_on_many(cases[i].factor, cases[i].own_tags);
        assert_contains(report, "1000 of 1000 ranks can never proceed\n  cycle: rank ");
        assert_string_equal(strchr(strchr(report, '\n') + 1, '\n'), cases[i].line);
        assert_true(strlen(report) < 200);
        free(report);
    }
}

UNIT_TEST(sets_of_ranks_are_named_briefly)
{
    assert_string_equal(lam_ranks_describe((int[]){3}, 1).text, "rank 3");
    assert_string_equal(lam_ranks_describe((int[]){0, 1, 2, 7}, 4).text, "ranks 0-2,7");
    assert_string_equal(lam_ranks_describe((int[]){0, 2, 4, 6, 8}, 5).text,
                        "ranks 0,2,4,6,... (5 in all)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exactly_the_ranks_that_cannot_proceed_are_stuck),
        cmocka_unit_test(a_suspicion_takes_sleep_for_waiting_but_not_waking_or_running),
        cmocka_unit_test(counters_must_be_balanced_and_unchanged),
        cmocka_unit_test(a_thousand_ranks_take_three_lines),
        cmocka_unit_test(sets_of_ranks_are_named_briefly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
