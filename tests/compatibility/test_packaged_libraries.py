"""Compiling against a library that was packaged for another MPI."""
import shutil
import sys

import pytest

from harness import BUILD
from harness.sanitizers import unsanitized

LIBRARY = """#include <mpi.h>
int size_of(MPI_Comm comm) {
    int size = 1;
    MPI_Allreduce(MPI_IN_PLACE, &size, 1, MPI_INT, MPI_SUM, comm);
    return size;
}
"""
MAIN = """#include <mpi.h>
#include <stdio.h>
int size_of(MPI_Comm comm);
int main(int argc, char **argv) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Init(&argc, &argv);
    MPI_Get_library_version(version, &length);
    printf("%d %.6s\\n", argc > 1 ? 2 : size_of(MPI_COMM_WORLD), version);
    return MPI_Finalize();
}
"""
TITLES = {"mpich": "MPICH", "openmpi": "Open MPI"}


@pytest.fixture(params=TITLES)
def abi(request, lam):
    """Also makes libpackaged.so for that ABI, and main.c, which calls it."""
    wrapper = f"mpicc.{request.param}"
    lam.write("packaged.c", LIBRARY)
    lam.write("main.c", MAIN)
    if not shutil.which(wrapper) or lam.run(wrapper, "-shared", "-fPIC", "packaged.c", "-o",
                                            "libpackaged.so", status=None).status:
        pytest.skip(f"the development package of {request.param} is not installed")
    return request.param


def test_the_wrapper_compiles_for_the_abi_that_is_asked_for(lam, abi):
    lam.run("mpicc", "main.c", "./libpackaged.so", f"-Wl,-rpath,{BUILD}/lib",
            env={"LAM_WRAPPER_ABI": abi})
    result = lam.run("mpirun", "-np", 2, "./a.out")
    assert result.lines == ["2 Lamina"] * 2 and not result.err


@pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")
def test_so_does_cmake_which_still_takes_our_launcher(lam, abi):
    lam.write("CMakeLists.txt", """cmake_minimum_required(VERSION 3.10)
project(main C)
find_package(MPI REQUIRED)
message(STATUS "launcher: ${MPIEXEC_EXECUTABLE}")
add_executable(main main.c)
target_link_libraries(main MPI::MPI_C ${CMAKE_SOURCE_DIR}/libpackaged.so)
""")
    out = lam.run("cmake", "-B", "out", ".", env={"LAM_WRAPPER_ABI": abi}).out
    assert f"launcher: {BUILD}/bin/mpiexec" in out
    lam.run("cmake", "--build", "out")
    assert lam.run("mpirun", "-np", 2, "out/main").lines == ["2 Lamina"] * 2


@pytest.mark.parametrize("names_their_mpi", [False, True])
@unsanitized("two of the libraries define the same variables", only=["address"])
def test_a_mixture_is_named(lam, abi, names_their_mpi):
    theirs = lam.run("pkg-config", "--libs", {"mpich": "mpich", "openmpi": "ompi-c"}[abi]).out
    lam.run("mpicc", "main.c", "./libpackaged.so", *(theirs.split() if names_their_mpi else []))
    error = lam.refuse("mpirun", "-np", 2, "./a.out")
    assert "a.out was built for the standard ABI" in error and "LAM_WRAPPER_ABI" in error
    assert f"; libpackaged.so was built for the {TITLES[abi]} ABI" in error


def test_a_mixture_runs_with_a_warning_while_only_one_abi_calls_mpi(lam, abi):
    lam.run("mpicc", "main.c", "./libpackaged.so")
    result = lam.run("mpirun", "-np", 2, "./a.out", "serial")
    assert result.lines == ["2 Lamina"] * 2 and result.err.count("libpackaged.so was built") == 1


def test_an_mpi_in_a_prefix_of_its_own_is_known_by_its_library(lam):
    for name, soname in ("open", "libmpi.so.40"), ("ch", "libmpi.so.12"):
        lam.write(f"{name}/lib/{soname}", "")
        for wrapper in "mpicc", "mpicxx", "mpifort":
            lam.write(f"{name}/bin/{wrapper}", f'#!/bin/sh\necho {name} {wrapper} "$@"', 0o755)
    path = f"{BUILD}/bin:{lam.work}/open/bin:{lam.work}/ch/bin"

    def run(wrapper, abi):
        return lam.run(wrapper, "-show", "a b", env={"PATH": path, "LAM_WRAPPER_ABI": abi}).out

    assert run("mpiCC", "mpich") == "ch mpicxx -show a b\n"
    assert run("mpicc", "openmpi") == "open mpicc -show a b\n"
    assert "-lmpi_abi" in run("mpicc", "standard") and "-lmpi_abi" in run("mpicc", "")


@pytest.mark.parametrize("name, cause", [("mpich", "no mpicc of MPICH"), ("ompi", "not one of")])
def test_an_abi_that_cannot_be_had_is_refused(lam, name, cause):
    assert cause in lam.refuse("mpicc", "a.c", env={"PATH": BUILD / "bin", "LAM_WRAPPER_ABI": name})


@unsanitized("an interpreter cannot load a sanitized library")
def test_two_abis_that_an_interpreter_starts_are_named(lam):
    for name, abi, soname in ("one", "mpich", "libmpich.so.12"), ("two", "openmpi", "libmpi.so.40"):
        lam.write(f"{name}.c", "int MPI_Init(void *, void *); int f() { return MPI_Init(0, 0); }")
        lam.run("cc", "-shared", "-fPIC", f"{name}.c", BUILD / f"lib/lamina-{abi}" / soname, "-o",
                f"{name}.so")
    script = "from ctypes import CDLL; CDLL('./one.so').f(); CDLL('./two.so').f()"
    error = lam.refuse("mpirun", "-np", 2, sys.executable, "-c", script)
    assert "one.so was built for the MPICH ABI; two.so was built for the Open MPI ABI" in error
