/* Rank 0 stops itself, and rank 1 then sends to it and prints its process id. Once continued, rank
 * 0 stays outside MPI until standard input closes. */
#include "tests/programs/scenario.h"

#include <signal.h>
#include <unistd.h>

static bool is_stopped(int pid)
{
    char path[32], line[256] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "r");
    CHECK(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    return strstr(line, ") T ");
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    int pid = getpid();
    MPI_Bcast(&pid, 1, MPI_INT, 0, WORLD);
    if (rank == 0) {
        RECEIVE(1, 1, 0);
        raise(SIGSTOP);
        await_test();
        RECEIVE(1, 1, 0);
    } else {
        SEND(1, 0, 0);
        while (!is_stopped(pid))
            usleep(1000);
        SEND(1, 0, 0);
        printf("%d\n", pid);
    }
    return MPI_Finalize();
}
