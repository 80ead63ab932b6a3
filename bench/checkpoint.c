/* Helps bench/checkpoints: checkpoint MIB
 *
 * Prints the nanoseconds that a safe point takes with nothing due. It then protects so much memory,
 * and passes safe points until it is ended. On SIGUSR1 it writes and syncs the same memory itself,
 * to the file "plain", and prints the seconds that this took. */
#include <fcntl.h>
#include <mpi-ext.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile sig_atomic_t wanted;

static void want(int signal)
{
    wanted = signal;
}

static double time_safe_point_ns(void)
{
    enum { CALLS = 20000000 };
    double start = MPI_Wtime();
    for (int i = 0; i < CALLS; i++)
        MPIX_Checkpoint();
    return (MPI_Wtime() - start) * 1e9 / CALLS;
}

static double time_plain_write(const char *memory, size_t bytes)
{
    double start = MPI_Wtime();
    int file = open("plain", O_WRONLY | O_CREAT | O_EXCL, 0600);
    ssize_t count = 0;
    for (size_t done = 0; done < bytes && count >= 0; done += (size_t)count)
        count = write(file, memory + done, bytes - done);
    if (count < 0 || fsync(file) < 0 || close(file) < 0) {
        perror("plain");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return MPI_Wtime() - start;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    size_t bytes = (size_t)strtol(argv[1], NULL, 10) << 20;
    uint64_t *memory = malloc(bytes);
    if (!memory)
        return 1;
    /* Zeros might be stored faster than data. */
    for (size_t i = 0; i < bytes / sizeof *memory; i++)
        memory[i] = i * 0x9e3779b97f4a7c15U;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = want}, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    MPIX_Checkpoint_protect("memory", memory, (MPI_Aint)bytes);
    printf("%f\n", time_safe_point_ns());
    for (;; usleep(1000)) {
        MPIX_Checkpoint();
        if (!wanted)
            continue;
        wanted = 0;
        printf("%f\n", time_plain_write((const char *)memory, bytes));
    }
}
