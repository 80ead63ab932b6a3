/* Ends its job in the way that its argument names, for tests/mpi/test_fatal_errors.py. */
#include "check.h"

static void fail_after_init(const char *way, const char *detail)
{
    int code;
    if (strcmp(way, "abort") == 0) {
        MPI_Abort(WORLD, (int)strtol(detail, NULL, 10));
    } else if (strcmp(way, "added") == 0) {
        MPI_Add_error_class(&code);
        MPI_Add_error_string(code, detail);
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ABORT);
        MPI_Comm_call_errhandler(WORLD, code);
    } else {
        MPI_Send(NULL, 0, MPI_INT, 99, 0, WORLD);
    }
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "early") == 0)
        MPI_Comm_rank(WORLD, &rank);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    if (rank == 1 && strcmp(argv[1], "late") != 0) {
        printf("unflushed");
        fail_after_init(argv[1], argv[2]);
    }
    MPI_Finalize();
    return MPI_Barrier(WORLD);
}
