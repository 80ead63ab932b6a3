/* The tickets of MPI_Win_lock, in the orders that a rank which is slow to wake can bring about. */
#include "libmpi/rma/locks.h"
#include "tests/unit/unit.h"

/* The counters are about to wrap in the second run. */
static const uint64_t starts[] = {0, UINT32_MAX - 1};

UNIT_TEST(a_shared_ticket_stays_up_when_a_later_one_gives_way)
{
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        struct lam_locks locks = {.asked = starts[i], .done = starts[i]};
        lam_ticket_draw(&locks, true);
        struct lam_ticket sleeper = lam_ticket_draw(&locks, false);
        struct lam_ticket writer = lam_ticket_draw(&locks, true);
        struct lam_ticket reader = lam_ticket_draw(&locks, false);
        assert_false(lam_ticket_is_up(&locks, sleeper));
        lam_ticket_return(&locks, true);

        assert_true(lam_ticket_is_stalled(&locks, writer));
        assert_false(lam_ticket_is_up(&locks, reader));
        lam_ticket_give_way(&locks, &writer);
        assert_true(lam_ticket_is_up(&locks, reader));
        assert_true(lam_ticket_is_up(&locks, sleeper));

        lam_ticket_return(&locks, false);
        assert_false(lam_ticket_is_up(&locks, writer));
        lam_ticket_return(&locks, false);
        assert_true(lam_ticket_is_up(&locks, writer));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shared_ticket_stays_up_when_a_later_one_gives_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
