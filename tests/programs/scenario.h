/* For a program whose argument names the one scenario that it plays. */
#pragma once

#include "check.h"

#include <stdbool.h>

enum { LONG_COUNT = 1 << 20 };

/* As a union it passes --check with any datatype. */
static union {
    int numbers[LONG_COUNT];
} scenario_memory;
static int *const numbers = scenario_memory.numbers;

#define SEND(count, to, tag) MPI_Send(numbers, count, MPI_INT, to, tag, WORLD)
#define RECEIVE(count, from, tag) \
    MPI_Recv(numbers, count, MPI_INT, from, tag, WORLD, MPI_STATUS_IGNORE)

/* Computes, as far as MPI can tell, until the test closes standard input. Only rank 0 has it. */
static inline void await_test(void)
{
    while (getchar() != EOF)
        continue;
}

static inline const struct test_case *case_named(const char *name, const struct test_case *cases,
                                                 int count)
{
    int at = 0;
    while (at < count && strcmp(cases[at].name, name) != 0)
        at++;
    CHECK(at < count && numbers[0] == 0);
    return &cases[at];
}

/* A name that ends in a thread level asks for it. With `together` all ranks begin at once. */
static inline int play(char **argv, const struct test_case *cases, int count, bool together)
{
    int level = strstr(argv[1], "_multiple") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (together)
        MPI_Barrier(WORLD);
    case_named(argv[1], cases, count)->run();
    MPI_Finalize();
    return 0;
}
