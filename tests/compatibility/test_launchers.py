"""Jobs that other MPIs' launchers start: MPICH's speaks PMI, and Open MPI's speaks PMIx."""
import os
import signal
import socket

import pytest

from harness import RPIS, program
from harness.launchers import census_of, held_pids, hydra, hydra_over_ssh, open_mpirun


def launched(lam, ranks, *words):
    return [*hydra(lam), "-n", ranks, program("launched"), *words]


@pytest.mark.parametrize("rpi", RPIS)
def test_ranks_form_one_job(lam, rpi):
    result = lam.run(*launched(lam, 3, "census"), env={"LAM_MPI_SSI_rpi": rpi})
    assert sorted(result.lines) == census_of(["oak"] * 3)


def test_each_program_has_its_appnum(lam):
    result = lam.run(*launched(lam, 1, "census"), ":", "-n", 2, program("launched"), "census")
    assert sorted(result.lines) == census_of(["oak"] * 3, appnums=[0, 1, 1])


def test_a_session_may_follow_another(lam):
    result = lam.run(*launched(lam, 2, "sessions"))
    assert sorted(result.lines) == sorted(2 * census_of(["oak"] * 2))


def test_ports_need_no_daemon(lam):
    assert lam.run(*launched(lam, 3, "port")).lines == ["connected"] * 3


def test_what_needs_a_daemon_says_so(lam):
    lines = lam.run(*launched(lam, 2, "daemons")).lines
    assert ["needs Lamina's daemons" in line for line in lines] == [True] * 3


def test_what_a_rank_starts_is_a_singleton(lam):
    result = lam.run(*launched(lam, 2, "run", program("launched"), "census"))
    assert result.lines == census_of(["oak"])


@pytest.mark.parametrize("how, code, status, words", [
    ("abort", 7, 7, "MPI_Abort"), ("abort", 0, 1, "MPI_Abort"),
    ("exit", 5, 5, "without calling MPI_Finalize"),
    ("exit", 0, 1, "without calling MPI_Finalize"), ("after-finalize", 3, 3, ""),
])
def test_a_job_ends_with_its_culprits_status(lam, how, code, status, words):
    result = lam.run(*hydra(lam), "-n", 3, program("misbehave"), how, 1, code, status=status)
    assert words in result.err


@pytest.mark.parametrize("victims", ["launched", "hydra_pmi_proxy"])
def test_kill_leaves_nothing(lam, victims):
    job = lam.start(*launched(lam, 3, "hold"), env={"LAM_MPI_SSI_rpi": "sysv"})
    held_pids(job, 3)
    assert lam.ipc_objects() or not lam.owns_ipc
    os.kill(min(lam.processes(victims)), signal.SIGKILL)
    assert job.finish(None).status != 0


def test_crowding_counts_the_cpus_of_all_the_nodes_ranks(lam):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("it takes two CPUs")
    launcher = hydra(lam)

    def crowded(first, second):
        probe = [program("tests/probe"), "crowded"]
        return lam.run(*launcher, "-n", 1, "taskset", "-c", first, *probe, ":",
                       "-n", 1, "taskset", "-c", second, *probe)

    assert crowded(cpus[0], cpus[1]).lines == ["0", "0"]
    assert crowded(cpus[0], cpus[0]).lines == ["1", "1"]


def test_nodes_find_the_network_that_they_share(lam):
    hosts = lam.hosts("oak", "elm")
    for host in hosts.hosts:
        # The address moves to a new interface, behind a container's bridge that both hosts have.
        host.space.shell("ip link add docker0 type bridge;"
                         "ip address add 172.17.0.1/16 dev docker0;"
                         "ip link set docker0 up; ip link add lan type bridge; ip link set lan up;"
                         "ip address flush dev eth0; ip link set eth0 master lan;"
                         f"ip address add {host.address}/16 dev lan")
    result = lam.run(*hydra_over_ssh(lam), "-hosts", "oak:2,elm", "-n", 5, program("launched"),
                     "census")
    assert sorted(result.lines) == census_of(["oak", "oak", "elm", "oak", "oak"])


def test_pmix_forms_one_job(lam):
    mpirun = open_mpirun(lam, 3)
    assert sorted(lam.run(*mpirun, program("launched"), "census").lines) == census_of(["oak"] * 3)
    lam.run(*mpirun, program("misbehave"), "abort", 1, 7, status=7)
    lam.run(*mpirun, program("misbehave"), "abort", 1, 0, status=1)


@pytest.mark.parametrize("variables, words", [
    ({"SLURM_STEP_NUM_TASKS": 2}, "srun --mpi=pmi2"),
    # The launcher runs inside another's job of one task.
    ({"SLURM_STEP_NUM_TASKS": 2, "PMI_SIZE": 1, "PMI_FD": 99}, "srun --mpi=pmi2"),
    ({"SLURM_STEP_NUM_TASKS": 1, "PMIX_NAMESPACE": "absent"}, "started through PMIx"),
    ({"PMI_SIZE": 1, "PMI_FD": 99, "PMIX_NAMESPACE": "absent"}, "started through PMIx"),
    ({"PMI_SIZE": 2, "PMI_RANK": 0, "PMI_FD": 99}, "PMI_FD=99 is not an open socket"),
    ({"PMI_SIZE": 2, "PMI_RANK": 2, "PMI_FD": 99}, "PMI_RANK"),
    ({"PMIX_NAMESPACE": "absent", "PMIX_RANK": 0}, "started through PMIx"),
])
def test_a_launcher_that_does_not_answer_is_explained(lam, variables, words):
    assert words in lam.refuse(program("launched"), "census", env=variables)


def test_ranks_that_are_offered_only_a_port_are_no_singletons(lam):
    assert "PMI_PORT" in lam.refuse(*hydra(lam), "-pmi-port", "-n", 2, program("launched"),
                                    "census")


@pytest.mark.parametrize("variables", [
    {"PMI_SIZE": 1, "PMI_FD": 99},
    {"SLURM_STEP_NUM_TASKS": 1, "PMIX_NAMESPACE": "slurm.pmix.7.0"},
    {"OMPI_COMM_WORLD_SIZE": 1, "PMIX_NAMESPACE": "absent", "SLURM_STEP_NUM_TASKS": 2},
])
def test_a_launchers_only_rank_is_a_singleton(lam, variables):
    result = lam.run(program("launched"), "census", env=variables)
    assert result.lines == census_of([socket.gethostname()])
