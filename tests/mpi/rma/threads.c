/* Threads that share a window.
 * rpi: usysv tcp */
#include "rma/windows.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 200 };

static void *draw_numbers(void *subject)
{
    const struct window *window = subject;
    long one = 1, drawn, last = -1;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Fetch_and_op(&one, &drawn, MPI_LONG, next_rank(), window->starts[next_rank()], MPI_SUM,
                         window->win);
        MPI_Win_flush(next_rank(), window->win);
        CHECK(drawn > last);
        last = drawn;
    }
    return NULL;
}

static void draw_in_threads(const struct window *window)
{
    pthread_t threads[THREADS];
    MPI_Win_lock_all(0, window->win);
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, draw_numbers, (void *)window), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    settle(window);
    CHECK_EQ(*(long *)window->base, THREADS * ROUNDS);
    MPI_Win_unlock_all(window->win);
}

static void each_threads_flush_completes_its_operations(void)
{
    on_each_flavour(sizeof(long), draw_in_threads);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(each_threads_flush_completes_its_operations)};
    return run_cases_threaded(argc, argv, cases, LENGTH(cases), MPI_THREAD_MULTIPLE);
}
