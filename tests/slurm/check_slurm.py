"""Lamina under a real Slurm. `make check-slurm` runs these; `make check` does not."""
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, program
from harness.launchers import census_of, held_pids
from slurm.bed import Slurm
from transports.test_ofi import select

pytestmark = pytest.mark.deadline(120)
PLUGINS = ["pmi2", "pmix"]
BLOCKS = ["oak", "oak", "elm", "elm"]
TWO_NODES = ["--nodes=2", "--ntasks=4", "--ntasks-per-node=2"]


@pytest.fixture
def slurm(lam):
    """Two nodes, whose names in Slurm are not their host names, and a login host, ash."""
    oak, elm, _ = lam.hosts("oak", "elm", "ash").hosts
    lam.env["LAMRSH"] = "false"
    directory = Path(tempfile.mkdtemp(prefix="lamina-slurm-"))
    bed = Slurm(lam, directory, {"c01": oak, "c02": elm}, cpus=4)
    try:
        bed.start()
        yield bed
    finally:
        bed.stop()
        shutil.rmtree(directory, ignore_errors=True)


def test_mpirun_needs_no_hostfile_and_no_ssh(slurm):
    job = slurm.submit(f"mpirun {program('launched')} census", *TWO_NODES)
    assert sorted(slurm.finish(job)) == census_of(["c01", "c01", "c02", "c02"])


def test_options_for_the_users_tasks_do_not_reach_the_daemons(slurm):
    job = slurm.submit("export SLURM_LABELIO=1 SRUN_CPUS_PER_TASK=2\n"
                       f"mpirun {program('launched')} census", "--ntasks=3", "--cpus-per-task=2")
    assert sorted(slurm.finish(job)) == census_of(["c01", "c01", "c02"])


def test_a_booted_universe_leaves_the_cpus_to_srun_and_ends_with_the_job(slurm):
    job = slurm.submit("recon >/dev/null; lamboot -H; lamexec N hostname; srun hostname",
                       *TWO_NODES)
    assert sorted(slurm.finish(job)) == ["elm"] * 3 + ["oak"] * 3


def test_lamhalt_ends_the_steps(slurm):
    job = slurm.submit("lamboot -H; lamhalt\n"
                       "while squeue --steps --format=%j | grep -q lamd; do :; done", *TWO_NODES)
    slurm.finish(job)


def test_each_job_has_a_universe_of_its_own(lam, slurm):
    del lam.env["LAM_MPI_SESSION_SUFFIX"]
    first = slurm.submit(f"lamboot -H; mpirun {program('launched')} hold", *TWO_NODES)
    slurm.await_ranks(first, 4)
    second = slurm.submit("lamboot -H; lamexec N hostname; lamhalt", "--nodes=2", "--ntasks=2")
    assert sorted(slurm.finish(second)) == ["elm", "oak"]
    assert len(lam.processes("launched")) == 4
    lam.run("scancel", first)
    slurm.finish(first, "CANCELLED")


def test_a_universe_booted_from_a_login_host_ends_with_the_allocation(lam, slurm):
    result = lam.run("salloc", *TWO_NODES, "sh", "-ec",
                     f"lamboot -H; mpirun {program('launched')} census", on=lam.cluster[2])
    assert sorted(result.lines) == census_of(["c01", "c01", "c02", "c02"])


def test_a_missing_daemon_is_explained(slurm):
    job = slurm.submit("lamboot -prefix /absent", *TWO_NODES)
    said = "\n".join(slurm.finish(job, "FAILED"))
    assert "cannot boot n1 (c02)" in said and "/absent/bin/lamd" in said


# sysv makes semaphore sets, which only a daemon that is given time can remove.
HOLDERS = {"mpirun": "mpirun", "lamboot": "lamboot; mpirun", "pmi2": "srun --mpi=pmi2",
           "pmix": "srun --mpi=pmix"}


def hold(lam, slurm, starter):
    job = slurm.submit(f"export LAM_MPI_SSI_rpi=sysv; {starter} {program('launched')} hold",
                       *TWO_NODES)
    slurm.await_ranks(job, 4)
    assert lam.ipc_objects()
    return job


@pytest.mark.parametrize("starter", HOLDERS)
def test_scancel_leaves_nothing(lam, slurm, starter):
    job = hold(lam, slurm, HOLDERS[starter])
    lam.run("scancel", job)
    slurm.finish(job, "CANCELLED")


def test_the_time_limit_leaves_nothing(lam, slurm):
    job = hold(lam, slurm, HOLDERS["lamboot"])
    lam.run("scontrol", "update", f"JobId={job}", "EndTime=now+2")
    slurm.finish(job, "TIMEOUT")


@pytest.mark.parametrize("plugin", PLUGINS)
def test_srun_forms_one_job(lam, slurm, plugin):
    def run(what, *flags):
        return sorted(lam.run("srun", f"--mpi={plugin}", *TWO_NODES, *flags, program("launched"),
                              what).lines)

    assert run("census") == census_of(BLOCKS)
    assert run("census", "--distribution=cyclic") == census_of(["oak", "elm", "oak", "elm"])
    assert run("sessions") == sorted(2 * census_of(BLOCKS))
    assert ["needs Lamina's daemons" in line for line in run("daemons")] == [True] * 3


@pytest.mark.skipif(not (BUILD / "lib/lamina/rpi_ofi.so").exists(), reason="no libfabric")
@pytest.mark.parametrize("plugin", PLUGINS)
def test_srun_runs_a_job_on_a_fabric(lam, slurm, plugin):
    select(lam, "tcp", "eth0", shared_memory=1, verbose=1)
    result = lam.run("srun", f"--mpi={plugin}", *TWO_NODES, program("launched"), "census")
    assert sorted(result.lines) == census_of(BLOCKS)
    assert result.err.count("provider on eth0") == 4


# PMI-1 gives srun no status, and it reports a task that it killed before one that exited.
@pytest.mark.parametrize("plugin, status", [("pmix", 7), ("pmi2", 128 + signal.SIGKILL)])
def test_an_abort_under_srun_ends_the_step(lam, slurm, plugin, status):
    result = lam.run("srun", f"--mpi={plugin}", *TWO_NODES, program("misbehave"), "abort", 3, 7,
                     status=status)
    assert "rank 3 on elm: MPI_Abort was called with error code 7" in result.err


@pytest.mark.parametrize("plugin", PLUGINS)
def test_killed_tasks_leave_nothing(lam, slurm, plugin):
    step = lam.start("srun", f"--mpi={plugin}", *TWO_NODES, program("launched"), "hold",
                     env={"LAM_MPI_SSI_rpi": "sysv"})
    for pid in held_pids(step, 4):
        os.kill(pid, signal.SIGKILL)
    assert step.finish(None).status != 0


def test_srun_without_a_plugin_is_explained(lam, slurm):
    said = lam.refuse("srun", "--mpi=none", *TWO_NODES, program("launched"), "census")
    assert "--mpi=pmi2" in said
