/* Rank 0 reaches no safe point until its input ends. Rank 1 passes the cut all the same, and then
 * tells rank 0 how many safe points there are. With an argument, rank 0 skips them all. */
#include "check.h"

#include <glob.h>
#include <stdbool.h>
#include <unistd.h>

static bool has_cut(void)
{
    glob_t files;
    bool found = glob("saved/partial-*/rank-1", 0, NULL, &files) == 0;
    globfree(&files);
    return found;
}

int main(int argc, char **argv)
{
    int calls = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    printf("fresh %d %d\n", rank, getpid());
    fflush(stdout);
    for (int beyond = 0; rank == 1 && beyond < 100; calls++, usleep(200)) {
        MPIX_Checkpoint();
        beyond += has_cut();
    }
    if (rank == 1) {
        puts("beyond");
        fflush(stdout);
        MPI_Send(&calls, 1, MPI_INT, 0, 0, WORLD);
    } else {
        while (getchar() != EOF)
            continue;
        MPI_Recv(&calls, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
        while (argc == 1 && calls-- > 0)
            MPIX_Checkpoint();
        while (argc == 1)
            pause();
    }
    MPI_Finalize();
    return 0;
}
