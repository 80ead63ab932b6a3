/* One thread starts a session while another ends the last one.
 * ranks: 1 2 */
#include "check.h"

#include <dirent.h>
#include <pthread.h>

enum { THREADS = 2, ROUNDS = 200 };

static pthread_barrier_t together;

static void open_and_close(void)
{
    MPI_Session session;
    CHECK_EQ(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session), MPI_SUCCESS);
    CHECK_EQ(MPI_Session_finalize(&session), MPI_SUCCESS);
}

static void *race(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&together);
        open_and_close();
    }
    return unused;
}

static int count_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    CHECK(directory);
    int count = 0;
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

int main(void)
{
    open_and_close();
    int descriptors = count_descriptors();
    pthread_t threads[THREADS];
    pthread_barrier_init(&together, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, race, NULL), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    CHECK_EQ(count_descriptors(), descriptors);
    return 0;
}
