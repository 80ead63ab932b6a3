"""The Fortran bindings, and the programs of tests/fortran."""
import re
import shutil

import pytest

from harness import BUILD, ROOT, program
from harness.checkpoints import stop
from harness.sanitizers import unsanitized

SOURCES = ROOT / "tests/fortran"
MPICH_LIBRARIES = BUILD / "lib/lamina-mpich"

pytestmark = pytest.mark.skipif(not (BUILD / "bin/mpifort").exists(), reason="no gfortran")


def passes(lam, *command):
    assert re.fullmatch(r"\d+ checks passed\n", lam.run("mpirun", "-np", 2, *command).out)


@pytest.mark.parametrize("binding", ["mpifh", "mpi", "mpi_f08"])
@pytest.mark.parametrize("name", ["arguments", "callbacks"])
def test_program(lam, binding, name):
    passes(lam, program(f"tests/fortran/{binding}/{name}"))
    passes(lam, "--check", program(f"tests/fortran/{binding}/{name}"))


@pytest.mark.parametrize("flags", [[], ["-ssi", "rpi", "tcp"], ["--check"]], ids=" ".join)
def test_array_sections_and_large_counts(lam, flags):
    passes(lam, *flags, program("tests/fortran/sections"))


@pytest.mark.parametrize("binding", ["mpi", "mpi_f08"])
@unsanitized("it passes an array that is not allocated, on purpose", only=["address"])
def test_a_buffer_that_a_call_keeps_is_no_temporary(lam, binding):
    passes(lam, program(f"tests/fortran/{binding}/kept"))
    passes(lam, "--check", program(f"tests/fortran/{binding}/kept"))


@pytest.mark.parametrize("flags", [[], ["-fsecond-underscore"]], ids=" ".join)
def test_a_profiling_layer_sees_the_nonblocking_calls_of_use_mpi(lam, flags):
    lam.write("main.f90", """
        use mpi
        integer :: values(2) = [7, 8], request
        call MPI_Init(ierror)
        call MPI_Isend(values, 2, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_SELF, request, ierror)
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
        call MPI_Finalize(ierror)
        end

        subroutine MPI_Isend(values, count, type, to, tag, comm, request, ierror)
        use mpi, only: PMPI_Isend
        integer :: values(*), count, type, to, tag, comm, request
        print '(2i2)', values(:count)
        call PMPI_Isend(values, count, type, to, tag, comm, request, ierror)
        end
        """)
    lam.run("mpifort", *flags, "main.f90")
    assert lam.run("mpirun", "-np", 1, "a.out").out == " 7 8\n"


@pytest.mark.parametrize("binding", ["mpifh", "mpi", "mpi_f08"])
@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_libraries_that_hide_their_symbols_have_the_sentinels(lam, binding, linker):
    if not shutil.which(f"ld.{linker}"):
        pytest.skip(f"no ld.{linker}")
    lam.write("exports", "{ global: plugin; local: *; };")
    lam.run("mpifort", "-c", "-w", "-fPIC", "-cpp", "-ffree-line-length-none",
            f"-DBINDING_{binding}", SOURCES / "plugin/sentinels.F90")
    link = ["mpifort", "-shared", f"-fuse-ld={linker}", "sentinels.o", "-o"]
    lam.run(*link, "hidden.so", "-Wl,--version-script=exports")
    lam.run(*link, "plain.so")
    lam.run(*link, "symbolic.so", "-Wl,-Bsymbolic")
    result = lam.run("mpirun", "-np", 2, program("tests/programs/plugins"),
                     "./hidden.so", "./plain.so", "./symbolic.so", "./hidden.so")
    assert result.lines == ["5 checks passed"] * 4


def test_an_old_program_with_its_own_profiling_layer(lam):
    assert lam.run("mpirun", "-np", 2, program("tests/fortran/old_style")).out == "3.5 116   1\n"


@pytest.mark.parametrize("binding", ["mpifh", "mpi", "mpi_f08"])
def test_a_checkpoint(lam, binding):
    job = lam.start("mpirun", "-np", 2, "--checkpoint-dir", "saved",
                    program(f"tests/fortran/{binding}/restarted"))
    job.read_until("counting")
    stop(lam, job)
    assert (lam.work / "notes").read_text() == "begun\n"
    assert lam.run("lamrestart", "saved").out == "2 checks passed\n"


def test_the_example(lam):
    result = lam.run("mpirun", "-np", 3, program("examples/integrate"))
    assert result.out == "pi is 3.1415926536 on 3 ranks\n"


@pytest.mark.parametrize("ending", ["abort", "abort_in_print", "abort_in_write", "error"])
def test_buffered_output_survives_an_abort(lam, ending):
    result = lam.run("mpirun", "-np", 1, program("tests/fortran/endings"), ending, status=None)
    assert result.status != 0 and result.out == "MPI_Init was intercepted\n"
    for name in "log.txt", "new.txt":
        assert (lam.work / name).read_text() == "last words\n"


