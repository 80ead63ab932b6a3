/* The ways to synchronise, and progress without the target's help.
 * ranks: 3
 * rpi: all */
#include "rma/windows.h"

#include <unistd.h>

enum { ROUNDS = 40 };

static void pass_round_a_ring(const struct window *window)
{
    int to = next_rank(), *mine = window->base;
    MPI_Group origin = group_of(previous_rank()), target = group_of(to);
    for (int round = 1; round <= ROUNDS; round++) {
        int unchecked = round % 4 == 0 ? MPI_MODE_NOCHECK : 0, over = 0;
        *mine = -1; /* A put that came before the post would be lost. */
        MPI_Win_post(origin, unchecked, window->win);
        if (unchecked)
            MPI_Barrier(WORLD);
        MPI_Win_start(target, unchecked, window->win);
        if (round % 3)
            MPI_Put(&round, 1, MPI_INT, to, window->starts[to], 1, MPI_INT, window->win);
        MPI_Win_complete(window->win);
        while (round % 2 && !over)
            MPI_Win_test(window->win, &over);
        if (!over)
            MPI_Win_wait(window->win);
        CHECK_EQ(*mine, round % 3 ? round : -1);
    }
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
}

static void an_access_waits_for_its_post(void)
{
    on_each_flavour(sizeof(int), pass_round_a_ring);
}

/* Writers keep two cells equal, in separate steps. A reader must never see them differ. */
static void read_and_write_under_locks(const struct window *window)
{
    MPI_Aint at = window->starts[0];
    int cells[2];
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
        for (int i = 0; i < 2; i++) {
            MPI_Get(&cells[i], 1, MPI_INT, 0, at + 4L * i, 1, MPI_INT, window->win);
            MPI_Win_flush(0, window->win);
            cells[i]++;
            MPI_Put(&cells[i], 1, MPI_INT, 0, at + 4L * i, 1, MPI_INT, window->win);
        }
        MPI_Win_unlock(0, window->win);
        MPI_Win_lock_all(0, window->win);
        MPI_Get(cells, 2, MPI_INT, 0, at, 2, MPI_INT, window->win);
        MPI_Win_unlock_all(window->win);
        CHECK_EQ(cells[0], cells[1]);
    }
    MPI_Barrier(WORLD);
    CHECK_EQ(*(int *)window->base, rank == 0 ? size * ROUNDS : 0);
}

static void an_exclusive_lock_excludes_all_others(void)
{
    on_each_flavour(sizeof(int[2]), read_and_write_under_locks);
}

static void hold_shared_locks_together(const struct window *window)
{
    int value = -1;
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win);
    MPI_Win_lock(MPI_LOCK_SHARED, 1, MPI_MODE_NOCHECK, window->win);
    MPI_Get(&value, 1, MPI_INT, 0, window->starts[0], 1, MPI_INT, window->win);
    MPI_Win_flush_all(window->win);
    CHECK_EQ(value, 0);
    MPI_Barrier(WORLD);
    MPI_Win_unlock(0, window->win);
    MPI_Win_unlock(1, window->win);
}

static void shared_locks_are_held_together(void)
{
    on_each_flavour(sizeof(int), hold_shared_locks_together);
}

static void poll_until_written(const struct window *window)
{
    int value = rank == 1;
    do {
        MPI_Win_lock(rank == 1 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window->win);
        if (rank == 1)
            MPI_Put(&value, 1, MPI_INT, 0, window->starts[0], 1, MPI_INT, window->win);
        else
            MPI_Get(&value, 1, MPI_INT, 0, window->starts[0], 1, MPI_INT, window->win);
        MPI_Win_unlock(0, window->win);
    } while (value == 0);
    CHECK_EQ(value, 1);
}

static void readers_that_poll_let_a_writer_in(void)
{
    on_each_flavour(sizeof(int), poll_until_written);
}

enum { PASSIVE_ROUNDS = 200, BULK_BYTES = 1 << 20 };

static void update_rank_0(const struct window *window)
{
    static char bulk[BULK_BYTES];
    MPI_Aint at = window->starts[0];
    int one = 1;
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win);
    MPI_Get(bulk, BULK_BYTES, MPI_BYTE, 0, at + 8, BULK_BYTES, MPI_BYTE, window->win);
    MPI_Win_unlock(0, window->win);
    for (int round = 0; round < PASSIVE_ROUNDS / 2; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
        MPI_Accumulate(&one, 1, MPI_INT, 0, at, 1, MPI_INT, MPI_SUM, window->win);
        MPI_Win_unlock(0, window->win);
    }
}

/* Rank 0 makes no call until the others are done, so they would hang if they needed one. */
static void update_an_absent_target(const struct window *window)
{
    if (rank > 0)
        update_rank_0(window);
    while (rank == 0 && peek(window->base) < (size - 1) * PASSIVE_ROUNDS / 2)
        usleep(2000);
    MPI_Barrier(WORLD);
}

static void the_target_may_be_outside_mpi(void)
{
    on_each_flavour(8 + BULK_BYTES, update_an_absent_target);
}

static void update_a_waiting_target(const struct window *window)
{
    if (rank == 1)
        update_rank_0(window);
    MPI_Barrier(WORLD);
    CHECK_EQ(*(int *)window->base, rank == 0 ? PASSIVE_ROUNDS / 2 : 0);
}

static void the_target_may_wait_in_a_barrier(void)
{
    on_each_flavour(8 + BULK_BYTES, update_a_waiting_target);
}

static void unlock_and_free_at_once(const struct window *window)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next_rank(), 0, window->win);
    CHECK_EQ(MPI_Win_unlock(next_rank(), window->win), MPI_SUCCESS);
}

/* An unlock that needs no answer may arrive when a new window has taken the old one's handle. */
static void a_late_unlock_leaves_the_next_window_alone(void)
{
    for (int round = 0; round < 5; round++)
        on_each_flavour(4, unlock_and_free_at_once);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(an_access_waits_for_its_post),
        CASE(an_exclusive_lock_excludes_all_others),
        CASE(shared_locks_are_held_together),
        CASE(readers_that_poll_let_a_writer_in),
        CASE(the_target_may_be_outside_mpi),
        CASE(the_target_may_wait_in_a_barrier),
        CASE(a_late_unlock_leaves_the_next_window_alone),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
