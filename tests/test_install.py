"""Building and installing."""
import os
import shutil

import pytest

from harness import BUILD, ROOT


def install(lam, *variables):
    lam.run("make", "-C", ROOT, "--old-file=all", f"BUILD={BUILD}", "install", *variables)


def test_an_installation_works_after_a_move(lam):
    install(lam, f"DESTDIR={lam.work}/stage d", "PREFIX=/opt/lamina")
    prefix = lam.work / "it's moved, here"
    shutil.move(lam.work / "stage d/opt/lamina", prefix)
    lam.env["PATH"] = lam.path(prefix / "bin")
    pasted = lam.run("mpicc", "-show", ROOT / "examples/hello.c").out
    lam.run("sh", "-c", pasted)
    assert f"{prefix}/lib/libmpi_abi.so.1" in lam.run("ldd", "a.out").out
    lam.booted = True
    lam.run("lamboot")
    assert {os.readlink(f"/proc/{pid}/exe") for pid in lam.processes()} == {f"{prefix}/bin/lamd"}
    assert len(lam.run("mpiexec", "-n", 2, "./a.out").lines) == 2


def test_commands_work_through_symbolic_links(lam):
    for name in "mpicc", "mpirun":
        (lam.work / name).symlink_to(BUILD / "bin" / name)
    lam.env["PATH"] = lam.path()
    lam.run("./mpicc", ROOT / "examples/hello.c")
    assert len(lam.run("./mpirun", "-np", 2, "a.out").lines) == 2


def test_installing_again_keeps_the_sites_hostfile(lam):
    hostfile = lam.write("site/etc/lam-bhost.def", "localhost cpu=9\n")
    install(lam, f"PREFIX={lam.work}/site")
    assert hostfile.read_text() == "localhost cpu=9\n"
    assert (lam.work / "site/include/mpi.h").exists()


def test_make_names_a_missing_library(lam):
    env = {"PKG_CONFIG_LIBDIR": lam.work, "PKG_CONFIG_PATH": None}
    message = lam.refuse("make", "-C", ROOT, "--dry-run", f"BUILD={lam.work}/out", env=env)
    assert "libevent_core libsodium" in message and "install-packages" in message


def test_make_notices_an_optional_package_that_comes_later(lam):
    if lam.run("pkg-config", "--exists", "hwloc", status=None).status:
        pytest.skip("hwloc is not installed")
    hider = lam.write("hider", 'case $* in *hwloc*) exit 1 ;; esac; exec pkg-config "$@"\n')
    topology = lam.work / "out/obj/lamd/topology.o"
    make = ["make", "-C", ROOT, f"BUILD={lam.work}/out", "CFLAGS=", topology]
    lam.run(*make, f"PKG_CONFIG=sh {hider}")
    assert "hwloc_" not in lam.run("nm", topology).out
    lam.run(*make)
    assert "hwloc_" in lam.run("nm", topology).out
    lam.run(*make, "--question")
