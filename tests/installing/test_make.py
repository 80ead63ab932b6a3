"""What make builds, with which flags, and what it says about the machine."""
import re
import shutil

import pytest

from harness import BUILD, ROOT

ASSERTING = next(f"obj/{path.relative_to(ROOT).with_suffix('.o')}"
                 for path in sorted(ROOT.glob("liblam/*/*.c")) if " assert(" in path.read_text())


def make(lam, *words, **options):
    return lam.run("make", "-C", ROOT, f"BUILD={lam.work}/out", *words, **options)


def planned(lam, *words):
    """The commands that make would run. The second ABI would only add time."""
    return make(lam, "--dry-run", "V=1", "MPICH_ABI=no", "OPENMPI_ABI=no", *words).out


def compiled(commands):
    """Each object of a C file, with its command."""
    found = re.finditer(r"(?m)^.* -MP -c \S+ -o \S+/(out/\S+)$", commands)
    return {command[1]: command[0] for command in found}


def has_assertions(lam, path):
    return "__assert_fail" in lam.run("nm", path).out


def without(lam, package):
    hider = lam.write("hider", f'case $* in *{package}*) exit 1 ;; esac; exec pkg-config "$@"\n')
    return f"PKG_CONFIG=sh {hider}"


@pytest.mark.parametrize("goal, folder", [
    ("check", "check"), ("soak", "check"), ("sanitize-thread", "thread")])
def test_the_tests_run_on_a_build_of_their_own_with_assertions(lam, goal, folder):
    commands = planned(lam, goal)
    objects = compiled(commands)
    assert f"out/{folder}/{ASSERTING}" in objects
    assert not [name for name, command in objects.items()
                if "-DNDEBUG" in command or not name.startswith(f"out/{folder}/")]
    assert f"LAMINA_BUILD='{lam.work}/out/{folder}'" in commands


@pytest.mark.parametrize("goal", ["all", "install", "bench-rows"])
def test_a_users_build_has_no_assertions_whatever_came_before(lam, goal):
    make(lam, "ASSERTIONS=yes", "CFLAGS=", lam.work / "out" / ASSERTING)
    objects = compiled(planned(lam, goal, "CFLAGS="))
    assert f"out/{ASSERTING}" in objects
    assert all("-DNDEBUG" in command for command in objects.values())


def test_the_build_under_test_has_assertions_if_it_should(lam):
    wanted = "-DNDEBUG" not in (BUILD / "flags/LAM_CPPFLAGS").read_text()
    for name in "lib/libmpi_abi.so", "bin/lamd":
        assert has_assertions(lam, BUILD / name) == wanted


def test_a_change_of_flags_leaves_no_stale_object(lam):
    target = lam.work / "out" / ASSERTING
    make(lam, target, "CFLAGS=", "ASSERTIONS=yes")
    assert has_assertions(lam, target)
    flags = [r"""CFLAGS=-DTEXT='"a, b\#"'""", "LDFLAGS=-Wl,-rpath,'$$ORIGIN'"]
    make(lam, target, *flags)
    assert not has_assertions(lam, target)
    make(lam, target, "--question", *flags)
    for change in "CFLAGS=-O1", "CPPFLAGS=-DOTHER", "CC=env cc", "LDFLAGS=", "FFLAGS=-O1":
        make(lam, target, "--question", *flags, change, status=1)


def test_install_keeps_the_compiler_and_flags_of_the_last_build(lam):
    make(lam, lam.work / "out" / ASSERTING, "CC=env cc", "CFLAGS=-DKEPT='$$1'")
    objects = compiled(planned(lam, "install"))
    assert f"out/{ASSERTING}" not in objects
    assert objects and all(re.search(r"env cc .* -DKEPT='\$1' ", line) for line in objects.values())


def test_make_notices_an_optional_package_that_comes_later(lam):
    if lam.run("pkg-config", "--exists", "hwloc", status=None).status:
        pytest.skip("hwloc is not installed")
    [source] = (ROOT / "lamd").rglob("topology.c")
    topology = lam.work / "out/obj" / source.relative_to(ROOT).with_suffix(".o")
    make(lam, topology, "CFLAGS=", without(lam, "hwloc"))
    assert "hwloc_" not in lam.run("nm", topology).out
    make(lam, topology, "CFLAGS=")
    assert "hwloc_" in lam.run("nm", topology).out


def test_the_summary_says_what_a_build_lacks(lam):
    commands = planned(lam, without(lam, "libfabric"))
    [summary] = re.findall("(?m)^echo 'Built .*", commands)
    found, *lacking = lam.run("sh", "-c", summary).lines
    assert "libfabric" not in found and "  Without libfabric: no ofi transport." in lacking


def test_make_names_a_missing_library(lam):
    env = {"PKG_CONFIG_LIBDIR": lam.work, "PKG_CONFIG_PATH": None}
    message = make(lam, "--dry-run", env=env, status=2).err
    assert "libevent_core libsodium" in message and "install-packages" in message


@pytest.mark.parametrize("setting, message", [
    pytest.param("CC=musl-gcc", "Lamina needs glibc", marks=pytest.mark.skipif(
        not shutil.which("musl-gcc"), reason="musl is not installed")),
    ("CC=no-such-cc", "'no-such-cc -O2 -g' cannot compile"),
    ("ASSERTIONS=1", "must be yes or no")])
def test_make_refuses_at_once(lam, setting, message):
    assert message in make(lam, setting, status=2, env={"CPPFLAGS": None}).err
    assert not (lam.work / "out").exists()
