"""Ranks in namespaces of their own, as in containers."""
import re

import pytest

from harness import program
from harness.launchers import hydra, installed
from harness.sanitizers import unsanitized

pytestmark = unsanitized("the leak check cannot trace a process in another namespace")

OWN_IPC = ["unshare", "--ipc"]
OWN_PIDS = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
OWN_USER = ["unshare", "--user", "--map-current-user"]


def allowed(lam, box):
    if lam.run(*box, "true", status=None).status:
        pytest.skip("cannot make the namespaces")
    return box


@pytest.mark.parametrize("rpi", ["usysv", "sysv"])
@pytest.mark.parametrize("box, sharers", [(OWN_IPC, "1 1 1"), (OWN_PIDS, "3 3 3"),
                                          (OWN_USER, "3 3 3")], ids=["ipc", "pid", "user"])
def test_ranks_in_containers_keep_their_rpi(lam, rpi, box, sharers):
    result = lam.run("mpirun", "-np", 3, "-ssi", "rpi", rpi, "-ssi", f"rpi_{rpi}_direct", 2,
                     *allowed(lam, box), program("neighbours"))
    assert result.lines == [sharers]


@pytest.mark.parametrize("flags", [[], ["-ssi", "rpi", "tcp"]], ids=["default", "tcp"])
def test_only_a_late_rank_may_be_in_a_container(lam, flags):
    plain = ["-np", 2, program("neighbours")]
    boxed = ["-np", 1, *allowed(lam, OWN_IPC), program("neighbours")]
    assert lam.run("mpirun", *flags, *plain, ":", *boxed).lines == ["2 2 1"]


@pytest.mark.parametrize("redirection", ["", ">/dev/null", "2>&1"])
def test_a_rank_that_can_see_neither_its_variables_nor_its_daemon_says_so(lam, redirection):
    boxed = ["sh", "-c", f'"$@" {redirection}', "sh", "env", "-i", *allowed(lam, OWN_PIDS),
             program("examples/hello")]
    job, singleton = lam.run("mpirun", "-np", 2, *boxed), lam.run(*boxed)
    assert len(re.findall("is a world of size 1.*PID namespace", job.out + job.err)) == 2
    assert "world of size 1" not in singleton.out + singleton.err


def test_a_pid_of_another_namespace_never_reaches_the_kernels_copy(lam):
    def copies(*box):
        traced = [installed("strace"), "-fqq", "-e", "trace=process_vm_readv,process_vm_writev"]
        return lam.run("mpirun", "-np", 2, "-ssi", "rpi_usysv_direct", 2, *box, *traced,
                       program("neighbours")).err.count("process_vm_")

    assert copies() > 0
    assert copies(*allowed(lam, OWN_PIDS)) == 0


def test_a_kernel_that_has_refused_a_copy_is_not_asked_again(lam):
    refusing = [installed("strace"), "-fqq", "-e", "trace=process_vm_readv",
                "-e", "inject=process_vm_readv:error=EPERM"]
    result = lam.run("mpirun", "-np", 2, "-ssi", "rpi_usysv_direct", 2, *refusing,
                     program("tests/mpi/p2p/direct"), "every_byte_arrives")
    # Each rank may find out once as a receiver, and once as a sender that helps.
    assert 2 <= result.err.count("INJECTED") <= 4


def test_under_another_launcher_such_ranks_use_tcp(lam):
    result = lam.run(*hydra(lam), "-n", 2, program("neighbours"), ":",
                     "-n", 1, *allowed(lam, OWN_IPC), program("neighbours"),
                     env={"LAM_MPI_SSI_rpi_verbose": 1})
    assert result.lines == ["2 2 1"]
    assert result.err.count("selected the tcp RPI") == 3 and "IPC namespaces" in result.err
