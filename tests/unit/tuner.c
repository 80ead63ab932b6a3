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

/* What a rank keeps, and the kind of message that it is receiving. */
struct receiver {
    struct lam_tuner tuner;
    struct lam_price_list list;
    int more_bytes; /* Than MESSAGE_BYTES. */
    bool exchange;
};

/* Returns whether the message was offered to the kernel. */
static bool match(struct receiver *receiver, struct machine machine)
{
    uint64_t bytes = MESSAGE_BYTES + receiver->more_bytes;
    struct lam_choice choice = lam_tuner_choose(&receiver->list, bytes, receiver->exchange);
    int64_t ns = choice.is_direct ? machine.kernel * (int64_t)(bytes / 1024) : 0;
    if (ns > 0)
        lam_tuner_note_direct(&receiver->tuner, choice.prices, bytes, ns);
    else
        lam_tuner_expect_cells(&receiver->tuner, choice.prices, bytes, now_ns);
    now_ns += ns;
    return choice.is_direct;
}

static void take_cells(struct receiver *receiver, int price)
{
    while (receiver->tuner.missing_bytes > 0) {
        now_ns += price * (CELL_BYTES / 1024L);
        lam_tuner_note_cell(&receiver->tuner, CELL_BYTES, clock_ns);
    }
}

/* Matches all the messages before any cell comes. Returns how many were offered to the kernel. */
static int receive_at_once(struct receiver *receiver, struct machine machine, int messages)
{
    int by_kernel = 0;
    for (int i = 0; i < messages; i++)
        by_kernel += match(receiver, machine);
    take_cells(receiver, machine.cells);
    return by_kernel;
}

static int receive(struct receiver *receiver, struct machine machine, int messages)
{
    int by_kernel = 0;
    for (int i = 0; i < messages; i++)
        by_kernel += receive_at_once(receiver, machine, 1);
    return by_kernel;
}

UNIT_TEST(the_faster_way_is_known_after_eight_messages)
{
    struct receiver near = {0}, far = {0};
    assert_int_equal(receive(&near, NEAR_CORES, 8), 4);
    assert_int_equal(receive(&far, FAR_CORES, 8), 4);
    assert_int_equal(receive(&near, NEAR_CORES, 4), 0);
    assert_int_equal(receive(&far, FAR_CORES, 4), 4);
}

UNIT_TEST(the_slower_way_gets_one_message_in_a_hundred_at_most)
{
    struct receiver near = {0}, far = {0};
    assert_in_range(receive(&near, NEAR_CORES, 10000), 10, 100);
    assert_in_range(receive(&far, FAR_CORES, 10000), 9900, 9990);
}

UNIT_TEST(a_small_lead_keeps_the_favour_but_does_not_gain_it)
{
    struct receiver fresh = {0}, used = {0};
    struct machine level = {90, 100};
    assert_in_range(receive(&fresh, level, 1000), 0, 40);
    receive(&used, FAR_CORES, 100);
    assert_in_range(receive(&used, level, 1000), 960, 1000);
}

UNIT_TEST(one_slow_copy_does_not_change_the_way)
{
    struct receiver receiver = {0};
    receive(&receiver, FAR_CORES, 303);
    receive(&receiver, (struct machine){100 * FAR_CORES.kernel, FAR_CORES.cells}, 1);
    assert_int_equal(receive(&receiver, FAR_CORES, 100), 100);
}

UNIT_TEST(the_choice_follows_a_machine_that_changes)
{
    struct receiver receiver = {0};
    receive(&receiver, NEAR_CORES, 600);
    assert_in_range(receive(&receiver, FAR_CORES, 100), 80, 99);
    receive(&receiver, NEAR_CORES, 600);
    assert_in_range(receive(&receiver, NEAR_CORES, 100), 0, 4);
}

UNIT_TEST(a_slow_spell_is_soon_forgotten)
{
    struct receiver receiver = {0};
    receive(&receiver, NEAR_CORES, 600);
    assert_int_not_equal(receive(&receiver, FAR_CORES, 8), 0);
    assert_in_range(receive(&receiver, NEAR_CORES, 200), 0, 32);
}

