"""mpi4py: objects, arrays, a derived type, a user's operation, a window and a file."""
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
after, before = (world.rank + 1) % world.size, (world.rank - 1) % world.size
mine = numpy.arange(60000.0) * (world.rank + 1)
figures = {}


def record(name, values):
    """The weights make the sum depend on each value's rank and place."""
    weights = numpy.arange(len(values)) % 7 + world.rank + 1
    figures[name] = world.reduce(float(numpy.dot(values, weights)))


def keep_larger_remainder(incoming, held, _datatype):
    held = numpy.frombuffer(held)
    held[:] = numpy.maximum(numpy.frombuffer(incoming) % 1000, held % 1000)


record("object", world.sendrecv({"values": mine}, after, source=before)["values"])

room = numpy.zeros_like(mine)
world.Alltoall(mine, room)
record("alltoall", room)

thirds = MPI.DOUBLE.Create_vector(len(mine) // 3, 1, 3).Commit()
MPI.Request.Waitall([world.Isend([mine, 1, thirds], after), world.Irecv(room, before)])
thirds.Free()
record("vector", room)

operation = MPI.Op.Create(keep_larger_remainder, commute=True)
world.Allreduce(mine, room, operation)
operation.Free()
record("operation", room)

window = MPI.Win.Create(room, comm=world)
window.Fence()
window.Accumulate(mine, after)
window.Fence()
window.Free()
record("window", room)

file = MPI.File.Open(world, "tour.data", MPI.MODE_CREATE | MPI.MODE_WRONLY)
file.Write_at_all(after * mine.nbytes, mine)
file.Close()
world.Barrier()
record("file", numpy.fromfile("tour.data"))

if world.rank == 0:
    print("ranks", world.size)
    for name, value in figures.items():
        print(name, value)
