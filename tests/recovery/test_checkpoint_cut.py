"""What crosses the cut of a checkpoint is saved, or else refused by name."""
import pytest

from harness import RPIS, program
from harness.checkpoints import (SAVED_SCENARIOS, STOPPED, await_checkpoint, listing, read_pids,
                                 resume, start, stop)
from harness.jobs import table
from harness.sanitizers import unsanitized


@pytest.mark.parametrize("rpi", RPIS)
@pytest.mark.parametrize("scenario", SAVED_SCENARIOS)
def test_each_message_arrives_once_after_a_restart_on_another_rpi(lam, scenario, rpi):
    stop(lam, start(lam, scenario, "-ssi", "rpi", rpi, ranks=4))
    resume(lam, "-ssi", "rpi", RPIS[RPIS.index(rpi) - 1])


@pytest.mark.parametrize("scenario", ["buffered", "wildcards", "own"])
def test_a_restarted_job_is_saved_again(lam, scenario):
    stop(lam, start(lam, scenario, ranks=3))
    job = lam.start("lamrestart", "saved", "--checkpoint-every", 0.001, env={"ENDLESS": 1})
    read_pids(job, 3, "restored")
    assert "no checkpoint" not in stop(lam, job).err
    assert "checkpoint-1\n" not in resume(lam)


def test_a_job_is_saved_under_check(lam):
    stop(lam, start(lam, "sizes", "--check"))
    resume(lam)


def test_a_cut_is_found_among_very_frequent_safe_points(lam):
    stop(lam, start(lam, "silent"))
    resume(lam)


def test_a_cut_that_some_ranks_miss_is_no_refusal(lam):
    job = start(lam, "collectives", "-ssi", "rpi", "tcp", "--checkpoint-every", 0.001, ranks=4)
    await_checkpoint(lam, 100)
    assert "no checkpoint" not in stop(lam, job).err


def test_streams_are_flushed_before_the_job_can_be_stopped(lam):
    job = lam.start("mpirun", "-np", 1, "--checkpoint-dir", "saved", program("flushed"))
    read_pids(job, 1)
    assert stop(lam, job).lines[-1] == "flushed before the cut"


def test_a_request_that_would_fail_a_restart_fails_the_first_run(lam):
    assert "an active request, a receive from rank 0 with tag 3" in \
        lam.refuse("mpirun", "-np", 1, "--checkpoint-dir", "saved", program("flushed"), "active")


def start_far_ahead(lam, *arguments):
    job = lam.start("mpirun", "-np", 2, "--checkpoint-dir", "saved", program("far_ahead"),
                    *arguments)
    read_pids(job, 2)
    request = lam.start("lamcheckpoint", "--stop")
    job.read_until("beyond\n")
    assert not any(name.startswith("checkpoint") for name in listing(lam))
    return job, request


def test_a_safe_point_waits_for_no_other_rank(lam):
    job, request = start_far_ahead(lam)
    job.finish(STOPPED)
    assert request.finish().out == f"{lam.work}/saved/checkpoint-1\n"
    assert "without calling MPIX_Checkpoint_restore" in lam.refuse("lamrestart", "saved")


def test_a_job_may_end_before_the_cut(lam):
    job, request = start_far_ahead(lam, "skip")
    assert job.finish().err == ""
    assert "the job ended before the checkpoint" in request.finish(1).err
    assert listing(lam) == []


@pytest.mark.parametrize("scenario, rpi, reason", [
    ("request", "usysv",
     "rank 1 has an active request, a receive from any rank with tag 5 on MPI_COMM_WORLD"),
    ("epoch", "usysv", "an open epoch of MPI_Win_lock_all on window counter"),
    ("probed", "usysv", "a message from MPI_Mprobe"),
    ("allreduce", "usysv", "a collective on MPI_COMM_WORLD"),
    ("allreduce", "tcp", "a collective on MPI_COMM_WORLD"),
    ("persistent", "sysv", "a collective on MPI_COMM_WORLD"),
    ("duplicate", "usysv", "the making of a communicator from MPI_COMM_WORLD"),
    ("partitioned", "usysv", "a partitioned message"),
    ("locks", "usysv", "through window counter while the two were on different sides"),
    ("posts", "usysv", "through window counter while the two were on different sides"),
    ("spawn", "usysv", "is connected to another job through children"),
    pytest.param("locks", "tcp", "through window counter while the two were on different sides",
                 marks=unsanitized("the program races with the saving by design", only=["thread"])),
])
def test_what_cannot_be_saved_is_refused_by_name(lam, scenario, rpi, reason):
    job = start(lam, scenario, "-ssi", "rpi", rpi)
    [number] = [row[0] for row in table(lam, "mpitask", "--jobs") if row[1] == "2"]
    assert reason in lam.refuse("lamcheckpoint", "--job", number, "--stop")
    lam.write("stop", "")
    result = job.finish()
    assert reason in result.err and result.lines == ["done"] and listing(lam) == []


def test_an_early_message_must_be_sent_again_as_it_was(lam):
    stop(lam, start(lam, "fickle"))
    assert "from rank 0 with tag 7 on the communicator world was received before the checkpoint" \
        in lam.refuse("lamrestart", "saved")
    resume(lam, "-ssi", "cr_verify", 0)


def test_a_communicator_with_messages_must_be_made_again(lam):
    stop(lam, start(lam, "communicators"))
    message = lam.refuse("lamrestart", "saved", env={"FORGETFUL": 1})
    assert "world/3 has nowhere to go" in message
