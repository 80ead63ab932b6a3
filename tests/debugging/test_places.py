"""Reports name the user's own line: in Python, in C++ and Fortran, and through libraries."""
import json
import os
import re
import shutil
import signal

import pytest

from harness.reports import DEADLOCKED
from harness.sanitizers import unsanitized

PYTHON = "/usr/bin/python3"

SCRIPT = """\
import ctypes, sys, time
from mpi4py import MPI
import package
world = MPI.COMM_WORLD
def exchange():
    if world.rank == 0:
        world.recv(source=1, tag=5)
    elif world.rank == 1:
        package.synchronize(world)
def größe():
    ctypes.string_at(8)
def mismatch():
    for _ in range(3):
        if world.rank == 0:
            world.Send([bytearray(4), MPI.INT], 1)
            world.Send([bytearray(4), MPI.INT], 1)
        else:
            world.Recv([bytearray(4), MPI.INT], 0)
            world.Recv([bytearray(4), MPI.FLOAT], 0)
def fatal():
    world.Set_errhandler(MPI.ERRORS_ARE_FATAL)
    world.send(None, 99)
def busy():
    while world.rank == 0:
        time.sleep(0.1)
    world.Barrier()
globals()[sys.argv[1]]()
"""


@pytest.fixture
def python(lam):
    """The words that run SCRIPT, beside a package that looks installed."""
    if lam.run(PYTHON, "-c", "import mpi4py", status=None).status:
        pytest.skip("python3-mpi4py is not installed")
    (lam.work / "site-packages").mkdir()
    lam.write("site-packages/package.py", "def synchronize(comm):\n    comm.Barrier()\n")
    lam.write("app.py", SCRIPT)
    return ["-x", "PYTHONPATH=site-packages", PYTHON, "-B", "app.py"]


foreign_program = unsanitized("Python is not built with the sanitizer")


@foreign_program
def test_a_deadlock_names_the_python_lines(lam, python):
    report = lam.run("mpirun", "-np", 3, *python, "exchange", status=DEADLOCKED).err
    assert "rank 0: MPI_Mprobe from rank 1, tag 5, on MPI_COMM_WORLD at app.py:7\n" in report
    assert "MPI_Barrier on MPI_COMM_WORLD at package.py:2 (called from app.py:9)\n" in report
    assert "rank 2: MPI_Finalize at the end of the script\n" in report


@foreign_program
def test_so_do_a_finding_a_crash_and_a_fatal_error(lam, python):
    finding = lam.run("mpirun", "-np", 2, "--check", *python, "mismatch", status=1).err
    assert "MPI_Send at app.py:16\n" in finding and "MPI_Recv at app.py:19\n" in finding
    crash = lam.run("mpirun", "-np", 1, *python, "größe", status=128 + signal.SIGSEGV).err
    assert crash.endswith("  größe at app.py:11\n  <module> at app.py:27\n")
    assert lam.refuse("mpirun", "-np", 1, *python, "fatal").endswith("\n  at app.py:22\n")


@foreign_program
def test_a_scripts_name_keeps_bytes_that_are_not_utf8(lam, python):
    name = os.fsdecode(b"caf\xe9.py")
    lam.write(name, SCRIPT)
    assert lam.refuse("mpirun", "-np", 1, *python[:-1], name, "fatal").endswith(
        "\n  at caf\\xe9.py:22\n")


@foreign_program
def test_so_do_stacks(lam, python):
    lam.boot()
    job = lam.start("mpirun", "-np", 2, *python, "busy")

    def stacks():
        tasks = json.loads(lam.run("mpitask", "--json", "--stack").out)["tasks"]
        return [task["stack"][-3:] for task in tasks]

    waiting = ["MPI_Barrier", "busy at app.py:26", "<module> at app.py:27"]
    lam.until(lambda: len(now := stacks()) == 2 and now[1] == waiting
              and now[0][1:] == ["busy at app.py:25", "<module> at app.py:27"])
    job.send_signal(signal.SIGTERM)
    job.finish(None)


