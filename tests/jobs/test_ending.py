"""However a job ends, mpirun says why with the right status, and nothing of the job is left."""
import os
import signal
from pathlib import Path

import pytest

from harness import RPIS, program
from harness.jobs import start_ring, table


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


@pytest.mark.parametrize("how, code, status, cause", [
    ("abort", 42, 42, "MPI_Abort"),
    ("abort", 256, 1, "MPI_Abort"),
    ("abort", 0, 1, "MPI_Abort"),
    ("signal", int(signal.SIGSEGV), 139, "SEGV"),
    ("exit", 7, 7, "7"),
    ("exit", 0, 1, "MPI_Finalize"),
    ("before-init", 5, 5, "5"),
    ("before-init", 0, 1, "MPI_Init"),
    ("after-finalize", 7, 7, "7"),
])
@pytest.mark.parametrize("rpi", RPIS)
def test_one_message_names_the_rank_and_the_cause(lam, rpi, how, code, status, cause):
    result = lam.run("mpirun", "-np", 4, "-ssi", "rpi", rpi, program("misbehave"), how, 2, code,
                     status=status)
    assert lam.leftovers() == []
    [message] = [line for line in result.err.splitlines() if not line.startswith("  ")]  # No stack.
    assert "rank 2" in message and cause in message
    if how in ("abort", "signal", "exit"):
        assert result.out == "last words of rank 2\n"


@pytest.mark.parametrize("code, status", [(0, 1), (256, 1), (-1, 255), (42, 42)])
def test_a_singletons_abort_has_the_same_status(lam, code, status):
    assert "MPI_Abort" in lam.run(program("misbehave"), "abort", 0, code, status=status).err


def test_an_invalid_argument_ends_the_job_with_the_call_and_the_value(lam):
    message = lam.refuse("mpirun", "-np", 2, program("misbehave"), "bad-call", 1, 99)
    assert "rank 1" in message and "MPI_Send" in message and "99" in message


def test_the_status_is_never_lost_when_all_ranks_exit_at_once(lam):
    lam.boot()
    job = f"mpirun -np 4 {program('misbehave')} exit all 3 >/dev/null; echo $?"
    loops = [lam.start("sh", "-c", f"for i in $(seq 50); do {job}; done") for _ in range(4)]
    assert [status for loop in loops for status in loop.finish().lines] == ["3"] * 200


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_mpirun_ends_the_job(lam, number):
    job, _ = start_ring(lam, 3, "-ssi", "rpi", "sysv", forever=True)
    os.killpg(job.pid, number)  # As a terminal sends it.
    assert job.finish(None).status in (128 + number, -number)
    assert lam.leftovers() == []


@pytest.mark.parametrize("name", ["USR1", "USR2", "TERM", "INT"])
def test_ranks_can_handle_a_forwarded_signal(lam, name):
    script = f"trap 'echo caught; exit 0' {name}; echo ready; while :; do sleep 0.01; done"
    job = lam.start("mpirun", "-np", 2, "sh", "-c", script)
    job.read_until("ready\nready\n")
    job.send_signal(getattr(signal, f"SIG{name}"))
    assert job.finish(None).lines == ["caught", "caught"]


def test_ranks_that_ignore_ctrl_c_end_all_the_same(lam):
    job = lam.start("mpirun", "-np", 2, "-ssi", "boot_grace", 1, "sh", "-c",
                    "trap '' INT TERM; echo ready; sleep 999")
    job.read_until("ready\nready\n")
    job.send_signal(signal.SIGINT)
    assert job.finish(None).status != 0


@pytest.mark.parametrize("booted", [False, True])
@pytest.mark.parametrize("victim", ["rank", "mpirun", "lamd"])
@pytest.mark.parametrize("rpi", RPIS)
def test_nothing_outlives_kill_9(lam, rpi, victim, booted):
    if booted:
        lam.boot()
    job, ranks = start_ring(lam, 3, "-ssi", "rpi", rpi, forever=True)
    daemons = set(lam.processes()) - {job.pid, *ranks}
    daemon = parent_of(ranks[0])
    os.kill({"rank": ranks[1], "mpirun": job.pid, "lamd": daemon}[victim], signal.SIGKILL)
    result = job.finish({"rank": 137, "mpirun": -9, "lamd": None}[victim])
    assert result.status != 0
    assert {"rank": "rank 1", "mpirun": "", "lamd": "n0"}[victim] in result.err
    if booted and victim != "lamd":
        lam.until(lambda: set(lam.processes()) == daemons and not lam.ipc_objects())
        assert table(lam, "mpitask") == []
    else:
        lam.until(lambda: not lam.leftovers(), "the clean-up")
        lam.boot()
    assert len(lam.run("mpirun", "-np", 2, program("examples/hello")).lines) == 2


