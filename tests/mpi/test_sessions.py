"""Sessions that only some of a job's ranks open."""
import pytest

from harness import BUILD, RPIS, program
from harness.launchers import hydra
from transports.test_ofi import select


@pytest.fixture(params=[*RPIS, "ofi"])
def flags(request, lam):
    if request.param == "ofi":
        if not (BUILD / "lib/lamina/rpi_ofi.so").exists():
            pytest.skip("Lamina was built without libfabric")
        select(lam, "tcp")
    return ["-ssi", "rpi", request.param]


def job(flags, *ranks):
    """Each rank is given as its steps."""
    words = ["mpirun", *flags]
    for steps in ranks:
        words += ["-np", 1, program("lone_session"), *steps.split(), ":"]
    return words[:-1]


@pytest.mark.parametrize("ranks", [
    ("self", "", ""),
    ("self init self end", "init end", "init end"),
], ids=["others never use MPI", "others use the world"])
def test_one_rank_may_open_a_session_on_itself(lam, flags, ranks):
    result = lam.run(*job(flags, *ranks))
    assert (result.lines, result.err) == (["sum 1"] * ranks[0].count("self"), "")


@pytest.mark.parametrize("first, other", [("self stay self", ""),
                                          ("init open end self stay close self", "init end")])
def test_a_session_may_outlast_the_other_ranks(lam, flags, first, other):
    running = lam.start(*job(flags, first, other))
    running.read_until("sum 1\n")
    lam.until(lambda: len(lam.processes("lone_session")) == 1, "the other rank to exit")
    result = running.finish()
    assert result.out.endswith("sum 1\n") and result.err == ""


def test_some_ranks_may_make_a_communicator_while_another_never_uses_mpi(lam, flags):
    assert lam.run(*job(flags, "pair", "pair", "")).lines == ["sum 2"] * 2


def test_ranks_of_several_hosts_may_do_so_too(lam):
    lam.boot(lam.hosts(2).schema(cpus=2))
    assert lam.run(*job([], "", "", "self")).lines == ["sum 1"]
    assert "rank 0 on" in lam.refuse(*job([], "", "pair", "self"))


@pytest.mark.parametrize("flag", ["--check", "--profile", "--ft"])
def test_a_lone_session_works_with_each_mode_of_mpirun(lam, flag):
    assert "sum 1" in lam.run(*job([flag], "", "self", "")).lines


@pytest.mark.parametrize("ranks, missing", [
    (("pair", "", ""), "MPI_Session_init"),
    (("bridge", "", ""), "MPI_Session_init"),
    (("init end", "self", "init end"), "MPI_Init"),
])
def test_a_rank_that_others_wait_for_is_named(lam, ranks, missing):
    error = lam.refuse(*job([], *ranks))
    assert "rank 1 on" in error and f"exited without calling {missing}" in error


@pytest.mark.parametrize("step, other, missing", [("pair", "", "MPI_Session_init"),
                                                  ("init", "self", "MPI_Init")])
def test_so_is_one_that_has_exited_before_they_wait(lam, step, other, missing):
    running = lam.start(*job([], f"open self stay {step}", other))
    running.read_until("sum 1\n")
    lam.until(lambda: len(lam.processes("lone_session")) == 1, "the other rank to exit")
    error = running.finish(1).err
    assert "rank 1 on" in error and f"exited without calling {missing}" in error


def test_a_rank_that_fails_after_its_session_leaves_nobody_waiting(lam):
    lam.run(*job([], "init end", "self fail"), status=3)


def test_under_ft_the_others_go_on_without_a_rank_that_only_had_a_session(lam):
    assert "without calling MPI_Init" in lam.run(*job(["--ft"], "world end", "self")).err
    error = lam.refuse(*job(["--ft"], "init end", "self"))
    assert "MPI_Allreduce" in error and "deadlock" not in error


def test_under_another_launcher_a_session_says_what_it_waits_for(lam):
    session = ["-n", 1, program("lone_session"), "self"]
    late = ["-n", 1, "sh", "-c", 'until [ -e go ]; do sleep 0.1; done; exec "$@"', "sh",
            program("lone_session"), "self"]
    running = lam.start("sh", "-c", 'exec "$@" 2>&1', "sh", *hydra(lam), *session, ":", *late)
    running.read_until("every rank must open a session")
    lam.write("go", "")
    assert running.finish().out.count("sum 1") == 2
