/* Scenarios for mpirun --profile, each with lost time that the profile must explain. A comment such
 * as "@slow" names a line for the tests. Ranks sleep where they would compute, so that the result
 * does not depend on the cores that they have. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

enum { ROUNDS = 4, DELAY_US = 60000, LONG_BYTES = 4 << 20 };

static int rank, size, last, repeats;
static char *data, *room;
static MPI_Comm duplicate;

/* The last rank is the slow one. */
static void compute(void)
{
    int ignored;
    MPI_Comm_rank(WORLD, &ignored); /* @slow */
    if (rank == last)
        usleep(DELAY_US);
}

static void allreduce(void)
{
    MPI_Allreduce(data, room, 100, MPI_DOUBLE, MPI_SUM, WORLD); /* @allreduce */
}

static void iallreduce(void)
{
    MPI_Request request;
    MPI_Iallreduce(data, room, 100, MPI_DOUBLE, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* @iallreduce */
}

/* Rank 0 waits for rank 1, which waits for rank 2, and so on. */
static void chain(void)
{
    if (rank < last)
        MPI_Recv(room, 8, MPI_BYTE, rank + 1, 7, duplicate, MPI_STATUS_IGNORE); /* @chain */
    if (rank > 0)
        MPI_Send(data, 8, MPI_BYTE, rank - 1, 7, duplicate);
}

static void any_source(void)
{
    if (rank == 0)
        MPI_Recv(room, 8, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE); /* @any_source */
    if (rank == last)
        MPI_Send(data, 8, MPI_BYTE, 0, 0, WORLD);
}

static void waitany(void)
{
    MPI_Request requests[2];
    if (rank > 0) {
        MPI_Send(data, 8, MPI_BYTE, 0, 0, WORLD);
        return;
    }
    for (int i = 0, index; i < 2; i++) {
        MPI_Irecv(room + 8 * i, 8, MPI_BYTE, last - i, 0, WORLD, &requests[i]);
        for (int done = 0; i == 1 && done < 2; done++)
            MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE); /* @waitany */
    }
}

static void polling(void)
{
    for (int found = 0; rank == 0 && !found;)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, MPI_STATUS_IGNORE); /* @polling */
    any_source();
}

