/* The large-count twins of the one-sided calls.
 * ranks: 2
 * rpi: usysv tcp
 */
#include "check.h"

enum { ITEMS = 8 };

static void twins_move_what_the_plain_calls_do(void)
{
    int exposed[ITEMS] = {0}, ones[ITEMS], seen[ITEMS], peer = 1 - rank;
    for (int i = 0; i < ITEMS; i++)
        ones[i] = 1;
    MPI_Win win;
    MPI_Request request;
    MPI_Win_create_c(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, WORLD, &win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, win);

    MPI_Rput_c(ones, ITEMS, MPI_INT, peer, 0, ITEMS, MPI_INT, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_flush(peer, win);
    MPI_Accumulate_c(ones, ITEMS, MPI_INT, peer, 0, ITEMS, MPI_INT, MPI_SUM, win);
    MPI_Raccumulate_c(ones, 1, MPI_INT, peer, 7, 1, MPI_INT, MPI_SUM, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Get_accumulate_c(ones, ITEMS, MPI_INT, seen, ITEMS, MPI_INT, peer, 0, ITEMS, MPI_INT,
                         MPI_SUM, win);
    MPI_Win_flush(peer, win);
    CHECK(seen[0] == 2 && seen[7] == 3);
    MPI_Rget_accumulate_c(ones, ITEMS, MPI_INT, seen, ITEMS, MPI_INT, peer, 0, ITEMS, MPI_INT,
                          MPI_SUM, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(seen[0] == 3 && seen[7] == 4);

    MPI_Win_flush(peer, win);
    MPI_Rget_c(&seen[0], 1, MPI_INT, peer, 7, 1, MPI_INT, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Get_c(&seen[7], 1, MPI_INT, peer, 0, 1, MPI_INT, win);
    MPI_Win_unlock(peer, win);
    CHECK(seen[0] == 5 && seen[7] == 4);
    MPI_Win_free(&win);
}

static void a_displacement_unit_may_pass_an_int(void)
{
    const MPI_Aint unit = (MPI_Aint)3 << 31;
    MPI_Aint bytes, unit_seen;
    int *mine, *theirs, peer = 1 - rank;
    MPI_Win win;
    MPI_Win_allocate_shared_c(sizeof(int), unit, MPI_INFO_NULL, WORLD, &mine, &win);
    *mine = 10 + rank;
    MPI_Win_fence(0, win);
    MPI_Win_shared_query_c(win, peer, &bytes, &unit_seen, &theirs);
    CHECK(bytes == sizeof(int) && unit_seen == unit && *theirs == 10 + peer);
    MPI_Win_free(&win);

    int value = 0;
    MPI_Win_allocate_c(sizeof(int), unit, MPI_INFO_NULL, WORLD, &mine, &win);
    *mine = 20 + rank;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_fence(0, win);
    CHECK_EQ(MPI_Get(&value, 1, MPI_INT, peer, 0, 1, MPI_INT, win), MPI_SUCCESS);
    CHECK_ERROR(MPI_Get(&value, 1, MPI_INT, peer, 1, 1, MPI_INT, win), MPI_ERR_RMA_RANGE, "");
    MPI_Win_fence(0, win);
    CHECK_EQ(value, 20 + peer);
    MPI_Win_free(&win);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(twins_move_what_the_plain_calls_do),
        CASE(a_displacement_unit_may_pass_an_int),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
