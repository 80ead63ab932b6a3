/* Has more thread-local data than a usual stack holds, and needs each of a rank's threads: the
 * helper, the progress thread of a created window, and the file worker. */
#include "check.h"

static _Thread_local volatile char work_array[24 << 20];

int main(void)
{
    work_array[sizeof work_array - 1] = 1;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);

    int exposed = rank, fetched = -1, next = (rank + 1) % size;
    MPI_Win win;
    MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win);
    MPI_Get(&fetched, 1, MPI_INT, next, 0, 1, MPI_INT, win);
    MPI_Win_unlock(next, win);
    CHECK(fetched == next);

    MPI_File file;
    MPI_Request request;
    MPI_File_open(WORLD, "ranks", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    CHECK(MPI_File_iwrite_at(file, rank * (MPI_Offset)sizeof rank, &rank, 1, MPI_INT, &request) ==
          MPI_SUCCESS);
    CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);

    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "Threads:", strlen("Threads:")) == 0)
            fputs(line, stdout);
    fclose(status);
    MPI_File_close(&file);
    MPI_Win_free(&win);
    return MPI_Finalize();
}
