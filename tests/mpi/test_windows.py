"""Windows across hosts, and what becomes of their segments."""
import json
import re

import pytest

from harness import program


@pytest.mark.parametrize("name", ["moving", "accumulate", "epochs", "object"])
def test_windows_span_hosts(lam, name):
    """Ranks 0 and 1 share a host and its memory, and rank 2 is alone."""
    lam.boot(lam.hosts(2).schema(cpus=2))
    assert "cases passed" in lam.run("mpirun", "-np", 3, program(f"tests/mpi/rma/{name}")).out


def test_the_example_counts_primes(lam):
    result = lam.run("mpirun", "-np", 3, program("examples/primes"), 100000)
    assert result.out == "9592 primes below 100000\n"


@pytest.mark.parametrize("limit, value, bytes_each, windows", [
    ("shmmax", 64 << 20, 40 << 20, 1),
    ("shmall", (64 << 20) // 4096, 40 << 20, 1),
    ("shmmni", 4, 8, 5),
])
def test_a_window_beyond_a_limit_names_it(lam, limit, value, bytes_each, windows):
    lam.limit_ipc(limit, value)
    fill = ["mpirun", "-np", 2, program("windows"), "fill"]
    lam.run(*fill, 1 << 20, 2)
    error = lam.refuse(*fill, bytes_each, windows)
    assert f"kernel.{limit}" in error and "MPI_Win_allocate_shared" in error


@pytest.mark.parametrize("when", ["die-making", "die-using"])
def test_a_killed_rank_leaves_no_segment(lam, when):
    lam.boot()
    assert "SIGKILL" in lam.refuse("mpirun", "-np", 2, program("windows"), when)
    lam.until(lambda: not lam.ipc_objects(), "the segments to go")


def test_shared_locks_overtake_exclusive_ones_without_starving_them(lam):
    """The jobs mostly sleep, so they run side by side."""
    jobs = [lam.start("mpirun", "-np", 4, *flags, program("windows"), scenario)
            for flags in [[], ["--ft"], ["-ssi", "rpi", "tcp"]]
            for scenario in ["meet", "long-epochs"]]
    for job in jobs:
        assert job.finish().err == "", job.command


def test_mpitask_shows_locks_and_epochs(lam):
    lam.boot()
    job = lam.start("mpirun", "-np", 2, program("windows"), "hold")
    lam.until(lambda: "Win_lock " in lam.run("mpitask").out, "rank 1 to ask for the lock")
    table = lam.run("mpitask", "--requests").out
    assert re.search(r"Win_lock +0\S* +window grid", table)
    assert re.search(r"epoch +shared lock +0-1 +window grid", table)
    assert re.search(r"epoch +exposure +1 +window #2", table)
    waiter = json.loads(lam.run("mpitask", "--requests", "--json").out)["tasks"][1]
    assert waiter["epochs"] == [
        {"kind": "access", "window": "window #2", "first_rank": 0, "last_rank": 0}]
    assert "no deadlock can be proved" in lam.run("mpitask", "--why").out
    assert job.finish().err == ""
