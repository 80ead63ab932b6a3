/* Two ranks in which no message moves, though no deadlock can be proved. Each scenario goes on
 * until it is killed. Those that start with "busy" have work to do, and are no standstills. */
#include "tests/programs/scenario.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum { NAP_US = 20000 };

static sem_t never_posted;

static void *sleep_for_ever(void *unused)
{
    sem_wait(&never_posted);
    return unused;
}

static void *nap_for_ever(void *unused)
{
    for (;;)
        usleep(1000 * NAP_US);
    return unused;
}

static void receive_beside(void *(*body)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, body, NULL);
    RECEIVE(1, 1 - rank, 3);
}

static void sleeper_multiple(void)
{
    receive_beside(sleep_for_ever);
}

static void busy_timer_multiple(void)
{
    receive_beside(nap_for_ever);
}

static void asleep_outside(void)
{
    if (rank == 0)
        sleep_for_ever(NULL);
    RECEIVE(1, 0, 3);
}

static void tight_test(void)
{
    MPI_Request request;
    if (rank == 1) {
        SEND(1, 0, 4);
        RECEIVE(1, 0, 3);
    }
    MPI_Irecv(numbers, 1, MPI_INT, 1, 3, WORLD, &request);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void probe_between(int steps)
{
    for (int found = 0; !found; usleep(NAP_US)) {
        MPI_Comm_rank(WORLD, &rank);
        MPI_Iprobe(1 - rank, 3, WORLD, &found, MPI_STATUS_IGNORE);
        for (volatile int step = 0; step < steps; step++)
            continue;
    }
}

static void napping_probe(void)
{
    probe_between(0);
}

static void busy_probe(void)
{
    probe_between(rank == 0 ? 3000000 : 0);
}

static void busy_peer(void)
{
    if (rank == 0)
        await_test();
    probe_between(0);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(sleeper_multiple),    CASE(asleep_outside), CASE(tight_test), CASE(napping_probe),
        CASE(busy_timer_multiple), CASE(busy_probe),     CASE(busy_peer),
    };
    (void)argc;
    sem_init(&never_posted, 0, 0);
    return play(argv, cases, LENGTH(cases), true);
}
