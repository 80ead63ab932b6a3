"""One test's directory, environment, universe and deadline."""
import contextlib
import os
import shutil
import signal
import tempfile
import time
from pathlib import Path

import pytest

import cluster
from harness import leftovers, sanitizers
from harness.process import FAILURE, Process

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LAMINA_BUILD", ROOT / "build")).resolve()
RPIS = ["usysv", "sysv", "tcp"]

# Variables that would let the caller's settings, batch job or make leak into a test.
FOREIGN = ("LAM", "SLURM_", "PBS_", "LSB_", "JOB_ID", "PE_HOSTFILE", "SGE_", "PMI", "OMPI_",
           "PRTE_", "HYDRA_", "I_MPI_", "MPIEXEC_", "MAKE", "MFLAGS", "XDG_", "CFLAGS", "LDFLAGS")


def program(name):
    """The path of a built program: 'exit' is tests/programs/exit.c, 'examples/heat' as it says."""
    path = BUILD / (name if "/" in name else f"tests/programs/{name}")
    if not path.exists():
        pytest.fail(f"{path} is not built: run make test-programs", pytrace=False)
    return path


class Sandbox:
    def __init__(self, seconds):
        self.deadline = time.monotonic() + seconds * sanitizers.SLOWDOWN
        self.overdue = False
        self.booted = False
        self.started = []
        self.cluster = None
        self.owns_ipc = leftovers.isolate_ipc()
        self.root = Path(tempfile.mkdtemp(prefix="lamina-test-")).resolve()
        self.work, self.tmp, self.home = (self.root / name for name in ("work", "tmp", "home"))
        for directory in self.work, self.tmp, self.home:
            directory.mkdir()
        self.tmpdirs = [self.tmp]
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith(FOREIGN)}
        # What every process of the test needs, on whichever host.
        self.marks = {"LAMINA_TEST": str(self.root), **sanitizers.environment(self.root)}
        self.compilers = sanitizers.compilers(self.root)
        self.env.update(self.marks, PATH=self.path(BUILD / "bin", rest=os.environ["PATH"]),
                        HOME=str(self.home),
                        TMPDIR=str(self.tmp), LAM_MPI_SESSION_SUFFIX=self.root.name[-8:],
                        LAM_MPI_DEADLOCK="abort",  # Any false alarm fails its test.
                        # Else a real MPICH makes a segment as it loads, and a kill can strand it.
                        UCX_MEM_EVENTS="no",
                        LAMRSH="false")  # No test reaches a host that it has not made.

    def path(self, *folders, rest="/usr/bin:/bin"):
        """A value for PATH that begins with these folders, and whose compilers suit the build."""
        return ":".join([*map(str, folders), *self.compilers, rest])

    def seconds_left(self):
        return max(self.deadline - time.monotonic(), 0.01)

    def hosts(self, *names):
        """Make hosts of these names, or this many. From now on commands run on the first."""
        if reason := cluster.why_unavailable():
            pytest.skip(reason)
        if isinstance(names[0], int):
            names = [f"node{index}" for index in range(names[0])]
        self.cluster = cluster.Cluster(self.root, self.marks)
        self.cluster.start(names)
        self.tmpdirs += [host.tmp for host in self.cluster.hosts]
        self.env["LAMRSH"] = self.cluster.agent
        return self.cluster

    def start(self, *command, env=None, on=None, **options):
        """Start a command. `env` adds variables, or with None removes them; the rest is Popen's."""
        merged = dict(self.env)
        if self.cluster:
            host = on or self.cluster[0]
            command = [*host.space.enter(), *command]
            merged.update(HOME=host.home, TMPDIR=host.tmp)
        merged = {name: str(value) for name, value in {**merged, **(env or {})}.items()
                  if value is not None}
        options.setdefault("cwd", self.work)
        process = Process(self, [str(word) for word in command], env=merged, **options)
        self.started.append(process)
        return process

    def run(self, *command, status=0, input=None, **options):
        """Run a command to its end, and check its status (None accepts any)."""
        return self.start(*command, **options).finish(status, input)

    def refuse(self, *command, **options):
        """Run a command that must fail without crashing, and return its standard error."""
        result = self.run(*command, status=FAILURE, **options)
        assert result.status > 0, f"killed by signal {-result.status}: {result.err}"
        return result.err

    def write(self, name, content, mode=0o644):
        """Make a file in the working directory, and return its path."""
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)
        return path

    def boot(self, schema="localhost cpu=2\n", *flags, **options):
        """Boot a universe, which is halted when the test ends."""
        self.booted = True
        return self.run("lamboot", *flags, self.write("hosts", schema), **options)

    def until(self, condition, what="the condition"):
        """Poll until `condition()` is true, and return its value."""
        while not (value := condition()):
            if time.monotonic() > self.deadline:
                pytest.fail(f"the deadline passed while waiting for {what}")
            time.sleep(0.01)
        return value

    def processes(self, name=None):
        """Map pid to command line for this test's live processes, or those of one program."""
        return {pid: command for pid, command in leftovers.processes(self.root).items()
                if name is None or os.path.basename(command.partition(" ")[0]) == name}

    def limit_ipc(self, limit, value):
        """Set a System V limit, such as shmmax, for this test alone."""
        if not self.owns_ipc:
            pytest.skip("the limits can be lowered only in an IPC namespace of the test's own")
        try:
            Path("/proc/sys/kernel", limit).write_text(str(value))
        except OSError as error:
            pytest.skip(f"cannot lower kernel.{limit}: {error}")

    def ipc_objects(self):
        return leftovers.ipc_objects() if self.owns_ipc else []

    def leftovers(self):
        """Describe every process, IPC object and temporary file that exists now."""
        return ([f"process {pid}: {command}" for pid, command in self.processes().items()]
                + self.ipc_objects()
                + [f"file {path}" for tmp in self.tmpdirs for path in tmp.iterdir()
                   if not sanitizers.is_own_file(path)])

    def check_halted(self):
        """After lamhalt all is gone but the keepers, which outlive their daemons briefly."""
        assert [each for each in self.leftovers() if "lam-keeper" not in each] == []
        self.until(lambda: not self.leftovers(), "the end of the keepers")

    def check_clean(self):
        """Halt the universe, if any, and fail if anything stays."""
        self.deadline = time.monotonic() + 20
        if self.booted:
            self.run("lamhalt", status=None)
        self.deadline = time.monotonic() + 5
        while (left := self.leftovers()) and time.monotonic() < self.deadline:
            time.sleep(0.01)
        if left:
            pytest.fail("the test left behind:\n" + "\n".join(left), pytrace=False)

    def destroy(self):
        for process in self.started:
            process.close()
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        if self.cluster:
            self.cluster.destroy()
        shutil.rmtree(self.root, ignore_errors=True)
