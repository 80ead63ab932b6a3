/* The choice between the kernel's copy and cells, on made-up machines. */
#include "rpi/shm/tuner.h"
#include "tests/unit/unit.h"

enum { MESSAGE_BYTES = 1 << 20, CELL_BYTES = 32 << 10 };

/* Nanoseconds for a KiB. A kernel that refuses has 0. */
struct machine {
    int kernel, cells;
};

static const struct machine NEAR_CORES = {50, 29}, FAR_CORES = {62, 140};

static int64_t now_ns;

static int64_t clock_ns(void)
{
    return now_ns;
}

/* Returns whether the message was offered to the kernel. */
static bool match(struct lam_tuner *tuner, struct machine machine)
{
    bool chosen = lam_tuner_choose_kernel(tuner);
    int64_t ns = chosen ? machine.kernel * (MESSAGE_BYTES / 1024L) : 0;
    if (ns > 0)
        lam_tuner_note_kernel(tuner, MESSAGE_BYTES, ns);
    else
        lam_tuner_expect_cells(tuner, MESSAGE_BYTES, now_ns);
    now_ns += ns;
    return chosen;
}

/* Matches all the messages before any cell comes. Returns how many were offered to the kernel. */
static int receive_at_once(struct lam_tuner *tuner, struct machine machine, int messages)
{
    int by_kernel = 0;
    for (int i = 0; i < messages; i++)
        by_kernel += match(tuner, machine);
    while (tuner->missing_bytes > 0) {
        now_ns += machine.cells * (CELL_BYTES / 1024L);
        lam_tuner_note_cell(tuner, CELL_BYTES, clock_ns);
    }
    return by_kernel;
}

static int receive(struct lam_tuner *tuner, struct machine machine, int messages)
{
    int by_kernel = 0;
    for (int i = 0; i < messages; i++)
        by_kernel += receive_at_once(tuner, machine, 1);
    return by_kernel;
}

UNIT_TEST(the_faster_way_is_known_after_four_messages)
{
    struct lam_tuner near = {0}, far = {0};
    assert_int_equal(receive(&near, NEAR_CORES, 4), 2);
    assert_int_equal(receive(&far, FAR_CORES, 4), 2);
    assert_int_equal(receive(&near, NEAR_CORES, 4), 0);
    assert_int_equal(receive(&far, FAR_CORES, 4), 4);
}

UNIT_TEST(the_slower_way_gets_one_message_in_a_hundred_at_most)
{
    struct lam_tuner near = {0}, far = {0};
    assert_in_range(receive(&near, NEAR_CORES, 10000), 10, 100);
    assert_in_range(receive(&far, FAR_CORES, 10000), 9900, 9990);
}

UNIT_TEST(one_slow_copy_does_not_change_the_way)
{
    struct lam_tuner tuner = {0};
    receive(&tuner, FAR_CORES, 201);
    receive(&tuner, (struct machine){100 * FAR_CORES.kernel, FAR_CORES.cells}, 1);
    assert_int_equal(receive(&tuner, FAR_CORES, 100), 100);
}

UNIT_TEST(the_choice_follows_a_machine_that_changes)
{
    struct lam_tuner tuner = {0};
    receive(&tuner, NEAR_CORES, 600);
    receive(&tuner, FAR_CORES, 30);
    assert_int_equal(receive(&tuner, FAR_CORES, 100), 100);
    receive(&tuner, NEAR_CORES, 600);
    assert_int_equal(receive(&tuner, NEAR_CORES, 100), 0);
}

UNIT_TEST(a_kernel_that_refused_is_asked_again)
{
    struct lam_tuner tuner = {0};
    receive(&tuner, (struct machine){0, FAR_CORES.cells}, 200);
    assert_int_equal(receive(&tuner, FAR_CORES, 100), 100);
}

UNIT_TEST(messages_that_overlap_are_timed_as_if_they_came_in_turn)
{
    struct lam_tuner tuner = {0};
    receive_at_once(&tuner, NEAR_CORES, 200);
    assert_float_equal(tuner.cells * 1024, NEAR_CORES.cells, 0.01);
    assert_int_equal(receive_at_once(&tuner, NEAR_CORES, 100), 0);
}

UNIT_TEST(a_sender_that_computes_is_soon_left_alone)
{
    struct lam_tuner tuner = {0};
    struct machine busy = {NEAR_CORES.kernel, 100 * NEAR_CORES.cells};
    receive(&tuner, NEAR_CORES, 200);
    assert_in_range(receive(&tuner, busy, 100), 96, 98);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_faster_way_is_known_after_four_messages),
        cmocka_unit_test(the_slower_way_gets_one_message_in_a_hundred_at_most),
        cmocka_unit_test(one_slow_copy_does_not_change_the_way),
        cmocka_unit_test(the_choice_follows_a_machine_that_changes),
        cmocka_unit_test(a_kernel_that_refused_is_asked_again),
        cmocka_unit_test(messages_that_overlap_are_timed_as_if_they_came_in_turn),
        cmocka_unit_test(a_sender_that_computes_is_soon_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
