"""mpitask and mpimsg."""
import os
import re
import signal

import pytest

from harness import RPIS, program
from harness.jobs import start_ring, table


def start_stuck(lam, *flags):
    job = lam.start("mpirun", "-np", 3, *flags, program("examples/stuck"))
    lam.until(lambda: [row[2] for row in table(lam, "mpitask")] == ["Barrier", "Recv", "Barrier"])
    lam.until(lambda: any("7701" in row for row in table(lam, "mpimsg")))
    return job


def test_with_nothing_to_show_there_is_only_the_heading(lam):
    lam.boot()
    assert lam.run("mpitask").out == (
        "TASK (G/L)           FUNCTION      PEER|ROOT  TAG    COMM   COUNT   DATATYPE\n")
    assert lam.run("mpimsg").out == (
        "SRC (G/L)      DEST (G/L)     TAG     COMM     COUNT    DATATYPE    MSG\n")


@pytest.mark.parametrize("hosts", [1, 2])
@pytest.mark.parametrize("rpi", RPIS)
def test_a_hang_explains_itself(lam, rpi, hosts):
    lam.boot(lam.hosts(2).schema() if hosts == 2 else "localhost")
    start_stuck(lam, "-ssi", "rpi", rpi)
    tasks = table(lam, "mpitask")
    assert tasks[0] == ["0/0", "stuck", "Barrier", "WORLD*"]
    assert tasks[1] == ["1/1", "stuck", "Recv", "0/0", "7702", "WORLD", "25", "INT"]
    [message] = [row for row in table(lam, "mpimsg") if "WORLD" in row]
    assert message[:6] == ["0/0", "1/1", "7701", "WORLD", "25", "INT"]
    assert message[6].startswith(f"n{hosts - 1},#")


@pytest.mark.parametrize("rpi", RPIS)
def test_ranks_use_the_chosen_rpi_inside_a_host_and_tcp_between_hosts(lam, rpi):
    lam.boot(lam.hosts(2).schema(cpus=2))
    job, pids = start_ring(lam, 4, "-ssi", "rpi", rpi)
    reports = re.split(r"^\d/\d ring", lam.run("mpitask", "-v").out, flags=re.MULTILINE)[1:]
    assert len(reports) == 4
    for rank, report in enumerate(reports):  # Even ranks send within their host, odd ones out.
        assert f"node n{rank // 2}, pid {pids[rank]}, rpi {rpi}\n" in report
        assert re.findall(r"(\w+): sent 100000 bytes", report) == ["tcp" if rank % 2 else rpi]
    job.finish()


def test_a_job_with_no_booted_universe_can_be_inspected(lam):
    job, _ = start_ring(lam, 2)
    lam.until(lambda: [row[2] for row in table(lam, "mpitask")] == ["<running>", "Bcast"])
    job.finish()


def test_a_stopped_rank_holds_up_neither_command(lam):
    lam.boot()
    job, ranks = start_ring(lam, 2)
    os.kill(ranks[1], signal.SIGSTOP)
    assert len(table(lam, "mpitask")) == 2
    assert lam.run("mpimsg", status=None).out.startswith("SRC")
    os.kill(ranks[1], signal.SIGCONT)
    job.finish()


@pytest.mark.parametrize("rpi", RPIS)
def test_a_busy_job_can_be_inspected(lam, rpi):
    lam.boot()
    job, _ = start_ring(lam, 2, "-ssi", "rpi", rpi, forever=True)
    for _ in range(20):
        assert {row[2] for row in table(lam, "mpitask")} <= {"Sendrecv", "<running>"}
        assert all(row[2:6] == ["0", "WORLD", "100000", "CHAR"] for row in table(lam, "mpimsg"))
    assert job.child.poll() is None
