"""The compiler wrappers."""
import shlex

import pytest

from harness import BUILD, ROOT

HELLO = ROOT / "examples/hello.c"
COMPILE = [f"-I{BUILD}/include"]
# A build against libraries in a prefix of one's own names their folders too.
LINK_PATH = (BUILD / "lib/pkgconfig/lamina.pc").read_text().partition("-lmpi_abi")[2].split()
LINK = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lmpi_abi", *LINK_PATH]


def test_a_program_finds_the_library_by_itself(lam):
    lam.run("mpicc", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-std=c99", "-c", HELLO)
    lam.run("mpicc", "hello.o", "-o", "hello")
    assert "rank 0 of 1" in lam.run("./hello", env={"PATH": "/absent"}).out


@pytest.mark.parametrize("wrapper", ["mpicxx", "mpic++", "mpiCC"])
def test_cxx_has_three_names(lam, wrapper):
    lam.write("main.cpp", "#include <mpi.h>\nint main() { int *n = new int(1); "
                          "MPI_Initialized(n); int flag = *n; delete n; return flag; }")
    lam.run(wrapper, "-Wall", "-Wpedantic", "-Werror", "main.cpp")
    lam.run("./a.out")


@pytest.mark.parametrize("words, expected", [
    (["-show"], ["cc", *COMPILE, *LINK]),
    (["a.c", "-showme", "-lm"], ["cc", *COMPILE, "a.c", "-lm", *LINK]),
    (["--showme", "-c", "it's $a.c"], ["cc", *COMPILE, "-c", "it's $a.c"]),
    (["-showme:compile"], COMPILE),
    (["--showme:link"], LINK),
])
def test_show_prints_one_line_for_a_shell(lam, words, expected):
    [line] = lam.run("mpicc", *words).lines
    assert shlex.split(line) == expected


def test_the_environment_names_the_compiler(lam):
    shown = lam.run("mpicxx", "-show", env={"LAMMPICXX": "'my c++' -m64", "LAMMPICC": "no"}).out
    assert shown.startswith("'my c++' -m64 -I")
    assert "LAMMPICC" in lam.refuse("mpicc", HELLO, env={"LAMMPICC": "absent"})
    for itself in "mpicc", "env mpicc":
        lam.run("mpicc", HELLO, env={"LAMMPICC": itself})


@pytest.mark.parametrize("wrapper, ours, kind", [
    ("mpicc", "LAMMPICC", "CC"), ("mpicxx", "LAMMPICXX", "CXX"), ("mpifort", "LAMMPIF77", "FC"),
    ("mpif77", "LAMMPIF77", "F77")])
def test_other_mpis_variables_name_it_too(lam, wrapper, ours, kind):
    env = {}
    for name in f"MPICH_{kind}", f"OMPI_{kind}", ours:  # Each beats those before.
        env[name] = name.lower()
        assert lam.run(wrapper, "-showme:command", env=env).lines == [name.lower()]


def test_the_compilers_own_answers_come_through(lam):
    assert "version" in lam.run("mpicc", "-v").err
    assert "absent.c" in lam.refuse("mpicc", "absent.c")


def test_a_packages_suffix_leaves_the_language_as_it_is(lam):
    (lam.work / "mpicxx.lamina").symlink_to(BUILD / "bin/mpicxx")
    assert lam.run("./mpicxx.lamina", "-show").out.startswith("c++ ")


def test_mpichs_flag_names_the_compiler(lam):
    words = lam.run("mpicc", "-show", "-cc=mine -m64", "-c", "a.c", env={"LAMMPICC": "other"}).out
    assert words.startswith("mine -m64 -I") and "-cc=" not in words
    assert "another in -cxx=" in lam.run("mpicxx", "-cxx=absent", "a.cpp", status=127).err
