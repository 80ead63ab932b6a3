/* Wrong calls get the standard's errors, and change nothing.
 * rpi: usysv tcp */
#include "rma/windows.h"

enum { CELLS = 4 };

static int data[CELLS + 1] = {1, 2, 3, 4, 5}, room[CELLS + 1];

static void check_untouched(const struct window *window)
{
    MPI_Barrier(WORLD);
    CHECK(memcmp(window->base, (int[CELLS]){0}, sizeof(int[CELLS])) == 0);
}

/* Only the target knows a dynamic window's memory, so there it is the flush that fails. */
static int flushed(int rc, const struct window *window)
{
    return rc != MPI_SUCCESS ? rc : MPI_Win_flush_all(window->win);
}

static void reach_outside(const struct window *window)
{
    MPI_Win win = window->win;
    MPI_Datatype spaced, far;
    MPI_Type_vector(3, 1, 2, MPI_INT, &spaced);
    MPI_Type_create_resized(MPI_INT, 0, (MPI_Aint)1 << 62, &far);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, win);
    for (int to = 0; to < size; to++) {
        MPI_Aint at = window->starts[to];
        const int codes[] = {
            flushed(MPI_Put(data, 4, MPI_INT, to, at + 1, 4, MPI_INT, win), window),
            flushed(MPI_Put(data, 3, MPI_INT, to, at, 1, committed(&spaced), win), window),
            flushed(MPI_Put(data, 5, MPI_INT, to, at, 5, committed(&far), win), window),
            flushed(MPI_Put(data, 1, MPI_INT, to, INTPTR_MAX, 1, MPI_INT, win), window),
            flushed(MPI_Get(room, 5, MPI_INT, to, at, 5, MPI_INT, win), window),
            flushed(MPI_Accumulate(data, 5, MPI_INT, to, at, 5, MPI_INT, MPI_SUM, win), window),
            flushed(MPI_Fetch_and_op(data, room, MPI_INT, to, at + 13, MPI_SUM, win), window),
            flushed(MPI_Compare_and_swap(data, room, room + 1, MPI_INT, to, at + 16, win), window),
        };
        for (int i = 0; i < LENGTH(codes); i++)
            CHECK_ERROR(codes[i], MPI_ERR_RMA_RANGE, "window #");
    }
    CHECK_EQ(MPI_Win_unlock_all(win), MPI_SUCCESS);
    check_untouched(window);
    MPI_Type_free(&spaced);
    MPI_Type_free(&far);
}

static void an_access_outside_the_window_is_refused(void)
{
    on_each_flavour(sizeof(int[CELLS]), reach_outside);
}

static void every_end_of_an_epoch_reports_detached_memory(void)
{
    struct window window = open_window(DYNAMIC, sizeof(int[CELLS]));
    MPI_Win win = window.win;
    int to = next_rank();
    MPI_Aint at = window.starts[to];
    MPI_Group other = group_of(to);
    MPI_Request request;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Win_attach(win, (char *)window.base + 15, 4), MPI_ERR_RMA_ATTACH, "overlap");
    CHECK_ERROR(MPI_Win_detach(win, (char *)window.base + 4), MPI_ERR_BASE, "nothing is attached");
    MPI_Win_detach(win, window.base);
    MPI_Win_fence(0, win);
    MPI_Put(data, 1, MPI_INT, to, at, 1, MPI_INT, win);
    CHECK_ERROR(MPI_Win_fence(0, win), MPI_ERR_RMA_RANGE, "has not attached");
    MPI_Win_post(other, 0, win);
    MPI_Win_start(other, 0, win);
    MPI_Put(data, 1, MPI_INT, to, at, 1, MPI_INT, win);
    CHECK_ERROR(MPI_Win_complete(win), MPI_ERR_RMA_RANGE, "has not attached");
    MPI_Win_wait(win);
    MPI_Win_lock(MPI_LOCK_SHARED, to, 0, win);
    MPI_Rget(room, 1, MPI_INT, to, at, 1, MPI_INT, win, &request);
    CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_RMA_RANGE, "has not attached");
    CHECK_ERROR(MPI_Win_unlock(to, win), MPI_ERR_RMA_RANGE, "has not attached");
    check_untouched(&window);
    MPI_Group_free(&other);
    close_window(&window);
}

