/* The soak's program for links that break: unbroken SEED
 *
 * It takes steps until there is a file "stop", and checks that every message arrives once and in
 * order. Each rank prints "RANK STEP" for each step, so that its output can be checked too. */
#include "check.h"

#include <unistd.h>

enum { MOST_COUNT = 300000, BURST = 4 };

static int in[MOST_COUNT], out[BURST][MOST_COUNT];
static int sent, received; /* Messages in the ring so far. */

/* The length of the ring's nth message. Each protocol gets its share. */
static int count_of(int seed, int nth)
{
    static const int counts[] = {1, 5, 300, 2, 5000, 1, 40000, 20, 3, MOST_COUNT, 1};
    return counts[(unsigned)(seed + 7 * nth) % LENGTH(counts)];
}

static void start_send(int seed, int *data, MPI_Request *request)
{
    int count = count_of(seed, ++sent);
    for (int i = 0; i < count; i++)
        data[i] = sent + i + 1000 * rank;
    (sent % 5 ? MPI_Isend : MPI_Issend)(data, count, MPI_INT, (rank + 1) % size, 0, WORLD, request);
}

static void receive(int seed)
{
    int previous = (rank + size - 1) % size, count;
    MPI_Status status;
    MPI_Recv(in, MOST_COUNT, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK_EQ(count, count_of(seed, ++received));
    for (int i = 0; i < count; i++)
        CHECK_EQ(in[i], received + i + 1000 * previous);
}

static void ring(int seed)
{
    MPI_Request requests[BURST];
    for (int i = 0; i < BURST; i++)
        start_send(seed, out[i], &requests[i]);
    for (int i = 0; i < BURST; i++)
        receive(seed);
    MPI_Waitall(BURST, requests, MPI_STATUSES_IGNORE);
}

/* An addition that was lost or repeated shows in the next one's result. */
static void add_everywhere(MPI_Win window, int step)
{
    for (int target = 0; target < size; target++) {
        int before;
        MPI_Fetch_and_op(&(int){1}, &before, MPI_INT, target, rank, MPI_SUM, window);
        MPI_Win_flush(target, window);
        CHECK_EQ(before, step);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    int seed = (int)strtol(argv[1], NULL, 10), *counters;
    MPI_Win window;
    MPI_Win_allocate((MPI_Aint)(size * sizeof(int)), sizeof(int), MPI_INFO_NULL, WORLD, &counters,
                     &window);
    memset(counters, 0, size * sizeof(int));
    MPI_Barrier(WORLD);
    MPI_Win_lock_all(0, window);
    for (int step = 0, stop = 0; !stop; step++) {
        printf("%d %d\n", rank, step);
        ring(seed);
        add_everywhere(window, step);
        int sums[] = {step + rank, rank == 0 && access("stop", F_OK) == 0};
        MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_INT, MPI_SUM, WORLD);
        CHECK_EQ(sums[0], size * step + size * (size - 1) / 2);
        stop = sums[1];
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    ring(seed);
    printf("%d end\n", rank);
    return MPI_Finalize();
}
