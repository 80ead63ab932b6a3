"""What --check finds in buffers and windows, and what mpi.h has compilers find."""
import re
import shutil

import pytest

from harness import BUILD, ROOT, program
from harness.sanitizers import unsanitized

BUFFERS = ROOT / "tests/programs/misfit_buffers.c"
WINDOWS = ROOT / "tests/programs/window_mistakes.c"
ARRAYS = ROOT / "tests/debugging/misfit_arrays.F90"
needs_heap = unsanitized("a sanitizer has the heap, and moves variables")
needs_clang = pytest.mark.skipif(not shutil.which("clang"), reason="no clang")


def compare_with_marks(report, source, compiler=None):
    """A comment in angle brackets is part of a finding that names the line after it."""
    marks = {}
    for number, line in enumerate(source.read_text().splitlines(), 1):
        mark = re.fullmatch(r" *(?:/\*|!) <(?:(gcc -O0): )?(.*)>(?: \*/)?", line)
        if mark and mark[1] in (None, compiler):
            marks[number + 1] = mark[2]
    findings = re.findall(r"^mpirun: check: .*\n(?:  rank .*\n)+", report, re.MULTILINE)
    expected = set()
    for number, text in marks.items():
        found = {each for each in findings if f" at {source.name}:{number}\n" in each}
        assert any(text in each for each in found), f"line {number}: {text}\n{report}"
        expected |= found
    assert set(findings) == expected


@needs_heap
@pytest.mark.parametrize("compiler, level", [("gcc", "-O0"), ("gcc", "-O2"),
                                             pytest.param("clang", "-O0", marks=needs_clang)])
def test_buffers_that_do_not_fit_are_found_and_no_others(lam, compiler, level):
    lam.run("mpicc", "-g", level, "-fno-optimize-sibling-calls", "-pthread", BUFFERS,
            env={"LAMMPICC": compiler})
    report = lam.run("mpirun", "--check", "-np", 2, "./a.out", status=1).err
    compare_with_marks(report, BUFFERS, f"{compiler} {level}")


@needs_heap
def test_sizes_are_checked_without_debugging_information(lam):
    lam.run("mpicc", "-pthread", BUFFERS)
    report = lam.run("mpirun", "--check", "-np", 2, "./a.out", status=1).err
    assert "past the end of counts" in report and "past the end of a block of the heap" in report
    assert "taken for" not in report


@needs_heap
@pytest.mark.skipif(not (BUILD / "bin/mpifort").exists(), reason="no gfortran")
@pytest.mark.parametrize("flag", ["-O0", "-fstack-protector-strong"])
def test_fortran_arrays_that_do_not_fit_are_found_and_no_others(lam, flag):
    lam.run("mpifort", "-g", flag, "-w", "-fallow-argument-mismatch", ARRAYS)
    compare_with_marks(lam.run("mpirun", "--check", "-np", 1, "./a.out", status=1).err, ARRAYS)


@needs_heap
@pytest.mark.parametrize("hosts", [1, 2])
def test_mistakes_with_windows_are_found_and_no_others(lam, hosts):
    lam.boot(lam.hosts(2).schema(cpus=2) if hosts == 2 else "localhost")
    report = lam.run("mpirun", "--check", "-np", 3, program("window_mistakes"), status=1).err
    compare_with_marks(report, WINDOWS)


@needs_heap
@pytest.mark.parametrize("flags", ["--check", "--checkpoint-dir saved -ssi cr image"])
def test_a_program_with_a_sanitizer_runs_beside_a_preloaded_library(lam, flags):
    lam.run("mpicc", "-fsanitize=address", ROOT / "examples/heat.c", "-lm", env={"LAMMPICC": "gcc"})
    options = {"ASAN_OPTIONS": "log_path=reports/of-rank"}
    assert lam.run("mpirun", *flags.split(), "-np", 2, "./a.out", env=options).err == ""


CORRECT_CALLS = """
    int grid[2][2] = {{0}};
    MPI_Request requests[2];
    MPI_Send(MPI_BOTTOM, 1, type, 0, 0, MPI_COMM_WORLD);
    MPI_Send(grid, 9, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, grid, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Waitall(0, NULL, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; i++)
        MPI_Irecv(&grid, 4, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[i]);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    MPI_Request pairs[64][2];
    for (int i = 0; i < 128; i++)
        MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &pairs[i / 2][i % 2]);
    MPI_Waitall(128, pairs[0], MPI_STATUSES_IGNORE);
    MPI_Win win;
    MPI_Win_create(grid[0], sizeof grid, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
"""


def compile_calls(lam, calls, *command):
    """Returns the numbers of the lines that get a warning, counted within the calls."""
    lam.write("calls.c", "#include <mpi.h>\nvoid calls(MPI_Datatype type, int count) {"
              f"(void)type, (void)count;{calls}}}\n")
    err = lam.run(*command, "-c", "-Wall", "-Wextra", "-Wpedantic", "-Wredundant-decls",
                  f"-I{BUILD}/include", "calls.c").err
    places = set(re.findall(r"^(.*):(\d+):\d+: warning", err, re.MULTILINE))
    assert all(name == "calls.c" for name, _ in places), err
    return sorted(int(number) - 2 for _, number in places)


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=needs_clang)])
def test_correct_calls_get_no_warning(lam, compiler, language):
    assert compile_calls(lam, CORRECT_CALLS, compiler, "-O2", "-x", language) == []


def test_gcc_warns_of_an_array_that_is_shorter_than_its_count_when_asked(lam):
    assert compile_calls(lam, """
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        MPI_Win win;
        MPI_Win_create(&count, 5, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    """, "gcc", "-DLAMINA_WARN_BUFFERS") == [3, 5]


@needs_clang
@pytest.mark.parametrize("language", ["c", "c++"])
def test_clang_warns_of_buffers_when_asked(lam, language):
    assert compile_calls(lam, """
        double values[4] = {0};
        MPI_Send(values, 4, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        MPI_Send(values, 5, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        MPI_Send(values, 5, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        MPI_Bcast(values, 4, MPI_FLOAT, 0, MPI_COMM_WORLD);
        MPI_Bcast(values, 32, MPI_BYTE, 0, MPI_COMM_WORLD);
        MPI_Allreduce(MPI_IN_PLACE, values, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    """, "clang", "-DLAMINA_WARN_BUFFERS", "-x", language) == [3, 5]
