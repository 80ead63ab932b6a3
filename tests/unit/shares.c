/* Dividing the CPUs of made-up machines among ranks. */
#include "lamd/cpus/shares.h"
#include "liblam/util/memory.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

/* Two sockets of two NUMA nodes of three cores of two threads. As on most machines, the kernel
 * numbers a core's second thread 12 after its first. */
enum { CORES = 12, THREADS = 2 * CORES, MAX_RANKS = 5 };

#define CORE(k) (0x1001u << (k))
#define NUMA(k) (0x7007u << 3 * (k))

static const struct {
    struct lam_shares_wish wish;
    unsigned first_ranks[MAX_RANKS]; /* Masks; all zero if the ranks do not fit. */
} cases[] = {
    {{2, LAM_BIND_AUTO, 0}, {NUMA(0) | NUMA(1), NUMA(2) | NUMA(3)}},
    {{3, LAM_BIND_AUTO, 0}, {NUMA(0), NUMA(1), NUMA(2)}},
    {{4, LAM_BIND_AUTO, 0}, {NUMA(0), NUMA(1), NUMA(2), NUMA(3)}},
    {{5, LAM_BIND_AUTO, 0}, {CORE(0), CORE(1), CORE(2), CORE(3), CORE(4)}},
    {{24, LAM_BIND_AUTO, 0}, {1, 1 << 12, 2, 2 << 12, 4}},
    {{25, LAM_BIND_AUTO, 0}, {0}},
    {{2, LAM_BIND_AUTO, 2}, {CORE(0) | CORE(1), CORE(3) | CORE(4)}},
    {{2, LAM_BIND_CORE, 0}, {CORE(0), CORE(1)}},
    {{2, LAM_BIND_THREAD, 0}, {1, 1 << 12}},
    {{2, LAM_BIND_CORE, 13}, {0}},
    {{4, LAM_BIND_SOCKET, 0},
     {NUMA(0) | NUMA(1), NUMA(0) | NUMA(1), NUMA(2) | NUMA(3), NUMA(2) | NUMA(3)}},
    {{12, LAM_BIND_NUMA, 0}, {NUMA(0), NUMA(0), NUMA(0), NUMA(1), NUMA(1)}},
};

static unsigned mask_of(const cpu_set_t *set)
{
    unsigned mask = 0;
    for (int cpu = 0; cpu < THREADS; cpu++)
        mask |= CPU_ISSET(cpu, set) ? 1u << cpu : 0;
    return mask;
}

UNIT_TEST(shares_are_equal_and_aligned)
{
    struct lam_cpu cpus[THREADS];
    for (int i = 0; i < THREADS; i++)
        cpus[i] = (struct lam_cpu){i / 2 + i % 2 * CORES, i / 2, i / 6, i / 12};
    for (size_t i = 0; i < LAM_LENGTH(cases); i++) {
        struct lam_shares_wish wish = cases[i].wish;
        cpu_set_t *sets = lam_allocate(wish.ranks, sizeof *sets);
        assert_int_equal(lam_shares_divide(cpus, THREADS, wish, sets),
                         cases[i].first_ranks[0] != 0);
        for (int rank = 0; rank < LAM_MIN(wish.ranks, MAX_RANKS); rank++)
            assert_int_equal(mask_of(&sets[rank]), cases[i].first_ranks[rank]);
        free(sets);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(shares_are_equal_and_aligned)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
