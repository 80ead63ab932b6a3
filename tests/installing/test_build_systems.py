"""Build systems find Lamina, and its header suits every dialect."""
import shutil

import pytest

from harness import BUILD, ROOT

HELLO = ROOT / "examples/hello.c"
FORTRAN_HELLO = """program hello
  use mpi_f08
  integer :: size
  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, size)
  print '(a, i0)', 'one of ', size
  call MPI_Finalize()
end program
"""


def needs(*tools):
    absent = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(bool(absent), reason=f"{absent} not installed")


def check_runs_on_lamina(lam, program):
    assert f"libmpi_abi.so.1 => {BUILD}/lib" in lam.run("ldd", program).out
    lines = lam.run("mpiexec", "-n", 2, program).lines
    assert len(lines) == 2 and all("of 2" in line for line in lines)


@pytest.mark.parametrize("dialect", ["c99", "c11", "c17", "c2x", "c++98", "c++11", "c++20"])
def test_the_header_is_clean(lam, dialect):
    language = "c++" if "+" in dialect else "c"
    strict = {"c": ["-Wstrict-prototypes"], "c++": []}[language]
    lam.write("main", "#include <mpi.h>\nint main(void) { return MPI_Barrier(MPI_COMM_WORLD); }\n")
    lam.run("mpicc", "-x", language, f"-std={dialect}", "-fsyntax-only", "-pedantic-errors",
            "-Wall", "-Wextra", "-Wundef", "-Wshadow", "-Wredundant-decls", *strict, "-Werror",
            "main")


@needs("cmake")
def test_cmake(lam):
    lam.write("hello.cpp", HELLO.read_text())
    lam.write("CMakeLists.txt", f"""
cmake_minimum_required(VERSION 3.10)
project(hello C CXX)
find_package(MPI 5.0 REQUIRED)
message(STATUS "launcher: ${{MPIEXEC_EXECUTABLE}}")
add_executable(C "{HELLO}")
add_executable(CXX hello.cpp)
target_link_libraries(C MPI::MPI_C)
target_link_libraries(CXX MPI::MPI_CXX)
""")
    assert f"launcher: {BUILD}/bin/mpiexec" in lam.run("cmake", "-B", "out", ".").out
    lam.run("cmake", "--build", "out")
    for language in "C", "CXX":
        check_runs_on_lamina(lam, f"out/{language}")


@needs("meson", "ninja")
def test_meson(lam):
    lam.write("hello.c", HELLO.read_text())
    lam.write("hello.cpp", HELLO.read_text())
    lam.write("meson.build", """
project('hello', 'c', 'cpp')
foreach language : ['c', 'cpp']
  mpi = dependency('mpi', language: language, method: 'config-tool')
  executable(language, 'hello.' + language, dependencies: mpi)
endforeach
""")
    lam.run("meson", "setup", "out")
    lam.run("ninja", "-C", "out")
    for language in "c", "cpp":
        check_runs_on_lamina(lam, f"out/{language}")


@needs("autoconf")
def test_autoconf(lam):
    lam.write("configure.ac", """AC_INIT([hello], [1])
AC_PROG_CC
AC_CHECK_HEADER([mpi.h], [], [AC_MSG_ERROR([no header])])
AC_CHECK_FUNC([MPI_Init], [], [AC_MSG_ERROR([no library])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
""")
    lam.write("hello.c", HELLO.read_text())
    lam.write("Makefile.in", "CC = @CC@\nhello:\n")
    lam.run("autoconf")
    lam.run("./configure", "CC=mpicc")
    lam.run("make")
    check_runs_on_lamina(lam, "./hello")


@pytest.mark.parametrize("name", ["lamina", "mpi", "mpi-c", "mpi-cxx"])
def test_pkg_config(lam, name):
    lam.run("sh", "-c", 'cc "$0" $(pkg-config --cflags --libs "$1")', HELLO, name,
            env={"PKG_CONFIG_PATH": BUILD / "lib/pkgconfig"})
    check_runs_on_lamina(lam, "./a.out")


@needs("cmake", "meson", "ninja", BUILD / "bin/mpifort")
@pytest.mark.parametrize("commands", [
    "cmake -B out . && cmake --build out",
    "meson setup out && ninja -C out",
    "mkdir out && gfortran hello.f90 -o out/hello $(pkg-config --cflags --libs mpi-fort)",
], ids=["cmake", "meson", "pkg-config"])
def test_fortran(lam, commands):
    lam.write("hello.f90", FORTRAN_HELLO)
    lam.write("CMakeLists.txt", """
cmake_minimum_required(VERSION 3.10)
project(hello Fortran)
find_package(MPI 5.0 REQUIRED)
if(NOT (MPI_Fortran_HAVE_F77_HEADER AND MPI_Fortran_HAVE_F90_MODULE AND
        MPI_Fortran_HAVE_F08_MODULE))
  message(FATAL_ERROR "a binding is missing")
endif()
add_executable(hello hello.f90)
target_link_libraries(hello MPI::MPI_Fortran)
""")
    lam.write("meson.build", """
project('hello', 'fortran')
mpi = dependency('mpi', language: 'fortran', method: 'config-tool')
executable('hello', 'hello.f90', dependencies: mpi)
""")
    lam.run("sh", "-c", commands, env={"PKG_CONFIG_PATH": BUILD / "lib/pkgconfig"})
    check_runs_on_lamina(lam, "out/hello")