UNIT_TEST(a_kernel_that_failed_is_asked_again)
{
    struct receiver receiver = {0};
    receive(&receiver, (struct machine){0, FAR_CORES.cells}, 300);
    assert_int_equal(receive(&receiver, FAR_CORES, 100), 100);
}

UNIT_TEST(messages_that_overlap_are_timed_as_if_they_came_in_turn)
{
    struct receiver receiver = {0};
    receive_at_once(&receiver, NEAR_CORES, 200);
    assert_float_equal(receiver.list.sizes[3].one_way.cells * 1024, NEAR_CORES.cells, 0.01);
    assert_in_range(receive_at_once(&receiver, NEAR_CORES, 100), 0, 12);
}

UNIT_TEST(a_sender_that_computes_is_soon_left_alone)
{
    struct receiver receiver = {0};
    struct machine busy = {NEAR_CORES.kernel, 100 * NEAR_CORES.cells};
    receive(&receiver, NEAR_CORES, 300);
    assert_in_range(receive(&receiver, busy, 200), 184, 198);
}

UNIT_TEST(each_size_has_its_own_prices)
{
    struct receiver receiver = {0};
    int short_by_kernel = 0, long_by_kernel = 0;
    for (int i = 0; i < 1000; i++) {
        receiver.more_bytes = 0;
        short_by_kernel += receive(&receiver, NEAR_CORES, 1);
        receiver.more_bytes = CELL_BYTES;
        long_by_kernel += receive(&receiver, FAR_CORES, 1);
    }
    assert_in_range(short_by_kernel, 0, 30);
    assert_in_range(long_by_kernel, 970, 1000);
}

UNIT_TEST(an_exchange_has_its_own_prices)
{
    struct receiver receiver = {0};
    receive(&receiver, NEAR_CORES, 300);
    receiver.exchange = true;
    receive(&receiver, FAR_CORES, 300);
    receiver.exchange = false;
    assert_int_equal(receive(&receiver, NEAR_CORES, 4), 4); /* This may be a rank that is late. */
    assert_in_range(receive(&receiver, NEAR_CORES, 100), 0, 4);
    receiver.exchange = true;
    assert_int_equal(receive(&receiver, FAR_CORES, 8), 8);
}

/* Cells are the faster way, unless the other rank is busy with the kernel. The ranks are late at
 * different times, and one has a slow spell. */
UNIT_TEST(both_ranks_of_an_exchange_find_that_cells_are_faster)
{
    struct receiver ranks[2] = {0};
    int by_kernel = 0;
    for (int i = 0; i < 2000; i++) {
        ranks[0].exchange = i % 7 != 6;
        ranks[1].exchange = i % 5 != 4;
        int chosen = match(&ranks[0], NEAR_CORES);
        struct receiver ahead = ranks[1];
        int other = lam_tuner_choose(&ahead.list, MESSAGE_BYTES, ahead.exchange).is_direct;
        take_cells(&ranks[0], other || i / 20 == 30 ? FAR_CORES.cells : NEAR_CORES.cells);
        by_kernel += chosen + receive(&ranks[1], chosen ? FAR_CORES : NEAR_CORES, 1);
    }
    assert_in_range(by_kernel, 0, 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_faster_way_is_known_after_eight_messages),
        cmocka_unit_test(the_slower_way_gets_one_message_in_a_hundred_at_most),
        cmocka_unit_test(a_small_lead_keeps_the_favour_but_does_not_gain_it),
        cmocka_unit_test(one_slow_copy_does_not_change_the_way),
        cmocka_unit_test(the_choice_follows_a_machine_that_changes),
        cmocka_unit_test(a_slow_spell_is_soon_forgotten),
        cmocka_unit_test(a_kernel_that_failed_is_asked_again),
        cmocka_unit_test(messages_that_overlap_are_timed_as_if_they_came_in_turn),
        cmocka_unit_test(a_sender_that_computes_is_soon_left_alone),
        cmocka_unit_test(each_size_has_its_own_prices),
        cmocka_unit_test(an_exchange_has_its_own_prices),
        cmocka_unit_test(both_ranks_of_an_exchange_find_that_cells_are_faster),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
