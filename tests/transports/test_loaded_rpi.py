"""RPI modules that are built outside the tree, against the installed header alone."""
import shutil

import pytest

from harness import BUILD, ROOT, program
from harness.sanitizers import unsanitized

EXAMPLE = (ROOT / "examples/rpi/unix.c").read_text()
ONLY_UNIX = ["-ssi", "rpi", "unix", "-ssi", "rpi_unix_shared_memory", 0]


def build(lam, source=EXAMPLE, name="unix"):
    shutil.copytree(BUILD / "include/lamina", lam.work / "include/lamina", dirs_exist_ok=True)
    lam.write("my modules/module.c", source)
    lam.run("cc", "-std=c11", "-Wall", "-Werror", "-Iinclude", "-shared", "-fPIC",
            "-Wl,--no-undefined", "my modules/module.c", "-o", f"my modules/rpi_{name}.so")
    lam.env["LAM_MPI_SSI_rpi_path"] = f"{lam.work}/nowhere:{lam.work}/my modules"


@pytest.mark.parametrize("name, ranks", [("p2p/protocols", 2), ("rma/epochs", 3)])
def test_the_example_carries_a_job(lam, name, ranks):
    build(lam)
    result = lam.run("mpirun", "-np", ranks, *ONLY_UNIX, "-ssi", "rpi_unix_frame", "8k",
                     "-ssi", "rpi_verbose", 1, program(f"tests/mpi/{name}"))
    assert "cases passed" in result.out and "rank 1 selected the unix RPI" in result.err


def test_the_example_has_an_instance_for_each_opening_of_an_engine(lam):
    build(lam)
    result = lam.run("mpirun", "-np", 2, *ONLY_UNIX, program("tests/engines"))
    assert result.out.count("received 60 messages by unix") == 2


@unsanitized("it loads the library into Python")
def test_it_works_in_a_library_that_is_loaded_locally(lam):
    build(lam)
    script = f"""
import ctypes
mpi = ctypes.CDLL("{BUILD}/lib/libmpi_abi.so.1", ctypes.RTLD_LOCAL)
world = ctypes.c_void_p(0x101)
print(mpi.MPI_Init(None, None), mpi.MPI_Barrier(world), mpi.MPI_Finalize())"""
    assert lam.run("mpirun", "-np", 2, *ONLY_UNIX, "python3", "-c", script).lines == ["0 0 0"] * 2


def test_the_commands_know_it_and_its_parameters(lam):
    build(lam)
    assert "SSI rpi: unix" in lam.run("laminfo").out
    assert "rpi_unix_frame = 32768" in lam.run("laminfo", "-param", "rpi", "unix").out
    for name, value, message in [("rpi_unix_fram", 64, "did you mean rpi_unix_frame?"),
                                 ("rpi_unix_frame", 1, "outside the range"),
                                 ("rpi", "unx", "usysv, unix")]:
        assert message in lam.refuse("mpirun", "-np", 1, "-ssi", name, value, "true")


@pytest.mark.parametrize("old, new, message", [
    ("= LAM_RPI_VERSION", "= LAM_RPI_VERSION + 1", "built for version 3 of rpi.h"),
    ("= LAM_RPI_VERSION", "= 1", "version 1 of rpi.h, and this Lamina has version 2"),
    (".poll = poll_mailbox", ".holding = poll_mailbox", "lacks start, send or poll"),
    (" lam_rpi_module = ", " another_name = ", "does not define lam_rpi_module"),
])
def test_a_faulty_module_is_refused_and_harms_no_other(lam, old, new, message):
    build(lam, EXAMPLE.replace(old, new))
    error = lam.refuse("mpirun", "-np", 2, *ONLY_UNIX, "true")
    assert message in error and "my modules/rpi_unix.so" in error
    assert message in lam.run("laminfo").err
    assert lam.run("mpirun", "-np", 2, program("examples/hello")).err == ""


def test_a_module_that_cannot_start_says_why(lam):
    build(lam, EXAMPLE.replace("node_count > 1", "node_count > 0"))
    error = lam.refuse("mpirun", "-np", 2, *ONLY_UNIX, program("examples/hello"))
    assert "the unix RPI: it serves one node" in error


def test_the_header_is_valid_cxx(lam):
    lam.run("c++", "-fsyntax-only", "-Wall", "-Werror", "-x", "c++", BUILD / "include/lamina/rpi.h")
