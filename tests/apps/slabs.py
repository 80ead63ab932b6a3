"""Parallel h5py: each rank writes its row, and then reads them all."""
import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
assert MPI.Get_library_version().startswith("Lamina")
expected = numpy.arange(world.size * 50000.0).reshape(world.size, -1)
with h5py.File("slabs.h5", "w", driver="mpio", comm=world) as file:
    for name, options in ("plain", {}), ("compressed", {"compression": "gzip"}):
        table = file.create_dataset(name, expected.shape, expected.dtype, **options)
        with table.collective:
            table[world.rank] = expected[world.rank]
with h5py.File("slabs.h5", "r", driver="mpio", comm=world) as file:
    wrong = sum(int((table[:] != expected).sum()) for table in file.values())
print(f"{wrong} wrong cells among {world.size} ranks")
