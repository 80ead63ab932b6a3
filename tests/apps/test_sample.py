"""The applications that `make check` runs too: Debian's mpi4py, and its h5py over that."""
from pathlib import Path

import pytest

from harness import BUILD
from harness.profiles import causes, place
from harness.sanitizers import unsanitized

HERE = Path(__file__).parent

pytestmark = [unsanitized("a packaged program cannot load a sanitized library"),
              pytest.mark.skipif(not (BUILD / "lib/lamina-openmpi").exists(),
                                 reason="a build without Open MPI's ABI")]


def test_h5py(application):
    """Debian's loads its parallel build only if a launcher's variables ask for it."""
    if not Path("/usr/lib/python3/dist-packages/h5py/_debian_h5py_mpi").exists():
        pytest.skip("python3-h5py-mpi is not installed")
    figures = application.compare("mpirun.openmpi", "/usr/bin/python3", HERE / "slabs.py")
    assert figures == {"share of right cells": 1}


def test_a_profile_names_the_lines_of_a_python_programs_imbalance(lam):
    lam.env["OMP_NUM_THREADS"] = "1"
    report = lam.run("mpirun", "-np", 3, "--profile", "/usr/bin/python3", HERE / "lopsided.py").err
    halo, total = (place(mark, "tests/apps/lopsided.py") for mark in ("halo", "total"))
    cause = f"at {total} for rank 2, which was computing after MPI_Sendrecv at {halo}"
    assert any(why.endswith(cause) for _, _, why in causes(report)), report
