/* One thread is stopped in the middle of an MPI call, and so keeps that call's lock. Another must
 * still get through to the other rank, on a communicator of its own. */
#include "check.h"

#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 64 << 10, ROUNDS = 20, LONG_COUNT = 50000 };

static MPI_Comm own, others;
static char *page;
static sem_t stopped, released;

static void stop_until_released(int signal)
{
    (void)signal;
    sem_post(&stopped);
    sem_wait(&released);
    mprotect(page, PAGE_BYTES, PROT_READ);
}

static void *stop_in_a_send(void *unused)
{
    MPI_Sendrecv(page, 1, MPI_CHAR, rank, 0, &(char){0}, 1, MPI_CHAR, rank, 0, others,
                 MPI_STATUS_IGNORE);
    return unused;
}

static void *stop_with_the_librarys_lock(void *unused)
{
    MPI_Pack(page, 1, MPI_CHAR, &(char){0}, 1, &(int){0}, WORLD);
    return unused;
}

static void communicate(void)
{
    static int out[LONG_COUNT], in[LONG_COUNT];
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request requests[2];
        MPI_Message message;
        int sum;
        out[0] = round + rank;
        MPI_Isend(out, round % 2 ? LONG_COUNT : 1, MPI_INT, 1 - rank, 0, own, &requests[0]);
        MPI_Iallreduce(&round, &sum, 1, MPI_INT, MPI_SUM, own, &requests[1]);
        MPI_Mprobe(1 - rank, 0, own, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(in, LONG_COUNT, MPI_INT, &message, MPI_STATUS_IGNORE);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK(in[0] == round + 1 - rank && sum == 2 * round);
        MPI_Allreduce(out, &sum, 1, MPI_INT, MPI_SUM, own);
        CHECK_EQ(sum, 2 * round + 1);
    }
}

static void communicate_beside(void *(*stop)(void *unused))
{
    MPI_Comm_dup(WORLD, &own);
    MPI_Comm_dup(WORLD, &others);
    communicate(); /* An engine's first requests come from the library. */
    page = mmap(NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = stop_until_released}, NULL);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, stop, NULL) == 0);
    sem_wait(&stopped);
    communicate();
    sem_post(&released);
    pthread_join(thread, NULL);
    MPI_Comm_free(&own);
    MPI_Comm_free(&others);
}

static void beside_another_communicator(void)
{
    communicate_beside(stop_in_a_send);
}

static void beside_the_rest_of_the_library(void)
{
    communicate_beside(stop_with_the_librarys_lock);
}

int main(int argc, char **argv)
{
    sem_init(&stopped, 0, 0);
    sem_init(&released, 0, 0);
    static const struct test_case cases[] = {CASE(beside_another_communicator),
                                             CASE(beside_the_rest_of_the_library)};
    return run_cases_threaded(argc, argv, cases, LENGTH(cases), MPI_THREAD_MULTIPLE);
}
