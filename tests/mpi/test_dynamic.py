"""Dynamic processes between separate jobs, singletons and hosts."""
import pytest

from harness import program


@pytest.fixture
def dynamic():
    return program("dynamic")


@pytest.mark.deadline(120)
def test_spawns_leave_no_descriptors_or_processes(lam, dynamic):
    """There are more spawns than any process of the job, or its daemon, may have descriptors."""
    result = lam.run("prlimit", "--nofile=256", "mpirun", "-np", 1, dynamic, "spawn", 300, 1)
    assert result.lines == ["300 rounds"]


@pytest.mark.parametrize("booted", [False, True])
def test_a_singleton_spawns(lam, dynamic, booted):
    if booted:
        lam.boot()
    assert lam.run(dynamic, "spawn", 3, 2).lines == ["3 rounds"]


@pytest.mark.parametrize("launcher", [["mpirun", "-np", 2], []], ids=["mpirun", "singleton"])
@pytest.mark.parametrize("by_name", [False, True], ids=["port", "name"])
def test_separate_jobs_meet_with_no_service_started(lam, dynamic, launcher, by_name):
    server = lam.start(*launcher, dynamic, "server")
    port = server.read_line()
    client = lam.run("mpirun", "-np", 3, "-ssi", "rpi", "tcp", dynamic, "client",
                     *([] if by_name else [port]))
    assert client.lines == ["met 2" if launcher else "met 1"]
    assert server.finish().lines[-1] == "served 3"


def test_a_checked_job_and_an_unchecked_one_agree_on_calls_without_data(lam, dynamic):
    server = lam.start("mpirun", "--check", "-np", 1, dynamic, "server", "merge")
    client = lam.run("mpirun", "-np", 1, dynamic, "client", server.read_line(), "merge")
    assert client.lines == ["met 1"]
    assert server.finish().lines[-1] == "served 1"


@pytest.mark.parametrize("launcher, ranks", [
    (["mpirun", "-np", 3], 3), (["mpirun", "--ft", "-np", 3], 3), ([], 1)],
    ids=["mpirun", "ft", "singleton"])
def test_every_rank_notices_that_a_connected_job_has_died(lam, dynamic, launcher, ranks):
    server = lam.start(*launcher, dynamic, "mourner")
    lam.run("mpirun", "-np", 2, dynamic, "mortal", server.read_line(), status=137)
    assert server.finish().lines[-ranks:] == ["noticed"] * ranks


def test_a_connected_job_that_finalizes_has_not_died(lam, dynamic):
    server = lam.start("mpirun", "-np", 1, dynamic, "stayer")
    lam.run("mpirun", "-np", 2, dynamic, "leaver", server.read_line())
    assert server.finish().lines[-1] == "received"


def test_the_port_of_a_job_that_has_ended_is_refused(lam, dynamic):
    port = lam.run("mpirun", "-np", 1, dynamic, "quitter").lines[0]
    message = lam.refuse("mpirun", "-np", 2, dynamic, "client", port)
    assert "the port's owner does not answer" in message and "MPI_ERR_PORT" in message


@pytest.mark.parametrize("launcher", [["mpirun", "N"], []], ids=["mpirun", "singleton"])
def test_children_on_another_host_reach_their_parents(lam, dynamic, launcher):
    hosts = lam.hosts(2)
    lam.boot(hosts.schema(cpus=2))
    assert lam.run(*launcher, dynamic, "spawn", 2, 2, hosts[1].name).lines == ["2 rounds"]


def test_jobs_on_two_hosts_of_a_universe_meet_by_name(lam, dynamic):
    hosts = lam.hosts(2)
    lam.boot(hosts.schema(cpus=2))
    server = lam.start("mpirun", "n1", dynamic, "server")
    server.read_line()
    assert lam.run("mpirun", "n0", dynamic, "client").lines == ["met 1"]
    assert server.finish().lines[-1] == "served 1"


def test_separate_universes_on_two_hosts_meet_once_given_a_network(lam, dynamic):
    hosts = lam.hosts(2)
    launcher = ["mpirun", "-np", 2, "-ssi", "boot_interfaces"]
    server = lam.start(*launcher, f"{hosts[1].address}/32", dynamic, "server", on=hosts[1])
    port = server.read_line()
    client = lam.run(*launcher, f"{hosts[0].address}/32", dynamic, "client", port)
    assert client.lines == ["met 2"]
    assert server.finish().lines[-1] == "served 2"
