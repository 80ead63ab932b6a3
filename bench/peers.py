"""The MPIs that the benchmarks compare: how to build a program for each, and how to run it."""
from __future__ import annotations

import contextlib
import math
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Iterable, Iterator, Sequence, TypeVar

HERE = Path(__file__).resolve().parent
PEERS = Path(os.environ.get("PEERS", HERE.parent / "build/peers")).resolve()
LOOPBACK = {"UCX_NET_DEVICES": "lo", "FI_TCP_IFACE": "lo", "FI_PROVIDER": "tcp"}
NOBODY = 65534  # LAM refuses to run as root, so PEERS must be open to this user.
Key = TypeVar("Key")


@dataclass
class Mpi:
    """One way to build and start a program. A peer is judged by the best of its tunings."""

    name: str
    compile: list[str]
    launchers: dict[str, list[list[str]]]
    env: dict[str, str] = field(default_factory=dict)
    user: int | None = None
    boot: list[str] | None = None
    halt: list[str] | None = None


def ours(prefix: Path, work: Path) -> Mpi:
    run = [f"{prefix}/bin/mpirun"]
    cold = ["env", f"LAM_MPI_SESSION_SUFFIX={work.name}-cold", *run]
    return Mpi("ours", [f"{prefix}/bin/mpicc"],
               {"shm": [run], "cold": [cold], "tcp": [[*run, "-ssi", "rpi", "tcp"]]},
               {"LAM_MPI_SESSION_SUFFIX": work.name},
               boot=[f"{prefix}/bin/lamboot", f"{work}/hosts"], halt=[f"{prefix}/bin/lamhalt"])


def tolerant(plain: Mpi) -> Mpi:
    """The same under mpirun --ft, in the universe that `plain` boots."""
    launchers = {name: [[*run, "--ft"] for run in runs] for name, runs in plain.launchers.items()}
    return replace(plain, name="ours-ft", launchers=launchers, boot=None, halt=None)


def conda_compile(root: Path) -> list[str]:
    return ["cc", f"-L{root}/lib", f"-Wl,-rpath,{root}/lib", "-Wl,--allow-shlib-undefined",
            "-Wl,--no-as-needed"]


def intel() -> Mpi:
    """The package has only the runtime. It has MPICH's ABI, so Debian's header for that serves."""
    root = PEERS / "impi"
    header = subprocess.check_output(["pkg-config", "--cflags-only-I", "mpich"], text=True).split()
    run = [f"{root}/bin/mpiexec", "-bootstrap", "fork", "-localhost", "127.0.0.1", "-iface", "lo"]
    env = LOOPBACK | {"I_MPI_FABRICS": "shm", "PATH": f"{root}/bin:{os.environ['PATH']}"}
    return Mpi("intel", [*conda_compile(root), *header, f"{root}/lib/libmpi.so.12"],
               {"shm": [run], "cold": [run]}, env)


def mpich(launcher: str = "mpiexec.mpich") -> Mpi:
    """Debian's build, since conda-forge's is several times slower to start and to send."""
    run = [launcher, "-genv", "UCX_TLS", "sm,self"]
    tcp = [launcher, "-genv", "UCX_TLS", "tcp,self", "-genv", "MPIR_CVAR_NOLOCAL", "1"]
    bound = ["-bind-to", "core"]
    return Mpi("mpich", ["mpicc.mpich"],
               {"shm": [run + bound], "cold": [run], "tcp": [tcp + bound]}, LOOPBACK)


def openmpi(root: Path = PEERS / "openmpi", launcher: str | None = None,
            shared_memory: str = "sm") -> Mpi:
    """Open MPI 4 calls its shared memory `vader`."""
    def run(**parameters: str) -> list[str]:
        flags = [word for pair in parameters.items() for word in ("--mca", *pair)]
        return [launcher or f"{root}/bin/mpirun", "--allow-run-as-root", "--oversubscribe", *flags]

    local = f"self,{shared_memory}"
    own = run(pml="ob1", btl=local)
    ucx = [*run(pml="ucx", btl=local, pml_ucx_tls="any", pml_ucx_devices="any"),
           "-x", "UCX_TLS=sm,self"]
    tcp = run(pml="ob1", btl="self,tcp", btl_tcp_if_include="lo")
    return Mpi("openmpi", [*conda_compile(root), f"-I{root}/include", "-lmpi"],
               {"shm": [own, ucx], "cold": [own], "tcp": [tcp]}, LOOPBACK)


