/* Puts and gets.
 * ranks: 1 3
 * rpi: all */
#include "p2p/pattern.h"
#include "rma/windows.h"

enum { MOST_BYTES = (1 << 20) + 1 };

static void move_each_length(const struct window *window)
{
    /* Either side of a tiny frame, a short answer, the cells, and a frame of tcp. */
    static const int lengths[] = {0,    1,    23,   24,    25,    255,    256,    257,
                                  2048, 2049, 4097, 32768, 32769, 262144, 262145, MOST_BYTES};
    int to = next_rank();
    unsigned char *mine = window->base;
    MPI_Win_lock_all(0, window->win);
    for (int i = 0; i < LENGTH(lengths); i++) {
        int bytes = lengths[i];
        unsigned char *out = patterned(bytes, rank + i), *in = blank(bytes);
        mine[0] = mine[1 + bytes] = GUARD;
        settle(window);
        MPI_Put(out, bytes, MPI_BYTE, to, window->starts[to] + 1, bytes, MPI_BYTE, window->win);
        MPI_Win_flush_local(to, window->win);
        memset(out, 0, bytes);
        MPI_Win_flush(to, window->win);
        MPI_Get(in, bytes, MPI_BYTE, to, window->starts[to] + 1, bytes, MPI_BYTE, window->win);
        MPI_Win_flush_local_all(window->win);
        check_pattern(in, bytes, rank + i);
        settle(window);
        CHECK_EQ(mine[0], GUARD);
        check_pattern(mine + 1, bytes, previous_rank() + i);
        free(out);
        free(in);
    }
    MPI_Win_unlock_all(window->win);
}

static void every_length_arrives_whole(void)
{
    on_each_flavour(MOST_BYTES + 2, move_each_length);
}

enum { ITEMS = 30000 };

/* The target's layout runs backwards, in pairs with a gap after each. */
static int place_of(int item)
{
    return 3 * (ITEMS / 2 - 1 - item / 2) + item % 2;
}

static void move_scattered(const struct window *window)
{
    int to = next_rank(), *places = malloc(ITEMS * sizeof(int));
    int *out = malloc(sizeof(int[2 * ITEMS])), *in = calloc(ITEMS, sizeof(int[2]));
    for (int i = 0; i < ITEMS; i++)
        places[i] = place_of(i);
    for (int i = 0; i < 2 * ITEMS; i++)
        out[i] = i % 2 ? -1 : i + rank + 1;
    MPI_Datatype spaced, scattered;
    MPI_Type_vector(ITEMS, 1, 2, MPI_INT, &spaced);
    MPI_Type_create_indexed_block(ITEMS, 1, places, MPI_INT, &scattered);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window->win);
    MPI_Put(out, 1, committed(&spaced), to, window->starts[to], 1, committed(&scattered),
            window->win);
    MPI_Win_fence(0, window->win);
    MPI_Get(in, 1, spaced, to, window->starts[to], 1, scattered, window->win);
    MPI_Type_free(&spaced); /* A pending operation keeps what it needs. */
    MPI_Type_free(&scattered);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
    const int *mine = window->base;
    for (int i = 0; i < ITEMS; i++) {
        CHECK_EQ(mine[place_of(i)], 2 * i + previous_rank() + 1);
        CHECK_EQ(mine[i / 2 * 3 + 2], 0);
    }
    for (int i = 0; i < 2 * ITEMS; i++)
        CHECK_EQ(in[i], i % 2 ? 0 : out[i]);
    free(places);
    free(out);
    free(in);
}

static void derived_types_work_on_both_sides(void)
{
    on_each_flavour(sizeof(int[ITEMS / 2 * 3]), move_scattered);
}

static void move_displaced(const struct window *window)
{
    int to = next_rank(), out[2] = {rank + 1, rank + 2};
    MPI_Datatype early;
    MPI_Type_create_hindexed_block(1, 3, (MPI_Aint[]){-8}, MPI_INT, &early);
    MPI_Win_fence(0, window->win);
    MPI_Put_c(out, 2, MPI_INT, to, window->starts[to] + 12, 1, committed(&early), window->win);
    MPI_Win_fence(0, window->win);
    int from = previous_rank();
    CHECK(memcmp(window->base, (int[]){0, from + 1, from + 2, 0}, sizeof(int[4])) == 0);
    MPI_Type_free(&early);
}

static void a_short_put_starts_at_the_types_lower_bound(void)
{
    on_each_flavour(sizeof(int[4]), move_displaced);
}

enum { SMALL_OPERATIONS = 5000 };

