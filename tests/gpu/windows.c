/* One-sided calls. A window has the memory of a SINK, and the origin's buffers that of a SOURCE.
 * mixes.h says how they are checked. Unless it asks, a case keeps to the separate memory model. */
#include "tests/gpu/mixes.h"

/* A variant is one of each of these two. */
enum sync { FENCE, POST_AND_START, LOCK, LOCK_ALL, SYNCS };
enum flavor { CREATED, DYNAMIC, FLAVORS };

enum { VARIANTS = SYNCS * FLAVORS };

#define SYNC (variant % SYNCS)

static MPI_Win win;
static item *exposed;
static MPI_Aint target_base; /* Of the right neighbour's memory. */

static MPI_Aint at(int index)
{
    return MPI_Aint_add(target_base, index * sizeof(item));
}

static void open_window(int items)
{
    exposed = buffer(SINK, items);
    target_base = 0;
    if (variant / SYNCS == CREATED) {
        void *base;
        int found;
        MPI_Win_create(exposed, items * sizeof(item), 1, MPI_INFO_NULL, WORLD, &win);
        MPI_Win_get_attr(win, MPI_WIN_BASE, &base, &found);
        CHECK(found && base == exposed);
        return;
    }
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Win_attach(win, exposed, items * sizeof(item));
    MPI_Get_address(exposed, &target_base);
    MPI_Sendrecv_replace(&target_base, 1, MPI_AINT, left, 0, right, 0, WORLD, MPI_STATUS_IGNORE);
}

static void close_window(void)
{
    MPI_Barrier(WORLD);
    if (variant / SYNCS == DYNAMIC)
        MPI_Win_detach(win, exposed);
    MPI_Win_free(&win);
}

static MPI_Group group_of(int member)
{
    MPI_Group world, one;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &member, &one);
    MPI_Group_free(&world);
    return one;
}

/* The owner reads or writes its memory between epochs, as a kernel would. */
static void as_owner(void (*action)(const void *))
{
    if (SYNC >= LOCK)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
    action(exposed);
    if (SYNC >= LOCK)
        MPI_Win_unlock(rank, win);
    MPI_Barrier(WORLD);
}

static void begin_epoch(void)
{
    if (SYNC == FENCE) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    } else if (SYNC == POST_AND_START) {
        MPI_Group origin = group_of(left), target = group_of(right);
        MPI_Win_post(origin, 0, win);
        MPI_Win_start(target, 0, win);
        MPI_Group_free(&origin);
        MPI_Group_free(&target);
    } else if (SYNC == LOCK) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, win);
    } else {
        MPI_Win_lock_all(0, win);
    }
}

/* Ends the epoch, and looks at `result`, if there is one, before any further call. */
static void end_epoch(const item *result)
{
    if (SYNC == FENCE)
        MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    else if (SYNC == POST_AND_START)
        MPI_Win_complete(win);
    else if (SYNC == LOCK)
        MPI_Win_unlock(right, win);
    else
        MPI_Win_unlock_all(win);
    if (result)
        look(result);
    if (SYNC == POST_AND_START)
        MPI_Win_wait(win);
    if (SYNC >= LOCK)
        MPI_Barrier(WORLD);
    as_owner(look);
}

/* The owner writes before each epoch, so a copy of the window that MPI kept would be stale. */
SCENARIO(each_access_has_its_effect, MEDIUM, VARIANTS)
{
    item *out = buffer(SOURCE, n), *in = buffer(SOURCE, 3 * n);
    open_window(6 * n);
    for (int epoch = 0; epoch < 2; epoch++) {
        as_owner(refill);
        begin_epoch();
        MPI_Put(out, n, ITEM, right, at(0), n, ITEM, win);
        MPI_Get(in, n, ITEM, right, at(n), n, ITEM, win);
        MPI_Accumulate(out, n, ITEM, right, at(2 * n), n, ITEM, MPI_SUM, win);
        MPI_Accumulate(out, n, ITEM, right, at(2 * n), n, ITEM, MPI_SUM, win);
        MPI_Get_accumulate(out, n, ITEM, in + n, n, ITEM, right, at(3 * n), n, ITEM, MPI_BXOR, win);
        MPI_Get_accumulate(NULL, n, MPI_DATATYPE_NULL, in + 2 * n, n, ITEM, right, at(4 * n), n,
                           ITEM, MPI_NO_OP, win);
        end_epoch(in);
    }
    close_window();
}

static void store_answer(const void *window)
{
    copy((item *)window, &(item){42}, sizeof(item));
}

SCENARIO(atomics_return_the_old_value, SHORT, VARIANTS)
{
    item *out = buffer(SOURCE, 1), *expected = buffer(SINK, 1), *in = buffer(SOURCE, 4);
    open_window(4 + n);
    as_owner(store_answer);
    store_answer(expected);
    begin_epoch();
    MPI_Compare_and_swap(out, expected, in, ITEM, right, at(0), win);
    MPI_Compare_and_swap(out, expected, in + 1, ITEM, right, at(1), win);
    MPI_Fetch_and_op(out, in + 2, ITEM, right, at(2), MPI_SUM, win);
    MPI_Fetch_and_op(NULL, in + 3, ITEM, right, at(3), MPI_NO_OP, win);
    end_epoch(in);
    close_window();
}