def lam(work: Path) -> Mpi:
    usr, lib = PEERS / "lam/usr", PEERS / "lam/usr/lib/x86_64-linux-gnu"
    (work / "etc").symlink_to(PEERS / "lam/etc/lam")
    run = [f"{usr}/bin/mpirun.lam", "-ssi", "rpi"]
    # LAM's MPI_Init gives writev an unset pointer. With lazy binding it is often an invalid one,
    # and the job dies.
    env = {"PATH": f"{usr}/bin:/usr/bin:/bin", "LD_LIBRARY_PATH": str(lib), "LAMHOME": str(work),
           "HOME": str(work), "LAM_MPI_SESSION_SUFFIX": work.name, "LD_BIND_NOW": "1"}
    compiler = ["cc", f"-I{usr}/include/lam", f"-L{lib}", f"-Wl,-rpath-link,{lib}",
                "-Wl,--no-as-needed", "-llamio", "-llam"]
    return Mpi("lam", compiler,
               {"shm": [[*run, "usysv"], [*run, "sysv"]], "tcp": [[*run, "tcp"]]}, env,
               NOBODY if os.geteuid() == 0 else None,
               [f"{usr}/bin/lamboot", f"{work}/hosts"], [f"{usr}/bin/lamhalt"])


def entrants(mpis: Sequence[Mpi], ranks: int) -> list[tuple[Mpi, int]]:
    """Each MPI with the number of each of its tunings for shared memory. With more ranks than
    cores, MPICH spins through whole time slices, and is left out."""
    crowded = ranks > len(os.sched_getaffinity(0))
    return [(mpi, tuning) for mpi in mpis for tuning in range(len(mpi.launchers["shm"]))
            if not (crowded and mpi.name == "mpich")]


def best_medians(runs: Iterable[tuple[Key, Sequence[float]]]) -> dict[Key, float]:
    """The lowest median for each key, which comes once with the times of each tuning."""
    best: dict[Key, float] = {}
    for key, times in runs:
        best[key] = min(statistics.median(times), best.get(key, math.inf))
    return best


def execute(mpi: Mpi, command: list[str], work: Path, limit: float) -> tuple[str | None, float]:
    """Return the output (None on failure or time-out) and the seconds taken."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=work, env={**os.environ, **mpi.env}, user=mpi.user,
                                 group=mpi.user, stdin=subprocess.DEVNULL, stdout=output,
                                 stderr=output, start_new_session=True)
        # A blocking wait under a timer: wait(timeout) polls, which would blur short start-ups.
        signals = iter([signal.SIGTERM, signal.SIGTERM])
        signal.signal(signal.SIGALRM,
                      lambda *_: os.killpg(child.pid, next(signals, signal.SIGKILL)))
        signal.setitimer(signal.ITIMER_REAL, limit, 2)
        status = child.wait()
        seconds = time.perf_counter() - start
        signal.setitimer(signal.ITIMER_REAL, 0)
        output.seek(0)
        text = output.read()
    if status != 0 and mpi.name.startswith("ours"):
        print(f"{' '.join(command)}: exit {status}\n{text}", file=sys.stderr)
    elif status != 0 and seconds < limit:
        print(f"warning: {mpi.name} failed (exit {status}), so the next row may lack it",
              file=sys.stderr)
    return (text if status == 0 else None), seconds


@contextlib.contextmanager
def workplace() -> Iterator[Path]:
    """A directory that every user may write to, with a hostfile."""
    with tempfile.TemporaryDirectory(prefix="lamina-bench-") as name:
        work = Path(name)
        work.chmod(0o1777)
        (work / "hosts").write_text(f"localhost cpu={len(os.sched_getaffinity(0))}\n")
        yield work


@contextlib.contextmanager
def booted(mpi: Mpi, work: Path) -> Iterator[Mpi]:
    if mpi.boot and execute(mpi, mpi.boot, work, 20)[0] is None:
        sys.exit(f"{mpi.name}: could not boot")
    try:
        yield mpi
    finally:
        if mpi.halt:
            execute(mpi, mpi.halt, work, 20)


@contextlib.contextmanager
def contest(prefix: Path | None, source: Path,
            flags: Sequence[str] = (), ft: bool = False) -> Iterator[tuple[list[Mpi], Path]]:
    """Give the peers, after the Lamina in `prefix` if there is one, and a working directory that
    holds `source` as built for each, under the MPI's name. With `ft` the one peer is that Lamina
    under --ft."""
    if prefix and not (prefix / "bin/mpicc").exists():
        sys.exit(f"{prefix}/bin/mpicc is missing: build the project first")
    if not ft:
        subprocess.run([HERE / "install-peers", PEERS], check=True)
    with workplace() as work, contextlib.ExitStack() as stack:
        mpis = [ours(prefix.resolve(), work)] if prefix else []
        mpis += [tolerant(mpis[0])] if ft else [intel(), mpich(), openmpi(), lam(work)]
        for mpi in mpis:
            subprocess.run([*mpi.compile, "-O2", "-pthread", "-D_GNU_SOURCE", f"-I{HERE.parent}",
                            *flags, source, "-o", work / mpi.name], check=True)
            stack.enter_context(booted(mpi, work))
        yield mpis, work
