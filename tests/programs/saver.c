/* saver ROLE...: a role for each rank, which prints "ready PID" and waits for SIGTERM, SIGINT or
 * SIGHUP.
 *
 *   save    prints "saving", and once there is a file named go, makes saved-RANK and finalizes
 *   exit    exits with 9 at once
 *   abort   calls MPI_Abort at once
 *   die     has no handler
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t signalled;

static void note(int signal)
{
    signalled = signal;
}

int main(int argc, char **argv)
{
    int rank, all_save = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *role = argv[1 + rank];
    for (int i = 1; i < argc; i++)
        all_save &= strcmp(argv[i], "save") == 0;
    if (strcmp(role, "die") != 0) {
        signal(SIGTERM, note);
        signal(SIGINT, note);
        signal(SIGHUP, note);
    }
    printf("ready %d\n", getpid());
    while (!signalled)
        usleep(1000);
    if (strcmp(role, "exit") == 0)
        return 9;
    if (strcmp(role, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 9);

    puts("saving");
    while (access("go", F_OK) < 0)
        usleep(1000);
    puts("saved");
    char name[32];
    snprintf(name, sizeof name, "saved-%d", rank);
    fclose(fopen(name, "w"));
    return all_save ? MPI_Finalize() : 0;
}
