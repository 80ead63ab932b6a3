"""Ranks that are not simply the process that the daemon started, and jobs that are suspended."""
import signal
from pathlib import Path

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


def test_ctrl_z_stops_the_ranks_until_mpirun_goes_on(lam):
    job = start_waiting(lam, ["n0", "n0"])
    for number, state in (signal.SIGTSTP, "<stopped>"), (signal.SIGCONT, "<running>"):
        job.send_signal(number)
        lam.until(lambda: lam.run("mpitask").out.count(state) == 2)
        if number == signal.SIGTSTP:
            lam.until(lambda: ") T " in Path(f"/proc/{job.pid}/stat").read_text())
    job.finish(input="\n")
