/* last_lines HOW [own]: each rank prints a line before MPI_Init and two after it, and flushes none.
 * Then the last rank ends as HOW says: crash, abort, kill or _exit; or with "hang", not at all.
 * With "own", the program chooses full buffering. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, size;
    if (argc > 2)
        setvbuf(stdout, NULL, _IOFBF, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    puts("early");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("rank %d\n", rank);
    fputs(isatty(STDOUT_FILENO) ? "terminal" : "no terminal", stdout);
    putchar('\n');
    MPI_Barrier(MPI_COMM_WORLD);
    const char *how = rank == size - 1 ? argv[1] : "hang";
    if (strcmp(how, "crash") == 0) {
        signal(SIGSEGV, SIG_DFL); /* A sanitizer would catch it. */
        raise(SIGSEGV);
    }
    if (strcmp(how, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 3);
    if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(how, "_exit") == 0)
        _exit(4);
    for (;;)
        pause();
}
