"""Lamina under a real Slurm. `make check-slurm` runs these; `make check` does not."""
import os
import re
import shutil
import signal
import tempfile
import time
from pathlib import Path

import pytest

from harness import BUILD, program
from harness.images import check_steps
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
    job = slurm.submit("export SLURM_LABELIO=1 SRUN_CPUS_PER_TASK=2 SLURM_STDOUTMODE=/dev/null "
                       "SLURM_BCAST=/absent/copy SLURM_SRUN_MULTI=1 SLURM_GRES=absent:1\n"
                       f"mpirun {program('launched')} census", "--ntasks=3", "--cpus-per-task=2")
    assert sorted(slurm.finish(job)) == census_of(["c01", "c01", "c02"])


def granted(slurm, job):
    """The GPUs that the job has on each node, by Slurm's own account."""
    gpus = {}
    details = slurm.lam.run("scontrol", "--details", "show", "job", job).out
    for nodes, indices in re.findall(r" Nodes=(\S+) .*gpu:\S*?IDX:([\d,-]+)", details):
        spans = [[int(end) for end in span.split("-")] for span in indices.split(",")]
        for node in slurm.lam.run("scontrol", "show", "hostnames", nodes).lines:
            gpus[node] = ",".join(str(i) for span in spans for i in range(span[0], span[-1] + 1))
    return gpus


@pytest.mark.parametrize("flags", [
    "--gpus=5", "--gpus=made_up:4", "--gpus-per-task=1", "--gpus-per-task=1 --gpu-bind=single:1",
    "--gpus-per-node=2", "--gres=gpu:2", "--gpus-per-socket=2 --sockets-per-node=1",
    "--gpus=4 --gres=fpga:1", "--gres=gpu:2,fpga:2", "--gpus=4 --mem-per-gpu=100",
    "--gpus=4 --cpus-per-gpu=1", "--ntasks-per-gpu=1", "--gres=gpu:1 --exclusive", "--exclusive",
])
def test_each_node_has_all_of_its_own_gpus(lam, slurm, flags):
    if "--exclusive" not in flags:  # Another job has the GPU whose number comes first on c01.
        other = slurm.submit("sleep 1000", "--nodelist=c02", "--gpus=1")
        lam.until(lambda: granted(slurm, other) == {"c02": "0"})
    report = lam.write("report", "#!/bin/sh\necho $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES "
                       "$ROCR_VISIBLE_DEVICES $SLURM_JOB_GPUS $SLURM_GPUS_ON_NODE\n", 0o755)
    job = slurm.submit(f"lamexec N {report}; lamboot -H; lamexec -nx N {report}\n"
                       "echo done; sleep 1000", "--nodes=2", "--ntasks=4", *flags.split())
    lam.until(lambda: "done" in slurm.output(job) or slurm.ending(job))
    expected = [f"{node} {gpus} {gpus} {gpus} {gpus.count(',') + 1}"
                for node, gpus in granted(slurm, job).items()]
    assert len(expected) == 2, slurm.output(job)
    assert sorted(slurm.output(job).splitlines()) == sorted(2 * expected) + ["done"]
    lam.run("scancel", "--me")


def test_a_daemon_has_the_jobs_memory_and_other_resources(lam, slurm):
    job = slurm.submit("lamboot -H; lamexec N sh -c 'ulimit -m'; scontrol -o show step\n"
                       "srun --gpus=4 true", *TWO_NODES, "--gpus=4", "--gres=fpga:2", "--mem=300")
    lines = slurm.finish(job)
    assert lines[:2] == [str(300 * 1024)] * 2
    assert ["fpga:2" in line for line in lines if "Name=lamd" in line] == [True, True]


def test_what_the_site_sets_for_a_node_is_that_nodes(lam, slurm):
    report = lam.write("report", "#!/bin/sh\necho $SLURM_NODEID $SLURM_CPUS_ON_NODE $SLURM_NTASKS "
                       "$SITE_SCRATCH $SLURM_TMPDIR\n", 0o755)
    job = slurm.submit(f"lamexec -ssi boot_node_variables 'SITE_*' N {report}", "--ntasks=5")
    assert sorted(slurm.finish(job)) == [f"0 4 5 /scratch/c01 {slurm.directory}/tmp-c01",
                                         f"1 1 5 /scratch/c02 {slurm.directory}/tmp-c02"]


def test_a_universe_that_ssh_has_booted_ends_with_the_job(lam, slurm):
    del lam.env["LAM_MPI_SESSION_SUFFIX"]
    lam.env["LAMRSH"] = lam.cluster.agent
    lam.write("hosts", "oak\nash\n")
    job = slurm.submit("lamboot -H hosts; lamexec N hostname", *TWO_NODES)
    assert sorted(slurm.finish(job)) == ["ash", "oak"]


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


# sysv makes semaphore sets, which a killed job would leave behind.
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


def test_a_requeued_job_goes_on_from_its_warning(lam, slurm):
    """Slurm looks at time limits only twice a minute, so scancel sends what --signal would."""
    job = slurm.submit(f"exec mpirun --checkpoint-dir saved --checkpoint-on USR1 "
                       f"{program('unaware')} messages,collectives,files",
                       "--nodes=1-2", "--ntasks=4", "--requeue", "--open-mode=append")
    steps = lam.work / "steps"
    for run, reach in enumerate(["--batch", "--full"], start=1):
        made = steps.stat().st_size if steps.exists() else 0
        lam.until(lambda made=made: steps.exists() and steps.stat().st_size > made + 10, "steps")
        lam.run("scancel", reach, "--signal=USR1", job)
        lam.until(lambda run=run: f"Restarts={run}" in lam.run("scontrol", "show", "job", job).out
                  and slurm.states() == ["idle", "idle"], "the requeueing")
        # A node refuses a job in the same second in which it has ended that job's last run.
        lam.until(lambda ended=int(time.time()): int(time.time()) > ended)
        lam.run("scontrol", "update", f"JobId={job}", "StartTime=now",
                f"NumNodes={3 - run}-{3 - run}")
    lam.write("finish", "")
    lines = slurm.finish(job)
    assert sum("restarting from" in line for line in lines) == 2, lines
    assert lines.count("running") == 1 and lines[-1] == "done", lines
    check_steps(lam.work)
