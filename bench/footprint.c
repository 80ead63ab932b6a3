/* What a job costs when it is not moving data. Rank 0 prints one number.
 *
 *     footprint idle       percent of a core that the busiest waiter uses in a three-second wait
 *     footprint private    KiB of private memory in the largest idle rank, the program's own too
 *     footprint shared     KiB of System V memory in use after all-to-alls of up to 8 MiB a rank */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <time.h>
#include <unistd.h>

enum { WAIT_SECONDS = 3, BUFFER_BYTES = 8 << 20 };

static int rank, size;

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double idle_percent(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double start = cpu_seconds();
    if (rank == 0) {
        sleep(WAIT_SECONDS);
        for (int peer = 1; peer < size; peer++)
            MPI_Send(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return 100 * (cpu_seconds() - start) / WAIT_SECONDS;
}

/* This counts the libraries' relocated data too. */
static double private_kib(void)
{
    char line[256];
    double kib = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (sscanf(line, "RssAnon: %lf", &kib) == 1)
            break;
    if (kib < 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    fclose(status);
    return kib;
}

/* The resident memory of all the segments in this IPC namespace. */
static double segments_kib(void)
{
    struct shm_info usage;
    if (shmctl(0, SHM_INFO, (struct shmid_ds *)&usage) < 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return (double)(usage.shm_rss + usage.shm_swp) * getpagesize() / 1024;
}

static double shared_kib(double before)
{
    char *out = calloc(1, BUFFER_BYTES), *in = calloc(1, BUFFER_BYTES);
    for (int bytes = 8; bytes <= BUFFER_BYTES / size; bytes *= 4)
        for (int round = 0; round < 2; round++)
            MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, MPI_COMM_WORLD);
    free(out);
    free(in);
    return segments_kib() - before;
}

int main(int argc, char **argv)
{
    const char *what = argc == 2 ? argv[1] : "";
    double segments_before = segments_kib();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    double own = 0, largest;
    if (strcmp(what, "idle") == 0) {
        own = idle_percent();
    } else if (strcmp(what, "private") == 0) {
        own = private_kib();
    } else if (strcmp(what, "shared") == 0) {
        own = shared_kib(segments_before);
    } else {
        fprintf(stderr, "Usage: footprint idle|private|shared\n");
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    MPI_Reduce(&own, &largest, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.2f\n", largest);
    MPI_Finalize();
    return 0;
}
