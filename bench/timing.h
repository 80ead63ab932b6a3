/* How the benchmarks that build against any MPI check and time a workload. */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(ok) ((ok) ? (void)0 : wrong(__FILE__, __LINE__))

enum { MOST_SAMPLES = 7 };

static int rank, size;

static inline void wrong(const char *file, int line)
{
    fprintf(stderr, "rank %d: wrong data at %s:%d\n", rank, file, line);
    MPI_Abort(WORLD, 3);
}

static inline double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

/* A workload does `reps` operations on `n` bytes or items. */
typedef void workload(int n, int reps);

/* Seconds until the slowest rank has finished. */
static inline double timed(workload *run, int n, int reps)
{
    double slowest;
    MPI_Barrier(WORLD);
    double start = now();
    run(n, reps);
    double mine = now() - start;
    MPI_Allreduce(&mine, &slowest, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    return slowest;
}

static inline int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static inline double median_microseconds(workload *run, int n, int samples, double sample_s)
{
    double seconds[MOST_SAMPLES];
    int reps = 2;
    timed(run, n, reps);
    /* Two long runs in a row, so that one stall cannot end the search early. */
    /* NOLINTNEXTLINE(misc-redundant-expression) */
    while (timed(run, n, reps) < sample_s || timed(run, n, reps) < sample_s)
        reps *= 2;
    for (int i = 0; i < samples; i++)
        seconds[i] = timed(run, n, reps);
    qsort(seconds, (size_t)samples, sizeof *seconds, ascending);
    return seconds[samples / 2] / reps * 1e6;
}
