// Calls each function that the inline MPI:: classes of Open MPI 4.1 import, on 2 ranks.
#include <cstdio>
#include <mpi.h>

static void add(const void *in, void *inout, int count, const MPI::Datatype &type)
{
    for (int i = 0; i < count; i++)
        static_cast<int *>(inout)[i] += static_cast<const int *>(in)[i] * type.Get_size();
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI::Intracomm world(MPI_COMM_WORLD), unset;
    MPI::Datatype integer(MPI_INT), pair = integer.Create_contiguous(2);
    MPI::Op op;
    op.Init(add, false);
    int mine = world.Get_rank() + 1, sum = 0;
    world.Allreduce(&mine, &sum, 1, integer, op);
    MPI::Win win = MPI::Win::Create(&mine, sizeof mine, 1, MPI::Info(MPI_INFO_NULL), world);
    win.Free();
    pair.Free();
    op.Free();
    std::printf("%d %d %d %d\n", sum, MPI_Comm(unset) == MPI_COMM_NULL,
                MPI_Win(win) == MPI_WIN_NULL, MPI_Datatype(pair) == MPI_DATATYPE_NULL);
    return MPI_Finalize();
}
