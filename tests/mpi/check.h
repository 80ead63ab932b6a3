/* What the MPI test programs share.
 *
 * A program is a table of cases, each named for the behaviour it protects. Its first comment may
 * hold these lines, which tests/mpi/test_mpi.py reads; every combination is run:
 *
 *     ranks: 1 2 5                the rank counts (default: 2)
 *     rpi: usysv tcp              the RPIs (default: usysv; "all" is usysv, sysv and tcp)
 *     ssi: coll=basic | a=1 b=2   sets of SSI settings, in one line or more (default: none)
 *     side: usysv tcp             more runs, on these RPIs, in which WORLD is a duplicate that has
 * a side engine and a lock of its own (default: none)
 *
 * With arguments, a program runs only the cases that they name. */
#pragma once

#include <mpi.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD world_of_tests
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

#define CHECK(ok) ((ok) ? (void)0 : check_failed(__FILE__, __LINE__, #ok, ""))
#define CHECK_EQ(actual, expected) \
    check_equal((long long)(actual), (long long)(expected), __FILE__, __LINE__, #actual)
/* The call must return an error of this class, with `words` in its message. */
#define CHECK_ERROR(call, class, words) check_error(call, class, words, __FILE__, __LINE__, #call)

struct test_case {
    const char *name;
    void (*run)(void);
};
/* clang-format off */
#define CASE(function) {#function, function}
/* clang-format on */

static MPI_Comm world_of_tests = MPI_COMM_WORLD;
static int rank, size; /* In MPI_COMM_WORLD. */
static const char *current_case = "main";

static inline _Noreturn void check_failed(const char *file, int line, const char *what,
                                          const char *detail)
{
    fprintf(stderr, "%s:%d: rank %d, %s: failed: %s %s\n", file, line, rank, current_case, what,
            detail);
    exit(1);
}

static inline void check_equal(long long actual, long long expected, const char *file, int line,
                               const char *what)
{
    if (actual == expected)
        return;
    char detail[80];
    snprintf(detail, sizeof detail, "is %lld, not %lld", actual, expected);
    check_failed(file, line, what, detail);
}

static inline void check_error(int code, int expected, const char *words, const char *file,
                               int line, const char *what)
{
    char text[MPI_MAX_ERROR_STRING];
    int class, length;
    MPI_Error_class(code, &class);
    MPI_Error_string(code, text, &length);
    if (class != expected || !strstr(text, words))
        check_failed(file, line, what, text);
}

/* Makes errors return, for CHECK_ERROR, until the case ends. */
static inline void expect_errors(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

/* The unified memory model lets a program poll its window, though to C that is a race. */
static inline __attribute__((no_sanitize_thread)) int peek(const volatile int *word)
{
    return *word;
}

/* A number below `bound`, from a sequence that `state` alone decides. */
static inline uint32_t random_below(uint64_t *state, uint32_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33) % bound;
}

static inline void *duplicate_world(void *unused)
{
    MPI_Comm_dup(MPI_COMM_WORLD, &WORLD);
    MPI_Comm_set_name(WORLD, "MPI_COMM_WORLD");
    return unused;
}

static inline int run_cases_threaded(int argc, char **argv, const struct test_case *cases,
                                     int count, int thread_level)
{
    int provided, ran = 0;
    int on_side = getenv("TEST_ON_SIDE_ENGINE") != NULL;
    MPI_Init_thread(&argc, &argv, on_side ? MPI_THREAD_MULTIPLE : thread_level, &provided);
    CHECK(provided >= thread_level);
    pthread_t second;
    if (on_side) /* Once a second thread has called, each engine has its own lock. */
        CHECK(!pthread_create(&second, NULL, duplicate_world, NULL) && !pthread_join(second, NULL));
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    for (int i = 0; i < count; i++) {
        int wanted = argc == 1;
        for (int k = 1; k < argc; k++)
            wanted |= strcmp(argv[k], cases[i].name) == 0;
        if (!wanted)
            continue;
        current_case = cases[i].name;
        cases[i].run();
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
        MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
        MPI_Barrier(WORLD);
        ran++;
    }
    CHECK(ran > 0);
    MPI_Finalize();
    if (rank == 0)
        printf("%d cases passed\n", ran);
    return 0;
}

static inline int run_cases(int argc, char **argv, const struct test_case *cases, int count)
{
    return run_cases_threaded(argc, argv, cases, count, MPI_THREAD_SINGLE);
}
