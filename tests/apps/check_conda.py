"""conda-forge's Python packages, for each of its MPIs. Only `make check-apps` runs this file.

CONDA_APPS is the folder of the two environments.
"""
import os
from pathlib import Path

import pytest

from harness import BUILD

HERE = Path(__file__).parent
ENVIRONMENTS = Path(os.environ.get("CONDA_APPS", "missing"))

pytestmark = pytest.mark.deadline(300)


@pytest.fixture(params=["default", "mpich"])
def launcher(lam, request):
    """Puts an environment in PATH, behind Lamina, and returns its own launcher."""
    folder = ENVIRONMENTS / request.param / "bin"
    if not folder.exists():
        pytest.skip(f"there is no {folder}")
    lam.env["PATH"] = lam.path(BUILD / "bin", folder, rest=os.environ["PATH"])
    return folder / "mpirun"


def test_mpi4py(application, launcher):
    application.compare(launcher, "python", HERE / "tour.py")


def test_h5py(application, launcher):
    assert application.compare(launcher, "python", HERE / "slabs.py") == {"share of right cells": 1}


def test_petsc4py(application, launcher):
    application.compare(launcher, "python", HERE / "laplace.py")


def test_fenicsx(lam, application, launcher):
    lam.env["XDG_CACHE_HOME"] = str(lam.work / "cache")  # The hosts share its compiled forms.
    application.compare(launcher, "python", HERE / "poisson.py")


@pytest.mark.usefixtures("launcher")
@pytest.mark.parametrize("hosts", ["oak:4", "oak:2,elm:2"])
def test_mpi4py_feeds_a_pool_of_spawned_workers(lam, hosts):
    lam.hosts("oak", "elm")
    pool = ("from mpi4py import MPI, futures\n"
            "with futures.MPIPoolExecutor(3) as pool:\n"
            "    print(sum(pool.map(abs, range(-100, 0))), MPI.Get_library_version()[:6])")
    assert lam.run("mpirun", "-H", hosts, "-np", 1, "python", "-c", pool).lines == ["5050 Lamina"]
