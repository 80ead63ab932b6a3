"""Each interpreter in PYTHONS has its lines named. None needs mpi4py: ctypes makes the calls."""
import os
import re
import signal

import pytest

from harness import BUILD

# Steps of hundreds of lines, up and down, need the longer forms of a line table.
SCRIPT = """\
import ctypes, sys, threading, traceback
mpi = ctypes.CDLL(sys.argv[1])
mpi.MPI_Init(None, None)
class Größe:
    def __init__(self, call):
        for _ in self.steps(call):
            pass
    def steps(self, call):
        stack = lambda: [f"  {f.name} at app.py:{f.lineno}" for f in traceback.extract_stack()]
        yield [1,""" + "\n" * 300 + """
               2][0] + max(print("\\n".join(stack()[-2::-1])) or call(),
                           3)
threading.Thread(target=threading.Event().wait, daemon=True).start()
calls = {"wait": lambda: mpi.MPI_Probe(0, 0, ctypes.c_void_p(0x101), None),
         "crash": lambda: ctypes.string_at(8)}
Größe(calls[sys.argv[2]])
"""


@pytest.mark.parametrize("python", os.environ.get("PYTHONS", "/usr/bin/python3").split())
def test_the_lines_are_those_that_python_gives(lam, python):
    lam.write("app.py", SCRIPT)
    command = ["-np", 1, python, "app.py", BUILD / "lib/libmpi_abi.so"]
    crash = lam.run("mpirun", *command, "crash", status=128 + signal.SIGSEGV)
    assert len(crash.lines) == 3 and crash.err.endswith("  <lambda> at app.py:315\n" + crash.out)
    stuck = lam.run("mpirun", "--deadlock=warn", "--timeout", 3, *command, "wait", status=124)
    assert re.search(r"MPI_Probe .* at app.py:314\b", stuck.err)
    assert "  <lambda> at app.py:314\n" + stuck.out in stuck.err
