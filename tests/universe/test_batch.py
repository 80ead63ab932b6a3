"""Booting inside batch jobs. Slurm's srun is a stand-in here; tests/slurm/ has the real one."""
import json
import os
import shlex
import shutil
import signal

import pytest

from harness import ROOT, program
from harness.launchers import census_of, held_pids

SHARING = ["--overlap", "--whole", "--mem=0"]


@pytest.fixture
def steps(lam):
    """A Slurm job on the nodes c08 to c10. Call it for the srun commands so far."""
    hosts = lam.hosts("oak", "elm", "ash").hosts
    log = lam.write("srun.log", "")
    nodes = {name: host.space.enter() for name, host in zip(["c08", "c09", "c10"], hosts)}
    lam.env.update(PATH=f"{ROOT}/tests/slurm:{lam.env['PATH']}", NODES=json.dumps(nodes),
                   STEP_LOG=str(log), SLURM_JOB_ID="7", SLURM_JOB_NODELIST="c[08-10]",
                   SLURM_TASKS_PER_NODE="1(x2),2", SLURMD_NODENAME="c08", LAMRSH="false")
    return lambda: [json.loads(line) for line in log.read_text().splitlines()]


def test_mpirun_starts_the_jobs_nodes_in_one_step(lam, steps):
    for_tasks = {"SLURM_LABELIO": 1, "SRUN_OUTPUT": "out", "SRUN_ERROR": "err", "SLURM_GPUS": 6}
    result = lam.run("mpirun", program("launched"), "census", env=for_tasks)
    assert sorted(result.lines) == census_of(["c08", "c09", "c10", "c10"])
    [step] = steps()
    assert "--nodelist=c09,c10" in step["words"]
    assert not set(for_tasks) & set(step["env"])


def record(job, granted, by_node):
    """The lines of `scontrol --details show job` that matter."""
    return "".join([f"JobId={job} JobName=job\n   NumNodes=3\n",
                    *(f"     Nodes=c CPU_IDs=0 Mem=1 GRES={each}\n" for each in granted),
                    f"   TresPerNode={by_node}\n" if by_node else ""])


def test_a_step_asks_for_everything_as_its_release_allows(lam, steps):
    gpus = [*SHARING, "--gpus-per-socket=1"]
    for release, records, options in [
        ("slurm 23.11.0", record(7, ["gpu:2(IDX:0-1)"], ""), ["--external-launcher"]),
        ("slurm-wlm 24.05.1", "", ["--external-launcher"]),
        ("slurm 23.02.7", record(7, ["gpus:1"], "gres:gpus:1"), SHARING),
        ("slurm 23.02.7", record(7, ["gpu:1(IDX:0)", ""], ""), SHARING),
        ("slurm 22.05.8", record(7, ["a:1,gpu:x:2(IDX:0,3),b:2"], "gres:a:1,gres:gpu:2,gres:b:2"),
         [*gpus, "--gres=a:1,b:2"]),
        ("slurm 20.11.9", record(7, ["gpu(IDX:0)"], "") + record(77, [""], "a:1"), gpus),
    ]:
        lam.run("lamexec", "N", "true", env={"RELEASE": release, "JOB_RECORDS": records})
        words = steps()[-1]["words"]
        assert words[:words.index("--job-name=lamd")] == options


def test_each_node_has_its_own_limit_on_memory(lam, steps):
    nodes = json.loads(lam.env["NODES"])
    nodes["c09"] += ["prlimit", "--rss=1024000"]
    lam.env["NODES"] = json.dumps(nodes)
    lam.boot("c08\nc09\nc10\n")
    for limits, expected in ("2048000", [2000, 1000, 2000]), ("512000:2048000", [500] * 3):
        result = lam.run("prlimit", f"--rss={limits}", "lamexec", "N", "sh", "-c",
                         "echo $LAMRANK $(ulimit -m)")
        assert sorted(result.lines) == [f"{rank} {each}" for rank, each in enumerate(expected)]
        assert result.err == ""


def test_each_node_has_its_own_variables(lam, steps):
    lam.env.update(GPUS=json.dumps({"c09": "2,3", "c10": "1"}), CUDA_VISIBLE_DEVICES="0",
                   SLURM_JOB_GPUS="0", SLURM_NODEID="0")
    report = ["N", "sh", "-c", "echo $SLURM_NODEID $CUDA_VISIBLE_DEVICES $SLURM_JOB_GPUS"]
    for flags in [], ["-nx"]:
        assert sorted(lam.run("lamexec", *flags, *report).lines) == ["0 0 0", "1 2,3 2,3", "2 1 1"]
    assert sorted(lam.run("lamexec", "-x", "CUDA_VISIBLE_DEVICES=7", *report).lines) == [
        "0 7 0", "1 7 2,3", "2 7 1"]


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
    assert not [each for each in lam.ipc_objects() if "semaphore" in each]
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


