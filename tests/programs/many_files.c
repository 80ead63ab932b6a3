/* many_files COUNT: has one file open so many times at once. */
#include "check.h"

int main(int argc, char **argv)
{
    enum { MOST_FILES = 1000 };
    static MPI_File files[MOST_FILES];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    int count = (int)strtol(argv[1], NULL, 10);
    CHECK(count <= MOST_FILES);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    for (int i = 0; i < count; i++)
        MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &files[i]);
    if (rank == 0)
        printf("%d files are open\n", count);
    for (int i = 0; i < count; i++)
        MPI_File_close(&files[i]);
    return MPI_Finalize();
}
