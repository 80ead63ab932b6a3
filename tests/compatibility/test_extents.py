"""On another MPI's ABI, datatypes have the bounds that they have with that MPI itself."""
import shutil

import pytest

from harness import BUILD, ROOT
from harness.sanitizers import unsanitized

TYPES = 20000


@pytest.mark.parametrize("abi", ["mpich", "openmpi"])
@unsanitized("the other MPI leaks", only=["address"])
def test_random_datatypes_have_the_bounds_of_the_programs_own_mpi(lam, abi):
    if not shutil.which(f"mpicc.{abi}") or not (BUILD / f"lib/lamina-{abi}").exists():
        pytest.skip("that MPI is not installed, or the build is without its ABI")
    lam.hosts(1)  # The other MPI opens sockets.
    lam.run(f"mpicc.{abi}", ROOT / "tests/programs/extents.c")
    theirs = lam.run("./a.out", TYPES).lines
    ours = lam.run("mpirun", "-np", 1, "./a.out", TYPES).lines
    assert len(ours) == len(theirs) == TYPES
    assert [pair for pair in zip(ours, theirs) if pair[0] != pair[1]][:3] == []
