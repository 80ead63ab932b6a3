/* neighbours [MIB]: uses all that rests on shared memory, and checks the results. Each rank's
 * window has MIB MiB. Rank 0 prints how many ranks MPI_COMM_TYPE_SHARED gives each. */
#include "check.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { COUNT = 1 << 16, ROUNDS = 10, MOST_RANKS = 256 };

/* At the same address in every rank, if the kernel does not shuffle those. */
static int out[COUNT], in[COUNT];

static void pass_long_messages(void)
{
    int previous = (rank + size - 1) % size;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < COUNT; i++)
            out[i] = i + round + rank;
        MPI_Sendrecv(out, COUNT, MPI_INT, (rank + 1) % size, 0, in, COUNT, MPI_INT, previous, 0,
                     WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < COUNT; i++)
            CHECK(in[i] == i + round + previous);
        MPI_Allreduce(out, in, COUNT, MPI_INT, MPI_MAX, WORLD);
        for (int i = 0; i < COUNT; i++)
            CHECK(in[i] == i + round + size - 1);
    }
}

static void count_in_allocated_window(MPI_Aint bytes)
{
    int *mine, next = (rank + 1) % size;
    MPI_Win win;
    MPI_Win_allocate(bytes, sizeof *mine, MPI_INFO_NULL, WORLD, &mine, &win);
    mine[0] = mine[1] = 0;
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, win);
    MPI_Accumulate(&(int){1}, 1, MPI_INT, 0, 1, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_fence(0, win);
    CHECK(mine[0] == (rank + size - 1) % size && mine[1] == (rank == 0 ? size : 0));
    MPI_Win_free(&win);
}

/* Returns how many ranks share it. */
static int read_shared_window(void)
{
    int count, place, unit, *mine, *first;
    MPI_Comm comm;
    MPI_Win win;
    MPI_Aint bytes;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    MPI_Comm_size(comm, &count);
    MPI_Comm_rank(comm, &place);
    MPI_Win_allocate_shared(sizeof *mine, sizeof *mine, MPI_INFO_NULL, comm, &mine, &win);
    MPI_Win_shared_query(win, 0, &bytes, &unit, &first);
    *mine = place + 1;
    MPI_Win_fence(0, win);
    for (int i = 0; i < count; i++)
        CHECK(first[i] == i + 1);
    MPI_Win_free(&win);
    MPI_Comm_free(&comm);
    return count;
}

int main(int argc, char **argv)
{
    static int counts[MOST_RANKS];
    struct rlimit before, after;
    getrlimit(RLIMIT_AS, &before);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    CHECK(size <= MOST_RANKS);
    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, WORLD);
    pass_long_messages();
    count_in_allocated_window((MPI_Aint)(argc > 1 ? strtol(argv[1], NULL, 10) : 1) << 20);
    MPI_Gather(&(int){read_shared_window()}, 1, MPI_INT, counts, 1, MPI_INT, 0, WORLD);
    for (int i = 0; i < size && rank == 0; i++)
        printf("%d%c", counts[i], i + 1 < size ? ' ' : '\n');
    int file = open("/dev/null", O_RDONLY); /* The library has left the program a descriptor. */
    CHECK(file >= 0 && close(file) == 0);
    CHECK(getrlimit(RLIMIT_AS, &after) == 0 && after.rlim_cur == before.rlim_cur);
    return MPI_Finalize();
}
