"""Interpreters and scripts, which show no MPI until they load one."""
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT
from harness.sanitizers import unsanitized

HELLO = ROOT / "examples/hello.c"
PRINT_VERSION = """import ctypes, sys
for name in sys.argv[1:]:
    try:
        library = ctypes.CDLL(name)
        break
    except OSError:
        pass
text = ctypes.create_string_buffer(8192)
library.MPI_Get_library_version(text, ctypes.byref(ctypes.c_int()))
print(text.value.decode())
"""
# What a stripped MPICH keeps for its messages.
OTHER_MPI = 'const char *MPI_Init(void) { return "MPII_Init_thread"; }\n'

pytestmark = unsanitized("an interpreter cannot load a sanitized library")
needs_mpich = pytest.mark.skipif(not shutil.which("mpicc.mpich"), reason="MPICH is not installed")


def library(lam, path, source=OTHER_MPI):
    source = lam.write(f"{path}.c", source)
    lam.run("cc", "-shared", "-fPIC", f"-Wl,-soname,{Path(path).name}", source, "-o", path)
    return lam.work / path


def skip_lone_rank_before_glibc_2_35(ranks):
    if ranks == 1 and tuple(map(int, platform.libc_ver()[1].split("."))) < (2, 35):
        pytest.skip("a lone rank gets no auditor with this glibc")


def opened(lam, ranks, *names, **options):
    """The versions that ranks get from the first of these names that dlopen() accepts."""
    skip_lone_rank_before_glibc_2_35(ranks)
    return lam.run("mpirun", "-np", ranks, sys.executable, "-c", PRINT_VERSION, *names,
                   **options).lines


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("soname, title", [("libmpi.so.12", "MPICH"), ("libmpi.so.40", "Open MPI")])
def test_a_probe_finds_the_abi_that_its_environment_has(lam, ranks, soname, title):
    """The names are those that mpi4py's wheels try."""
    real = library(lam, f"env/lib/{soname}.3.1")
    (real.parent / soname).symlink_to(real.name)
    names = [real.parent / name for name in ("libmpi.so", "libmpi.so.12", "libmpi.so.40")]
    versions = opened(lam, ranks, *names)
    names[0].symlink_to(soname)
    versions += opened(lam, ranks, *names)
    versions += opened(lam, ranks, "libmpi.so", env={"LD_LIBRARY_PATH": real.parent})
    assert len(versions) == 3 * ranks
    assert all("Lamina" in each and f"{title} ABI" in each for each in versions)


@pytest.mark.parametrize("ranks", [1, 4])
def test_debians_mpi4py(lam, ranks):
    if lam.run("/usr/bin/python3", "-c", "import mpi4py", status=None).status:
        pytest.skip("python3-mpi4py is not installed")
    script = "from mpi4py.MPI import *; print(COMM_WORLD.allreduce(1), Get_library_version()[:6])"
    result = lam.run("mpirun", "-np", ranks, "/usr/bin/python3", "-c", script)
    assert result.lines == [f"{ranks} Lamina"] * ranks


def test_other_mpis_variables_are_left_alone(lam):
    names = [line.partition("=")[0] for line in lam.run("mpirun", "-np", 2, "env").lines]
    assert not [name for name in names if name.startswith(("OMPI_MCA_", "MPIR_CVAR_"))]


