"""What a rank has printed reaches the log, however the rank ends."""
import os
import shutil
import signal
import sys

import pytest

from harness import BUILD, ROOT, program
from harness.daemons import daemon_pid
from harness.sanitizers import unsanitized

LINES = sorted(["early", "no terminal"] * 2 + ["rank 0", "rank 1"])


@pytest.mark.parametrize("how, status", [("crash", 139), ("abort", 3), ("kill", 137), ("_exit", 4),
                                         ("hang", 124)])
def test_the_lines_of_every_rank_reach_a_file(lam, how, status):
    limit = ["--timeout", 2] if how == "hang" else []
    with open(lam.work / "log", "w") as log:
        lam.run("mpirun", "-np", 2, *limit, program("last_lines"), how, stdout=log, status=status)
    assert sorted((lam.work / "log").read_text().splitlines()) == LINES


def test_lines_come_from_another_host_while_the_rank_runs(lam):
    lam.boot(lam.hosts(2).schema())
    job = lam.start("mpirun", "N", program("last_lines"), "hang")
    assert sorted(job.read_line() for _ in LINES) == LINES
    job.send_signal(signal.SIGTERM)
    job.finish(143)


def test_lines_reach_a_ranks_own_file(lam):
    lam.run("mpirun", "-np", 1, "sh", "-c", f"exec {program('last_lines')} kill >log", status=137)
    assert (lam.work / "log").read_text() == "early\nrank 0\nno terminal\n"


def test_a_singleton_holds_no_line_back(lam):
    assert lam.run(program("last_lines"), "kill", status=-9).out == "early\nrank 0\nno terminal\n"


@pytest.mark.skipif(not shutil.which("mpicc.mpich") or not (BUILD / "lib/lamina-mpich").exists(),
                    reason="needs MPICH, and its ABI")
def test_a_program_for_mpich_holds_no_line_back(lam):
    lam.run("mpicc.mpich", ROOT / "tests/programs/last_lines.c")
    assert sorted(lam.run("mpirun", "-np", 2, "./a.out", "kill", status=137).lines) == LINES


def test_a_programs_own_buffering_wins(lam):
    assert lam.run("mpirun", "-np", 2, program("last_lines"), "kill", "own", status=137).out == ""


@unsanitized("Python cannot load a sanitized library")
def test_a_stream_in_use_is_line_buffered_once_the_library_is_loaded(lam):
    script = f"""import ctypes, os
libc = ctypes.CDLL(None)
libc.puts(b"before")
libc.fflush(None)
ctypes.CDLL("{BUILD}/lib/libmpi_abi.so.1")
libc.puts(b"after")
os._exit(0)"""
    result = lam.run(sys.executable, "-c", script, env={"PYTHONUNBUFFERED": None})
    assert result.lines == ["before", "after"]


CXX = r"""
#include <csignal>
#include <iostream>
#include <mpi.h>
int main(int, char **argv)
{
    std::ios::sync_with_stdio(argv[1][0] == 'y');
    MPI_Init(nullptr, nullptr);
    std::cout << "step " << 1 << '\n';
    if (argv[2][0] == 'a')
        MPI_Abort(MPI_COMM_WORLD, 3);
    std::raise(argv[2][0] == 'k' ? SIGKILL : SIGABRT);
}
"""


def test_cout_holds_no_line_back(lam):
    lam.run("mpicxx", lam.write("main.cpp", CXX))
    for synchronized, how in ("yes", "kill"), ("no", "abort"), ("no", "crash"):
        result = lam.run("mpirun", "-np", 1, "./a.out", synchronized, how, status=None)
        assert result.status != 0 and result.out == "step 1\n"


@pytest.mark.skipif(not (BUILD / "bin/mpifort").exists(), reason="built without Fortran")
def test_fortran_holds_no_line_back(lam):
    source = "print '(a)', 'step 1'\ncall MPI_Init(i)\ncall kill(getpid(), 9)\nend\n"
    lam.run("mpifort", lam.write("main.f90", source))
    assert lam.run("mpirun", "-np", 1, "./a.out", status=137).out == "step 1\n"
    lam.run("mpirun", "-np", 1, "sh", "-c", "exec ./a.out >log", status=137)
    assert (lam.work / "log").read_text() == "step 1\n"


@pytest.mark.parametrize("setting, out", [(None, "step 1 False\n"), ("", "")])
def test_python_holds_no_line_back_unless_the_user_says_so(lam, setting, out):
    script = "import os; print('step', 1, os.isatty(1)); os.kill(os.getpid(), 9)"
    assert lam.run("mpirun", "-np", 1, sys.executable, "-c", script, status=137,
                   env={"PYTHONUNBUFFERED": setting}).out == out


# Writes numbered lines until the way to the reader is full, and then says how many have left.
FLOOD = """import os, select, signal
os.set_blocking(1, False)
count = 0
while select.select([], [1], [], 0.3)[1]:
    os.write(1, b"%099d\\n" % count)
    count += 1
open("count.new", "w").write(f"{count} {os.getpid()}")
os.rename("count.new", "count")
signal.pause()
"""


@pytest.mark.parametrize("ending", ["rank", "mpirun", "daemon", "lamclean", "lamhalt"])
@pytest.mark.parametrize("node", [0, 1])
def test_output_that_is_on_its_way_outlasts_the_job(lam, node, ending):
    hosts = lam.hosts(2) if node else None
    lam.boot(hosts.schema() if node else "localhost\n")
    job = lam.start("mpirun", f"n{node}", sys.executable, "-c", FLOOD)
    lam.until((lam.work / "count").exists)
    count, rank = map(int, (lam.work / "count").read_text().split())
    command = lam.start(ending) if ending.startswith("lam") else None
    if ending == "rank":
        os.kill(rank, signal.SIGKILL)
    elif not command:
        daemon = daemon_pid(hosts[1].tmp if node else lam.tmp)
        os.kill(job.pid if ending == "mpirun" else daemon, signal.SIGTERM)
    lam.until(lambda: rank not in lam.processes(), "the rank's end")
    result = job.finish(None)
    assert result.status != 0 and list(map(int, result.lines)) == list(range(count))
    if command:
        command.finish()


def test_bulk_output_arrives_whole_and_before_the_error_that_follows(lam):
    script = "import os\nfor i in range(50000): os.write(1, b'%d\\n' % i)\nos.write(2, b'end\\n')"
    result = lam.run("sh", "-c", '"$@" 2>&1', "sh", "mpirun", "-np", 1, sys.executable, "-c",
                     script)
    assert result.lines == [*map(str, range(50000)), "end"]
