"""What job scripts for Open MPI and MPICH rely on, apart from placement and output."""
import pytest

from harness import program
from harness.launchers import installed

HELLO = program("examples/hello")


@pytest.mark.parametrize("names", [
    "LAMRANK LAMWORLD LAM_LOCAL_RANK LAM_LOCAL_SIZE",
    "PMI_RANK PMI_SIZE MPI_LOCALRANKID MPI_LOCALNRANKS",
    " ".join(f"OMPI_COMM_WORLD_{name}" for name in ("RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE"))])
def test_ranks_are_told_their_place_in_the_job_and_the_node(lam, names):
    lam.boot(lam.hosts(2).schema())
    show = ["sh", "-c", "echo $" + names.replace(" ", " $") + " $PMI_FD"]
    outer = {name: 9 for name in [*names.split(), "PMI_FD"]}  # As under another launcher.
    lines = lam.run("mpirun", "n0,1", *show, ":", "n0", *show, env=outer).lines
    assert sorted(lines) == ["0 3 0 2", "1 3 0 1", "2 3 1 2"]


def test_a_nested_job_has_its_own_places(lam):
    lines = lam.run("mpirun", "-np", 2, "mpirun", "-np", 3, "sh", "-c",
                    'echo $PMI_RANK/$MPI_LOCALNRANKS; exec "$0"', HELLO).lines
    assert sorted(line for line in lines if "/" in line) == sorted(["0/3", "1/3", "2/3"] * 2)
    assert sum(" of 3 " in line for line in lines) == 6


def test_a_wrapper_that_keeps_only_the_others_variables_still_starts_a_rank(lam):
    script = 'exec env -i PMI_SIZE=$PMI_SIZE OMPI_COMM_WORLD_SIZE=$OMPI_COMM_WORLD_SIZE "$0"'
    assert lam.run("mpirun", "-np", 2, "sh", "-c", script, HELLO).out.count(" of 2 ") == 2


@pytest.mark.parametrize("mpi", ["mpich", "openmpi"])
def test_another_mpi_does_not_take_the_variables_for_its_launcher(lam, mpi):
    lam.hosts(1)  # These libraries listen on every address.
    lam.write("alone.c", """#include <mpi.h>
        int main(void) { int size; MPI_Init(0, 0); MPI_Comm_size(MPI_COMM_WORLD, &size);
                         MPI_Finalize(); return size != 1; }""")
    lam.run(installed(f"mpicc.{mpi}"), "alone.c", "-o", "alone")
    lam.run("mpirun", "-np", 2, "--abi", "none", "sh", "-c",
            'mkdir $LAMRANK && TMPDIR=$PWD/$LAMRANK exec ./alone')
