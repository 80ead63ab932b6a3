/* The calls whose instructions bench/count counts, on rank 0 of two.
 *
 * usage: instructions send|receive|allreduce|iallreduce|persistent|put [threads]
 *
 * Rank 0 comes late to each call, so that it finds what it needs and counts no polling. With
 * `threads` the calls are on a communicator that a second thread has made. */
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS = 60, LATE_US = 2000 };

static MPI_Comm comm = MPI_COMM_WORLD;
static MPI_Win window;
static MPI_Request persistent_sum;
static double mine, other;
static int rank;

static void send(void)
{
    MPI_Send(&mine, 1, MPI_DOUBLE, 1 - rank, 0, comm);
}

static void receive(void)
{
    MPI_Recv(&other, 1, MPI_DOUBLE, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
}

static void allreduce(void)
{
    MPI_Allreduce(&mine, &other, 1, MPI_DOUBLE, MPI_SUM, comm);
}

static void iallreduce(void)
{
    MPI_Request request;
    MPI_Iallreduce(&mine, &other, 1, MPI_DOUBLE, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void persistent(void)
{
    MPI_Start(&persistent_sum);
    MPI_Wait(&persistent_sum, MPI_STATUS_IGNORE);
}

static void put(void)
{
    MPI_Put(&mine, 1, MPI_DOUBLE, 1 - rank, 0, 1, MPI_DOUBLE, window);
    MPI_Win_flush(1 - rank, window);
}

static const struct operation {
    const char *name;
    void (*counted)(void), (*partner)(void);
} operations[] = {
    {"send", send, receive},
    {"receive", receive, send},
    {"allreduce", allreduce, allreduce},
    {"iallreduce", iallreduce, iallreduce},
    {"persistent", persistent, persistent},
    {"put", put, put},
    {0},
};

/* Callgrind knows this function by its name. */
void count_instructions_of(void (*call)(void));
__attribute__((noinline)) void count_instructions_of(void (*call)(void))
{
    call();
}

static void *duplicate(void *unused)
{
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    return unused;
}

int main(int argc, char **argv)
{
    const struct operation *operation = operations;
    while (operation->name && (argc < 2 || strcmp(operation->name, argv[1]) != 0))
        operation++;
    if (!operation->name)
        return 2;
    int level = argc > 2 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &level);
    pthread_t second;
    if (level == MPI_THREAD_MULTIPLE && pthread_create(&second, NULL, duplicate, NULL) == 0)
        pthread_join(second, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double *memory;
    MPI_Win_allocate(sizeof *memory, sizeof *memory, MPI_INFO_NULL, MPI_COMM_WORLD, &memory,
                     &window);
    MPI_Win_lock_all(0, window);
    MPI_Allreduce_init(&mine, &other, 1, MPI_DOUBLE, MPI_SUM, comm, MPI_INFO_NULL, &persistent_sum);
    for (int round = 0; round < ROUNDS; round++) {
        if (rank == 0) {
            send();
            usleep(LATE_US);
            count_instructions_of(operation->counted);
        } else {
            receive();
            operation->partner();
        }
    }
    MPI_Request_free(&persistent_sum);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
