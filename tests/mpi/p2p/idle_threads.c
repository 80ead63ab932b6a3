/* Threads that wait for nothing sleep through the messages of others, and wake for their own.
 * Each engine has a thread that watches for the others, so this keeps to two engines.
 *
 * rpi: all
 * ssi: rpi_side_engines=1 */
#include "check.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

enum { THREADS = 16, TRIPS = 50, MOST_ROUNDS = 200 };

/* One thread watches for the others, and that job may change hands. */
enum { MOST_BYSTANDERS = 3 };

static struct idler {
    pthread_t thread;
    _Atomic pid_t id;
    MPI_Comm comm;
    enum { IN_RECV, IN_PROBE, IN_WAITANY, IN_BARRIER, WAYS } way;
    long switches;
} idlers[THREADS];

static void *wait_for_release(void *argument)
{
    struct idler *idler = argument;
    int number = -1, index;
    idler->id = gettid();
    if (idler->way == IN_PROBE)
        MPI_Probe(MPI_ANY_SOURCE, 0, idler->comm, MPI_STATUS_IGNORE);
    if (idler->way == IN_BARRIER)
        MPI_Barrier(idler->comm);
    if (idler->way == IN_WAITANY) {
        MPI_Request request;
        MPI_Irecv(&number, 1, MPI_INT, 1, 0, idler->comm, &request);
        MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(&number, 1, MPI_INT, 1, 0, idler->comm, MPI_STATUS_IGNORE);
    }
    CHECK_EQ(number, idler - idlers);
    return NULL;
}

/* Rank 0 has the threads. */
static void start_idlers(void)
{
    for (int i = 0; i < THREADS; i++) {
        idlers[i] = (struct idler){.way = i % WAYS};
        MPI_Comm_dup(WORLD, &idlers[i].comm);
        /* A communicator moves to the collectives in shared memory once it has been used enough. */
        for (int turn = 0; idlers[i].way == IN_BARRIER && turn < TRIPS; turn++)
            MPI_Barrier(idlers[i].comm);
    }
    for (int i = 0; i < THREADS && rank == 0; i++) {
        CHECK(pthread_create(&idlers[i].thread, NULL, wait_for_release, &idlers[i]) == 0);
        while (!idlers[i].id)
            usleep(100);
    }
}

static void release(int i)
{
    if (rank == 0) {
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
        pthread_join(idlers[i].thread, NULL);
        idlers[i].id = 0;
    } else {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        if (idlers[i].way == IN_BARRIER)
            MPI_Barrier(idlers[i].comm);
        MPI_Send(&i, 1, MPI_INT, 0, 0, idlers[i].comm);
    }
    MPI_Comm_free(&idlers[i].comm);
}

/* Whether the thread is awake, or has been since the last look. */
static bool has_run(struct idler *idler)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/self/task/%d/status", idler->id);
    FILE *status = fopen(line, "r");
    CHECK(status);
    long before = idler->switches;
    bool asleep = false;
    idler->switches = 0;
    while (fgets(line, sizeof line, status)) {
        asleep |= strstr(line, "(sleeping)") != NULL;
        if (strstr(line, "ctxt_switches:"))
            idler->switches += strtol(strchr(line, ':') + 1, NULL, 10);
    }
    fclose(status);
    return !asleep || idler->switches != before;
}

static int count_those_that_ran(void)
{
    int count = 0;
    for (int i = 0; i < THREADS; i++)
        count += idlers[i].id && has_run(&idlers[i]);
    MPI_Bcast(&count, 1, MPI_INT, 0, WORLD);
    return count;
}

static void make_round_trips(void)
{
    for (int i = 0; i < TRIPS; i++) {
        if (rank == 0)
            MPI_Send(NULL, 0, MPI_INT, 1, 1, WORLD);
        MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 1, WORLD, MPI_STATUS_IGNORE);
        if (rank == 1)
            MPI_Send(NULL, 0, MPI_INT, 0, 1, WORLD);
    }
}

/* The threads take a while to fall asleep, and must do so although messages keep coming. */
static void talk_until_they_sleep(void)
{
    int round = 0;
    do {
        CHECK(round++ < MOST_ROUNDS);
        make_round_trips();
        usleep(1000);
    } while (count_those_that_ran() > MOST_BYSTANDERS);
}

static void a_message_wakes_only_its_own_thread(void)
{
    start_idlers();
    talk_until_they_sleep();
    for (int i = THREADS - 1; i >= 0; i--) {
        make_round_trips();
        release(i);
        /* Those that had yet to fall asleep count too. */
        CHECK(count_those_that_ran() <= 2 * MOST_BYSTANDERS);
    }
}

/* The oldest is the likeliest to be watching. */
static void another_thread_watches_when_the_watcher_leaves(void)
{
    start_idlers();
    talk_until_they_sleep();
    for (int i = 0; i < THREADS; i++)
        release(i);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(a_message_wakes_only_its_own_thread),
        CASE(another_thread_watches_when_the_watcher_leaves),
    };
    return run_cases_threaded(argc, argv, cases, LENGTH(cases), MPI_THREAD_MULTIPLE);
}
