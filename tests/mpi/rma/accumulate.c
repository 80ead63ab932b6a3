/* Accumulates, and their atomicity.
 * ranks: 1 3
 * rpi: all */
#include "rma/windows.h"

enum { LONG_COUNT = 40000, ROUNDS = 10, SINGLES = 30 };

static void mix_long_and_single_sums(const struct window *window)
{
    static long ones[LONG_COUNT];
    for (int i = 0; i < LONG_COUNT; i++)
        ones[i] = 1;
    MPI_Aint start = window->starts[0];
    long before, last = -1;
    MPI_Win_lock_all(0, window->win);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Accumulate(ones, LONG_COUNT, MPI_LONG, 0, start, LONG_COUNT, MPI_LONG, MPI_SUM,
                       window->win);
        for (int i = 0; i < SINGLES; i++) {
            MPI_Fetch_and_op(ones, &before, MPI_LONG, 0, start + 8L * 1000, MPI_SUM, window->win);
            MPI_Win_flush(0, window->win);
            CHECK(before > last);
            last = before;
        }
    }
    settle(window);
    const long *sums = window->base;
    for (int i = 0; i < LONG_COUNT && rank == 0; i++)
        CHECK_EQ(sums[i], size * ROUNDS * (i == 1000 ? 1 + SINGLES : 1));
    MPI_Win_unlock_all(window->win);
}

static void long_and_single_sums_add_up_exactly(void)
{
    on_each_flavour(sizeof(long[LONG_COUNT]), mix_long_and_single_sums);
}

enum { CELLS = 12000 };

/* Rows of `length` doubles with one between them. */
static void fetch_rows(const struct window *window, int length)
{
    static double out[CELLS], old[CELLS];
    int to = next_rank(), rows = CELLS / (length + 1), count = rows * length;
    double *mine = window->base;
    for (int i = 0; i < CELLS; i++) {
        mine[i] = i;
        out[i] = 0.5 * i;
    }
    MPI_Datatype spaced;
    MPI_Request request;
    MPI_Type_vector(rows, length, length + 1, MPI_DOUBLE, &spaced);
    settle(window);
    MPI_Rget_accumulate(out, 1, committed(&spaced), old, count, MPI_DOUBLE, to, window->starts[to],
                        1, spaced, MPI_SUM, window->win, &request);
    MPI_Type_free(&spaced);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++)
        CHECK_EQ(old[i], i + i / length);
    settle(window);
    for (int i = 0; i < rows * (length + 1); i++)
        CHECK(mine[i] == (i % (length + 1) == length ? i : 1.5 * i));
}

static void fetch_short_and_long_rows(const struct window *window)
{
    MPI_Win_lock_all(0, window->win);
    fetch_rows(window, 1);
    fetch_rows(window, 31);
    fetch_rows(window, 999);
    MPI_Win_unlock_all(window->win);
}

static void strided_accumulates_return_the_old_values(void)
{
    on_each_flavour(sizeof(double[CELLS]), fetch_short_and_long_rows);
}

static void add_unlike_rows(const struct window *window)
{
    enum { COUNT = 6000, OUR_ROW = 100, THEIR_ROW = 75 };
    static double out[CELLS];
    for (int i = 0; i < COUNT; i++)
        out[i + i / OUR_ROW] = i;
    MPI_Datatype ours, theirs;
    MPI_Type_vector(COUNT / OUR_ROW, OUR_ROW, OUR_ROW + 1, MPI_DOUBLE, &ours);
    MPI_Type_vector(COUNT / THEIR_ROW, THEIR_ROW, THEIR_ROW + 1, MPI_DOUBLE, &theirs);
    MPI_Win_fence(0, window->win);
    for (int i = 0; i < 3; i++)
        MPI_Accumulate(out, 1, committed(&ours), next_rank(), window->starts[next_rank()], 1,
                       committed(&theirs), i == 1 ? MPI_REPLACE : MPI_SUM, window->win);
    MPI_Win_fence(0, window->win);
    for (int i = 0; i < COUNT; i++)
        CHECK_EQ(((double *)window->base)[i + i / THEIR_ROW], 2 * i);
    MPI_Type_free(&ours);
    MPI_Type_free(&theirs);
}

static void rows_of_different_lengths_meet(void)
{
    on_each_flavour(sizeof(double[CELLS]), add_unlike_rows);
}

enum { PAIRS = 7001 };

struct pair {
    double value;
    int index;
};

