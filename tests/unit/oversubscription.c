/* The preferred CPUs of ranks that share cores. */
#include "rpi/engine/oversubscription.h"
#include "tests/unit/unit.h"

static int preferred(int local_rank, int local_size, int node_cpus, unsigned mask)
{
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    for (int cpu = 0; mask >> cpu; cpu++)
        if (mask >> cpu & 1)
            CPU_SET(cpu, &allowed);
    struct lam_identity rank = {
        .local_rank = local_rank, .local_size = local_size, .crowded_cpus = node_cpus};
    return lam_preferred_cpu(&rank, &allowed);
}

UNIT_TEST(consecutive_ranks_share_one_of_the_allowed_cpus)
{
    const int expected[] = {1, 1, 4, 4, 5};
    for (int rank = 0; rank < 5; rank++)
        assert_int_equal(preferred(rank, 5, 3, 0x32), expected[rank]);
}

UNIT_TEST(a_rank_that_is_bound_to_some_cpus_prefers_none)
{
    assert_int_equal(preferred(2, 8, 4, 0x3), -1);
}

UNIT_TEST(ranks_that_only_a_quota_crowds_have_none)
{
    assert_int_equal(preferred(2, 4, 4, 0xf), -1);
}

UNIT_TEST(a_move_leaves_a_thread_all_its_cpus)
{
    cpu_set_t before, after;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    lam_move_to_cpu(sched_getcpu(), &before);
    assert_int_equal(sched_getaffinity(0, sizeof after, &after), 0);
    assert_true(CPU_EQUAL(&before, &after));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(consecutive_ranks_share_one_of_the_allowed_cpus),
        cmocka_unit_test(a_rank_that_is_bound_to_some_cpus_prefers_none),
        cmocka_unit_test(ranks_that_only_a_quota_crowds_have_none),
        cmocka_unit_test(a_move_leaves_a_thread_all_its_cpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
