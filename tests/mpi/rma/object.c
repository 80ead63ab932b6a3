/* A window's memory, attributes, hints, name and error handler.
 * ranks: 3
 * rpi: usysv tcp */
#include "rma/windows.h"

static void *attribute_of(MPI_Win win, int key)
{
    void *value;
    int found;
    MPI_Win_get_attr(win, key, &value, &found);
    CHECK(found);
    return value;
}

static void describe(const struct window *window)
{
    static const int flavours[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_CREATE,
                                   MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC,
                                   MPI_WIN_FLAVOR_SHARED};
    int dynamic = window->flavour == DYNAMIC, members;
    CHECK(attribute_of(window->win, MPI_WIN_BASE) == (dynamic ? MPI_BOTTOM : window->base));
    CHECK_EQ(*(MPI_Aint *)attribute_of(window->win, MPI_WIN_SIZE), dynamic ? 0 : 24);
    CHECK_EQ(*(int *)attribute_of(window->win, MPI_WIN_DISP_UNIT), 1);
    CHECK_EQ(*(int *)attribute_of(window->win, MPI_WIN_CREATE_FLAVOR), flavours[window->flavour]);
    CHECK_EQ(*(int *)attribute_of(window->win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    CHECK(MPI_Win_fromint(MPI_Win_toint(window->win)) == window->win);
    MPI_Group group;
    MPI_Win_get_group(window->win, &group);
    MPI_Group_size(group, &members);
    CHECK_EQ(members, size);
    MPI_Group_free(&group);
}

static void a_window_describes_itself(void)
{
    on_each_flavour(24, describe);
}

static int count_deletion(MPI_Win win, int key, void *value, void *state)
{
    (void)key, (void)state;
    *(int *)value += *(int *)attribute_of(win, MPI_WIN_DISP_UNIT);
    return MPI_SUCCESS;
}

static void attributes_are_deleted_while_the_window_works(void)
{
    struct window window = open_window(CREATED, 4);
    int key, deletions = 0, found;
    void *value;
    MPI_Win_create_keyval(MPI_WIN_DUP_FN, count_deletion, &key, NULL);
    MPI_Win_set_attr(window.win, key, &deletions);
    CHECK(attribute_of(window.win, key) == &deletions);
    MPI_Win_delete_attr(window.win, key);
    MPI_Win_get_attr(window.win, key, &value, &found);
    CHECK(!found && deletions == 1);
    MPI_Win_set_attr(window.win, key, &deletions);
    MPI_Win_free_keyval(&key);
    close_window(&window);
    CHECK_EQ(deletions, 2);
}

static MPI_Win handled_win;
static int handled_code;

static void note_error(MPI_Win *win, int *code, ...)
{
    handled_win = *win;
    handled_code = *code;
}

static void errors_go_to_the_windows_handler_and_give_its_name(void)
{
    struct window window = open_window(ALLOCATED, 4);
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Errhandler handler;
    MPI_Win_get_errhandler(window.win, &handler);
    CHECK(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Win_create_errhandler(note_error, &handler);
    MPI_Win_set_errhandler(window.win, handler);
    MPI_Errhandler_free(&handler);
    MPI_Win_get_name(window.win, name, &length);
    CHECK_EQ(length, 0);
    MPI_Win_set_name(window.win, "grid ");
    MPI_Win_get_name(window.win, name, &length);
    CHECK(length == 4 && strcmp(name, "grid") == 0);
    MPI_Win_unlock(0, window.win);
    CHECK(handled_win == window.win);
    CHECK_ERROR(handled_code, MPI_ERR_RMA_SYNC, "window grid");
    MPI_Win_call_errhandler(window.win, MPI_ERR_OTHER);
    CHECK_EQ(handled_code, MPI_ERR_OTHER);
    close_window(&window);
}

static void a_requests_error_goes_to_the_windows_handler(void)
{
    MPI_Win win, original;
    MPI_Errhandler handler;
    MPI_Request requests[3];
    int room[LENGTH(requests)];
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    original = win;
    MPI_Win_create_errhandler(note_error, &handler);
    MPI_Win_set_errhandler(win, handler);
    MPI_Errhandler_free(&handler);
    MPI_Win_lock_all(0, win);
    for (int i = 0; i < LENGTH(requests); i++)
        MPI_Rget(&room[i], 1, MPI_INT, next_rank(), 4096, 1, MPI_INT, win, &requests[i]);
    handled_win = MPI_WIN_NULL;
    MPI_Cancel(&requests[0]);
    CHECK(handled_win == win && handled_code == MPI_ERR_REQUEST);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    CHECK_ERROR(handled_code, MPI_ERR_RMA_RANGE, "has not attached");
    MPI_Waitall(1, &requests[1], (MPI_Status[1]){0});
    CHECK_ERROR(handled_code, MPI_ERR_IN_STATUS, "has not attached");
    CHECK_ERROR(MPI_Win_unlock_all(win), MPI_ERR_RMA_RANGE, "has not attached");
    MPI_Win_free(&win);
    handled_win = MPI_WIN_NULL;
    CHECK_ERROR(MPI_Wait(&requests[2], MPI_STATUS_IGNORE), MPI_ERR_RMA_RANGE, "has not attached");
    CHECK(handled_win == original);
}

static void the_null_window_has_a_name(void)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Win_get_name(MPI_WIN_NULL, name, &length);
    CHECK(length == 12 && strcmp(name, "MPI_WIN_NULL") == 0);
}

static MPI_Info info_with(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

static void check_hint(MPI_Win win, const char *key, const char *expected)
{
    char value[64] = "";
    int length = sizeof value, found;
    MPI_Info info;
    MPI_Win_get_info(win, &info);
    MPI_Info_get_string(info, key, &length, value, &found);
    CHECK(strcmp(value, expected) == 0);
    MPI_Info_free(&info);
}

static void valid_hints_can_be_read_back(void)
{
    MPI_Info info = info_with("accumulate_ordering", "rar,waw");
    MPI_Info_set(info, "accumulate_ops", "whatever");
    MPI_Info_set(info, "colour", "red");
    MPI_Win win;
    MPI_Win_create_dynamic(info, WORLD, &win);
    check_hint(win, "accumulate_ordering", "rar,waw");
    check_hint(win, "accumulate_ops", "same_op_no_op");
    check_hint(win, "colour", "");
    check_hint(win, "no_locks", "false");
    MPI_Info_set(info, "no_locks", "true");
    MPI_Win_set_info(win, info);
    check_hint(win, "no_locks", "true");
    MPI_Info_free(&info);
    MPI_Win_free(&win);
}

static char *part_of(MPI_Win win, int owner, MPI_Aint expected_bytes)
{
    MPI_Aint bytes;
    int unit;
    char *base;
    MPI_Win_shared_query(win, owner, &bytes, &unit, &base);
    CHECK_EQ(bytes, expected_bytes);
    return base;
}

/* Rank r has 3 * r bytes, so rank 0 has none. */
static void spaces_around_a_hint_do_not_count(void)
{
    MPI_Info info = info_with("accumulate_ordering", " rar , waw ");
    MPI_Info_set(info, "same_size", " true ");
    MPI_Info_set(info, "no_locks", "true,false");
    MPI_Info_set(info, "mpi_minimum_memory_alignment", " 8192 ");
    char *mine;
    MPI_Win win;
    MPI_Win_allocate(1, 1, info, WORLD, &mine, &win);
    CHECK_EQ((uintptr_t)mine % 8192, 0);
    check_hint(win, "accumulate_ordering", "rar,waw");
    check_hint(win, "same_size", "true");
    check_hint(win, "no_locks", "false");
    MPI_Win_free(&win);
    MPI_Info_free(&info);
}

static void share(MPI_Info info, int contiguous)
{
    MPI_Win win;
    char *mine;
    MPI_Win_allocate_shared(3L * rank, 1, info, WORLD, &mine, &win);
    CHECK(part_of(win, rank, 3L * rank) == (rank > 0 || contiguous ? mine : NULL));
    CHECK(part_of(win, MPI_PROC_NULL, 3) == part_of(win, 1, 3));
    CHECK_EQ(part_of(win, 2, 6) == part_of(win, 1, 3) + 3, contiguous);
    memset(mine, 'a' + rank, 3UL * rank);
    MPI_Win_fence(0, win);
    CHECK(memcmp(part_of(win, 1, 3), "bbb", 3) == 0 &&
          memcmp(part_of(win, 2, 6), "cccccc", 6) == 0);
    MPI_Win_free(&win);
}

static void a_shared_window_is_contiguous_unless_told_otherwise(void)
{
    MPI_Info apart = info_with("alloc_shared_noncontig", "true");
    if (on_one_node()) {
        share(MPI_INFO_NULL, 1);
        share(apart, 0);
    } else {
        MPI_Win win;
        void *base;
        expect_errors();
        CHECK_ERROR(MPI_Win_allocate_shared(8, 1, apart, WORLD, &base, &win), MPI_ERR_RMA_SHARED,
                    "another node");
    }
    MPI_Info_free(&apart);
}

static void a_created_window_shares_no_memory(void)
{
    struct window window = open_window(CREATED, 8);
    CHECK(part_of(window.win, next_rank(), 0) == NULL);
    /* This means rank 0's memory, even where only the caller's own can be reached. */
    CHECK(part_of(window.win, MPI_PROC_NULL, rank == 0 ? 8 : 0) == (rank ? NULL : window.base));
    close_window(&window);
}

static void allocated_memory_has_the_alignment_asked_for(void)
{
    MPI_Info info = info_with("mpi_minimum_memory_alignment", "65536");
    MPI_Win win;
    int *mine;
    MPI_Win_allocate(sizeof(int), 1, info, WORLD, &mine, &win);
    CHECK_EQ((uintptr_t)mine % 65536, 0);
    check_hint(win, "mpi_minimum_memory_alignment", "65536");
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, next_rank(), 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    CHECK_EQ(*mine, previous_rank());
    MPI_Win_free(&win);
    MPI_Info_free(&info);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(a_window_describes_itself),
        CASE(attributes_are_deleted_while_the_window_works),
        CASE(errors_go_to_the_windows_handler_and_give_its_name),
        CASE(a_requests_error_goes_to_the_windows_handler),
        CASE(the_null_window_has_a_name),
        CASE(valid_hints_can_be_read_back),
        CASE(spaces_around_a_hint_do_not_count),
        CASE(a_shared_window_is_contiguous_unless_told_otherwise),
        CASE(a_created_window_shares_no_memory),
        CASE(allocated_memory_has_the_alignment_asked_for),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