static void late_receiver(void)
{
    if (rank == 0)
        MPI_Send(data, LONG_BYTES, MPI_BYTE, last, 0, WORLD); /* @late_receiver */
    if (rank == last)
        MPI_Recv(room, LONG_BYTES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void synchronous(void)
{
    if (rank == 0)
        MPI_Ssend(data, 8, MPI_BYTE, last, 0, WORLD); /* @synchronous */
    if (rank == last)
        MPI_Recv(room, 8, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static MPI_Win make_window(void)
{
    MPI_Win window;
    char *base;
    MPI_Win_allocate(100000, 1, MPI_INFO_NULL, WORLD, &base, &window);
    return window;
}

static void fence(void)
{
    MPI_Win window = make_window();
    compute();
    MPI_Win_fence(0, window); /* @fence */
    MPI_Win_free(&window);
}

/* Rank 1 is the slowest, but nobody waits for it: it is not in the communicator. */
static void bystander(void)
{
    MPI_Comm comm;
    MPI_Comm_split(WORLD, rank == 1, rank, &comm);
    if (rank == 1)
        usleep(ROUNDS * DELAY_US);
    for (int i = 0; i < ROUNDS; i++) {
        compute();
        MPI_Barrier(comm); /* @bystander */
    }
    MPI_Comm_free(&comm);
}

static void *receive_in_thread(void *tag)
{
    MPI_Recv(NULL, 0, MPI_BYTE, last, *(int *)tag, WORLD, MPI_STATUS_IGNORE); /* @threads */
    return NULL;
}

static void threads(void)
{
    static int tags[] = {1, 2};
    pthread_t receivers[2];
    for (int i = 0; i < 2; i++) {
        if (rank == 0)
            pthread_create(&receivers[i], NULL, receive_in_thread, &tags[i]);
        if (rank == last)
            MPI_Send(NULL, 0, MPI_BYTE, 0, tags[i], WORLD);
    }
    for (int i = 0; rank == 0 && i < 2; i++)
        pthread_join(receivers[i], NULL);
}

/* Both ranks are there from the start, and the message takes long. */
static void transfer(void)
{
    enum { BYTES = 64 << 20 };
    char *buffer = calloc(BYTES, 1);
    MPI_Request request;
    if (rank == 0)
        MPI_Isend(buffer, BYTES, MPI_BYTE, 1, 0, WORLD, &request);
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    else
        MPI_Recv(buffer, BYTES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE); /* @transfer */
    free(buffer);
}

/* On 3 ranks, every way of moving data, in amounts that the tests know. */
static void traffic(void)
{
    MPI_Request request;
    MPI_Win window = make_window();
    MPI_Barrier(WORLD);
    for (int i = 0; i < 20; i++)
        MPI_Bcast(data, 1000, MPI_BYTE, 1, WORLD);
    MPI_Gather(data, 300, MPI_BYTE, room, 300, MPI_BYTE, 2, WORLD);
    MPI_Alltoallv(data, (int[]){10, 20, 30}, (int[]){0, 10, 30}, MPI_BYTE, room,
                  (int[]){10 + 10 * rank, 10 + 10 * rank, 10 + 10 * rank}, (int[]){0, 30, 60},
                  MPI_BYTE, WORLD);
    MPI_Scan(data, room, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Allreduce_init(data, room, 25, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    for (int i = 0; i < repeats; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);

    MPI_Win_lock_all(0, window);
    if (rank == 0) {
        MPI_Put(data, 5000, MPI_BYTE, 1, 0, 5000, MPI_BYTE, window);
        MPI_Get(room, 700, MPI_BYTE, 2, 8, 700, MPI_BYTE, window);
        MPI_Fetch_and_op(data, room + 1000, MPI_INT, 2, 0, MPI_SUM, window);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);

    for (int bytes = 100; bytes <= 10000; bytes *= 10) {
        if (rank == 0)
            MPI_Send(data, bytes, MPI_BYTE, 2, 0, WORLD); /* @sizes */
        if (rank == 2)
            MPI_Recv(room, bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    if (rank == 0)
        return;
    if (rank == 1)
        MPI_Psend_init(data, 4, 50, MPI_BYTE, 2, 0, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(room, 4, 50, MPI_BYTE, 1, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    if (rank == 1)
        MPI_Pready_range(0, 3, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

static void exchange(MPI_Comm comm)
{
    MPI_Sendrecv(data, 800, MPI_BYTE, (rank + 1) % size, 5, room, 800, MPI_BYTE,
                 (rank + last) % size, 5, comm, MPI_STATUS_IGNORE);
}

/* More calls than a rank can keep. Rank 0 prints the kilobytes that the last nine tenths took. */
static void many(void)
{
    struct rusage early = {0}, late;
    for (int i = 0, ignored; i < repeats; i++) {
        for (int inquiry = 0; inquiry < 400 + 3 * size; inquiry++)
            MPI_Comm_size(WORLD, &ignored);
        exchange(WORLD);
        MPI_Comm_rank(WORLD, &ignored); /* @many_slow */
        if (rank == last)
            usleep(1000 + 20 * size);
        allreduce();
        if (i == repeats / 10)
            getrusage(RUSAGE_SELF, &early);
    }
    getrusage(RUSAGE_SELF, &late);
    if (rank == 0)
        printf("%ld\n", late.ru_maxrss - early.ru_maxrss);
}

/* Every other round is on a communicator that may have an engine of its own. */
static void ring(void)
{
    static int round;
    exchange(round++ % 2 ? duplicate : WORLD);
    allreduce();
}

static void forever(void)
{
    MPI_Barrier(WORLD); /* @before_forever */
    if (rank == last) {
        usleep(ROUNDS * DELAY_US);
        puts("stuck");
        fflush(stdout);
        pause();
    }
    allreduce();
}

static void deadlock(void)
{
    MPI_Recv(room, 8, MPI_BYTE, (rank + 1) % size, 0, WORLD, MPI_STATUS_IGNORE); /* @deadlock */
}

static void odd_name(void);

int main(int argc, char **argv)
{
    /* Those with rounds compute before each. */
    static const struct {
        const char *name;
        void (*run)(void);
        int rounds;
    } scenarios[] = {
        {"allreduce", allreduce, ROUNDS},
        {"iallreduce", iallreduce, ROUNDS},
        {"chain", chain, ROUNDS},
        {"any_source", any_source, ROUNDS},
        {"waitany", waitany, 1},
        {"polling", polling, ROUNDS},
        {"late_receiver", late_receiver, ROUNDS},
        {"synchronous", synchronous, ROUNDS},
        {"threads", threads, ROUNDS},
        {"ring", ring, ROUNDS},
        {"odd_name", odd_name, ROUNDS},
        {"fence", fence, 0},
        {"bystander", bystander, 0},
        {"transfer", transfer, 0},
        {"traffic", traffic, 0},
        {"many", many, 0},
        {"forever", forever, 0},
        {"deadlock", deadlock, 0},
    };
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    last = size - 1;
    repeats = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    data = calloc(LONG_BYTES, 1);
    room = calloc(LONG_BYTES, 1);
    MPI_Comm_dup(WORLD, &duplicate);
    MPI_Barrier(WORLD);
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0)
            continue;
        if (scenarios[i].rounds == 0)
            scenarios[i].run();
        for (int round = 0; round < scenarios[i].rounds; round++) {
            compute();
            scenarios[i].run();
        }
    }
    MPI_Comm_free(&duplicate);
    free(data);
    free(room);
    return MPI_Finalize();
}

#line 1 "<img src=x onerror=alert(1)><!--<script>&amp;\\\".c"
static void odd_name(void)
{
    MPI_Barrier(WORLD);
}
