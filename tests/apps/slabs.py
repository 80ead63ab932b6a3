"""Parallel h5py: each rank writes its row, and then reads them all."""
import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
expected = numpy.arange(world.size * 50000.0).reshape(world.size, -1)
with h5py.File("slabs.h5", "w", driver="mpio", comm=world) as file:
    for name, options in ("plain", {}), ("compressed", {"compression": "gzip"}):
        table = file.create_dataset(name, expected.shape, expected.dtype, **options)
        with table.collective:
            table[world.rank] = expected[world.rank]
with h5py.File("slabs.h5", "r", driver="mpio", comm=world) as file:
    right = world.allreduce(sum(int((table[:] == expected).sum()) for table in file.values()))
if world.rank == 0:
    print("ranks", world.size)
    print("share of right cells", right / (2 * expected.size * world.size))