def test_a_deadlock_names_its_line(lam):
    lines = (SOURCES / "endings.f90").read_text().splitlines()
    number = next(at for at, line in enumerate(lines, 1) if line.endswith("! stuck"))
    report = lam.refuse("mpirun", "-np", 2, program("tests/fortran/endings"), "deadlock")
    assert f"endings.f90:{number}" in report


def test_every_function_has_its_procedures(lam):
    header = (BUILD / "include/mpi.h").read_text()
    names = {name.lower() for name in re.findall(r"^\w+ (P?MPIX?_\w+)\(", header, re.MULTILINE)
             if not re.search(r"MPI_T_|_(to|from)int$|_c2f|2c$", name)}
    listing = lam.run("nm", "-D", "--defined-only", BUILD / "lib/libmpifort.so.1").lines
    symbols = {line.split()[2] for line in listing}
    assert not {name for name in names if not name.endswith("_c") and f"{name}_" not in symbols}
    without_f08 = {name for name in names if not {f"{name}_f08_", f"{name}_f08ts_"} & symbols}
    assert {name.partition("_")[2] for name in without_f08} == set("""
        address attr_delete attr_get attr_put errhandler_create errhandler_get errhandler_set
        keyval_create keyval_free type_extent type_hindexed type_hvector type_lb type_struct
        type_ub""".split())
    ours = "p?mpi|lam_fortran_.*_blocks|__(lamina_types|mpi|mpi_f08)_MOD|__odr_asan"
    assert all(re.match(ours, name) for name in symbols)


def test_a_partition_may_have_a_large_count_with_no_twin(lam):
    lam.write("main.f90", """
        use mpi
        integer :: values(1), request
        call MPI_Init(ierror)
        call MPI_Psend_init(values, 1, 2_MPI_COUNT_KIND**32, MPI_BYTE, MPI_PROC_NULL, 0, &
                            MPI_COMM_SELF, MPI_INFO_NULL, request, ierror)
        print '(l1)', request /= MPI_REQUEST_NULL
        call MPI_Request_free(request, ierror)
        call MPI_Finalize(ierror)
        end
        """)
    lam.run("mpifort", "main.f90")
    assert lam.run("mpirun", "-np", 1, "a.out").out == "T\n"


def test_the_module_refuses_a_call_with_no_ierror(lam):
    lam.write("wrong.f90", "use mpi\ncall MPI_Barrier(MPI_COMM_WORLD)\nend\n")
    assert "ierror" in lam.refuse("mpif90", "-c", "wrong.f90")


@pytest.mark.parametrize("flag", ["-fdefault-integer-8", "-finteger-4-integer-8"])
def test_the_header_refuses_integers_of_8_bytes(lam, flag):
    for name in "main.f", "main.f90":
        lam.write(name, "      include 'mpif.h'\n      end\n")
        assert "mpi_needs_4_byte_integer" in lam.refuse("mpif77", flag, "-fsyntax-only", name)


def test_the_module_takes_integers_of_4_bytes_whatever_the_default(lam):
    lam.write("main.f90", """
        use mpi
        integer(4) :: ierror
        integer :: total = 2**40
        call MPI_Init(ierror)
        call MPI_Allreduce(MPI_IN_PLACE, total, 1_4, MPI_INTEGER8, MPI_SUM, MPI_COMM_WORLD, ierror)
        print '(i0)', total
        call MPI_Finalize(ierror)
        end
        """)
    lam.run("mpifort", "-fdefault-integer-8", "main.f90")
    assert lam.run("mpirun", "-np", 2, "a.out").lines == [str(2**41)] * 2


def test_the_clock_of_the_header_works_with_reals_of_8_bytes(lam):
    lam.write("main.f90", "include 'mpif.h'\ncall MPI_Init(i)\n"
              "print '(l1)', MPI_Wtick() > 1e-12 .and. MPI_Wtick() < 1\n"
              "call MPI_Finalize(i)\nend\n")
    lam.run("mpifort", "-fdefault-real-8", "main.f90")
    assert lam.run("mpirun", "-np", 1, "a.out").out == "T\n"


def test_the_header_is_clean_in_both_source_forms(lam):
    for name in "main.f", "main.f90":
        lam.write(name, "      include 'mpif.h'\n      end\n")
        lam.run("mpif77", "-std=f2008", "-Wall", "-Werror", "-fsyntax-only", name)


@pytest.mark.skipif(not shutil.which("mpif90.mpich") or not MPICH_LIBRARIES.exists(),
                    reason="no MPICH, or a build without its ABI")
@pytest.mark.parametrize("binding, name", [("mpifh", "arguments"), ("mpi", "arguments"),
                                           ("mpifh", "callbacks")])
def test_a_program_built_for_mpich(lam, binding, name):
    lam.run("mpicc.mpich", "-c", SOURCES / "c_side.c")
    lam.run("mpif90.mpich", "-w", "-fallow-argument-mismatch", "-ffree-line-length-none",
            f"-DBINDING_{binding}", "-DFOR_ANOTHER_MPI", SOURCES / f"{name}.F90", "c_side.o", "-o",
            name)
    passes(lam, lam.work / name)
