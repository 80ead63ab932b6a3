"""mpitask and mpimsg."""
import json
import os
import pty
import re
import signal
import termios

import pytest

from harness import RPIS, program
from harness.jobs import start_ring, table
from harness.sanitizers import unsanitized


def start_stuck(lam, *flags):
    job = lam.start("mpirun", "--deadlock=off", "-np", 3, *flags, program("examples/stuck"))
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
        assert [row[2] in ("Sendrecv", "<running>") for row in table(lam, "mpitask")] == [True] * 2
        assert all(row[2:6] == ["0", "WORLD", "100000", "CHAR"] for row in table(lam, "mpimsg"))
    assert job.child.poll() is None


def document(lam, command, *flags):
    whole = json.loads(lam.run(command, "--json", *flags).out)
    assert whole.pop("version") == 1
    [items] = whole.values()
    return items


def start_show(lam):
    """Start the scenario on_show of tests/programs/mistakes.c."""
    lam.boot()
    job = lam.start("mpirun", "-np", 2, program("mistakes"), "on_show")
    lam.until(lambda: len(document(lam, "mpimsg")) == 4 and document(lam, "mpitask")[1]["wait"])
    return job


def test_json_describes_waits_requests_and_messages(lam):
    start_show(lam)
    sender, receiver = document(lam, "mpitask", "--requests")
    assert (sender["state"], sender["wait"], sender["program"]) == ("running", None, "mistakes")
    assert sender["traffic"]["usysv"]["sent_messages"] == 4
    wait = receiver["wait"]
    assert (wait["call"], wait["peer"], wait["tag"]) == ("MPI_Recv", 0, 9)
    assert wait["data"] == {"count": 5, "datatype": "MPI_INT", "bytes": 20}
    assert wait["comm"]["name"] == r'a\x1b[2J"\xff' and wait["comm"]["size"] == 2
    assert [(each["kind"], each["peer"], each["tag"]) for task in (sender, receiver)
            for each in task["requests"]] == [("send", 1, 3), ("receive", "any", 8)]
    assert [(each["tag"], each["datatype"], each["bytes"]) for each in document(lam, "mpimsg")] == [
        (0, "MPI_SHORT", 6), (1, "MPI_DOUBLE", 16), (2, "MPI_CHAR", 3), (3, "MPI_INT", 4 << 20)]
    assert [document(lam, "mpimsg", "-m", number)[0]["contents"] for number in range(4)] == [
        [-1, 2, 3], [0.5, 1e300], ["h", "i", r"\x1b"], None]


def test_tables_show_requests_contents_and_times_and_escape_names(lam):
    start_show(lam)
    assert table(lam, "mpitask", "--requests", "--rank", 1)[1][:4] == [
        "request", "receive", "ANY", "8"]
    assert lam.run("mpimsg", "n0", "-m", 0, "-e", 2).lines[2:] == [
        "       0: -1 2", "    and 1 more; -e sets how many are shown"]
    assert "still with the sender" in lam.run("mpimsg", "-m", 3).out
    assert "no message #9" in lam.refuse("mpimsg", "-m", 9)
    for command in ["mpitask", "-c", "--requests"], ["mpimsg", "-m", 2], ["mpitask", "--why"]:
        assert "\x1b" not in lam.run(*command).out
    lam.until(lambda: "no message has moved for" in lam.run("mpitask").err)
    assert 2 <= int(table(lam, "mpimsg", "-v")[0][-1]) < 60
    assert re.search(r"has waited for [1-9]", lam.run("mpitask", "-v").out)


def test_ranks_are_chosen_by_job_node_and_rank(lam):
    lam.boot(lam.hosts(2).schema(cpus=2))
    jobs = [start_ring(lam, ranks)[0] for ranks in (4, 2)]
    number = {job["size"]: job["job"] for job in document(lam, "mpitask", "--jobs")}

    def ranks(*flags):
        return sorted(task["rank"] for task in document(lam, "mpitask", *flags))

    assert ranks("--job", number[2]) == [0, 1]
    assert ranks("n1") == [2, 3]
    assert ranks("--rank", "0,2-3") == [0, 0, 2, 3]
    assert ranks("--job", number[2], "n1") == []
    assert "job 7 is not running" in lam.refuse("mpitask", "--job", 7)
    assert "--rank: 3-1" in lam.refuse("mpimsg", "--rank", "3-1")
    for job in jobs:
        job.finish()


@unsanitized("the sanitizer adds a thread to every rank", only=["thread"])
@pytest.mark.parametrize("hosts", [1, 2])
def test_equal_stacks_are_folded(lam, hosts):
    lam.boot(lam.hosts(2).schema() if hosts == 2 else "localhost")
    job, _ = start_ring(lam, 4)
    lam.until(lambda: lam.run("mpitask").out.count("Bcast") == 3)
    computing, waiting = lam.run("mpitask", "--stack").out.split("job ")[1:]
    assert "(ring), rank 0:\n" in computing and "MPI_" not in computing
    assert re.search(r"ranks 1-3:\n  MPI_Bcast\n  main at ring.c:\d+\n$", waiting)
    assert document(lam, "mpitask", "--stack")[2]["stack"][0] == "MPI_Bcast"
    job.finish()


def test_watch_shows_who_waits_and_who_sends(lam):
    lam.boot()
    idle, _ = start_ring(lam, 2)
    lam.until(lambda: "Bcast" in lam.run("mpitask").out)
    rows = [line.split() for line in lam.run("mpitask", "--watch", "--count", 1).lines[3:5]]
    assert [row[3:5] for row in rows] == [["0", "0"], ["100", "0"]]
    idle.finish()
    start_ring(lam, 2, forever=True)
    lam.until(lambda: "0" not in lam.run("mpitask", "--watch", "--count", 1).lines[3].split()[3:8])


def test_watch_gives_the_terminal_back(lam):
    lam.boot()
    ours, theirs = pty.openpty()
    mode = termios.tcgetattr(theirs)
    watch = lam.start("mpitask", "--watch", stdin=theirs, stdout=theirs)
    watch.read_until("Press q", ours)
    os.write(ours, b"q")
    watch.read_until("\x1b[?1049l", ours)
    watch.finish()
    assert termios.tcgetattr(theirs) == mode
    os.close(ours)
    os.close(theirs)