@pytest.mark.parametrize("soname", ["libmpi_vendor.so.12", "libvendor.so"])
def test_a_library_that_cannot_be_replaced_ends_several_ranks(lam, soname):
    theirs = library(lam, soname)
    command = [sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", theirs]
    error = lam.run("mpirun", "-np", 2, *command, status=126).err
    assert f"{theirs} holds another MPI" in error and "--abi none" in error
    lam.run("mpirun", "--abi", "none", "-np", 2, *command)
    lam.run("mpirun", "-np", 1, *command)
    lam.run("mpirun", "-np", 2, "ldd", theirs)


def test_so_does_one_that_is_reached_through_another_library(lam):
    theirs = library(lam, "libmpi.so.20")
    lam.write("work.c", "void MPI_Init(void); void work(void) { MPI_Init(); }")
    lam.run("cc", "-shared", "-fPIC", "work.c", theirs, f"-Wl,-rpath,{lam.work}", "-o", "libw.so")
    lam.write("main.c", "void work(void); int main(void) { work(); }")
    lam.run("cc", "main.c", "./libw.so")
    assert f"{theirs} holds another MPI" in lam.run("mpirun", "-np", 2, "./a.out", status=126).err


def test_a_layer_that_only_has_an_mpis_name_and_functions_is_no_such_library(lam):
    layer = library(lam, "libmpitrampoline.so", "int PMPI_Init(void) { return 0; }")
    lam.run("mpirun", "-np", 2, sys.executable, "-c", f"import ctypes; ctypes.CDLL('{layer}')")


@needs_mpich
def test_a_static_mpich_is_refused(lam):
    words = lam.run("pkg-config", "--cflags", "--libs", "--static", "mpich").out.split()
    lam.run("cc", "-s", HELLO, *["-l:libmpich.a" if word == "-lmpich" else word for word in words
                                 if word != "-lucp" and word != "-lucs"],
            "-Wl,--unresolved-symbols=ignore-all", "-fno-lto")
    assert "libmpi" not in lam.run("ldd", "a.out").out
    for command in ["./a.out"], ["sh", "-c", "./a.out"]:
        assert "a.out holds another MPI" in lam.run("mpirun", "-np", 2, *command, status=126).err


@pytest.mark.parametrize("mark", ["MPII_Init_thread", "lam-helpfile"])
def test_the_mark_of_an_mpi_is_found_wherever_it_lies(lam, mark):
    lam.write("main.c", f'const char text[] = "{"mpi_init" * 3}{mark}";\nint main(void) {{}}')
    lam.run("cc", "main.c")
    whole = (lam.work / "a.out").read_bytes()
    for shift in range(8):
        text = (b"_" * shift + mark.encode()).ljust(24 + len(mark), b"\0")
        lam.write(f"moved{shift}", whole.replace(b"mpi_init" * 3 + mark.encode(), text), 0o755)
    script = "for program in moved*; do ./$program; echo $?; done"
    assert lam.run("mpirun", "-np", 2, "sh", "-c", script).lines == ["126"] * 16


def test_a_wholly_static_program_is_refused(lam):
    lam.run("cc", "-static", "-s", lam.write("main.c", OTHER_MPI + "int main(void) {}"))
    assert "holds another MPI" in lam.run("mpirun", "-np", 2, "./a.out", status=126).err
    lam.run("mpirun", "-np", 1, "./a.out")


@pytest.mark.parametrize("static", [False, True])
def test_another_mpi_that_escapes_the_auditor_is_reported(lam, static):
    theirs = library(lam, "libmpi.so.12")
    lam.write("main.c", "#include <unistd.h>\nconst char *MPI_Init(void);\n"
                        "int main(void) { char byte; return !MPI_Init() || read(0, &byte, 1); }")
    lam.run("cc", "main.c", *(["-static", f"{theirs}.c"] if static else
                              [theirs, f"-Wl,-rpath,{lam.work}"]))
    script = "./a.out; true" if static else "env -i ./a.out; true"
    job = lam.start("mpirun", "-np", 2, "sh", "-c", script, stderr=subprocess.STDOUT)
    job.read_until(f"rank 0 runs {lam.work / 'a.out' if static else theirs}, which holds another")
    job.finish(input="")


@pytest.mark.parametrize("wrapper", ["mpicc.mpich", "mpicc.openmpi"])
def test_the_real_mpis_have_their_marks_among_their_constants(lam, wrapper):
    if not shutil.which(wrapper):
        pytest.skip(f"{wrapper} is not installed")
    lam.write("main.c", "#include <mpi.h>\n#include <stdio.h>\n"
                        "int main(void) { int is; getchar(); return MPI_Initialized(&is); }")
    lam.run(wrapper, "main.c")
    job = lam.start("mpirun", "-np", 2, "env", "-i", "./a.out", stderr=subprocess.STDOUT)
    job.read_until("which holds another MPI")
    job.finish(input="")


@pytest.mark.parametrize("tunables", [None, "glibc.malloc.check=0"])
def test_a_library_may_have_much_static_thread_local_storage(lam, tunables):
    """As jemalloc and ThreadSanitizer have. Under an auditor, glibc by itself has no room."""
    for name in "ab":
        library(lam, f"lib{name}.so",
                f'__thread __attribute__((tls_model("initial-exec"))) char {name}[99999] = {{1}};\n'
                f"int get_{name}(void) {{ return {name}[0]; }}")
    lam.write("main.c", "#include <stdio.h>\nint get_a(void), get_b(void);\n"
                        'int main(int c, char **v) {printf("%d %s\\n", get_a() + get_b(), v[1]);}')
    lam.run("cc", "main.c", "liba.so", "libb.so", "-Wl,-rpath,$ORIGIN")
    result = lam.run("mpirun", "-np", 2, "env", "./a.out", "my word",
                     env={"GLIBC_TUNABLES": tunables})
    assert result.lines == ["2 my word"] * 2


@unsanitized("its runtime has thread-local data of its own")
def test_our_own_thread_local_data_needs_no_second_start(lam):
    """A program that is executed anew leaves valgrind, or whatever else runs it."""
    lam.write("main.c", '#include <mpi.h>\n#include <stdio.h>\n#include <stdlib.h>\n'
                        'int main(void) { MPI_Init(NULL, NULL); '
                        'printf("%d\\n", !getenv("GLIBC_TUNABLES")); return MPI_Finalize(); }')
    lam.run("mpicc", "main.c")
    result = lam.run("mpirun", "-np", 1, "env", "./a.out", env={"GLIBC_TUNABLES": None})
    assert result.lines == ["1"]