SCENARIO(both_sides_keep_their_gaps, MEDIUM, VARIANTS)
{
    int rows = n / 100 + 1, width = n < 100 ? n : 100, span = rows * (width + 2);
    item *out = buffer(SOURCE, span), *in = buffer(SOURCE, span);
    MPI_Datatype here, there;
    MPI_Type_vector(rows, width, width + 1, ITEM, &here);
    MPI_Type_vector(rows, width, width + 2, ITEM, &there);
    MPI_Type_commit(&here);
    MPI_Type_commit(&there);
    open_window(3 * span);
    begin_epoch();
    MPI_Put(out, 1, here, right, at(0), 1, there, win);
    MPI_Get(in, 1, here, right, at(span), 1, there, win);
    MPI_Accumulate(out, 1, here, right, at(2 * span), 1, there, MPI_MIN, win);
    MPI_Type_free(&here);
    MPI_Type_free(&there);
    end_epoch(in);
    close_window();
}

SCENARIO(requests_and_flushes_complete_inside_an_epoch, MEDIUM, 4)
{
    static int (*const flushes[])(int, MPI_Win) = {MPI_Win_flush, MPI_Win_flush_local};
    static int (*const flushes_of_all[])(MPI_Win) = {MPI_Win_flush_all, MPI_Win_flush_local_all};
    item *out = buffer(SOURCE, n), *in = buffer(SOURCE, 2 * n);
    MPI_Request requests[4];
    open_window(6 * n);
    MPI_Win_lock_all(0, win);
    MPI_Rput(out, n, ITEM, right, at(0), n, ITEM, win, &requests[0]);
    MPI_Rget(in, n, ITEM, right, at(n), n, ITEM, win, &requests[1]);
    MPI_Raccumulate(out, n, ITEM, right, at(2 * n), n, ITEM, MPI_SUM, win, &requests[2]);
    MPI_Rget_accumulate(out, n, ITEM, in + n, n, ITEM, right, at(3 * n), n, ITEM, MPI_REPLACE, win,
                        &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    look(in);
    refill(out);
    MPI_Put(out, n, ITEM, right, at(4 * n), n, ITEM, win);
    MPI_Get(in, n, ITEM, right, at(5 * n), n, ITEM, win);
    if (variant < 2)
        flushes[variant](right, win);
    else
        flushes_of_all[variant - 2](win);
    look(in);
    refill(out);
    MPI_Win_unlock_all(win);
    close_window();
}

/* All ranks add to the first, itself included. */
SCENARIO(concurrent_accumulates_all_count, LONG, 1)
{
    item *out = buffer(SOURCE, n);
    open_window(n);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    MPI_Accumulate(out, n, ITEM, 0, 0, n, ITEM, MPI_SUM, win);
    MPI_Win_unlock(0, win);
    close_window();
}

/* In the unified model a flush puts the data into the owner's memory. In the separate one, the
 * owner's MPI_Win_sync does. */
SCENARIO(the_memory_model_is_kept, MEDIUM, 1)
{
    item *out = buffer(SOURCE, n);
    int *model, found;
    open_window(n);
    MPI_Win_get_attr(win, MPI_WIN_MODEL, &model, &found);
    MPI_Win_lock_all(0, win);
    MPI_Put(out, n, ITEM, right, 0, n, ITEM, win);
    MPI_Win_flush(right, win);
    MPI_Barrier(WORLD);
    if (*model == MPI_WIN_SEPARATE)
        MPI_Win_sync(win);
    look(exposed);
    MPI_Win_unlock_all(win);
    close_window();
}

/* MPI's own windows are in shared memory, where an access is the origin's own copy. */
SCENARIO(an_allocated_window_takes_any_origin, MEDIUM, 2)
{
    item *out = buffer(SOURCE, n + 1), *in = buffer(SINK, n + 2), *base;
    (variant ? MPI_Win_allocate_shared : MPI_Win_allocate)((n + 1) * sizeof(item), sizeof(item),
                                                           MPI_INFO_NULL, WORLD, &base, &win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, win);
    MPI_Put(out, n + 1, ITEM, right, 0, n + 1, ITEM, win);
    MPI_Win_flush(right, win);
    MPI_Accumulate(out, n, ITEM, right, 0, n, ITEM, MPI_SUM, win);
    MPI_Compare_and_swap(out, out + n, in + n, ITEM, right, n, win);
    MPI_Fetch_and_op(out, in + n + 1, ITEM, right, n, MPI_SUM, win);
    MPI_Win_flush(right, win);
    MPI_Get(in, n, ITEM, right, 0, n, ITEM, win);
    MPI_Win_unlock(right, win);
    look(in);
    MPI_Win_free(&win);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(each_access_has_its_effect),
        CASE(atomics_return_the_old_value),
        CASE(both_sides_keep_their_gaps),
        CASE(requests_and_flushes_complete_inside_an_epoch),
        CASE(concurrent_accumulates_all_count),
        CASE(the_memory_model_is_kept),
        CASE(an_allocated_window_takes_any_origin),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