/* Each way to end a lone put, after a flush has made the library expect another flush. */
static void a_lone_put_is_confirmed_whatever_follows_it(void)
{
    struct window window = open_window(DYNAMIC, sizeof(int[CELLS]));
    MPI_Win win = window.win;
    int to = next_rank();
    MPI_Aint at = window.starts[to], outside = at + (MPI_Aint)sizeof(int[CELLS]);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, win);
    enum { NOTHING, BARRIER, PUT, GET, SEQUELS };
    for (int round = 0; round < 2 * SEQUELS; round++) {
        int sequel = round / 2, misses = round % 2;
        MPI_Put(&round, 1, MPI_INT, to, at, 1, MPI_INT, win);
        CHECK_EQ(MPI_Win_flush(to, win), MPI_SUCCESS);
        MPI_Put(data, 1, MPI_INT, to, misses ? outside : at + 4, 1, MPI_INT, win);
        if (sequel == BARRIER)
            MPI_Barrier(WORLD);
        else if (sequel == PUT)
            MPI_Put(data, 1, MPI_INT, to, at + 8, 1, MPI_INT, win);
        else if (sequel == GET)
            MPI_Get(room, 1, MPI_INT, to, at, 1, MPI_INT, win);
        CHECK_EQ(MPI_Win_flush(to, win), misses ? MPI_ERR_RMA_RANGE : MPI_SUCCESS);
        CHECK(sequel != GET || room[0] == round);
    }
    CHECK_EQ(MPI_Win_unlock_all(win), MPI_SUCCESS);
    close_window(&window);
}

#define CHECK_SYNC(call, words) CHECK_ERROR(call, MPI_ERR_RMA_SYNC, words)

static void call_outside_epochs(const struct window *window)
{
    MPI_Win win = window->win;
    int to = next_rank(), over;
    MPI_Aint at = window->starts[to];
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_SYNC(MPI_Put(data, 1, MPI_INT, to, at, 1, MPI_INT, win), "no epoch gives access");
    CHECK_SYNC(MPI_Win_unlock(to, win), "has not locked");
    CHECK_SYNC(MPI_Win_flush(to, win), "has not locked");
    CHECK_SYNC(MPI_Win_unlock_all(win), "MPI_Win_lock_all opened");
    CHECK_SYNC(MPI_Win_flush_all(win), "no epoch");
    CHECK_SYNC(MPI_Win_flush_local_all(win), "no epoch");
    CHECK_SYNC(MPI_Win_complete(win), "MPI_Win_start opened");
    CHECK_SYNC(MPI_Win_wait(win), "MPI_Win_post opened");
    CHECK_SYNC(MPI_Win_test(win, &over), "MPI_Win_post opened");

    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win);
    CHECK_SYNC(MPI_Put(data, 1, MPI_INT, to, at, 1, MPI_INT, win), "no epoch gives access");
    CHECK_SYNC(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win), "already");
    CHECK_SYNC(MPI_Win_lock_all(0, win), "call MPI_Win_unlock first");
    CHECK_SYNC(MPI_Win_fence(0, win), "call MPI_Win_unlock first");
    CHECK_SYNC(MPI_Win_free(&win), "call MPI_Win_unlock first");
    MPI_Win_unlock(rank, win);

    MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
    CHECK_SYNC(MPI_Put(data, 1, MPI_INT, to, at, 1, MPI_INT, win), "no epoch gives access");
    CHECK_SYNC(MPI_Win_start(MPI_GROUP_EMPTY, 0, win), "call MPI_Win_complete first");
    MPI_Win_complete(win);

    MPI_Win_fence(0, win);
    MPI_Get(room, 1, MPI_INT, to, at, 1, MPI_INT, win);
    CHECK_SYNC(MPI_Win_lock(MPI_LOCK_SHARED, to, 0, win), "call MPI_Win_fence first");
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    CHECK_SYNC(MPI_Put(data, 1, MPI_INT, to, at, 1, MPI_INT, win), "no epoch gives access");
    check_untouched(window);
}

static void a_call_outside_its_epoch_is_refused(void)
{
    on_each_flavour(sizeof(int[CELLS]), call_outside_epochs);
}

