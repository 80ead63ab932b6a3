"""Keeps all its state in files, none of which stays open."""
import os
import sqlite3
import time
from pathlib import Path

import h5py
from mpi4py import MPI

world = MPI.COMM_WORLD
counter, scratch = Path(f"counter-{world.rank}"), Path(f"scratch-{world.rank}")
counter.write_text("0")
scratch.write_text("1")
if world.rank == 0:
    with h5py.File("sums.h5", "x") as file:
        file.create_dataset("sums", (8,), "i8", track_times=False)
for step in range(300):
    number = int(counter.read_text()) + int(scratch.read_text())
    scratch.unlink()
    with open(scratch, "x") as file:
        file.write(str(step))
    counter.with_suffix(".tmp").write_text(str(number))
    counter.with_suffix(".tmp").rename(counter)
    total = world.allreduce(number)
    if world.rank == 0:
        os.mkdir(f"step-{step}")
        with h5py.File("sums.h5", "r+") as file:
            file["sums"][step % 8] += total
        table = sqlite3.connect("totals.db")
        table.executescript(f"pragma synchronous = off; create table t{step} (total)")
        table.close()
        with open("results", "a") as file:
            print(step, total, file=file)
    time.sleep(0.05)
