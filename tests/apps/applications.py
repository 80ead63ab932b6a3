"""Packaged applications that were built for MPICH. Only `make check-apps` runs this file.

APPS_PYTHON is a Python with conda-forge's mpi4py and parallel h5py.
"""
import os
import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PYTHON = Path(os.environ.get("APPS_PYTHON", "missing"))

pytestmark = pytest.mark.deadline(300)
needs_python = pytest.mark.skipif(not PYTHON.exists(), reason=f"there is no {PYTHON}")


@pytest.fixture(params=[1, 2], ids=["one-host", "two-hosts"])
def mpirun(lam, request):
    """Runs a job in a universe of that many hosts, and deals its ranks to them in turn."""
    lam.boot(lam.hosts(2).schema(cpus=2) if request.param == 2 else "localhost cpu=4\n")
    return lambda *words: lam.run("mpirun", "--map-by", "node", *words)


def test_netpipe_finds_every_message_intact(mpirun):
    result = mpirun("-np", 2, "NPmpich2", "-i", "-u", 1 << 20, "-n", 20)
    report = result.out + result.err
    assert report.count("Integrity check passed") > 30 and "failed" not in report


def test_parallel_hdf5_reads_what_it_wrote(lam, mpirun):
    flags = lam.run("pkg-config", "--cflags", "--libs", "hdf5-mpich").out.split()
    lam.run("mpicc.mpich", HERE / "slabs.c", *flags, "-o", "slabs")
    assert mpirun("-np", 4, "./slabs").lines == ["0 wrong cells among 4 ranks"] * 4


def test_nwchem_gives_the_energy_that_it_gives_on_mpich(lam, mpirun):
    def energy(result, ranks):
        assert re.search(rf"nproc += +{ranks}\n", result.out)
        return re.search(r"Total SCF energy = +(\S+)", result.out)[1]

    theirs = energy(lam.run("nwchem.mpich", HERE / "water.nw"), 1)
    ours = energy(mpirun("-np", 4, "nwchem.mpich", HERE / "water.nw"), 4)
    assert float(ours) == pytest.approx(float(theirs), abs=1e-10)


@needs_python
def test_mpi4py_passes_a_ring_and_feeds_a_pool_of_spawned_workers(mpirun):
    python = ["--abi", "mpich", PYTHON]
    ring = mpirun("-np", 4, *python, "-m", "mpi4py.bench", "ringtest", "-n", 100000)
    assert "4 processes" in ring.out
    pool = ("from mpi4py.futures import MPIPoolExecutor\n"
            "with MPIPoolExecutor(3) as pool: print(sum(pool.map(abs, range(-100, 0))))")
    assert mpirun("-np", 1, *python, "-c", pool).lines == ["5050"]


@needs_python
def test_mpi4py_needs_no_flag(mpirun):
    size = "from mpi4py import MPI; print(MPI.COMM_WORLD.size)"
    assert mpirun("-np", 2, PYTHON, "-c", size).lines == ["2", "2"]


@needs_python
def test_parallel_h5py_reads_what_it_wrote(mpirun):
    result = mpirun("-np", 4, "--abi", "mpich", PYTHON, HERE / "slabs.py")
    assert result.lines == ["0 wrong cells among 4 ranks"] * 4