static void bad_arguments_of_operations_are_named(void)
{
    struct window window = open_window(CREATED, sizeof(int[CELLS]));
    MPI_Win win = window.win;
    MPI_Datatype two;
    MPI_Type_contiguous(2, MPI_INT, &two);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Win_lock(-1, 0, 0, win), MPI_ERR_LOCKTYPE, "lock_type is -1");
    CHECK_ERROR(MPI_Win_lock_all(MPI_MODE_NOPUT, win), MPI_ERR_ASSERT, "no assertion");
    CHECK_ERROR(MPI_Win_attach(win, room, 4), MPI_ERR_RMA_FLAVOR, "MPI_Win_create_dynamic");
    MPI_Win_fence(0, win);
    CHECK_ERROR(MPI_Put(data, 1, MPI_INT, size, 0, 1, MPI_INT, win), MPI_ERR_RANK, "target_rank");
    CHECK_ERROR(MPI_Put(data, 1, MPI_INT, 0, -4, 1, MPI_INT, win), MPI_ERR_DISP, "target_disp");
    CHECK_ERROR(MPI_Put(data, 1, MPI_INT, 0, 0, -1, MPI_INT, win), MPI_ERR_COUNT, "target_count");
    CHECK_ERROR(MPI_Put(data, 2, MPI_INT, 0, 0, 1, two, win), MPI_ERR_TYPE, "not committed");
    CHECK_ERROR(MPI_Put(data, 2, MPI_INT, 0, 0, 1, MPI_INT, win), MPI_ERR_TRUNCATE, "only 4");
    CHECK_ERROR(MPI_Get(room, 1, MPI_INT, 0, 0, 2, MPI_INT, win), MPI_ERR_TRUNCATE, "only 4");
    CHECK_ERROR(MPI_Accumulate(data, 1, MPI_INT, 0, 0, 1, MPI_FLOAT, MPI_SUM, win), MPI_ERR_TYPE,
                "made of MPI_INT");
    CHECK_ERROR(MPI_Accumulate(data, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_NO_OP, win), MPI_ERR_OP,
                "MPI_NO_OP");
    CHECK_ERROR(MPI_Fetch_and_op(data, room, MPI_FLOAT, 0, 0, MPI_BOR, win), MPI_ERR_OP, "MPI_BOR");
    CHECK_ERROR(MPI_Fetch_and_op(data, room, two, 0, 0, MPI_SUM, win), MPI_ERR_TYPE, "predefined");
    CHECK_ERROR(MPI_Fetch_and_op(data, NULL, MPI_INT, 0, 0, MPI_SUM, win), MPI_ERR_BUFFER,
                "result");
    CHECK_ERROR(MPI_Compare_and_swap(data, data, room, MPI_FLOAT, 0, 0, win), MPI_ERR_TYPE,
                "MPI_FLOAT");
    MPI_Win_fence(0, win);
    check_untouched(&window);
    MPI_Type_free(&two);
    close_window(&window);
}

static void a_window_that_cannot_be_made_is_an_error(void)
{
    MPI_Win win;
    void *base;
    expect_errors();
    CHECK_ERROR(MPI_Win_create(room, -1, 1, MPI_INFO_NULL, WORLD, &win), MPI_ERR_SIZE, "size");
    CHECK_ERROR(MPI_Win_create(room, 4, 0, MPI_INFO_NULL, WORLD, &win), MPI_ERR_DISP, "disp_unit");
    /* One rank's wish fails on all. */
    CHECK_ERROR(MPI_Win_allocate(rank == 1 ? INTPTR_MAX : 8, 1, MPI_INFO_NULL, WORLD, &base, &win),
                MPI_ERR_NO_MEM, "on rank");
    CHECK(win == MPI_WIN_NULL);
    CHECK_ERROR(MPI_Win_fence(0, win), MPI_ERR_WIN, "MPI_WIN_NULL");
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(an_access_outside_the_window_is_refused),
        CASE(every_end_of_an_epoch_reports_detached_memory),
        CASE(a_lone_put_is_confirmed_whatever_follows_it),
        CASE(a_call_outside_its_epoch_is_refused),
        CASE(bad_arguments_of_operations_are_named),
        CASE(a_window_that_cannot_be_made_is_an_error),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
