"""MPI-IO from two clients of a real NFS server. Only `make check-nfs` runs this file."""
import re
import subprocess
from pathlib import Path

import pytest

from guest import booted_guest
from harness import BUILD, ROOT, program

SET_UP = Path(__file__).resolve().with_name("set-up")


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with booted_guest(tmp_path_factory.mktemp("guest"), SET_UP, "client1", "client2") as booted:
        yield booted


@pytest.fixture
def mpirun(guest, request):
    """Runs a rank on each client, in a new directory of a mount."""
    name = re.sub(r"\W", "_", request.node.name)
    guest.run(f"mkdir /run/export/{name}")
    for client in "client1", "client2":  # Makes them see it, whatever they have cached.
        guest.run(f"/run/on {client} stat --cached=never '/run/mnt/*'")

    def run(mount, *words, **env):
        env["SERVER_DIRECTORY"] = f"/run/export/{name}"
        return guest.run_on("client1", "mpirun", "-x", ",".join(env), "N", *words,
                            directory=f"/run/mnt/{mount}/{name}", **env)

    return run


@pytest.mark.parametrize("mount, settings", [
    pytest.param("v4", {}, id="v4"),
    pytest.param("v4", {"UNKNOWN_FILE_SYSTEM": 1}, id="v4-taken-for-unknown"),
    pytest.param("v3-nolock", {"LOCKS_ARE_LOCAL": 1}, id="v3-nolock"),
    pytest.param("fuse", {"LOCKS_ARE_LOCAL": 1}, id="fuse")])
def test_files_are_consistent(mpirun, mount, settings):
    assert "cases passed" in mpirun(mount, program("tests/mpi/io/consistency"), **settings)


def test_an_unknown_file_system_without_shared_locks_is_refused(mpirun):
    with pytest.raises(pytest.fail.Exception, match="its locks do not reach every rank"):
        mpirun("v3-nolock", program("tests/mpi/io/consistency"), UNKNOWN_FILE_SYSTEM=1)


def test_parallel_hdf5_reads_what_it_wrote(mpirun):
    slabs = BUILD / "guest/slabs"
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "hdf5-mpich"], text=True)
    subprocess.run(["mpicc.mpich", ROOT / "tests/apps/slabs.c", *flags.split(), "-o", slabs],
                   check=True)
    assert mpirun("v4", slabs).splitlines() == ["0 wrong cells among 2 ranks"] * 2
