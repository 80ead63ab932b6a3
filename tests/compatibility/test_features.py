"""Lamina's own features on the ABIs of other MPIs."""
import pytest

from harness import BUILD, ROOT, images
from harness.checkpoints import read_pids, resume, stop

LIBRARIES = {"mpich": "libmpich.so.12", "openmpi": "libmpi.so.40"}


@pytest.fixture(params=LIBRARIES)
def build(lam, request):
    """It uses our header for the ABI, since the other MPI's own may lack an extension."""
    abi = request.param
    library = BUILD / f"lib/lamina-{abi}" / LIBRARIES[abi]
    if not library.exists():
        pytest.skip("a build without this ABI")

    def for_the_abi(source):
        lam.run("cc", "-g", "-D_GNU_SOURCE", f"-I{BUILD}/{abi}/include", f"-I{BUILD}/include",
                f"-I{ROOT}", f"-I{ROOT}/tests/mpi", ROOT / source, library, "-lm", "-pthread")
        return "./a.out"

    return for_the_abi


def test_a_deadlock_is_reported(lam, build):
    error = lam.refuse("mpirun", "-np", 3, build("examples/stuck.c"))
    assert "deadlock" in error
    assert "MPI_Recv from rank 0, tag 7702, 25 MPI_INT, on MPI_COMM_WORLD at stuck.c:" in error


def test_an_unsafe_program_is_profiled_and_fails_its_check(lam, build):
    path = build("examples/unsafe.c")
    profile = lam.run("mpirun", "--profile", "-np", 2, path).err
    assert "profile of 2 ranks" in profile and "MPI_Send" in profile
    assert "MPI_Send" in lam.refuse("mpirun", "--check", "-np", 2, path)


def test_a_job_outlives_a_rank(lam, build):
    result = lam.run("mpirun", "--ft", "-np", 4, build("examples/survive.c"), 0, 2)
    assert result.lines[-1] == "2 ranks counted 9592 primes below 100000"


@pytest.mark.parametrize("scenario", ["wildcards", "communicators"])
def test_a_job_restarts_from_its_checkpoint(lam, build, scenario):
    path = build("tests/programs/safe_points.c")
    job = lam.start("mpirun", "-np", 2, "--checkpoint-dir", "saved", path, scenario)
    read_pids(job, 2)
    stop(lam, job)
    resume(lam)


@images.needs_images
def test_a_job_restarts_from_its_images(lam, build):
    job = lam.start("mpirun", "-np", 2, "--checkpoint-dir", "saved",
                    build("tests/programs/unaware.c"), "offers,collectives,windows")
    job.read_until("running\n")
    images.stop(lam, job)
    images.finish(lam, images.restart(lam, "-ssi", "rpi", "tcp"))
