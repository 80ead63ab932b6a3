/* Timed ARMCI transfers from rank 0 to rank 1, which build against any ARMCI-MPI. Each transfer is
 * fenced, and the data is checked.
 *
 * usage: armci [NAME...]      Rank 0 prints "NAME MICROSECONDS" for those cases, or for all.
 */
#include <armci.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DOUBLES = 1 << 17, SAMPLES = 7 };
static const double SAMPLE_SECONDS = 0.02;

/* The target's rows lie twice their length apart. */
static const struct workload {
    const char *name;
    enum { PUT, GET, ACCUMULATE } action;
    int rows, columns;
} workloads[] = {
    {"put-8", PUT, 1, 1},
    {"put-4k", PUT, 1, 512},
    {"put-1m", PUT, 1, DOUBLES},
    {"get-8", GET, 1, 1},
    {"get-4k", GET, 1, 512},
    {"get-1m", GET, 1, DOUBLES},
    {"acc-strided-16x16", ACCUMULATE, 16, 16},
    {"acc-strided-1024x1", ACCUMULATE, 1024, 1},
    {"acc-strided-256x256", ACCUMULATE, 256, 256},
};

static double *local, *remote, scale = 2;

static double time_transfers(const struct workload *work, long repeats)
{
    int bytes = work->columns * sizeof *local, stride = 2 * bytes, counts[] = {bytes, work->rows};
    double start = MPI_Wtime();
    for (long i = 0; i < repeats; i++) {
        if (work->action == PUT)
            ARMCI_Put(local, remote, bytes, 1);
        else if (work->action == GET)
            ARMCI_Get(remote, local, bytes, 1);
        else
            ARMCI_AccS(ARMCI_ACC_DBL, &scale, local, &bytes, remote, &stride, counts, 1, 1);
        ARMCI_Fence(1);
    }
    return MPI_Wtime() - start;
}

static void fill_local(double value)
{
    for (int i = 0; i < DOUBLES; i++)
        local[i] = value;
}

static void check_last_number(const struct workload *work, long transfers)
{
    double *last = remote + (2 * work->rows - 1) * work->columns - 1;
    double found = work->action == GET ? local[work->columns - 1] : ARMCI_GetValueDouble(last, 1);
    if (found != (work->action == GET ? 5 : work->action == PUT ? 1 : 5 + scale * transfers))
        ARMCI_Error("wrong data", 3);
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const struct workload *work)
{
    fill_local(5);
    ARMCI_Put(local, remote, DOUBLES * sizeof *local, 1);
    ARMCI_Fence(1);
    fill_local(1);

    long repeats = 1;
    while (time_transfers(work, repeats) < SAMPLE_SECONDS)
        repeats *= 2;
    double seconds[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        seconds[i] = time_transfers(work, repeats);
    check_last_number(work, (2 + SAMPLES) * repeats - 1);
    qsort(seconds, SAMPLES, sizeof *seconds, by_value);
    printf("%s %.3f\n", work->name, seconds[SAMPLES / 2] / repeats * 1e6);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    ARMCI_Init();
    if (armci_msg_nproc() != 2)
        ARMCI_Error("this benchmark needs two ranks", 2);
    void *addresses[2];
    ARMCI_Malloc(addresses, DOUBLES * sizeof *remote);
    remote = addresses[1];
    local = ARMCI_Malloc_local(DOUBLES * sizeof *local);

    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++) {
        int wanted = argc == 1;
        for (int k = 1; k < argc; k++)
            wanted |= strcmp(argv[k], workloads[i].name) == 0;
        if (wanted && armci_msg_me() == 0)
            measure(&workloads[i]);
    }
    ARMCI_Barrier();
    ARMCI_Free_local(local);
    ARMCI_Free(addresses[armci_msg_me()]);
    ARMCI_Finalize();
    MPI_Finalize();
    return 0;
}
