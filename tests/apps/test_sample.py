"""The application that `make check` runs too: Debian's h5py, over its mpi4py and HDF5."""
from pathlib import Path

import pytest

from harness import BUILD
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
