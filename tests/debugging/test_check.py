"""mpirun --check, and the stack of a crash."""
import re
import signal

import pytest

from harness import RPIS, program
from harness.reports import check_source_lines
from harness.sanitizers import unsanitized

# The scenario of tests/programs/mistakes.c, the finding, and the calls that it places.
MISTAKES = [
    ("other_type", "the datatypes differ: rank 0 sent 25 MPI_INT with tag 7 on MPI_COMM_WORLD, "
     "but rank 1 received them as 25 MPI_FLOAT", ["MPI_Send", "MPI_Recv"]),
    ("other_struct", "rank 0 sent 16 bytes of a derived type", ["MPI_Isend", "MPI_Irecv"]),
    ("other_root", "the roots of MPI_Bcast on MPI_COMM_WORLD differ: 0 on rank 0, but 1 on rank 1",
     ["MPI_Bcast"] * 2),
    ("other_operation", "MPI_SUM on rank 0, but MPI_MAX on rank 1", ["MPI_Iallreduce"] * 2),
    ("other_size", "rank 1 sends 2 MPI_INT, but rank 0 expects 3 MPI_INT", ["MPI_Gather"] * 2),
    ("no_data_on_one_rank", "sends 1 MPI_INT, but rank 1 expects nothing", ["MPI_Bcast"] * 2),
    ("other_collective", "rank 0 calls MPI_Bcast, but rank 1 calls MPI_Scatter",
     ["MPI_Bcast", "MPI_Scatter"]),
    ("request_left", "a request of rank 1 was neither completed nor freed", ["MPI_Irecv"]),
    ("message_left",
     "never received: rank 0 sent 25 MPI_INT with tag 7 on MPI_COMM_WORLD to rank 1",
     ["MPI_Bsend"]),
]


def start(lam, scenario, *flags):
    return lam.start("mpirun", *flags, "-np", 2, program("mistakes"), scenario)


@pytest.mark.parametrize("rpi, hosts", [*((rpi, 1) for rpi in RPIS), ("usysv", 2)])
def test_each_mistake_is_reported_once_with_its_lines(lam, rpi, hosts):
    lam.boot(lam.hosts(2).schema() if hosts == 2 else "localhost")
    flags = ["--check", "-ssi", "rpi", rpi]
    jobs = [start(lam, name, *flags) for name, *_ in MISTAKES]
    for job, (name, finding, calls) in zip(jobs, MISTAKES):
        report = job.finish(1).err
        assert finding in report and report.endswith("--check found 1 mistake\n"), name
        assert re.findall(r"^  rank \d: (\w+) at", report, re.MULTILINE) == calls
        check_source_lines(report)
    assert start(lam, "correct", *flags).finish().err == ""


def test_a_message_that_comes_before_its_communicator_is_not_left_over(lam):
    assert start(lam, "early_message", "--check").finish().err == ""


def test_a_program_that_needs_buffering_deadlocks_only_under_check(lam):
    assert start(lam, "needs_buffering").finish().err == ""
    assert start(lam, "other_type").finish().err == ""
    report = start(lam, "needs_buffering", "--check").finish(125).err
    assert "waits for its receive, as every send does under --check" in report


def test_a_blocking_collective_does_not_match_a_nonblocking_one_under_check(lam):
    report = start(lam, "other_form", "--check", "--deadlock=abort").finish(125).err
    assert "rank 0 calls MPI_Barrier, but rank 1 calls MPI_Ibarrier" in report
    assert "deadlock: 2 of 2 ranks" in report


def test_a_job_can_be_checked_and_profiled_at_once(lam):
    report = start(lam, "other_type", "--check", "--profile").finish(1).err
    assert "the datatypes differ: rank 0 sent 25 MPI_INT" in report
    assert re.search(r"^ *MPI_Send +3 ", report, re.MULTILINE)


@pytest.mark.parametrize("name", ["heat", "hello"])
def test_correct_examples_pass_the_check(lam, name):
    assert lam.run("mpirun", "--check", "-np", 3, program(f"examples/{name}")).err == ""


@unsanitized("ranks leave crashes to its handler")
def test_a_crash_comes_with_its_stack(lam):
    lines = start(lam, "crash").finish(128 + signal.SIGSEGV).err.splitlines()
    assert "rank 1" in lines[0] and "SIGSEGV" in lines[0]
    assert re.match(r"  descend\S* at mistakes.c:\d+$", lines[1])
    assert lines[2].startswith("  crash at mistakes.c:") and lines[-1].startswith("  main at ")


@unsanitized("ranks leave crashes to its handler")
def test_so_does_a_stack_overflow(lam):
    job = lam.start("sh", "-c", 'ulimit -s 1024; exec "$@"', "sh", "mpirun", "-np", 2,
                    program("mistakes"), "overflow")
    lines = job.finish(128 + signal.SIGSEGV).err.splitlines()
    assert lines[1].startswith("  descend") and lines[-1] == "  ..."
