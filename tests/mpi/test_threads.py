"""Threads that call MPI side by side."""
import re
import signal

import pytest

from harness import RPIS, program
from harness.sanitizers import unsanitized


def test_inquiries_do_not_wait_for_the_lock(lam):
    assert lam.run("mpirun", "-np", 1, program("inquiries")).lines == ["answered"]


@pytest.mark.parametrize("rpi", RPIS)
def test_threads_on_different_communicators_share_no_lock(lam, rpi):
    # The search for deadlocks would need the stopped thread's lock.
    result = lam.run("mpirun", "-np", 2, "-ssi", "rpi", rpi, "--deadlock=off",
                     program("side_by_side"))
    assert result.lines == ["2 cases passed"]


@pytest.mark.parametrize("single", range(4))
def test_one_rank_without_threads_keeps_all_in_the_first_engine(lam, single):
    programs = [["-np", 1, program("side_waits"), "leave",
                 "single" if rank == single else "threads", ":"] for rank in range(4)]
    assert lam.run("mpirun", *sum(programs, [])[:-1]).lines == ["6"] * 4


def test_ranks_with_different_counts_of_side_engines_agree_on_the_least(lam):
    result = lam.run("mpirun", "-np", 2, program("side_waits"), "leave", ":", "-np", 1, "env",
                     "LAM_MPI_SSI_rpi_side_engines=0", program("side_waits"), "leave")
    assert result.lines == ["3"] * 3


def test_side_engines_span_hosts(lam):
    lam.boot(lam.hosts(2).schema(cpus=2))
    assert lam.run("mpirun", "C", program("tests/mpi/p2p/side_engines")).lines == ["8 cases passed"]


@unsanitized("its own thread might yet send, so no deadlock is proved", only=["thread"])
def test_the_commands_see_into_side_engines(lam):
    lam.boot()
    job = lam.start("mpirun", "-np", 2, "--deadlock=warn", program("side_waits"), "wait")
    job.read_until("Ctrl-C ends it\n", job.child.stderr.fileno())
    tasks = lam.run("mpitask").out
    assert tasks.count("Recv") == 2 and tasks.count("copy") == 2
    number = re.search(r"n0,#(\d+)", lam.run("mpimsg").out)[1]
    assert "42" in lam.run("mpimsg", "-m", number).out
    job.send_signal(signal.SIGTERM)
    job.finish(None)


def side_case(name):
    return [program("side_cases"), name, "cue"]


def test_a_buffered_send_finds_the_room_that_a_side_engine_has_freed(lam):
    case = side_case("a_received_message_gives_its_buffer_back")
    assert lam.run("mpirun", "-np", 2, *case).lines == ["done"] * 2


def test_a_side_engine_hears_that_a_rank_has_left(lam):
    case = side_case("a_session_ends_before_a_send_to_it")
    assert lam.run("mpirun", "-np", 2, *case).lines == ["done"] * 2


def test_threads_go_on_while_a_duplicate_waits_for_a_rank_to_start(lam):
    result = lam.run("mpirun", "-np", 1, *side_case("duplicate_beside_a_thread"), ":",
                     "-np", 1, *side_case("start_late"))
    assert result.lines == ["done"] * 2


def test_a_constructor_that_fails_on_one_rank_leaves_none_waiting(lam):
    result = lam.run("mpirun", "-np", 2, *side_case("the_first_copy_fails_on_one_rank"))
    assert result.lines == ["done"] * 2


def test_a_probe_keeps_its_lock_when_it_ends_a_sample_of_polls(lam):
    lam.boot()
    job = lam.start("mpirun", "-np", 2, *side_case("poll_for_a_message"))
    job.read_until("polling\n")
    lam.until(lambda: re.search("standstill|no message has moved", lam.run("mpitask", "--why").out))
    lam.write("cue", "")
    assert job.finish().out.count("done") == 2


def test_watch_counts_a_wait_in_a_side_engine(lam):
    lam.boot()
    job = lam.start("mpirun", "-np", 2, "--deadlock=off", program("side_waits"), "wait")
    lam.until(lambda: lam.run("mpitask").out.count("Recv") == 2)
    rows = [line.split() for line in lam.run("mpitask", "--watch", "--count", 1).lines[3:5]]
    assert [row[3] for row in rows] == ["100", "100"]
    job.send_signal(signal.SIGTERM)
    job.finish(None)
