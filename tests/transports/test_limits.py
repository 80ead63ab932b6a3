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


def selected(result):
    return {line.split()[4] for line in result.err.splitlines() if " selected the " in line}


@unsanitized("a sanitizer needs terabytes of address space")
@pytest.mark.parametrize("kib, rpi", [(100000, "usysv"), (16000, "tcp")])
def test_shared_memory_shrinks_to_fit_the_address_space_or_gives_way(lam, kib, rpi):
    """16 ranks would like over 150 MiB, and can do with about 2."""
    result = lam.run("mpirun", "-np", 16, "-ssi", "rpi_verbose", 1,
                     *under(f"ulimit -v {kib}", program("neighbours")))
    assert selected(result) == {rpi} and result.lines == [" ".join(["16"] * 16)]


@unsanitized("a sanitizer needs terabytes of address space")
def test_an_rpi_that_was_asked_for_names_the_limit_on_address_space(lam):
    assert "ulimit -v" in lam.refuse("mpirun", "-np", 16, "-ssi", "rpi", "usysv",
                                     *under("ulimit -v 16000", program("neighbours")))


@unsanitized("a sanitizer needs terabytes of address space")
def test_a_window_needs_address_space_only_for_its_own_part(lam):
    job = ["mpirun", "-np", 4, program("neighbours")]
    assert lam.run(*under("ulimit -v 500000", *job, 300)).lines == ["4 4 4 4"]
    assert "ulimit -v allows 500000 KiB" in lam.refuse(*under("ulimit -v 500000", *job, 600))


@unsanitized("a sanitizer needs terabytes of address space")
def test_a_soft_limit_on_address_space_bounds_a_segment_and_stays(lam):
    """With no command in between, the daemon makes a System V segment."""
    result = lam.run(*under("ulimit -Sv 150000", "mpirun", "-np", 16, "-ssi", "rpi_verbose", 1,
                            program("neighbours")))
    assert selected(result) == {"usysv"} and result.lines == [" ".join(["16"] * 16)]


def test_ranks_and_their_windows_do_without_segments_when_none_is_left(lam):
    lam.limit_ipc("shmmni", 0)
    result = lam.run("mpirun", "-np", 3, "-ssi", "rpi_verbose", 1, program("examples/primes"), 1000)
    assert selected(result) == {"tcp"} and result.out == "168 primes below 1000\n"


@pytest.mark.parametrize("blocks, rpi", [(4000, "usysv"), (100, "tcp")])
def test_a_file_in_memory_keeps_to_the_limit_on_file_size(lam, blocks, rpi):
    """The ranks share such a file because a command, env, starts them."""
    result = lam.run(*under(f"ulimit -f {blocks}", "mpirun", "-np", 4, "-ssi", "rpi_verbose", 1,
                            "env", program("neighbours")))
    assert selected(result) == {rpi} and result.lines == ["4 4 4 4"]


def test_a_limit_on_file_size_that_leaves_no_room_is_named(lam):
    error = lam.refuse(*under("ulimit -f 0", "mpirun", "-np", 2, program("neighbours")))
    assert "ulimit -f allows files of 0 bytes" in error


def test_the_soft_limit_on_descriptors_rises_as_far_as_needed(lam):
    job = ["mpirun", "-np", 16, "-ssi", "rpi", "tcp", program("neighbours")]
    assert lam.run(*under("ulimit -Sn 12", *job)).lines == [" ".join(["16"] * 16)]


def test_files_raise_the_soft_limit_on_descriptors_and_name_the_hard_one(lam):
    job = ["mpirun", "-np", 2, program("many_files"), 200]
    assert lam.run(*under("ulimit -Sn 100", *job)).out == "200 files are open\n"
    assert "ulimit -n allows 100 descriptors" in lam.refuse(*under("ulimit -n 100", *job))


def test_ranks_start_with_the_limit_on_descriptors_that_mpirun_was_given(lam):
    job = ["mpirun", "-np", 1, "sh", "-c", "ulimit -Sn"]
    assert lam.run(*under("ulimit -Sn 12", *job)).out == "12\n"


def test_the_hard_limit_on_descriptors_is_named(lam):
    error = lam.refuse("mpirun", "-np", 16, "-ssi", "rpi", "tcp",
                       *under("ulimit -n 14", program("neighbours")))
    assert "ulimit -n allows 14 descriptors" in error
