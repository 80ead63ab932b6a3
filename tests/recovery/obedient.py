"""A rank that runs each new Python text that it finds in the file of its argument."""
import ctypes
import os
import sys
import time
from pathlib import Path

mpi, orders = ctypes.CDLL(sys.argv[1]), Path(sys.argv[2])
mpi.MPI_Init(None, None)
names = {"c": ctypes.CDLL(None), "ctypes": ctypes, "mpi": mpi, "os": os, "Path": Path,
         "rank": int(os.environ["LAMRANK"])}
last = ""
while True:
    order = orders.read_text()
    if order not in ("", last):
        exec(order, names)
        last = order
        os.write(1, b"done\n")
    time.sleep(0.005)
