/* Makes each inquiry while another thread is held up inside the library, with its lock: that thread
 * has sent from a protected page, and is in the handler of the fault. */
#include "../mpi/check.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

static void *page;
static atomic_bool held_up, answered;
static MPI_Comm comm;
static MPI_Group group;
static MPI_Datatype triple;
static MPI_Status status;

static void hold_up(int signal)
{
    (void)signal;
    held_up = true;
    while (!answered)
        usleep(100);
    mprotect(page, 1, PROT_READ);
}

#define CHECK_ANSWER(call, answer, expected) \
    (CHECK_EQ(call, MPI_SUCCESS), CHECK_EQ(answer, expected))

static void *inquire(void *unused)
{
    int number;
    MPI_Aint lb, extent;
    while (!held_up)
        usleep(100);
    CHECK_ANSWER(MPI_Comm_rank(WORLD, &number), number, 0);
    CHECK_ANSWER(MPI_Comm_size(comm, &number), number, 1);
    CHECK_ANSWER(MPI_Comm_test_inter(comm, &number), number, 0);
    CHECK_ANSWER(MPI_Topo_test(comm, &number), number, MPI_UNDEFINED);
    CHECK_ANSWER(MPI_Group_rank(group, &number), number, 0);
    CHECK_ANSWER(MPI_Group_size(group, &number), number, 1);
    CHECK_ANSWER(MPI_Type_size(triple, &number), number, 3);
    CHECK_ANSWER(MPI_Type_get_extent(triple, &lb, &extent), extent, 3);
    CHECK_ANSWER(MPI_Type_get_true_extent(triple, &lb, &extent), lb, 0);
    CHECK_ANSWER(MPI_Get_count(&status, triple, &number), number, 2);
    CHECK_ANSWER(MPI_Get_elements(&status, triple, &number), number, 6);
    CHECK_ANSWER(MPI_Test_cancelled(&status, &number), number, 0);
    CHECK_ANSWER(MPI_Get_address(page, &lb), lb, (MPI_Aint)page);
    CHECK(MPI_Wtime() >= 0);
    answered = true;
    return unused;
}

int main(int argc, char **argv)
{
    int provided;
    char bytes[6];
    pthread_t thread;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_group(comm, &group);
    MPI_Type_contiguous(3, MPI_CHAR, &triple);
    MPI_Sendrecv("bytes", 6, MPI_CHAR, 0, 0, bytes, 6, MPI_CHAR, 0, 0, comm, &status);
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = hold_up}, NULL);
    CHECK(pthread_create(&thread, NULL, inquire, NULL) == 0);
    MPI_Sendrecv(page, 6, MPI_CHAR, 0, 0, bytes, 6, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE);
    pthread_join(thread, NULL);
    MPI_Type_free(&triple);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    puts("answered");
}
