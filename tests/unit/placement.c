/* Placing ranks on a made-up machine. tests/jobs/test_mapping.py covers the flags. */
#include "lamd/cpus/layout.h"
#include "lamd/cpus/shares.h"
#include "liblam/util/memory.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

/* Two sockets of two NUMA nodes of three cores of two threads. As on most machines, the kernel
 * numbers a core's second thread 12 after its first. */
enum { CORES = 12, THREADS = 2 * CORES, MAX_RANKS = 5 };

#define CORE(k) (0x1001u << (k))
#define NUMA(k) (0x7007u << 3 * (k))
#define SOCKET(k) (NUMA(2 * (k)) | NUMA(2 * (k) + 1))

static const struct lam_topology *machine(void)
{
    static struct lam_topology *topology;
    if (!topology)
        topology = lam_topology_create(THREADS);
    topology->count = THREADS;
    for (int i = 0; i < THREADS; i++)
        topology->cpus[i] = (struct lam_cpu){i / 2 + i % 2 * CORES,
                                             {[LAM_LEVEL_THREAD] = i,
                                              [LAM_LEVEL_CORE] = i / 2,
                                              [LAM_LEVEL_NUMA] = i / 6,
                                              [LAM_LEVEL_PACKAGE] = i / 12}};
    return topology;
}

static void assert_masks(const cpu_set_t *sets, int ranks, const unsigned *first_ranks)
{
    for (int rank = 0; rank < LAM_MIN(ranks, MAX_RANKS); rank++) {
        unsigned mask = 0;
        for (int cpu = 0; cpu < THREADS; cpu++)
            mask |= CPU_ISSET(cpu, &sets[rank]) ? 1u << cpu : 0;
        assert_int_equal(mask, first_ranks[rank]);
    }
}

UNIT_TEST(shares_are_equal_and_aligned)
{
    static const struct {
        int ranks;
        unsigned first_ranks[MAX_RANKS]; /* All zero if the ranks do not fit. */
    } cases[] = {
        {2, {SOCKET(0), SOCKET(1)}},
        {3, {NUMA(0), NUMA(1), NUMA(2)}},
        {4, {NUMA(0), NUMA(1), NUMA(2), NUMA(3)}},
        {5, {CORE(0), CORE(1), CORE(2), CORE(3), CORE(4)}},
        {24, {1, 1 << 12, 2, 2 << 12, 4}},
        {25, {0}},
    };
    for (size_t i = 0; i < LAM_LENGTH(cases); i++) {
        cpu_set_t *sets = lam_allocate(cases[i].ranks, sizeof *sets);
        assert_int_equal(lam_shares_divide(machine(), cases[i].ranks, sets),
                         cases[i].first_ranks[0] != 0);
        assert_masks(sets, cases[i].ranks, cases[i].first_ranks);
        free(sets);
    }
}

UNIT_TEST(a_layout_avoids_claimed_cores_only_as_far_as_its_policy_allows)
{
    static const struct {
        struct lam_policy policy;
        unsigned claimed, ranks[2];
    } cases[] = {
        {{.bind_to = LAM_LEVEL_CORE}, CORE(0) | CORE(2), {CORE(1), CORE(3)}},
        {{.bind_to = LAM_LEVEL_CORE}, ~CORE(7), {CORE(0), CORE(1)}},
        {{.bind_to = LAM_LEVEL_CORE}, ~0u, {CORE(0), CORE(1)}},
        {{.cpus_per_rank = 3}, SOCKET(0), {NUMA(2), NUMA(3)}},
        {{.bind_to = LAM_LEVEL_PACKAGE}, CORE(0), {SOCKET(0), SOCKET(1)}},
        {{.map_by = LAM_LEVEL_PACKAGE, .bind_to = LAM_LEVEL_CORE}, CORE(0), {CORE(1), CORE(6)}},
        {{.map_by = LAM_LEVEL_PACKAGE, .bind_to = LAM_LEVEL_CORE}, SOCKET(0), {CORE(0), CORE(6)}},
    };
    for (size_t i = 0; i < LAM_LENGTH(cases); i++) {
        cpu_set_t unclaimed, sets[2];
        CPU_ZERO(&unclaimed);
        for (int cpu = 0; cpu < THREADS; cpu++)
            if (!(cases[i].claimed >> cpu & 1))
                CPU_SET(cpu, &unclaimed);
        assert_true(lam_layout_place(machine(), &unclaimed, &cases[i].policy, 2, sets));
        assert_masks(sets, 2, cases[i].ranks);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_are_equal_and_aligned),
        cmocka_unit_test(a_layout_avoids_claimed_cores_only_as_far_as_its_policy_allows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