@pytest.mark.parametrize("next_command", [["lamhalt"], ["mpitask"], ["mpirun", "-np", 1, "true"]])
def test_after_everything_was_killed_the_next_command_clears_up(lam, next_command):
    lam.boot()
    job, _ = start_ring(lam, 3, "-ssi", "rpi", "sysv")
    victims = lam.processes()
    for number in signal.SIGSTOP, signal.SIGKILL:
        for pid in sorted(victims, reverse=True):
            os.kill(pid, number)
    job.finish(-signal.SIGKILL)
    lam.until(lambda: not lam.processes())
    assert lam.leftovers() != []
    lam.until(lambda: lam.run(*next_command, status=None) and not lam.leftovers())


def test_a_ranks_children_end_with_a_failed_job(lam):
    lam.run("mpirun", "-np", 2, "sh", "-c", "sleep 999 & exit 3", status=3)
    assert lam.leftovers() == []


def exists(pid):
    """Unlike lam.processes(), this sees a process that is in the middle of an exec."""
    return Path(f"/proc/{pid}").exists()


def start_stray(lam, command):
    """Start a job that fails and leaves `command`. Return it, and the pid that is printed."""
    job = lam.start("mpirun", "-np", 1, "sh", "-c", f"({command} &); cat; exit 3")
    return job, int(job.read_line())


SLEEPER = "sh -c 'echo $$; exec sleep 999'"


@pytest.mark.parametrize("leaver", ["timeout 999", "setsid"])
def test_children_that_leave_the_ranks_group_end_with_their_own_job(lam, leaver):
    lam.boot()
    (job, first), (other, second) = (start_stray(lam, f"{leaver} {SLEEPER}") for _ in range(2))
    job.finish(3)
    assert not exists(first) and exists(second)
    other.finish(3)
    assert not exists(second)


def test_such_a_child_is_found_in_the_middle_of_an_exec(lam):
    lam.boot()
    other, bystander = start_stray(lam, f"setsid env -i {SLEEPER}")
    lam.write("again", 'exec sh again "$@"\n')
    for _ in range(30):  # Many arguments make each exec long.
        job, stray = start_stray(lam, "setsid sh -c 'echo $$; exec sh again $(seq 20000)'")
        lam.until(lambda: b"20000\0" in Path(f"/proc/{stray}/cmdline").read_bytes())
        job.finish(3)
        assert not exists(stray)
    assert exists(bystander)
    other.finish(3)


def test_such_a_child_is_found_under_a_parent_that_is_slow_to_die(lam):
    lam.boot()
    other, _ = start_stray(lam, f"setsid {SLEEPER}")
    lam.write("large.py", "import subprocess, sys\nmemory = b'x' * (256 << 20)\n"
                          "subprocess.run(sys.argv[1:])\n")
    job, stray = start_stray(lam, f"setsid sleep 999 & setsid python3 large.py {SLEEPER}")
    job.finish(3)
    assert not exists(stray)
    other.finish(3)


def test_ranks_under_a_script_do_not_outlive_their_daemon(lam):
    lam.boot()
    script = lam.write("wrapper", '#!/bin/sh\nsleep 999 &\n"$@"\necho done\n', 0o755)
    job = lam.start("mpirun", "-np", 2, script, program("ring"), "forever")
    rank = int(job.read_line().split()[2])
    os.kill(parent_of(parent_of(rank)), signal.SIGKILL)
    assert job.finish(None).status != 0
    lam.until(lambda: not lam.leftovers(), "the clean-up")


def test_lamhalt_ends_jobs_and_returns_when_all_is_gone(lam):
    lam.boot()
    job, ranks = start_ring(lam, 3, "-ssi", "rpi", "sysv", forever=True)
    lam.run("lamhalt")
    assert [each for each in lam.leftovers() if not each.startswith(f"process {job.pid}:")] == []
    result = job.finish(None)
    assert result.status != 0 and "halt" in result.err
