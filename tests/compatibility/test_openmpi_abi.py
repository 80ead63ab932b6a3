"""Open MPI's ABI against real installations: Debian's, and the one that OPENMPI_PREFIX names."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, ROOT, program

FOLDER = BUILD / "lib/lamina-openmpi"
HEADER = BUILD / "openmpi/include/mpi.h"
SOURCES = ROOT / "tests/compatibility/openmpi"
WHOSE_MPI = ROOT / "tests/programs/whose_mpi.c"
COMPILERS = {"OMPI_CC": "cc", "OMPI_CXX": "c++", "OMPI_FC": "gfortran"}
# Each installation's wrappers, by their names' pattern.
INSTALLATIONS = {"debian": "{}.openmpi"} if shutil.which("mpicc.openmpi") else {}
if "OPENMPI_PREFIX" in os.environ:
    INSTALLATIONS["prefix"] = os.environ["OPENMPI_PREFIX"] + "/bin/{}"

pytestmark = pytest.mark.skipif(not FOLDER.exists(), reason="a build without Open MPI's ABI")
needs_fortran = pytest.mark.skipif(not shutil.which("gfortran"), reason="no gfortran")


class OpenMpi:
    def __init__(self, lam, pattern):
        self.lam, self.pattern = lam, pattern

    def run(self, wrapper, *words):
        return self.lam.run(self.pattern.format(wrapper), "-w", *words, env=COMPILERS)

    def build(self, wrapper, source, *words):
        self.run(wrapper, source, *words, "-o", Path(source).stem)
        return f"./{Path(source).stem}"

    def find(self, sort, name):
        folders = self.lam.run(self.pattern.format("mpicc"), f"--showme:{sort}").out.split()
        return next((path for folder in folders for path in Path(folder).glob(name)), None)


@pytest.fixture(params=INSTALLATIONS.values(), ids=INSTALLATIONS)
def openmpi(lam, request):
    installation = OpenMpi(lam, request.param)
    if not installation.find("incdirs", "mpi.h"):
        pytest.skip("Open MPI's headers are not installed")
    return installation


def exports(lam, *libraries):
    """The size of each object, and None for each function."""
    rows = map(str.split, lam.run("nm", "-D", "--defined-only", "-P", *libraries).lines)
    return {row[0]: row[3:] if row[1] in "BDRV" else None for row in rows if len(row) > 2}


def facts(lam, openmpi, expressions, *flags):
    """The value of each expression with a header, in a program that runs on Lamina."""
    lines = "".join(f'printf("{each}=%lld\\n", (long long)({each}));\n' for each in expressions)
    lam.write("probe.c", "#include <stddef.h>\n#include <stdio.h>\n"
                         f"int main(void) {{\n{lines}}}\n")
    probe = openmpi.build("mpicc", "probe.c", *flags)
    return dict(line.rsplit("=", 1) for line in lam.run("mpirun", "-np", 1, probe).lines)


THEIR_HEADERS = ["-DOMPI_OMIT_MPI1_COMPAT_DECLS=0", "-include", "mpi.h", "-include", "mpi-ext.h"]


def test_the_constants_and_layouts_are_open_mpis(lam, openmpi):
    theirs = openmpi.run("mpicc", "-E", "-dD", *THEIR_HEADERS, "-x", "c", "/dev/null").out
    theirs = set(re.findall(r"^#define (\w+) ", theirs, re.MULTILINE)) | {
        name for body in re.findall(r"enum {(.*?)}", theirs, re.DOTALL)
        for name in re.findall(r"\bMPI_\w+", body)}
    ours = HEADER.read_text()
    names = set(re.findall(r"^#define (MPIX?_\w+) (?!.*(?:ompi|OMPI)_)", ours, re.MULTILINE))
    names = names & theirs
    assert len(names) > 200
    expressions = [*names, "_Alignof(MPI_Status)",
                   *(f"sizeof(MPI_{name})" for name in "Status Aint Count Offset Fint".split()),
                   *(f"offsetof(MPI_Status, MPI_{field})" for field in ("SOURCE", "TAG", "ERROR")),
                   "MPI_Comm_c2f(MPI_COMM_SELF)"]
    assert facts(lam, openmpi, expressions, *THEIR_HEADERS) == facts(lam, openmpi, expressions,
                                                                     "-include", HEADER)


def test_each_handle_has_the_integer_of_open_mpis_fortran(lam, openmpi):
    text = "".join(openmpi.find("incdirs", name).read_text()
                   for name in ("mpif-handles.h", "mpif-io-handles.h"))
    integers = dict(re.findall(r"\((MPI_\w+)=(\d+)\)", text))
    types = dict(re.findall(r"^#define (\w+) \(\(MPI_(\w+)\)", HEADER.read_text(), re.MULTILINE))
    assert set(integers) - set(types) <= {"MPI_CXX_COMPLEX"}
    in_c = re.findall(r"define\s+(\w+)\s+OMPI_PREDEFINED_GLOBAL",
                      openmpi.run("mpicc", "-E", "-dD", *THEIR_HEADERS, "-xc", "/dev/null").out)
    expected = {}
    # The library of Open MPI 5.0 has the last two, but its header hides them.
    for name in set(integers) & set(types) & set(in_c) - {"MPI_LB", "MPI_UB"}:
        prefix = f"MPI_{types[name]}".replace("Datatype", "Type")
        expected[f"{prefix}_c2f({name})"] = integers[name]
        expected[f"{prefix}_f2c({integers[name]}) == {name}"] = "1"
    assert len(expected) > 180
    assert facts(lam, openmpi, expected, *THEIR_HEADERS) == expected


def test_the_libraries_export_what_programs_can_import(lam, openmpi):
    folder = openmpi.find("libdirs", "libmpi.so").resolve().parent
    theirs = exports(lam, *(folder / path.name for path in FOLDER.glob("*.so.40")
                            if (folder / path.name).exists()))
    ours = exports(lam, *FOLDER.glob("*.so.40"))
    headers = openmpi.run("mpicc", "-E", *THEIR_HEADERS, "-x", "c", "/dev/null").out
    public = set(re.findall(r"\w+", re.sub('".*"', "", headers)))
    public |= {name for name in theirs if re.match(r"__mpi_\w+_MOD_|ompi_f08_mpi_", name)
               or re.fullmatch(r"(mpix?|pmpi)_\w*[^_]_", name) and not name.endswith("_f90_")}
    public &= set(theirs)
    assert len(public) > 3000
    missing = public - set(ours)
    # The second is a misprint in 5.0, and the name of no MPI function.
    assert missing <= {"OMPI_Affinity_str", "pmpi_ineighbor_alltoallv_init_f08_"}
    # The libraries of 4.1 disagree about the sizes of the blocks for statuses.
    assert {name: ours[name] for name in public - missing if "mpi_fortran_status" not in name} == {
        name: theirs[name] for name in public - missing if "mpi_fortran_status" not in name}


def test_it_has_every_constant_and_function_of_the_standard_abi(lam):
    def names(header):
        return set(re.findall(r"^#define (MPIX?_\w+) ", header.read_text(), re.MULTILINE))

    assert names(HEADER) >= names(BUILD / "include/mpi.h")
    assert set(exports(lam, FOLDER / "libmpi.so.40")) >= set(
        exports(lam, BUILD / "lib/libmpi_abi.so.1"))


def versions(result):
    return sorted(re.sub(r"Lamina \S+ \(MPI 5.0,? ?(.*)\)", r"\1", line) for line in result.lines)


@pytest.mark.parametrize("flags", [["-fPIC", "-pie"], ["-fPIE", "-pie"], ["-fno-pie", "-no-pie"]],
                         ids=" ".join)
def test_a_program_runs_wherever_the_linker_puts_the_predefined_objects(lam, openmpi, flags):
    result = lam.run("mpirun", "-np", 2, openmpi.build("mpicc", WHOSE_MPI, *flags))
    assert (versions(result), result.err) == (["0 of 2: Open MPI ABI", "1 of 2: Open MPI ABI"], "")


@pytest.mark.skipif(not shutil.which("mpicc.mpich") or not (BUILD / "lib/lamina-mpich").exists(),
                    reason="needs MPICH, and its ABI")
@pytest.mark.parametrize("first", range(3))
def test_ranks_of_three_abis_share_a_job(lam, openmpi, first):
    lam.run("mpicc.mpich", WHOSE_MPI, "-o", "mpich")
    ranks = [(openmpi.build("mpicc", WHOSE_MPI), "Open MPI ABI"), ("./mpich", "MPICH ABI"),
             (program("whose_mpi"), "")]
    ranks = ranks[first:] + ranks[:first]
    words = [word for path, _ in ranks for word in (":", "-np", 1, path)][1:]
    assert versions(lam.run("mpirun", *words)) == [f"{rank} of 3: {abi}"
                                                   for rank, (_, abi) in enumerate(ranks)]


def test_it_spawns_and_is_spawned_by_another_abi(lam, openmpi):
    pair = [openmpi.build("mpicc", WHOSE_MPI), program("whose_mpi")]
    for words in pair, pair[::-1]:
        assert versions(lam.run("mpirun", "-np", 1, *words)) == ["0 of 1: ", "0 of 1: Open MPI ABI"]


def test_open_mpis_extensions_and_limits(lam, openmpi):
    path = openmpi.build("mpicc", SOURCES / "extensions.c", f"-I{ROOT}/tests/mpi", "-D_GNU_SOURCE")
    for flags, tolerant in ([], 0), (["--ft"], 1):
        result = lam.run("mpirun", "--bind-to", "none", *flags, "-np", 2, path, tolerant)
        assert "7 cases passed" in result.lines


def test_a_cxx_program_that_calls_only_c(lam, openmpi):
    lam.write("main.cpp", "#include <mpi.h>\nint main() { MPI_Init(0, 0); return MPI_Finalize(); }")
    lam.run("mpirun", "-np", 2, openmpi.build("mpicxx", "main.cpp"))


def classes_library(openmpi):
    return openmpi.find("libdirs", "libmpi_cxx.so") or pytest.skip("Open MPI 5.0 has no classes")


def test_the_classes(lam, openmpi):
    classes_library(openmpi)
    path = openmpi.build("mpicxx", ROOT / "tests/compatibility/classes.cpp")
    result = lam.run("mpirun", "-np", 2, path, env={"LD_BIND_NOW": 1})
    assert result.lines == ["all is well"] * 2 and "MPI::mpi_errno has the error" in result.err


def test_a_virtual_call_is_refused_if_the_program_hides_the_vtables(lam, openmpi):
    classes_library(openmpi)
    lam.write("hidden.cpp", "#include <mpi.h>\nint main() { MPI::Init(); MPI::COMM_WORLD.Barrier();"
                            "MPI::Comm *volatile comm = &MPI::COMM_WORLD; comm->Barrier(); }")
    path = openmpi.build("mpicxx", "hidden.cpp", "-fvisibility=hidden")
    assert "-fvisibility=hidden" in lam.refuse("mpirun", "-np", 1, path)


def test_each_object_and_member_of_the_classes_is_there(lam, openmpi):
    """But for those that the header defines inline, which are weak."""
    def strong(library):
        rows = map(str.split, lam.run("nm", "-D", "--defined-only", "-P", library).lines)
        return {(row[0], row[1] == "T" or row[3]) for row in rows
                if row[0].startswith("_ZN3MPI") and row[1] in "BDRT"}

    missing = strong(classes_library(openmpi)) - strong(FOLDER / "libmpi_cxx.so.40")
    # No program can call a constructor for a complete object of the abstract MPI::Comm.
    assert {name for name, _ in missing
            if not re.search("Register_datarep|version_string|CommC1", name)} == set()


@needs_fortran
@pytest.mark.parametrize("binding", ["mpifh", "mpi", "mpi_f08"])
@pytest.mark.parametrize("name", ["arguments", "callbacks"])
def test_a_fortran_program(lam, openmpi, binding, name):
    header = openmpi.find("incdirs", "mpi.h").read_text()
    major = re.findall(r"OMPI_MAJOR_VERSION (\d+)", header)[0]
    openmpi.run("mpicc", "-c", ROOT / "tests/fortran/c_side.c")
    path = openmpi.build("mpifort", ROOT / f"tests/fortran/{name}.F90", "c_side.o",
                         "-DFOR_ANOTHER_MPI", f"-DFOR_OPENMPI={major}", f"-DBINDING_{binding}",
                         "-fallow-argument-mismatch", "-ffree-line-length-none")
    assert re.fullmatch(r"\d+ checks passed\n", lam.run("mpirun", "-np", 2, path).out)


@needs_fortran
def test_a_handle_of_mpi_f08_can_be_polymorphic(lam, openmpi):
    lam.write("main.f90", """
        use mpi_f08
        class(*), allocatable :: anything
        call MPI_Init()
        allocate (anything, source=MPI_COMM_SELF)
        select type (anything)
        type is (integer)
          print '(a)', 'integer'
        class default
          print '(i0)', storage_size(anything)
        end select
        call MPI_Finalize()
        end
        """)
    assert lam.run("mpirun", "-np", 1, openmpi.build("mpifort", "main.f90")).out == "32\n"
