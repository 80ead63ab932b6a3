"""The modules, classes and extensions of real MPICHs: Debian's, and that of MPICH_PREFIX."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, ROOT

FOLDER = BUILD / "lib/lamina-mpich"
SOURCES = ROOT / "tests/compatibility/mpich"
# MPICH_FC may name another compiler, for modules that this gfortran cannot read.
COMPILERS = {"MPICH_CC": "cc", "MPICH_CXX": "c++",
             "MPICH_FC": os.environ.get("MPICH_FC", "gfortran")}
# Each installation's wrappers, by their names' pattern.
INSTALLATIONS = {"debian": "{}.mpich"} if shutil.which("mpicc.mpich") else {}
if "MPICH_PREFIX" in os.environ:
    INSTALLATIONS["prefix"] = os.environ["MPICH_PREFIX"] + "/bin/{}"

pytestmark = pytest.mark.skipif(not FOLDER.exists(), reason="a build without MPICH's ABI")
needs_fortran = pytest.mark.skipif(not shutil.which("gfortran"), reason="no gfortran")


@pytest.fixture(params=INSTALLATIONS.values(), ids=INSTALLATIONS)
def build(lam, request):
    def with_wrapper(wrapper, *words):
        path = Path(shutil.which(request.param.format(wrapper)))
        lam.run(path, "-w", *words, f"-Wl,-rpath,{path.parents[1]}/lib", env=COMPILERS)
        return "./a.out"

    return with_wrapper


def libraries_of(lam, program, pattern):
    return re.findall(rf"=> (\S*/{pattern}\.so\S*)", lam.run("ldd", program).out)


def symbols(lam, which, *libraries):
    return set(lam.run("nm", "-D", f"--{which}-only", "--format=just-symbols", *libraries).lines)


@needs_fortran
@pytest.mark.parametrize("source, flags", [
    ("arguments.F90", []), ("callbacks.F90", []), ("callbacks.F90", ["-fno-pie", "-no-pie"]),
    ("sections.f90", [])], ids=["arguments", "callbacks", "no-pie", "sections"])
def test_a_program_that_uses_mpi_f08(lam, build, source, flags):
    build("mpicc", "-c", ROOT / "tests/fortran/c_side.c")
    path = build("mpifort", "-cpp", "-ffree-line-length-none", "-DBINDING_mpi_f08", *flags,
                 "-DFOR_ANOTHER_MPI", ROOT / "tests/fortran" / source, "c_side.o")
    assert re.fullmatch(r"\d+ checks passed\n", lam.run("mpirun", "-np", 2, path).out)


@needs_fortran
def test_the_operators_and_procedures_of_the_module(lam, build):
    result = lam.run("mpirun", "-np", 2, build("mpifort", SOURCES / "module.f90"))
    assert (result.lines, result.err) == (["2 2 2 6 16 7 32 0 T F T"] * 2, "")


@needs_fortran
def test_the_library_has_each_standard_symbol_of_the_modules(lam, build):
    library, = libraries_of(lam, build("mpifort", SOURCES / "module.f90"), "libmpi(?:ch)?fort")
    theirs = {name for name in symbols(lam, "defined", library) if re.fullmatch(
        r"p?mpir?_\w+_f08\w*|__mpi_(f08\w*|constants|sizeofs)_MOD_\w+|MPIR_F08_MPI_\w+", name)}
    assert len(theirs) > 1300
    # Extensions, and what only MPICH's own procedures use to reach C.
    unused = r"stream|_delete_error_|_(c2f|f2c|c2f08|f082c)$|_assign_"
    missing = theirs - symbols(lam, "defined", FOLDER / "libmpichfort.so.12")
    assert {name for name in missing if not re.search(unused, name)} == set()


def test_the_classes_of_mpichs_cxx_library(lam, build):
    path = build("mpicxx", ROOT / "tests/compatibility/classes.cpp")
    assert lam.run("mpirun", "-np", 2, path, env={"LD_BIND_NOW": 1}).lines == ["all is well"] * 2


def test_the_extensions(lam):
    lam.run("cc", "-D_GNU_SOURCE", f"-I{BUILD}/mpich/include", f"-I{ROOT}", f"-I{ROOT}/tests/mpi",
            SOURCES / "extensions.c", FOLDER / "libmpich.so.12")
    assert "3 cases passed" in lam.run("mpirun", "-np", 2, "./a.out").lines
