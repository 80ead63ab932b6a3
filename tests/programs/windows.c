/* Does with windows what its first argument says. */
#include "rma/windows.h"

#include <signal.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

static int dies_in_shmat;

/* The library's call lands here, between making a segment and marking it for removal. */
void *shmat(int shmid, const void *shmaddr, int shmflg)
{
    if (dies_in_shmat)
        raise(SIGKILL);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (void *)syscall(SYS_shmat, shmid, shmaddr, shmflg);
}

static MPI_Win leave_open(enum flavour flavour, MPI_Aint bytes)
{
    struct window window = open_window(flavour, bytes);
    free(window.starts);
    return window.win;
}

/* Makes shared windows of so many bytes for each rank, and writes all of them. */
static void fill(const char *bytes, const char *count)
{
    for (long left = strtol(count, NULL, 10); left > 0; left--)
        leave_open(SHARED, strtol(bytes, NULL, 10));
}

/* Rank 0 stays in its epochs until its input ends. Rank 1 waits for one of the locks. */
static void hold_epochs(void)
{
    MPI_Win locked = leave_open(CREATED, 8), posted = leave_open(ALLOCATED, 8);
    MPI_Win_set_name(locked, "grid");
    if (rank == 0) {
        MPI_Win_lock_all(0, locked);
        MPI_Put(&rank, 1, MPI_INT, 1, 0, 1, MPI_INT, locked);
        MPI_Win_post(group_of(1), 0, posted);
    }
    MPI_Barrier(WORLD);
    if (rank == 0) {
        while (getchar() != EOF)
            continue;
        MPI_Win_unlock_all(locked);
        MPI_Win_wait(posted);
    } else {
        MPI_Win_start(group_of(0), 0, posted);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, locked);
        MPI_Win_unlock(0, locked);
        MPI_Win_complete(posted);
    }
}

static void add_exclusively(const struct window *window)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, window->win);
    MPI_Accumulate(&(int){1}, 1, MPI_INT, 2, window->starts[2], 1, MPI_INT, MPI_SUM, window->win);
    MPI_Win_unlock(2, window->win);
}

static int read_cell(const struct window *window)
{
    int value;
    MPI_Get(&value, 1, MPI_INT, 2, window->starts[2], 1, MPI_INT, window->win);
    MPI_Win_flush(2, window->win);
    return value;
}

/* Rank 0 keeps its shared lock until rank 1 has had many. The others ask for exclusive ones. */
static void meet_under_shared_locks(const struct window *window)
{
    if (rank == 0) {
        MPI_Win_lock_all(0, window->win);
        read_cell(window);
    }
    MPI_Barrier(WORLD);
    if (rank > 1)
        add_exclusively(window);
    /* Nothing tells when a request has joined the queue. If one is late, the test is easier. */
    if (rank == 1)
        usleep(50000);
    for (int round = 0; rank == 1 && round < 100; round++) {
        MPI_Win_lock_all(0, window->win);
        CHECK_EQ(read_cell(window), 0);
        MPI_Win_unlock_all(window->win);
    }
    if (rank == 1)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
    if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(read_cell(window), 0);
        MPI_Win_unlock_all(window->win);
    }
    MPI_Barrier(WORLD);
    CHECK_EQ(*(int *)window->base, rank == 2 ? size - 2 : 0);
}

/* Ranks 0 and 1 hold shared locks in overlapping epochs, until they see the others' writes. */
static void read_in_long_epochs(const struct window *window)
{
    enum { EPOCH_US = 300000 };
    usleep(rank == 0 ? 0 : rank == 1 ? EPOCH_US / 2 : EPOCH_US / 4);
    if (rank > 1)
        add_exclusively(window);
    for (int writes = 0; rank < 2 && writes < size - 2;) {
        MPI_Win_lock_all(0, window->win);
        writes = read_cell(window);
        usleep(writes < size - 2 ? EPOCH_US : 0);
        CHECK_EQ(read_cell(window), writes);
        MPI_Win_unlock_all(window->win);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (strcmp(argv[1], "fill") == 0) {
        fill(argv[2], argv[3]);
    } else if (strcmp(argv[1], "hold") == 0) {
        hold_epochs();
    } else if (strcmp(argv[1], "meet") == 0) {
        on_each_flavour(sizeof(int), meet_under_shared_locks);
    } else if (strcmp(argv[1], "long-epochs") == 0) {
        on_each_flavour(sizeof(int), read_in_long_epochs);
    } else if (strcmp(argv[1], "die-making") == 0) {
        dies_in_shmat = 1;
        leave_open(ALLOCATED, 4096);
    } else if (strcmp(argv[1], "die-using") == 0) {
        leave_open(ALLOCATED, 4096);
        if (rank == 0)
            raise(SIGKILL);
    }
    MPI_Finalize();
    return 0;
}
