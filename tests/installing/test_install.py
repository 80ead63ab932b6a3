"""Installing, and building against libraries in a prefix."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, ROOT
from harness.sanitizers import unsanitized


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


def move_to_a_prefix(lam, prefix, package, name):
    """Make a library that only `prefix` has, by giving the system's another soname."""
    folder = Path(lam.run("pkg-config", "--variable=libdir", package).out.strip())
    content = (folder / f"lib{name}.so").read_bytes()
    soname = re.search(rb"lib%s[-.\d]*\.so\.\d+" % name.encode(), content)[0]
    renamed = soname.replace(b"lib", b"own", 1)
    (prefix / "pkgconfig").mkdir(parents=True, exist_ok=True)
    (prefix / renamed.decode()).write_bytes(content.replace(soname, renamed))
    (prefix / f"lib{name}.so").symlink_to(renamed.decode())
    version = lam.run("pkg-config", "--modversion", package).out.strip()
    (prefix / f"pkgconfig/{package}.pc").write_text(
        f"Name: {package}\nDescription: a copy\nVersion: {version}\nLibs: -L{prefix} -l{name}\n")


@unsanitized("it links again without the sanitizer's flags")
def test_libraries_in_a_prefix_of_ones_own_are_found_on_every_host(lam):
    hosts = lam.hosts(2)
    prefix, build = lam.work / "own", lam.work / "out"
    move_to_a_prefix(lam, prefix, "libsodium", "sodium")
    move_to_a_prefix(lam, prefix, "libevent_core", "event_core")
    if lam.run("pkg-config", "--exists", "hwloc", status=None).status == 0:
        move_to_a_prefix(lam, prefix, "hwloc", "hwloc")

    # Only the links and mpicc are made anew. The other objects are those of the build under test.
    for folder in "gen", "include":
        shutil.copytree(BUILD / folder, build / folder)
    finished = []
    for path in (BUILD / "obj").rglob("*.[oa]"):
        if path.parent.name != "mpicc":
            borrowed = build / path.relative_to(BUILD)
            borrowed.parent.mkdir(parents=True, exist_ok=True)
            borrowed.symlink_to(path)
            finished.append(f"--old-file={borrowed}")
    goals = [build / "bin" / name for name in ("lamd", "mpirun", "mpicc")]
    lam.run("make", "-C", ROOT, f"BUILD={build}", *finished, *goals,
            build / "lib/libmpi_abi.so", build / "lib/pkgconfig/lamina.pc",
            env={"PKG_CONFIG_PATH": prefix / "pkgconfig"})
    assert f"{prefix}/ownevent_core" in lam.run("ldd", build / "bin/lamd").out
    assert f"{prefix}/ownsodium" in lam.run("ldd", build / "lib/libmpi_abi.so").out

    # Conda's compilers have a system root of their own, under which they look for a run path.
    system_root = lam.work / "root"
    system_root.mkdir()
    for folder in "usr", "lib", "lib64":
        (system_root / folder).symlink_to(f"/{folder}")
    arguments = [f"--sysroot={system_root}", ROOT / "examples/hello.c"]
    flags = lam.run("pkg-config", "--cflags", "--libs", build / "lib/pkgconfig/lamina.pc").out
    lam.run("cc", *arguments, *flags.split())
    lam.run(build / "bin/mpicc", *arguments)

    names = ",".join(host.name for host in hosts.hosts)
    result = lam.run(build / "bin/mpirun", "--host", names, "-np", 2, "./a.out",
                     env={"PATH": lam.path(build / "bin")})
    assert len(result.lines) == 2


def test_the_systems_libraries_need_no_run_path(lam):
    if any(name.startswith("PKG_CONFIG") for name in os.environ):
        pytest.skip("this build may use a prefix")
    for name in "bin/lamd", "bin/mpirun", "lib/libmpi_abi.so":
        assert not re.search("RPATH|RUNPATH", lam.run("readelf", "-d", BUILD / name).out)
