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


def lammps_files(_lam):
    return ["lmp", "-var", "here", HERE, "-in", HERE / "stages.lammps", "-log", "none"]


def python_files(_lam):
    return ["/usr/bin/python3", HERE / "bookkeeper.py"]


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*")
            if path.is_file() and not path.is_relative_to(folder / "saved")}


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
@pytest.mark.parametrize("prepare", [lammps, fortran, python, lammps_files, python_files])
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


def test_gromacs_backs_up_and_renames_its_files_once(lam):
    lam.env["OMP_NUM_THREADS"] = "1"
    settings = (HERE / "water.mdp").read_text() + "nstxout = 10\nnstenergy = 10\nnstcalcenergy = 10"
    lam.run("gmx", "genconf", "-f", "/usr/share/gromacs/top/spc216.gro", "-nbox", 2,
            "-o", "conf.gro")
    lam.run("gmx", "grompp", "-f", lam.write("often.mdp", settings), "-p", HERE / "water.top")
    command = ["mpirun", "-np", 2, "--checkpoint-dir", "saved", "gmx_mpi", "mdrun", "-s",
               "../topol.tpr", "-reprod", "-nsteps", 600, "-cpt", 0.002]
    unbroken, broken = lam.work / "unbroken", lam.work / "broken"
    for folder in unbroken, broken:
        folder.mkdir()
        (folder / "confout.gro").write_text("from an earlier run")
    lam.run(*command, cwd=unbroken)

    job = lam.start(*command, cwd=broken)
    lam.until(lambda: (broken / "state_prev.cpt").exists(), "two of its own checkpoints")
    lam.run("lamcheckpoint")
    job.finish()
    assert "are back as they were" in lam.run("lamrestart", "saved", cwd=broken).err
    files, expected = files_in(broken), files_in(unbroken)
    assert files.keys() == expected.keys() and files["md.log"].count(b"Finished mdrun") == 1
    for name in "traj.trr", "confout.gro", "#confout.gro.1#":
        assert files[name] == expected[name], name
