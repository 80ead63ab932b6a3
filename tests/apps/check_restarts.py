"""Programs that know nothing of checkpoints are killed and restarted three times, and must leave
the very files of an unbroken run. `make check-apps` runs these; `make check` does not."""
import os
import signal
from pathlib import Path

import pytest

from harness.images import tasks_of

pytestmark = pytest.mark.deadline(600)
HERE = Path(__file__).parent
ONE_HOST = ["oak:4"] * 4
TWO_HOSTS = ["oak:4", "oak:1,elm:3", "elm:4", "elm:2,oak:2"]


def lammps(_lam):
    return ["lmp", "-var", "here", HERE, "-in", HERE / "melt.lammps", "-log", "none"]


def fortran(lam):
    lam.run("mpifort", "-O2", "-fopenmp", HERE / "waves.f90", "-o", "waves")
    lam.env.update(OMP_NUM_THREADS="2", OMP_WAIT_POLICY="passive")
    return [lam.work / "waves"]


def python(_lam):
    return ["/usr/bin/python3", HERE / "walkers.py"]


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def await_results(lam, job, folder):
    """A restart cuts the file back, so any change will do, and then growth."""
    def size():
        assert job.child.poll() is None, job.finish(None)
        return sum(path.stat().st_size for path in folder.glob("results"))

    first = size()
    lam.until(lambda: size() != first, "a change of the results")
    second = size()
    lam.until(lambda: size() > second, "more results")


@pytest.mark.parametrize("places", [ONE_HOST, TWO_HOSTS], ids=["one-host", "two-hosts"])
@pytest.mark.parametrize("prepare", [lammps, fortran, python])
def test_three_restarts_change_nothing(lam, prepare, places):
    lam.boot(lam.hosts("oak", "elm").schema(cpus=4))
    lam.env["OMP_NUM_THREADS"] = "1"
    command = ["mpirun", "-np", 4, "-host", places[0], "--checkpoint-dir", "saved", *prepare(lam)]
    unbroken, broken = lam.work / "unbroken", lam.work / "broken"
    for folder in unbroken, broken:
        folder.mkdir()
    lam.run(*command, cwd=unbroken)

    job = lam.start(*command, cwd=broken)
    for victim, hosts in enumerate(places[1:]):
        await_results(lam, job, broken)
        lam.run("lamcheckpoint")
        await_results(lam, job, broken)
        os.kill(tasks_of(lam)[victim]["pid"], signal.SIGKILL)
        job.finish(128 + signal.SIGKILL)
        job = lam.start("lamrestart", "-host", hosts, "saved", cwd=broken)
    assert "restarting from" in job.finish().err
    assert files_in(broken)["results"] and files_in(broken) == files_in(unbroken)
