"""Booting inside batch jobs. Slurm's srun is a stand-in here; tests/slurm/ has the real one."""
import json
import os
import shlex
import shutil
import signal

import pytest

from harness import ROOT, program
from harness.launchers import census_of, held_pids


@pytest.fixture
def steps(lam):
    """A Slurm job on the nodes c08 to c10. Call it for the srun commands so far."""
    hosts = lam.hosts("oak", "elm", "ash").hosts
    log = lam.write("srun.log", "")
    nodes = {name: host.space.enter() for name, host in zip(["c08", "c09", "c10"], hosts)}
    lam.env.update(PATH=f"{ROOT}/tests/slurm:{lam.env['PATH']}", NODES=json.dumps(nodes),
                   SRUN_LOG=str(log), SLURM_JOB_ID="7", SLURM_JOB_NODELIST="c[08-10]",
                   SLURM_TASKS_PER_NODE="1(x2),2", SLURMD_NODENAME="c08", LAMRSH="false")
    return lambda: [json.loads(line) for line in log.read_text().splitlines()]


def test_mpirun_starts_the_jobs_nodes_in_one_step(lam, steps):
    result = lam.run("mpirun", program("launched"), "census", env={"SLURM_LABELIO": 1})
    assert sorted(result.lines) == census_of(["c08", "c09", "c10", "c10"])
    [step] = steps()
    assert "--nodelist=c09,c10" in step["words"]
    assert "SLURM_LABELIO" not in step["env"]


def test_the_key_is_in_no_argument_and_no_variable(lam, steps):
    for _ in range(2):
        lam.run("lamexec", "N", "true")
    first, second = ((step["words"], step["env"]) for step in steps())
    assert first == second  # Though each universe has a random key.


def test_a_tree_takes_a_step_for_each_parent(lam, steps):
    assert len(lam.run("lamexec", "-ssi", "boot_fanout", 1, "N", "hostname").lines) == 3
    assert [step["words"][-3] for step in steps()] == ["--nodelist=c09", "--nodelist=c10"]


def test_cancelling_the_job_ends_its_universe(lam, steps):
    assert "3 nodes, with 4 CPUs" in lam.run("lamboot").out
    job = lam.start("mpirun", "-ssi", "rpi", "sysv", program("launched"), "hold")
    held_pids(job, 4)
    for step in steps():
        os.kill(step["pid"], signal.SIGTERM)
    assert job.finish(None).status != 0


def test_a_universe_grows_by_a_step_and_lamhalt_ends_them_all(lam, steps):
    lam.boot("c08\nc09\n")
    lam.run("lamgrow", "c10")
    assert sorted(lam.run("lamexec", "N", "hostname").lines) == ["ash", "elm", "oak"]


def test_a_node_that_lacks_the_daemon_fails_the_boot_at_once(lam, steps):
    nodes = json.loads(lam.env["NODES"])
    nodes["c10"] = ["sh", "-c", "echo no such program >&2; exit 2"]
    said = lam.refuse("lamboot", env={"NODES": json.dumps(nodes)})
    assert "c10: task 1" in said and "no such program" in said


def test_hosts_outside_the_job_are_left_to_ssh(lam, steps):
    assert lam.run("lamexec", "-host", "elm", "hostname", env={"LAMRSH": lam.cluster.agent}).out \
        == "elm\n"
    assert "elm is not a node of this Slurm job" in lam.refuse(
        "lamexec", "-ssi", "boot", "slurm", "-host", "elm", "hostname")
    assert steps() == []


def test_a_job_of_one_node_needs_no_srun(lam):
    job = {"SLURM_JOB_ID": 7, "SLURM_JOB_NODELIST": "localhost", "SLURM_TASKS_PER_NODE": 3,
           "LAM_MPI_SSI_boot_slurm_agent": "false"}
    assert lam.run("lamexec", "echo", "x", env=job).out == "x\n" * 3


def test_a_job_without_srun_boots_through_ssh(lam):
    lam.hosts("oak", "elm")
    lam.env.update(SLURM_JOB_ID="7", SLURM_JOB_NODELIST="oak,elm", SLURM_TASKS_PER_NODE="1(x2)",
                   LAMRSH=f"env PATH={shlex.quote(lam.env['PATH'])} {lam.cluster.agent}")
    tools = lam.work / "tools"
    tools.mkdir()
    (tools / "env").symlink_to(shutil.which("env"))
    lamboot = ["env", f"PATH={tools}", program("bin/lamboot")]
    lam.booted = True
    assert "1 node" in lam.run(*lamboot, lam.write("one", "oak\n")).out
    assert "2 nodes" in lam.run(*lamboot).out
    assert "srun is not in PATH" in lam.refuse(*lamboot, "-ssi", "boot", "slurm")


def test_a_node_file_is_the_default_hostfile(lam):
    lam.hosts("oak", "elm")
    pbs = {"PBS_NODEFILE": lam.write("pbs", "oak\nelm\nelm\n")}
    assert sorted(lam.run("lamexec", "hostname", env=pbs).lines) == ["elm", "elm", "oak"]
    grid = {"PE_HOSTFILE": lam.write("grid", "oak 2 all.q@oak UNDEFINED\nelm 3 all.q@elm <NULL>\n")}
    lam.booted = True
    assert "2 nodes, with 5 CPUs" in lam.run("lamboot", env=grid).out
    named = {**grid, "LAMBHOST": lam.write("mine", "oak\n")}
    assert "1 node, with 1 CPU" in lam.run("lamboot", env=named).out


@pytest.mark.parametrize("ending", ["file", signal.SIGTERM, signal.SIGKILL])
def test_a_universe_ends_with_its_pbs_job(lam, ending):
    lam.hosts("oak", "elm")
    nodes = lam.work / "nodes"
    nodes.write_text("oak\nelm\n")
    job = {"PBS_NODEFILE": nodes, "PBS_JOBID": "7.oak", "LAM_MPI_SESSION_SUFFIX": None}
    lam.run("lamboot", env=job)
    daemon = int(lam.run("mpirun", "n0", "sh", "-c", "echo $PPID", env=job).out)
    assert len(lam.processes("lamd")) == 2
    if ending == "file":
        lam.run("tping", "-c", 3, "N", env=job)  # It outlasts the daemon's looks at the file.
        nodes.unlink()
    else:
        os.kill(daemon, ending)
    lam.until(lambda: lam.leftovers() == [], "the universe's end")


@pytest.mark.parametrize("first, second", [
    ({"LSB_JOBID": 7, "LSB_JOBINDEX": 1}, {"LSB_JOBINDEX": 2}),
    ({"JOB_ID": 7, "SGE_TASK_ID": 11}, {"JOB_ID": 71, "SGE_TASK_ID": 1}),
    ({"JOB_ID": 7, "SGE_TASK_ID": 1}, {"SGE_TASK_ID": 2}),
    ({"PBS_JOBID": "7[1].oak"}, {"PBS_JOBID": "7[2].oak"}),
    ({"SLURM_ARRAY_JOB_ID": 7, "SLURM_JOB_ID": 8}, {"SLURM_JOB_ID": 7}),
])
def test_each_element_of_an_array_has_its_own_universe(lam, first, second):
    del lam.env["LAM_MPI_SESSION_SUFFIX"]
    lam.boot("localhost cpu=3\n", env=first)
    lam.boot("localhost cpu=2\n", env=first | second)
    lam.run("lamhalt", env=first | second)
    assert lam.run("lamexec", "C", "echo", "x", env=first).out == "x\n" * 3
    lam.run("lamhalt", env=first)
