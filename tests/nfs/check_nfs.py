"""MPI-IO from two clients of a real NFS server. Only `make check-nfs` runs this file."""
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from guest import PATH, Guest
from harness import BUILD, ROOT, program

HERE = Path(__file__).resolve().parent


def on_client1(guest, *words, directory="/run", **env):
    settings = [f"{name}={value}" for name, value in env.items()]
    command = f"cd {directory} && {PATH} {shlex.join(['env', *settings, *map(str, words)])}"
    return guest.run(f"/run/on client1 {shlex.quote(command)}")


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("guest") / "console")
    try:
        guest.run(f"{PATH} {shlex.quote(str(HERE))}/set-up")
        guest.run("printf 'client1\\nclient2\\n' >/run/schema")
        on_client1(guest, "lamboot", "-ssi", "boot_timeout", 600, "schema", LAMRSH="/run/on")
        yield guest
    finally:
        guest.stop()


@pytest.fixture
def mpirun(guest, request):
    """Runs a rank on each client, in a new directory of a mount."""
    name = re.sub(r"\W", "_", request.node.name)
    guest.run(f"mkdir /run/export/{name}")
    for client in "client1", "client2":  # Makes them see it, whatever they have cached.
        guest.run(f"/run/on {client} stat --cached=never '/run/mnt/*'")

    def run(mount, *words, **env):
        env["SERVER_DIRECTORY"] = f"/run/export/{name}"
        return on_client1(guest, "mpirun", "-x", ",".join(env), "N", *words,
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