def test_a_call_through_a_library_names_the_programs_line(lam):
    """The library's frame changes its size, and its one call has two callers."""
    lam.write("halo.c", "#include <mpi.h>\n#include <alloca.h>\nvoid halo(int bytes, int tag) {\n"
              "MPI_Recv(alloca(bytes), 1, MPI_INT, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }\n")
    lam.write("user.c", "#include <mpi.h>\nvoid halo(int, int);\nint main(void) { MPI_Init(0, 0);\n"
              "for (int i = 0; i < 4; i++) { MPI_Request request;\n"
              "MPI_Isend(&i, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);\n"
              "halo(i % 2 ? 8 : 1 << 20, 0); MPI_Wait(&request, MPI_STATUS_IGNORE); }\n"
              "halo(64, 1);\n}\n")
    jobs = []
    for name, flags in ("lines", ["-g"]), ("plain", []):
        lam.run("mpicc", *flags, "-shared", "-fPIC", "halo.c", "-o", f"lib{name}.so")
        lam.run("mpicc", "-g", "user.c", lam.work / f"lib{name}.so", "-o", name)
        jobs.append(lam.start("mpirun", "--check", "-np", 1, f"./{name}"))
    assert " at halo.c:4 (called from user.c:7)\n" in jobs[0].finish(DEADLOCKED).err
    assert " at user.c:7 (in halo)\n" in jobs[1].finish(DEADLOCKED).err


WRAPPER = """\
#include <mpi.h>
namespace boost { template <class T> void receive(T *item) {
    MPI_Recv(item, sizeof *item, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); } }
"""

SOLVER = """\
#include <boost/wrapper.hpp>
namespace mesh { template <class T> struct Grid {
    __attribute__((noinline)) T operator()(bool crash) const {
        T item = crash ? *(volatile T *)8 : 0;
        boost::receive(&item);
        return item; } }; }
int main(int argc, char **) { MPI_Init(0, 0);
    try { return 1 + mesh::Grid<long>()(argc > 1); } catch (...) {} }
"""


@unsanitized("ranks leave crashes to its handler")
def test_cxx_has_readable_names_and_no_lines_of_a_librarys_headers(lam):
    (lam.work / "include/boost").mkdir(parents=True)
    lam.write("include/boost/wrapper.hpp", WRAPPER)
    lam.write("solver.cpp", SOLVER)
    jobs = []
    for name, flags in ("called", ["-g"]), ("inlined", ["-g", "-O2"]), ("plain", []):
        lam.run("mpicxx", *flags, "-I", lam.work / "include", "solver.cpp", "-o", name)
        jobs.append(lam.start("mpirun", "-np", 1, f"./{name}"))
    crash = lam.run("mpirun", "-np", 1, "./called", "crash", status=128 + signal.SIGSEGV).err
    assert crash.endswith("  mesh::Grid::operator() at solver.cpp:4\n  main at solver.cpp:8\n")
    assert " at solver.cpp:5\n" in jobs[0].finish(DEADLOCKED).err
    assert " at solver.cpp:5\n" in jobs[1].finish(DEADLOCKED).err
    assert re.search(r" at mesh::Grid::operator\(\)\+0x\w+\n", jobs[2].finish(DEADLOCKED).err)


@pytest.mark.parametrize("call", ["MPI_Send(0, 0, MPI_INT, 7, 0, MPI_COMM_WORLD)",
                                  "MPI_Comm_rank(MPI_COMM_WORLD, 0)"])
def test_a_fatal_error_gives_its_line_with_or_without_mpirun(lam, call):
    lam.write("wrong.c", f"#include <mpi.h>\nint main(void) {{ MPI_Init(0, 0);\n{call};\n}}\n")
    lam.run("mpicc", "-g", "wrong.c", "-o", "wrong")
    assert lam.refuse("mpirun", "-np", 2, "./wrong").endswith(")\n  at wrong.c:3\n")
    assert lam.refuse("./wrong").endswith(")\n  at wrong.c:3\n")


def test_fortran_has_its_lines_and_its_modules_names(lam):
    if not shutil.which("gfortran"):
        pytest.skip("there is no Fortran compiler")
    lam.write("wrong.f90", "module halo\nuse mpi_f08\ncontains\nsubroutine swap\n"
              "call MPI_Send(1, 1, MPI_INTEGER, 7, 0, MPI_COMM_WORLD)\nend\nend\n"
              "use halo\ncall MPI_Init\ncall swap\nend\n")
    for flags, place in (["-g"], r"wrong\.f90:5"), ([], r"halo::swap\+0x\w+"):
        lam.run("mpifort", *flags, "wrong.f90", "-o", "wrong")
        assert re.search(rf"\n  at {place}\n", lam.refuse("mpirun", "-np", 1, "./wrong"))
