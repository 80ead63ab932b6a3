/* The choice of how to fill cells, on made-up machines. */
#include "rpi/shm/bypass.h"
#include "tests/unit/unit.h"

enum { CELL_BYTES = 16 << 10 };

/* Nanoseconds for a cell, by whether it bypasses the cache. */
struct machine {
    int fill[2], empty[2];
};

static const struct machine NEAR_CORES = {{600, 1200}, {600, 1100}},
                            SLOW_TO_FILL = {{2700, 900}, {1000, 1000}},
                            SLOW_TO_EMPTY = {{800, 900}, {2700, 1000}};

struct pair {
    struct lam_bypass_writer writer;
    struct lam_bypass_reader reader;
};

/* Returns how many cells bypassed the cache. */
static int pass(struct pair *pair, struct machine machine, int cells)
{
    int bypassed = 0;
    for (int i = 0; i < cells; i++) {
        struct lam_filling filling = lam_bypass_choose(&pair->writer);
        bypassed += filling.bypasses;
        filling.ns = (uint32_t)machine.fill[filling.bypasses];
        if (filling.probe)
            lam_bypass_note(&pair->reader, filling, CELL_BYTES, machine.empty[filling.bypasses]);
        pair->writer.votes = pair->reader.votes;
    }
    return bypassed;
}

UNIT_TEST(the_time_of_both_sides_counts)
{
    assert_in_range(pass(&(struct pair){0}, NEAR_CORES, 10000), 1, 30);
    assert_in_range(pass(&(struct pair){0}, SLOW_TO_FILL, 10000), 9950, 9999);
    assert_in_range(pass(&(struct pair){0}, SLOW_TO_EMPTY, 10000), 9950, 9999);
}

UNIT_TEST(the_choice_follows_a_machine_that_changes)
{
    struct pair pair = {0};
    pass(&pair, NEAR_CORES, 1000);
    pass(&pair, SLOW_TO_FILL, 600);
    assert_in_range(pass(&pair, SLOW_TO_FILL, 100), 99, 100);
    pass(&pair, NEAR_CORES, 600);
    assert_in_range(pass(&pair, NEAR_CORES, 100), 0, 1);
}

UNIT_TEST(one_odd_probe_does_not_change_the_way)
{
    struct pair pair = {0};
    pass(&pair, NEAR_CORES, 1000);
    while (pass(&pair, SLOW_TO_FILL, 1) == 0) {
    }
    assert_in_range(pass(&pair, NEAR_CORES, 100), 0, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_time_of_both_sides_counts),
        cmocka_unit_test(the_choice_follows_a_machine_that_changes),
        cmocka_unit_test(one_odd_probe_does_not_change_the_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