def test_the_first_nodes_gpus_reach_other_hosts_only_outside_a_batch_job(lam):
    lam.hosts("oak", "elm")
    lam.env.update(PBS_NODEFILE=str(lam.write("pbs", "oak\nelm\n")), ROCR_VISIBLE_DEVICES="1",
                   FPGA_SLOT="2", OTHER="3", LAM_MPI_SSI_boot_node_variables="A,FPGA_*")
    report = ["lamexec", "N", "sh", "-c",
              "echo $(hostname) $ROCR_VISIBLE_DEVICES $FPGA_SLOT $OTHER"]
    assert sorted(lam.run(*report).lines) == ["elm 1 2 3", "oak 1 2 3"]
    assert sorted(lam.run(*report, env={"PBS_JOBID": "7.oak"}).lines) == ["elm 3", "oak 1 2 3"]


def add_command(lam, name, script):
    path = lam.write(f"tools/{name}", f"#!/bin/sh\n{script}\n", 0o755)
    lam.env["PATH"] = f"{path.parent}:{lam.env['PATH']}"


@pytest.mark.parametrize("shell, option, line, variables", [
    ("qrsh", "-inherit", "{} 1 all.q UNDEFINED\n", ["PE_HOSTFILE", "JOB_ID"]),
    ("blaunch", "", "{}\n", ["LSB_DJOB_HOSTFILE", "LSB_JOBID"]),
])
def test_a_daemon_lives_as_long_as_its_task(lam, shell, option, line, variables):
    hosts = lam.hosts("oak", "elm", "ash")
    add_command(lam, shell, f'[ "$1" = "{option}" ] && shift\necho "$(hostname) $1" >>calls\n'
                            f'exec {hosts.agent} "$@"')
    nodes = lam.write("nodes", "".join(line.format(host.name) for host in hosts.hosts))
    del lam.env["LAMRSH"]
    lam.env.update(zip(variables, [str(nodes), "7"]))
    lam.booted = True
    lam.run("lamboot", "-ssi", "boot_fanout", 1)
    assert (lam.work / "calls").read_text() == "oak elm\noak ash\n"
    [task] = [pid for pid in hosts.pids(hosts[2].space)
              if lam.processes("lamd").get(pid, "").endswith("--stay")]
    os.kill(task, signal.SIGKILL)
    lam.until(lambda: not list(hosts[2].tmp.iterdir()), "the daemon's end")
    lam.until(lambda: sorted(lam.run("lamexec", "N", "hostname", status=None).lines)
              == ["elm", "oak"])


def test_ssh_serves_where_the_batch_systems_shell_fails(lam):
    hosts = lam.hosts("oak", "elm")
    add_command(lam, "blaunch", "echo not allowed; exit 1")
    add_command(lam, "ssh", f'exec {shutil.which("ssh")} -F {hosts.directory}/ssh_config "$@"')
    job = {"LSB_DJOB_HOSTFILE": lam.write("nodes", "oak\nelm\n"), "LSB_JOBID": 7, "LAMRSH": None}
    assert sorted(lam.run("lamexec", "hostname", env=job).lines) == ["elm", "oak"]
    add_command(lam, "ssh", "echo no login; exit 255")
    said = lam.refuse("lamexec", "hostname", env=job)
    assert "no login" in said and "not allowed" in said


def test_pbs_is_told_of_each_other_daemons_session(lam):
    lam.hosts("oak", "elm")
    add_command(lam, "pbs_attach", f'echo "$(hostname) $*" >>{lam.work}/calls')
    job = {"PBS_NODEFILE": lam.write("nodes", "oak\nelm\n"), "PBS_JOBID": "7[1].oak"}
    session = lam.run("lamexec", "n1", "sh", "-c", "ps -o sid= $$", env=job).out.strip()
    assert (lam.work / "calls").read_text() == f"elm -j 7[1].oak -p {session}\n"


def test_a_running_job_outlasts_the_node_file_but_not_the_script(lam):
    nodes = lam.write("nodes", "localhost\n")
    script = lam.start("setsid", "--wait", "sh", "-c",
                       "lamboot -H; lamexec -nw N sleep 1000; rm nodes; tping -c 3 N; read line",
                       env={"PBS_NODEFILE": nodes, "PBS_JOBID": 7, "LAM_MPI_SESSION_SUFFIX": None})
    script.read_until("3 echo")
    assert lam.processes("sleep")
    script.finish(input="\n")


@pytest.mark.parametrize("ending", ["file", signal.SIGTERM, signal.SIGKILL])
def test_a_universe_ends_with_its_pbs_job(lam, ending):
    lam.hosts("oak", "elm")
    nodes = lam.work / "nodes"
    nodes.write_text("oak\nelm\n")
    job = {"PBS_NODEFILE": nodes, "PBS_JOBID": "7.oak", "LAM_MPI_SESSION_SUFFIX": None}
    lam.run("lamboot", env=job)
    daemon = int(lam.run("mpirun", "n0", "sh", "-c", "echo $PPID", env=job).out)
    assert sum(line.endswith("--daemon") for line in lam.processes("lamd").values()) == 2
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
