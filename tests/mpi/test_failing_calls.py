"""A system call that fails never counts as done."""
import pytest

from harness import program
from harness.sanitizers import unsanitized

pytestmark = unsanitized("the program replaces sendmsg, and uses bad memory on purpose")

TCP = ["-ssi", "rpi", "tcp"]


def play(lam, scenario, *flags, status=0):
    return lam.run("sh", "-c", 'ulimit -c 0; exec "$@"', "sh", "mpirun", "-np", 2, *flags,
                   program("failing_calls"), scenario, status=status)


@pytest.mark.parametrize("scenario, rank, verb", [("unreadable", 0, "send"),
                                                  ("unwritable", 1, "receive")])
def test_a_bad_buffer_on_tcp_is_named(lam, scenario, rank, verb):
    error = play(lam, scenario, *TCP, status=None).err
    assert f"rank {rank} on" in error
    # Where the library itself meets the bad page, the rank crashes as it does in shared memory.
    assert f"cannot {verb}: Bad address" in error or (rank == 1 and "SIGSEGV" in error)


@pytest.mark.parametrize("scenario, rank", [("unreadable", 0), ("unwritable", 1)])
def test_a_bad_buffer_that_the_kernel_should_copy_crashes_its_own_rank(lam, scenario, rank):
    error = play(lam, scenario, "-ssi", "rpi_usysv_direct", 2, status=139).err
    assert f"rank {rank} on" in error and "SIGSEGV" in error


def test_a_passing_shortage_of_buffers_loses_nothing(lam):
    assert play(lam, "short_of_buffers", *TCP).err == ""


def test_a_send_that_the_kernel_forbids_is_made_again(lam):
    assert play(lam, "forbidden", *TCP).err == ""


def test_sends_that_stay_forbidden_end_the_job(lam):
    error = play(lam, "always_forbidden", *TCP, "-ssi", "boot_patience", 1, status=1).err
    assert "cannot be reached" in error and "boot_patience" in error


def test_a_program_that_closes_the_librarys_descriptors_is_told(lam):
    result = play(lam, "closed", *TCP, status=1)
    assert "Bad file descriptor" in result.err and "open" in result.err