static void move_many_with_requests(const struct window *window)
{
    static int out[SMALL_OPERATIONS], in[SMALL_OPERATIONS];
    static MPI_Request requests[SMALL_OPERATIONS];
    int to = next_rank();
    MPI_Win_lock(MPI_LOCK_SHARED, to, 0, window->win);
    for (int i = 0; i < SMALL_OPERATIONS; i++) {
        out[i] = i + rank;
        MPI_Rput(&out[i], 1, MPI_INT, to, window->starts[to] + 4L * i, 1, MPI_INT, window->win,
                 &requests[i]);
    }
    MPI_Request_free(&requests[SMALL_OPERATIONS - 1]);
    MPI_Waitall(SMALL_OPERATIONS, requests, MPI_STATUSES_IGNORE);
    MPI_Win_flush(to, window->win);
    for (int i = 0; i < SMALL_OPERATIONS; i++) {
        in[i] = -1;
        MPI_Rget(&in[i], 1, MPI_INT, to, window->starts[to] + 4L * i, 1, MPI_INT, window->win,
                 &requests[i]);
    }
    MPI_Waitall(SMALL_OPERATIONS, requests, MPI_STATUSES_IGNORE);
    CHECK(memcmp(in, out, sizeof in) == 0);
    MPI_Win_unlock(to, window->win);
}

static void thousands_of_requests_can_be_pending(void)
{
    on_each_flavour(sizeof(int[SMALL_OPERATIONS]), move_many_with_requests);
}

static void each_rank_has_its_own_size_and_unit(void)
{
    int memory[16] = {0}, value = rank + 1;
    MPI_Win win;
    MPI_Win_create(memory, 8 + 4L * rank, 4 * (rank + 1), MPI_INFO_NULL, WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Put(&value, 1, MPI_INT, next_rank(), 1, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    for (int i = 0; i < LENGTH(memory); i++)
        CHECK_EQ(memory[i], i == rank + 1 ? previous_rank() + 1 : 0);
    MPI_Win_free(&win);
}

static void a_type_may_span_several_attachments(void)
{
    int cells[3] = {0}, out[2] = {rank + 1, rank + 2}, to = next_rank();
    MPI_Aint mine, theirs;
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Win_attach(win, &cells[2], sizeof(int));
    MPI_Win_attach(win, &cells[0], sizeof(int));
    MPI_Get_address(cells, &mine);
    MPI_Sendrecv(&mine, 1, MPI_AINT, previous_rank(), 0, &theirs, 1, MPI_AINT, to, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Datatype ends;
    MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){theirs, theirs + 8}, MPI_INT, &ends);
    MPI_Win_fence(0, win);
    MPI_Put(out, 2, MPI_INT, to, 0, 1, committed(&ends), win);
    MPI_Win_fence(0, win);
    CHECK(memcmp(cells, (int[]){previous_rank() + 1, 0, previous_rank() + 2}, sizeof cells) == 0);
    MPI_Win_detach(win, &cells[0]);
    MPI_Win_detach(win, &cells[2]);
    MPI_Type_free(&ends);
    MPI_Win_free(&win);
}

static void the_newest_attachment_at_an_address_is_detached_first(void)
{
    int cells[4];
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_EQ(MPI_Win_attach(win, cells, 0), MPI_SUCCESS);
    CHECK_EQ(MPI_Win_attach(win, cells, sizeof cells), MPI_SUCCESS);
    CHECK_EQ(MPI_Win_attach(win, cells, 0), MPI_SUCCESS);
    CHECK_EQ(MPI_Win_attach(win, &cells[1], 0), MPI_SUCCESS);
    CHECK_EQ(MPI_Win_detach(win, cells), MPI_SUCCESS);
    CHECK_ERROR(MPI_Win_attach(win, &cells[3], 1), MPI_ERR_RMA_ATTACH, "overlap");
    CHECK_EQ(MPI_Win_detach(win, cells), MPI_SUCCESS);
    CHECK_EQ(MPI_Win_attach(win, &cells[3], 1), MPI_SUCCESS);
    CHECK_EQ(MPI_Win_detach(win, cells), MPI_SUCCESS);
    CHECK_ERROR(MPI_Win_detach(win, cells), MPI_ERR_BASE, "nothing is attached");
    MPI_Win_free(&win);
}

static void the_null_process_takes_everything(void)
{
    struct window window = open_window(CREATED, 4);
    int value = 7;
    MPI_Request request;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, MPI_PROC_NULL, 0, window.win);
    MPI_Rget(&value, 1, MPI_INT, MPI_PROC_NULL, 99, 1, MPI_INT, window.win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Fetch_and_op(&rank, &value, MPI_INT, MPI_PROC_NULL, 0, MPI_SUM, window.win);
    MPI_Win_flush(MPI_PROC_NULL, window.win);
    MPI_Win_flush_all(window.win);
    MPI_Win_unlock(MPI_PROC_NULL, window.win);
    CHECK_EQ(value, 7);
    close_window(&window);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(every_length_arrives_whole),
        CASE(derived_types_work_on_both_sides),
        CASE(a_short_put_starts_at_the_types_lower_bound),
        CASE(thousands_of_requests_can_be_pending),
        CASE(each_rank_has_its_own_size_and_unit),
        CASE(a_type_may_span_several_attachments),
        CASE(the_newest_attachment_at_an_address_is_detached_first),
        CASE(the_null_process_takes_everything),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
