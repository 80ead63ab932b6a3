"""Jobs under the limits of ulimit: they work round each one, or name it."""
import pytest

from harness import program
from harness.sanitizers import unsanitized


def under(limits, *command):
    return ["sh", "-c", f'{limits}; exec "$@"', "sh", *command]


@unsanitized("a sanitizer has threads of its own, and needs the usual stack limit")
@pytest.mark.parametrize("limits", [
    "ulimit -s 8192", "ulimit -s 256", "ulimit -s unlimited",
    "ulimit -s 4000000; ulimit -v 2000000"])
def test_the_librarys_threads_start_whatever_the_stack_limit(lam, limits):
    if lam.run("sh", "-c", limits, status=None).status:
        pytest.skip("the hard limit is lower")
    lines = lam.run(*under(limits, "mpirun", "-np", 2, program("thread_local"))).lines
    assert lines == ["Threads:\t4"] * 2


@unsanitized("a sanitizer needs terabytes of address space")
def test_a_thread_with_no_room_for_its_stack_names_the_limit(lam):
    error = lam.refuse("mpirun", "-np", 1, *under("ulimit -v 45000", program("thread_local")))
    assert "the helper thread" in error and "ulimit -v allows 45000 KiB" in error
