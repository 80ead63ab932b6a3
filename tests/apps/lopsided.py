"""Smooths a row of cells with mpi4py. The last rank's cells take eight times the work."""
import sys

import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 30
passes = 80 if rank == size - 1 and "even" not in sys.argv else 10
cells = np.linspace(rank, rank + 1, 20000)
edge = np.empty(100)

for step in range(steps):
    world.Sendrecv(cells[-100:], (rank + 1) % size, recvbuf=edge, source=(rank - 1) % size)  # @halo
    cells[:100] = edge
    for _ in range(passes):
        cells[1:-1] = np.sqrt(cells[:-2] * cells[2:])
    total = world.allreduce(cells.sum())  # @total
