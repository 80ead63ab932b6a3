"""Random walkers that move from rank to rank. Their spread goes to the file "results"."""
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
chance = numpy.random.default_rng(world.rank)
walkers = numpy.zeros(20000)
with open("results" if world.rank == 0 else "/dev/null", "w", buffering=1) as results:
    for step in range(1500):
        walkers += chance.normal(size=len(walkers))
        leaving = walkers > 0
        arrived = world.sendrecv(walkers[leaving], (world.rank + 1) % world.size)
        walkers = numpy.concatenate([walkers[~leaving], arrived])
        spread = numpy.array([numpy.square(walkers).sum()])
        world.Allreduce(MPI.IN_PLACE, spread)
        print(step, spread[0].hex(), world.gather(len(walkers)), file=results)
