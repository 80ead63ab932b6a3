"""A real Slurm on a test's hosts. Its daemons and munge run inside them, on files of their own."""
import os
import stat
import subprocess

from cluster import PATH

SETTINGS = """\
ClusterName=test
SlurmctldHost={controller.name}({controller.address})
SlurmUser=root
AuthInfo=socket={directory}/munge.socket
StateSaveLocation={directory}/state
SlurmctldPidFile={directory}/slurmctld.pid
SlurmctldLogFile={directory}/slurmctld.log
SlurmdSpoolDir={directory}/spool-%n
SlurmdPidFile={directory}/slurmd-%n.pid
SlurmdLogFile={directory}/slurmd-%n.log
TmpFS={directory}/tmp-%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
TaskProlog={directory}/prolog
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=10
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
GresTypes=gpu,fpga
MpiDefault=none
ReturnToService=2
RequeueExit=75
PartitionName=all Nodes=ALL Default=YES
"""
GPUS = 4  # On each node.

# As at a site that gives each node's tasks their own places.
PROLOG = """\
#!/bin/sh
echo "export SLURM_TMPDIR={directory}/tmp-$SLURMD_NODENAME"
echo "export SITE_SCRATCH=/scratch/$SLURMD_NODENAME"
"""


class Slurm:
    def __init__(self, lam, directory, nodes, cpus):
        """`nodes` maps each of Slurm's node names to a host."""
        self.lam = lam
        self.directory = directory
        self.nodes = nodes
        self.daemons = []
        settings = SETTINGS.format(controller=lam.cluster[0], directory=directory)
        for name, host in nodes.items():
            settings += (f"NodeName={name} NodeHostname={host.name} NodeAddr={host.address} "
                         f"CPUs={cpus} RealMemory=1000 Gres=gpu:made_up:{GPUS},fpga:2\n")
            (directory / f"tmp-{name}").mkdir()
        (directory / "slurm.conf").write_text(settings)
        (directory / "prolog").write_text(PROLOG.format(directory=directory))
        (directory / "prolog").chmod(0o755)
        for index in range(GPUS):
            os.mknod(directory / f"gpu{index}", stat.S_IFCHR, os.stat(os.devnull).st_rdev)
        (directory / "gres.conf").write_text(
            f"Name=gpu Type=made_up File={directory}/gpu[0-{GPUS - 1}]\n"
            "Name=fpga Count=2 Flags=CountOnly\n")
        (directory / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        lam.env["SLURM_CONF"] = str(directory / "slurm.conf")

    def serve(self, host, *command):
        self.daemons.append(subprocess.Popen(
            [*host.space.enter(), *command], cwd=self.directory,
            env={"PATH": PATH, "SLURM_CONF": self.lam.env["SLURM_CONF"]},
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))

    def start(self):
        key = self.directory / "munge.key"
        key.touch(mode=0o600)
        key.write_bytes(os.urandom(128))
        files = [f"--{kind}-file={self.directory}/munge.{kind}"
                 for kind in ("key", "pid", "log", "seed")]
        socket = self.directory / "munge.socket"
        self.serve(self.lam.cluster[0], "munged", "--foreground", "--force", f"--socket={socket}",
                   *files)
        self.lam.until(socket.exists, "munge")
        self.serve(self.lam.cluster[0], "slurmctld", "-D")
        self.lam.until(lambda: self.states(), "slurmctld")
        for name, host in self.nodes.items():
            self.serve(host, "slurmd", "-D", "-N", name)
        self.lam.until(lambda: self.states() == ["idle"] * len(self.nodes), "Slurm's nodes")

    def states(self):
        return self.lam.run("sinfo", "--noheader", "--Node", "--format=%T", status=None).lines

    def stop(self):
        for daemon in self.daemons:
            daemon.kill()
            daemon.wait()

    def submit(self, script, *flags):
        """Submit a shell script, and return the job's id."""
        path = self.lam.write("job", f"#!/bin/sh -e\n{script}\n")
        return self.lam.run("sbatch", "--parsable", "--output=%j.out", *flags, path).out.strip()

    def output(self, job):
        path = self.lam.work / f"{job}.out"
        return path.read_text() if path.exists() else ""

    def ending(self, job):
        """The state in which a job has left its nodes, or False while it has not."""
        state = self.lam.run("squeue", "--noheader", "--states=all", f"--jobs={job}",
                             "--format=%T").out.strip()
        return state not in ("PENDING", "RUNNING", "COMPLETING") and state

    def await_ranks(self, job, count):
        """Wait until that many ranks of `launched hold` run."""
        self.lam.until(lambda: self.output(job).count("pid ") == count or self.ending(job))
        assert not self.ending(job), self.output(job)

    def finish(self, job, state="COMPLETED"):
        """Wait until the job has ended, check its state, and return its lines."""
        ending = self.lam.until(lambda: self.ending(job), "the job's end")
        assert ending == state, f"{ending}:\n{self.output(job)}"
        return self.output(job).splitlines()
