/* Times 200 rounds of lock, update and unlock on a created window, whose target is elsewhere. Then
 * measures what an open window costs a rank that sleeps.
 *
 * usage: mpirun -np 2 passive */
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 200 };
enum absence { COMPUTING, SLEEPING, IN_A_BARRIER };

static atomic_int count;

static double update(MPI_Win window)
{
    int one = 1;
    double start = MPI_Wtime();
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
        MPI_Accumulate(&one, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_SUM, window);
        MPI_Win_unlock(1, window);
    }
    return MPI_Wtime() - start;
}

static void stay_away(enum absence absence)
{
    while (absence != IN_A_BARRIER && atomic_load(&count) < ROUNDS * ((int)absence + 1))
        if (absence == SLEEPING)
            usleep(50000);
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"computing", "sleeping", "in a barrier"};
    int rank;
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_create(&count, sizeof count, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (enum absence absence = COMPUTING; absence <= IN_A_BARRIER; absence++) {
        if (rank == 0)
            printf("%d rounds, target %-12s %8.2f ms\n", ROUNDS, names[absence],
                   1e3 * update(window));
        else if (rank == 1)
            stay_away(absence);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    clock_t before = clock();
    sleep(1);
    if (rank == 1)
        printf("idle with an open window        %8.2f %% of a core\n",
               100.0 * (double)(clock() - before) / CLOCKS_PER_SEC);
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}
