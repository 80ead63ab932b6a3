/* misbehave HOW RANK [CODE]: that rank (or "all") ends badly, while the others wait for it. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

int main(int argc, char **argv)
{
    int rank, code = argc > 3 ? atoi(argv[3]) : 0;
    const char *how = argv[1];
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    int is_all = strcmp(argv[2], "all") == 0;
    if (strcmp(how, "before-init") == 0 && (is_all || strcmp(argv[2], getenv("LAMRANK")) == 0))
        return code;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int is_culprit = is_all || atoi(argv[2]) == rank;
    MPI_Barrier(MPI_COMM_WORLD);
    if (strcmp(how, "after-finalize") == 0) {
        MPI_Finalize();
        return is_culprit ? code : 0;
    }
    if (!is_culprit)
        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("last words of rank %d\n", rank);
    if (strcmp(how, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, code);
    if (strcmp(how, "bad-call") == 0)
        MPI_Send(NULL, 0, MPI_INT, code, 0, MPI_COMM_WORLD);
    if (strcmp(how, "signal") == 0) {
        fflush(stdout);
        signal(code, SIG_DFL); /* A sanitizer would catch it. */
        raise(code);
    }
    return code;
}
