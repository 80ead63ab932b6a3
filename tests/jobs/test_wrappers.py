"""Ranks that are not simply the process that the daemon started, and jobs that are suspended."""
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import BUILD, program
from harness.daemons import probe, start_waiting


def test_a_program_that_dies_under_a_script_that_goes_on_ends_the_job(lam):
    message = lam.refuse("mpirun", "-np", 1, "sh", "-c", '"$0" exit 0; sleep 999', probe())
    assert "rank 0" in message and "MPI_Finalize" in message


def test_a_program_that_starts_beside_a_rank_is_a_singleton(lam):
    script = 'if [ $LAMRANK = 0 ]; then exec "$0" wait; fi; "$0" say rank wait | "$@"'
    job = lam.start("mpirun", "-np", 2, "sh", "-c", script, probe(),
                    "sh", "-c", 'read line; "$0" say alone; cat', probe())
    assert job.read_line() == "0/1 on n0: alone"
    job.finish(input="\n")


@pytest.mark.parametrize("wrapper", [
    ["env", "-i"], ["env", "-u", "LAMRANK"], ["sh", "-c", 'env -i setsid -w "$@"; true', "-"]])
def test_a_program_whose_environment_was_cleared_is_still_a_rank(lam, wrapper):
    result = lam.run("mpirun", "-np", 2, *wrapper, program("examples/hello"))
    assert sorted(line.split(" on ")[0] for line in result.lines) == [
        "Hello from rank 0 of 2", "Hello from rank 1 of 2"]


def test_it_gets_mpiruns_parameters_too(lam):
    lam.boot()
    job = lam.start("mpirun", "-np", 1, "-ssi", "rpi", "tcp", shutil.which("env"), "-i",
                    program("one_of_several"), 1, "during=echo in; read line")
    job.read_until("in\n")
    assert '"tcp"' in lam.run("mpitask", "--json").out
    job.finish(input="\n")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_one_that_cannot_ask_its_daemon_says_that_it_is_alone(lam):
    shutil.copy(BUILD / "lib/libmpi_abi.so.1", lam.work)
    shutil.copy(program("examples/hello"), lam.work)
    for directory in lam.root, lam.work:
        directory.chmod(0o755)
    result = lam.run("mpirun", "-np", 2, "setpriv", "--reuid=65534", "env", "-i",
                     f"LD_LIBRARY_PATH={lam.work}", "./hello")
    assert result.err.count("is a world of size 1") == 2


def test_ctrl_z_stops_the_ranks_until_mpirun_goes_on(lam):
    job = start_waiting(lam, ["n0", "n0"])
    for number, state in (signal.SIGTSTP, "<stopped>"), (signal.SIGCONT, "<running>"):
        job.send_signal(number)
        lam.until(lambda: lam.run("mpitask").out.count(state) == 2)
        if number == signal.SIGTSTP:
            lam.until(lambda: ") T " in Path(f"/proc/{job.pid}/stat").read_text())
    job.finish(input="\n")