/* A pair is 12 bytes on the wire, so the pieces of a frame cut through elements. */
static void locate_maxima(const struct window *window)
{
    static struct pair out[PAIRS];
    for (int i = 0; i < PAIRS; i++)
        out[i] = (struct pair){i % size == rank ? i + 2 : 1, rank};
    MPI_Win_fence(0, window->win);
    MPI_Accumulate(out, PAIRS, MPI_DOUBLE_INT, 0, window->starts[0], PAIRS, MPI_DOUBLE_INT,
                   MPI_MAXLOC, window->win);
    MPI_Win_fence(0, window->win);
    struct pair last, *best = window->base;
    MPI_Fetch_and_op(NULL, &last, MPI_DOUBLE_INT, 0, window->starts[0] + 16L * (PAIRS - 1),
                     MPI_NO_OP, window->win);
    MPI_Win_fence(0, window->win);
    CHECK(last.value == PAIRS + 1 && last.index == (PAIRS - 1) % size);
    for (int i = 0; i < PAIRS && rank == 0; i++)
        CHECK(best[i].value == i + 2 && best[i].index == i % size);
}

static void pairs_with_padding_are_combined_whole(void)
{
    on_each_flavour(sizeof(struct pair[PAIRS]), locate_maxima);
}

static void apply_in_order(const struct window *window)
{
    static const int fives[2] = {5, 5}, threes[2] = {3, 3}, one = 1;
    int to = next_rank(), seen[2], final[2];
    MPI_Aint at = window->starts[to];
    MPI_Request request;
    MPI_Win_lock(MPI_LOCK_SHARED, to, 0, window->win);
    MPI_Accumulate(fives, 2, MPI_INT, to, at, 2, MPI_INT, MPI_REPLACE, window->win);
    MPI_Raccumulate(threes, 2, MPI_INT, to, at, 2, MPI_INT, MPI_PROD, window->win, &request);
    MPI_Get_accumulate(&one, 1, MPI_INT, seen, 2, MPI_INT, to, at, 2, MPI_INT, MPI_BXOR,
                       window->win);
    MPI_Get_accumulate(NULL, -1, MPI_DATATYPE_NULL, final, 2, MPI_INT, to, at, 2, MPI_INT,
                       MPI_NO_OP, window->win);
    MPI_Win_unlock(to, window->win);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(seen[0] == 15 && seen[1] == 15 && final[0] == 14 && final[1] == 15);
}

static void one_origins_accumulates_keep_their_order(void)
{
    on_each_flavour(sizeof(int[2]), apply_in_order);
}

static void fetch_singly(const struct window *window)
{
    static const int minus_three = -3;
    static const double half = 0.5, two = 2;
    int to = next_rank(), ints[2];
    double doubles[3];
    MPI_Aint at = window->starts[to];
    MPI_Win_lock_all(0, window->win);
    for (int i = 0; i < 2; i++)
        MPI_Fetch_and_op(&minus_three, &ints[i], MPI_INT, to, at + 8, MPI_SUM, window->win);
    MPI_Fetch_and_op(&half, &doubles[0], MPI_DOUBLE, to, at, MPI_REPLACE, window->win);
    MPI_Fetch_and_op(&two, &doubles[1], MPI_DOUBLE, to, at, MPI_SUM, window->win);
    MPI_Fetch_and_op(NULL, &doubles[2], MPI_DOUBLE, to, at, MPI_NO_OP, window->win);
    settle(window);
    MPI_Win_unlock_all(window->win);
    CHECK(ints[0] == 0 && ints[1] == -3);
    CHECK(doubles[0] == 0 && doubles[1] == 0.5 && doubles[2] == 2.5);
    CHECK(memcmp((int *)window->base + 2, (int[]){-6, 0}, sizeof ints) == 0);
}

static void a_single_fetch_changes_only_its_element(void)
{
    on_each_flavour(16, fetch_singly);
}

static void fetch_fortran_kinds(const struct window *window)
{
    int to = next_rank(), operand = 1000, swapped = 7, ints[2];
    double half = 0.5, before;
    MPI_Aint at = window->starts[to];
    MPI_Datatype integer, real;
    MPI_Type_create_f90_integer(9, &integer);
    MPI_Type_create_f90_real(15, MPI_UNDEFINED, &real);
    MPI_Win_lock_all(0, window->win);
    MPI_Fetch_and_op(&half, &before, real, to, at, MPI_SUM, window->win);
    MPI_Fetch_and_op(&operand, &ints[0], integer, to, at + 8, MPI_SUM, window->win);
    settle(window);
    CHECK(*(double *)window->base == half);
    MPI_Compare_and_swap(&swapped, &operand, &ints[1], integer, to, at + 8, window->win);
    settle(window);
    MPI_Win_unlock_all(window->win);
    CHECK(before == 0 && ints[0] == 0 && ints[1] == operand);
    CHECK_EQ(((int *)window->base)[2], swapped);
}

