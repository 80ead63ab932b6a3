/* Long puts and gets on a created window, which the kernel copies unless a container forbids that.
 *
 * ranks: 2 3
 * ssi: rpi_usysv_direct=2 | rpi_usysv_direct=1 | rpi_usysv_direct=0
 */
#include "../p2p/forbid.h"
#include "../p2p/pattern.h"
#include "windows.h"

#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

enum { SHORTEST = 256 << 10, PIECE = 512 << 10, LONGEST = 3 * PIECE + 5, START = 100 };

/* Each rank in turn is the only origin, so that its target is free to help; and then all are. */
static void put_and_get(const struct window *window, int bytes, int turn)
{
    bool is_origin = turn == rank || turn == size;
    bool is_target = turn == previous_rank() || turn == size;
    unsigned char *mine = window->base, *out = patterned(bytes, turn + rank), *in = blank(bytes);
    memset(mine, GUARD, START + bytes + 1);
    settle(window);
    if (is_origin) {
        /* Each has more room than data. */
        MPI_Put(out, bytes, MPI_BYTE, next_rank(), START, bytes + 1, MPI_BYTE, window->win);
        MPI_Win_flush(next_rank(), window->win);
        MPI_Request request;
        MPI_Rget(in, bytes + 1, MPI_BYTE, next_rank(), START, bytes, MPI_BYTE, window->win,
                 &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        check_pattern(in, bytes, turn + rank);
    }
    settle(window);
    if (is_target)
        check_pattern(mine + START, bytes, turn + previous_rank());
    CHECK_EQ(mine[START - 1], GUARD);
    free(out);
    free(in);
}

static void every_byte_arrives(void)
{
    static const int lengths[] = {SHORTEST - 1, SHORTEST, LONGEST};
    struct window window = open_window(CREATED, START + LONGEST + 1);
    MPI_Win_lock_all(0, window.win);
    for (int i = 0; i < LENGTH(lengths); i++)
        for (int turn = 0; turn <= size; turn++)
            put_and_get(&window, lengths[i], turn);
    MPI_Win_unlock_all(window.win);
    close_window(&window);
}

static void origins_share_a_target_with_types_that_start_late(void)
{
    struct window window = open_window(CREATED, START + (MPI_Aint)size * PIECE);
    MPI_Datatype late;
    MPI_Type_create_hindexed(1, (int[]){PIECE}, (MPI_Aint[]){START}, MPI_BYTE, &late);
    MPI_Type_commit(&late);
    unsigned char *out = patterned(START + PIECE, rank), *mine = window.base;
    MPI_Win_fence(0, window.win);
    MPI_Put(out, 1, late, 0, (MPI_Aint)rank * PIECE, 1, late, window.win);
    MPI_Win_fence(0, window.win);
    for (int at = 0; rank == 0 && at < size * PIECE; at++)
        CHECK_EQ(mine[START + at], pattern_at(START + at % PIECE, at / PIECE));
    free(out);
    MPI_Type_free(&late);
    close_window(&window);
}

static bool is_stopped(int pid)
{
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "r");
    CHECK(file && fscanf(file, "%*s %*s %c", &state) == 1);
    fclose(file);
    return state == 'T';
}

static bool kernel_copies(void)
{
    const char *use = getenv("LAM_MPI_SSI_rpi_usysv_direct");
    return use && strcmp(use, "2") == 0 &&
           syscall(SYS_process_vm_readv, getpid(), 0, 0, 0, 0, 0) == 0;
}

static void a_stopped_target_holds_nothing_up(void)
{
    if (!kernel_copies())
        return;
    struct window window = open_window(CREATED, LONGEST);
    int pid = getpid();
    MPI_Bcast(&pid, 1, MPI_INT, 0, WORLD);
    if (rank == 0)
        raise(SIGSTOP);
    if (rank == 1) {
        unsigned char *out = patterned(LONGEST, 1), *in = blank(LONGEST);
        while (!is_stopped(pid))
            usleep(100);
        MPI_Win_lock(MPI_LOCK_SHARED, 0, MPI_MODE_NOCHECK, window.win);
        MPI_Put(out, LONGEST, MPI_BYTE, 0, 0, LONGEST, MPI_BYTE, window.win);
        MPI_Win_flush(0, window.win);
        MPI_Get(in, LONGEST, MPI_BYTE, 0, 0, LONGEST, MPI_BYTE, window.win);
        MPI_Win_unlock(0, window.win);
        kill(pid, SIGCONT);
        check_pattern(in, LONGEST, 1);
        free(out);
        free(in);
    }
    close_window(&window);
}

static void a_rank_that_may_not_write_does_no_harm(void)
{
    if (rank == 0)
        forbid(SYS_process_vm_writev);
    every_byte_arrives();
}

static void a_rank_that_may_not_read_does_no_harm(void)
{
    if (rank == 1)
        forbid(SYS_process_vm_readv);
    every_byte_arrives();
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(every_byte_arrives),
        CASE(origins_share_a_target_with_types_that_start_late),
        CASE(a_stopped_target_holds_nothing_up),
        CASE(a_rank_that_may_not_write_does_no_harm),
        CASE(a_rank_that_may_not_read_does_no_harm),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
