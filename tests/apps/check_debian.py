"""Debian's applications, beyond that of test_sample.py. Only `make check-apps` runs this file."""
import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PYTHON = "/usr/bin/python3"

pytestmark = pytest.mark.deadline(300)


def finder(**patterns):
    """Reads each figure from standard output, as the group of its pattern."""
    return lambda result, _folder: {name: re.search(pattern, result.out)[1]
                                    for name, pattern in patterns.items()}


# ---- Built for Open MPI

def test_lammps(application):
    read = finder(ranks=r"on (\d+) procs", potential=r"\nenergies: (\S+)",
                  kinetic=r"\nenergies: \S+ (\S+)")
    application.compare("mpirun.openmpi", "lmp", "-in", HERE / "salt.lammps", read=read)


def test_a_profile_names_the_rank_that_holds_lammps_up(lam):
    lam.env["OMP_NUM_THREADS"] = "1"
    report = lam.run("mpirun", "-np", 4, "--profile", "lmp", "-in", HERE / "lopsided.lammps").err
    # A rank that shares its core is late too.
    assert re.search(r"for [\w, -]*3, which w\w+ computing after .*::forward_comm", report)


def test_gromacs(lam, application):
    def read(_result, folder):
        log = (folder / "md.log").read_text()
        lam.run("gmx", "energy", "-dp", input="Potential\nKinetic-En.\n", cwd=folder)
        _, potential, kinetic = (folder / "energy.xvg").read_text().splitlines()[-1].split()
        return {"ranks": re.search(r"Using (\d+) MPI process", log)[1],
                "potential": potential, "kinetic": kinetic}

    lam.run("gmx", "genconf", "-f", "/usr/share/gromacs/top/spc216.gro", "-nbox", 2,
            "-o", "conf.gro")
    lam.run("gmx", "grompp", "-f", HERE / "water.mdp", "-p", HERE / "water.top")
    # It computes in single precision.
    application.compare("mpirun.openmpi", "gmx_mpi", "mdrun", "-s", "../topol.tpr", "-npme", 1,
                        "-reprod", read=read, tolerance=1e-5)


def test_quantum_espresso(application):
    read = finder(ranks=r"running on +(\d+) processors", energy=r"! +total energy += +(\S+)")
    application.compare("mpirun.openmpi", "pw.x", "-npool", 2, "-in", HERE / "silicon.pw",
                        read=read, tolerance=1e-9)


def test_petsc(lam, application):
    [folder] = Path("/usr/lib/petscdir").glob("petsc*/*-real/lib/python3/dist-packages")
    lam.env["PYTHONPATH"] = str(folder)
    application.compare("mpirun.openmpi", PYTHON, HERE / "laplace.py")


def test_mpi4py(application):
    application.compare("mpirun.openmpi", PYTHON, HERE / "tour.py")


def test_boost(lam, application):
    lam.run("mpicxx.openmpi", HERE / "words.cpp", "-lboost_mpi", "-lboost_serialization")
    assert application.compare("mpirun.openmpi", "../a.out") == {"joined": 4123, "total": 2002000}


# ---- Built for MPICH

def test_netpipe(application):
    def read(result, _folder):
        report = result.out + result.err
        assert "failed" not in report
        return {"ranks": len(re.findall(r"(?m)^\d: (?:oak|elm)$", report)),
                "intact sizes": report.count("Integrity check passed")}

    figures = application.compare("mpirun.mpich", "NPmpich2", "-i", "-u", 1 << 20, "-n", 20,
                                  read=read, ranks=2)
    assert figures["intact sizes"] > 30


def test_hdf5(lam, application):
    flags = lam.run("pkg-config", "--cflags", "--libs", "hdf5-mpich").out.split()
    lam.run("mpicc.mpich", HERE / "slabs.c", *flags)

    def read(result, _folder):
        return {"ranks": len(result.lines),
                "right ranks": result.lines.count("0 wrong cells among 4 ranks")}

    assert application.compare("mpirun.mpich", "../a.out", read=read) == {"right ranks": 4}


def test_nwchem(application):
    """On MPICH 4.0.2, several ranks end with an error."""
    read = finder(ranks=r"nproc += +(\d+)", energy=r"Total SCF energy = +(\S+)")
    application.compare("mpirun.mpich", "nwchem.mpich", HERE / "water.nw", read=read,
                        tolerance=1e-12, their_ranks=1)