static void the_types_of_fortran_kinds_count_as_predefined(void)
{
    on_each_flavour(16, fetch_fortran_kinds);
}

enum { INCREMENTS = 50 };

static void count_by_swapping(const struct window *window)
{
    MPI_Win_lock_all(0, window->win);
    long expected = 0, found;
    for (int done = 0; done < INCREMENTS; expected = found) {
        long raised = expected + 1;
        MPI_Compare_and_swap(&raised, &expected, &found, MPI_LONG, 0, window->starts[0],
                             window->win);
        MPI_Win_flush_local(0, window->win);
        done += found == expected;
    }
    settle(window);
    CHECK_EQ(*(long *)window->base, rank == 0 ? size * INCREMENTS : 0);
    MPI_Win_unlock_all(window->win);
}

static void only_one_swap_of_a_value_succeeds(void)
{
    on_each_flavour(sizeof(long), count_by_swapping);
}

static void add_bytes(const struct window *window)
{
    unsigned char operand = 200, before;
    MPI_Win_lock_all(0, window->win);
    MPI_Accumulate(&operand, 1, MPI_BYTE, 0, window->starts[0], 1, MPI_BYTE, MPI_MAX, window->win);
    settle(window);
    MPI_Fetch_and_op(&operand, &before, MPI_BYTE, 0, window->starts[0], MPI_SUM, window->win);
    settle(window);
    if (rank == 0)
        CHECK_EQ(*(unsigned char *)window->base, operand * (size + 1) % 256);
    MPI_Win_unlock_all(window->win);
}

static void bytes_count_as_unsigned_numbers(void)
{
    on_each_flavour(1, add_bytes);
}

/* Adds planes of rows, last row first, to plain memory, and then plain memory to such planes. */
static void add_planes(const struct window *window)
{
    enum {
        ROW = 40,
        ROWS = 7,
        PLANES = 9,
        COUNT = ROW * ROWS * PLANES,
        FIRST = 2 * ROW * (ROWS - 1)
    };
    static double out[2 * COUNT], expected[2 * COUNT];
    MPI_Datatype rows, planes;
    MPI_Type_vector(ROWS, ROW, -2 * ROW, MPI_DOUBLE, &rows);
    MPI_Type_create_hvector(PLANES, 1, sizeof(double[2 * ROW * ROWS]), rows, &planes);
    memset(expected, 0, sizeof expected);
    for (int i = 0; i < 2 * COUNT; i++)
        out[i] = i;
    for (int i = 0; i < COUNT; i++) {
        int place = FIRST + 2 * ROW * (i / (ROW * ROWS) * ROWS - i / ROW % ROWS) + i % ROW;
        expected[i] += place;
        expected[place] += i;
    }
    int to = next_rank();
    MPI_Win_fence(0, window->win);
    MPI_Accumulate(out + FIRST, 1, committed(&planes), to, window->starts[to], COUNT, MPI_DOUBLE,
                   MPI_SUM, window->win);
    MPI_Accumulate(out, COUNT, MPI_DOUBLE, to, window->starts[to] + (MPI_Aint)sizeof(double[FIRST]),
                   1, planes, MPI_SUM, window->win);
    MPI_Win_fence(0, window->win);
    for (int i = 0; i < 2 * COUNT; i++)
        CHECK_EQ(((double *)window->base)[i], expected[i]);
    MPI_Type_free(&rows);
    MPI_Type_free(&planes);
}

static void rows_that_run_backwards_meet_plain_memory(void)
{
    on_each_flavour(sizeof(double[CELLS]), add_planes);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(long_and_single_sums_add_up_exactly),
        CASE(strided_accumulates_return_the_old_values),
        CASE(pairs_with_padding_are_combined_whole),
        CASE(one_origins_accumulates_keep_their_order),
        CASE(only_one_swap_of_a_value_succeeds),
        CASE(a_single_fetch_changes_only_its_element),
        CASE(the_types_of_fortran_kinds_count_as_predefined),
        CASE(rows_of_different_lengths_meet),
        CASE(rows_that_run_backwards_meet_plain_memory),
        CASE(bytes_count_as_unsigned_numbers),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
