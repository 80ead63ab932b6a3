/* Holds device memory that MPI never sees, says so, and checks it after a line of input. */
#include "tests/gpu/gpu.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    use_gpu(0);
    struct block block = filled(DEVICE, KIB, rank);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        puts("holding");
        fflush(stdout);
        getchar();
    }
    MPI_Barrier(WORLD);
    CHECK(is_pattern(block.at, block.bytes, rank));
    release(block);
    return MPI_Finalize();
}
