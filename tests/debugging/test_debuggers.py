"""mpirun --gdb, and the MPIR interface as gdb sees it."""
import os
import pty
import re
import shutil
import signal
import termios

import pytest

from harness import BUILD, program
from harness.sanitizers import unsanitized

pytestmark = [pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed"),
              unsanitized("a sanitizer does not work under a debugger")]

# Rank 1 goes round its loop until a debugger changes the variable.
LOOPING = """\
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>
volatile int looping = 1;
int main(int argc, char **argv) { int rank;
    MPI_Init(0, 0); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("rank %d has <%s>\\n", rank, argv[argc - 1]);
    while (rank == 1 && looping) usleep(1000);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d is done\\n", rank);
    return MPI_Finalize(); }
"""


@pytest.fixture
def looping(lam):
    lam.run("mpicc", "-g", lam.write("looping.c", LOOPING), "-o", "looping")
    return lam.work / "looping"


@pytest.mark.parametrize("hosts", [1, 2])
def test_ctrl_c_breaks_into_the_chosen_rank_and_the_job_goes_on(lam, looping, hosts):
    lam.boot(lam.hosts(2).schema(cpus=1) if hosts == 2 else "localhost")
    user, terminal = pty.openpty()
    settings = termios.tcgetattr(terminal)
    job = lam.start("mpirun", "-np", 2, "--gdb", 1, looping, "a b;$x", stdin=terminal,
                    stdout=terminal, env={"TERM": "dumb"})

    def type_and_await(keys, words):
        os.write(user, keys.encode())
        return job.read_until(words, user)

    type_and_await("", "(gdb) ")
    type_and_await("run\r", "rank 1 has <a b;$x>")
    type_and_await("\x03", "received signal SIGINT")
    type_and_await("print loopin\t\r", "$1 = 1")
    type_and_await("set var looping = 0\rcontinue\r", "exited normally")
    os.write(user, b"quit\r")
    assert "rank 1 is under gdb" in job.finish().err
    assert termios.tcgetattr(terminal) == settings
    os.close(user)
    os.close(terminal)


def test_without_a_terminal_sigint_breaks_in_and_quitting_ends_the_job(lam, looping):
    job = lam.start("mpirun", "-np", 2, "--gdb", 1, looping)
    job.write("run\n")
    job.read_until("rank 1 has")
    job.send_signal(signal.SIGINT)
    job.read_until("received signal SIGINT")
    result = job.finish(None, input="backtrace\nquit\n")
    assert "looping.c:" in result.out and "is done" not in result.out
    assert result.status != 0 and "rank 1 " in result.err.splitlines()[-1]


def test_what_cannot_work_is_refused(lam):
    assert "--gdb" in lam.refuse("mpirun", "-np", 2, "--gdb", 2, "true")
    assert "--gdb" in lam.refuse("mpirun", "-nw", "--gdb", 0, "true")
    assert "needs gdb" in lam.refuse("mpirun", "-np", 1, "-x", "PATH=/absent", "--gdb", 0,
                                     "/bin/true")


def gdb(*commands):
    return ["gdb", "-nx", "-batch", *(word for command in commands for word in ("-ex", command))]


def print_rank(rank):
    fields = (f"MPIR_proctable[{rank}].{name}" for name in ("host_name", "executable_name", "pid"))
    return f'printf "rank {rank}: %s %s %d\\n", ' + ", ".join(fields)


def test_a_debugger_that_launches_gets_the_ranks_before_they_leave_mpi_init(lam, looping):
    """It attaches to a rank behind a script, and lets that one past its loop."""
    hosts = lam.hosts("oak", "elm")
    lam.boot(hosts.schema(cpus=1))
    attach = "eval \"shell gdb -nx -batch -p %d -ex backtrace -ex 'set var looping = 0'\""
    out = lam.run(*gdb("break main", "run", "set var MPIR_being_debugged = 1",
                       "break MPIR_Breakpoint", "continue",
                       'printf "%d ranks, state %d\\n", MPIR_proctable_size, MPIR_debug_state',
                       print_rank(0), print_rank(1), attach + ", MPIR_proctable[1].pid",
                       "echo released\\n", "continue"),
                  "--args", BUILD / "bin/mpirun", "-np", 2, "sh", "-c", f"{looping}; true").out
    held, released = out.split("released\n")
    assert "2 ranks, state 1" in held and "MPI_Init" in held and " has <" not in held
    assert f"rank 0: oak {looping} " in held and f"rank 1: elm {looping} " in held
    assert released.count("is done") == 2 and "exited normally" in released


def test_a_debugger_that_attaches_finds_the_table(lam):
    job = lam.start("mpirun", "--deadlock=off", "-np", 2, program("examples/stuck"))

    def listed():
        out = lam.run(*gdb(print_rank(0), print_rank(1)), "-p", job.pid, status=None).out
        return sorted(map(int, re.findall(r"rank \d: \S+ \S+/stuck (\d+)", out)))

    lam.until(lambda: len(lam.processes("stuck")) == 2)
    lam.until(lambda: listed() == sorted(lam.processes("stuck")))
    job.send_signal(signal.SIGINT)
    job.finish(128 + signal.SIGINT)
