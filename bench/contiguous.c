/* Large contiguous file transfers, through MPI and through plain system calls, turn by turn.
 *
 * usage: contiguous        Prints the median rates, for a file in the working directory.
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BYTES = 64 << 20, SAMPLES = 15 };
enum way { PLAIN_WRITE, OUR_WRITE, PLAIN_READ, OUR_READ, WAYS };

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static long move(enum way way, MPI_File file, int descriptor, char *data)
{
    if (way == PLAIN_WRITE)
        return pwrite(descriptor, data, BYTES, 0);
    if (way == PLAIN_READ)
        return pread(descriptor, data, BYTES, 0);
    MPI_Status status;
    int count;
    if (way == OUR_WRITE)
        MPI_File_write_at_all(file, 0, data, BYTES, MPI_BYTE, &status);
    else
        MPI_File_read_at_all(file, 0, data, BYTES, MPI_BYTE, &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    return count;
}

int main(int argc, char **argv)
{
    const char *path = "contiguous.tmp";
    static char data[BYTES];
    double rates[WAYS][SAMPLES];
    MPI_File file;
    MPI_Init(&argc, &argv);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, path,
                  MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    int descriptor = open(path, O_RDWR);
    memset(data, 1, BYTES);
    for (int sample = 0; sample < SAMPLES; sample++) {
        for (enum way way = 0; way < WAYS; way++) {
            double start = MPI_Wtime();
            if (move(way, file, descriptor, data) != BYTES)
                MPI_Abort(MPI_COMM_WORLD, 1);
            rates[way][sample] = BYTES / (MPI_Wtime() - start) / (1 << 20);
        }
    }
    for (enum way way = 0; way < WAYS; way++)
        qsort(rates[way], SAMPLES, sizeof(double), ascending);
    for (enum way way = PLAIN_WRITE; way < WAYS; way += 2) {
        double plain = rates[way][SAMPLES / 2], ours = rates[way + 1][SAMPLES / 2];
        printf("%s: %.0f MiB/s plain, %.0f MiB/s through MPI (%.0f%%)\n",
               way == PLAIN_WRITE ? "write" : "read", plain, ours, 100 * ours / plain);
    }
    close(descriptor);
    MPI_File_close(&file);
    MPI_Finalize();
    return 0;
}
