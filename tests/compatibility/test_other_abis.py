"""Programs that were built for other MPIs. Debian's MPICH is real; the others are stand-ins."""
import re
import shutil

import pytest

from harness import BUILD, ROOT, program

SOURCE = ROOT / "tests/programs/whose_mpi.c"
MPICH_FOLDER = BUILD / "lib/lamina-mpich"
MPICH_HEADER = BUILD / "mpich/include/mpi.h"
TWO_STANDARD = ["0/2 standard", "1/2 standard"]

pytestmark = pytest.mark.skipif(not shutil.which("mpicc.mpich"), reason="MPICH is not installed")


def abis(result):
    """'RANK/SIZE ABI' for each line of whose_mpi, all of which must name Lamina."""
    lines = [re.fullmatch(r"(\d+) of (\d+): Lamina \S+ \(MPI 5.0(, MPICH ABI)?\)", line)
             for line in result.lines]
    assert all(lines), result.out
    return sorted(f"{line[1]}/{line[2]} {'mpich' if line[3] else 'standard'}" for line in lines)


def for_mpich(lam, name="debian"):
    lam.run("mpicc.mpich", SOURCE, "-o", name)
    return f"./{name}"


def for_a_library_in_its_rpath(lam, soname, header):
    """A program tied to a library of that name, as conda-forge's are. Its functions abort."""
    functions = set(re.findall(r"\bMPI_[A-Z][a-z]\w+(?=\()", SOURCE.read_text())) | {"MPIR_Dup_fn"}
    stubs = "".join(f"int {name}(void) {{ __builtin_abort(); }}\n" for name in functions)
    lam.write("theirs/stubs.c", stubs + "int *const MPI_UNWEIGHTED;\n")
    lam.run("cc", "-shared", "-fPIC", f"-Wl,-soname,{soname}", "theirs/stubs.c", "-o",
            f"theirs/{soname}")
    lam.run("cc", f"-I{header.parent}", SOURCE, f"theirs/{soname}", "-o", "tied",
            f"-Wl,--disable-new-dtags,-rpath,{lam.work}/theirs")
    return "./tied"


def exports(lam, library):
    return set(lam.run("nm", "-D", "--defined-only", "--format=just-symbols", library).lines)


def test_the_constants_and_layouts_are_mpichs(lam):
    theirs = lam.run("mpicc.mpich", "-E", "-dD", "-include", "mpi.h", "-x", "c", "/dev/null").out
    names = set(re.findall(r"^#define (MPIX?_\w+) ", MPICH_HEADER.read_text(), re.MULTILINE))
    names |= set(re.findall(r"(MPI_T_\w+) =", MPICH_HEADER.read_text()))
    names &= set(re.findall(r"\w+", theirs))
    names = {name for name in names if not name.endswith(("VERSION", "DUP_FN"))}
    assert len(names) > 300
    types = re.findall(r"(MPI_\w+);", (ROOT / "libmpi/abi/mpich/types.h").read_text())
    facts = [*sorted(names), *(f"sizeof({name})" for name in types if not name.isupper()),
             *(f"offsetof(MPI_Status, MPI_{field})" for field in ("SOURCE", "TAG", "ERROR"))]
    facts.append("MPI_DUP_FN == MPIR_Dup_fn")
    lines = "".join(f'printf("{fact} %lld\\n", (long long)({fact}));\n' for fact in facts)
    lam.write("probe.c", "#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\n"
                         f"int main(void) {{\n{lines}}}\n")
    lam.run("mpicc.mpich", "probe.c", "-o", "theirs")
    lam.run("mpicc.mpich", f"-I{MPICH_HEADER.parent}", "-include", MPICH_HEADER, "probe.c", "-o",
            "ours")
    differences = set(lam.run("./theirs").lines) ^ set(lam.run("./ours").lines)
    # Debian's build lacks these types, and calls them MPI_DATATYPE_NULL.
    assert {line.split()[0] for line in differences} <= {"MPI_INTEGER16", "MPIX_C_FLOAT16"}


def test_both_abis_have_the_same_constants_and_functions(lam):
    def names(abi):
        text = (ROOT / "libmpi/abi" / abi / "constants.txt").read_text()
        return set(re.findall(r"(\w+)=[-\w]", re.sub("#.*", "", text)))

    variables = {"UNWEIGHTED", "WEIGHTS_EMPTY", "T_PVAR_ALL_HANDLES"}
    assert names("standard") | {"MPIX_ERRORS_THROW_EXCEPTIONS"} == names("mpich") | variables
    assert exports(lam, MPICH_FOLDER / "libmpich.so.12") >= exports(
        lam, BUILD / "lib/libmpi_abi.so.1") | {f"MPI_{name}" for name in variables}


def test_a_program_for_mpich_needs_no_flag(lam):
    assert abis(lam.run("mpirun", "-np", 2, for_mpich(lam))) == ["0/2 mpich", "1/2 mpich"]


def test_a_program_learns_that_gpu_memory_is_not_taken(lam):
    lam.write("gpu.c", "#include <mpi.h>\nint main(void) { int takes = 1; MPI_Init(0, 0);\n"
                       "MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &takes); MPI_Finalize();\n"
                       "return 40 + takes + MPIX_Query_cuda_support(); }")
    lam.run("mpicc.mpich", "gpu.c")
    lam.run("mpirun", "-np", 1, "./a.out", status=40)


def test_mpich_is_seen_through_another_library(lam):
    lam.run("mpicc.mpich", "-shared", "-fPIC", "-Dmain=work", SOURCE, "-o", "libwork.so")
    lam.write("main.c", "int work(int, char **); int main(int c, char **v) { return work(c, v); }")
    lam.run("cc", "main.c", "-L.", "-lwork", "-Wl,-rpath,$ORIGIN", "-o", "indirect")
    assert abis(lam.run("mpirun", "-np", 2, "./indirect")) == ["0/2 mpich", "1/2 mpich"]


@pytest.mark.parametrize("soname, header, abi", [
    ("libmpi.so.12", MPICH_HEADER, "mpich"),
    ("libmpi_abi.so.1", BUILD / "include/mpi.h", "standard")], ids=["mpich", "standard"])
def test_an_rpath_to_another_mpi_is_overridden(lam, soname, header, abi):
    tied = for_a_library_in_its_rpath(lam, soname, header)
    assert abis(lam.run("mpirun", "-np", 2, tied)) == [f"0/2 {abi}", f"1/2 {abi}"]
    assert abis(lam.run("mpirun", "-np", 2, "env", tied)) == [f"0/2 {abi}", f"1/2 {abi}"]
    assert abis(lam.run("mpirun", "--abi", abi, "-np", 1, "env", tied)) == [f"0/1 {abi}"]


@pytest.mark.parametrize("setting", [
    "LD_LIBRARY_PATH={}", "LD_LIBRARY_PATH=/absent:theirs", "LD_PRELOAD={}/libmpi_abi.so.1"])
def test_another_mpi_in_the_environment_is_overridden(lam, setting):
    for_a_library_in_its_rpath(lam, "libmpi_abi.so.1", BUILD / "include/mpi.h")
    lam.run("mpicc", SOURCE, "-o", "ours")
    setting = setting.format(lam.work / "theirs")
    for words in ["-x", setting], ["-x", setting, "env"], ["env", setting]:
        assert abis(lam.run("mpirun", "-np", 2, *words, "./ours")) == TWO_STANDARD


def test_another_mpi_earlier_in_the_run_path_is_overridden(lam):
    for_a_library_in_its_rpath(lam, "libmpi_abi.so.1", BUILD / "include/mpi.h")
    for folder in lam.work / "theirs", "$ORIGIN/theirs":
        lam.run("mpicc", SOURCE, "-o", "ours", env={"LAMMPICC": f"cc '-Wl,-rpath,{folder}'"})
        assert abis(lam.run("mpirun", "-np", 2, "./ours")) == TWO_STANDARD


def test_a_preloaded_mpi_of_another_abi_is_left_out(lam):
    for_a_library_in_its_rpath(lam, "libmpi.so.40", BUILD / "include/mpi.h")
    preload = f"LD_PRELOAD={lam.work}/theirs/libmpi.so.40"
    assert abis(lam.run("mpirun", "-x", preload, "-np", 2, program("whose_mpi"))) == TWO_STANDARD


def test_an_interpreter_that_opens_another_mpi_by_its_path_gets_lamina(lam):
    for_a_library_in_its_rpath(lam, "libmpi.so.12.4.0", MPICH_HEADER)
    lam.write("opener.c", "#include <dlfcn.h>\nint main(int c, char **v) {\n"
                          'return !dlsym(dlopen(v[1], RTLD_NOW), "MPI_Win_create"); }')
    lam.run("cc", "opener.c", "-ldl")
    lam.run("./a.out", "theirs/libmpi.so.12.4.0", status=1)
    lam.run("mpirun", "-np", 2, "./a.out", "theirs/libmpi.so.12.4.0")


def test_laminas_path_may_have_a_space_and_a_colon_is_named(lam):
    tied = for_a_library_in_its_rpath(lam, "libmpi_abi.so.1", BUILD / "include/mpi.h")
    lam.run(ROOT / "make/install-tree", BUILD, "my site")
    for words in [tied], ["env", tied]:
        assert abis(lam.run("my site/bin/mpirun", "-np", 2, *words)) == TWO_STANDARD
    (lam.work / "my site").rename(lam.work / "my:site")
    error = lam.run("my:site/bin/mpirun", "-np", 2, tied, status=126).err
    assert "theirs/libmpi_abi.so.1" in error and "colon" in error


def test_a_program_for_mpich_under_a_script_needs_no_flag(lam):
    command = ["-np", 2, "sh", "-c", for_mpich(lam)]
    for flags in [], ["--abi", "mpich"]:
        assert abis(lam.run("mpirun", *flags, *command)) == ["0/2 mpich", "1/2 mpich"]


def test_the_users_own_search_path_and_preloads_stay(lam):
    result = lam.run("mpirun", "--abi=mpich", "-np", 1, "printenv", "LD_LIBRARY_PATH", "LD_PRELOAD",
                     env={"LD_LIBRARY_PATH": "/mine", "LD_PRELOAD": "libm.so.6"})
    assert result.lines == [f"{MPICH_FOLDER}:/mine", "libm.so.6"]
    chosen = BUILD / "lib/libmpi_abi.so.1"
    result = lam.run("mpirun", "-x", f"LD_PRELOAD={chosen}", "-np", 1, "printenv", "LD_PRELOAD")
    assert result.lines == [str(chosen)]


def test_a_preloaded_profiling_layer_sees_the_calls(lam):
    tied = for_a_library_in_its_rpath(lam, "libmpi_abi.so.1", BUILD / "include/mpi.h")
    lam.write("layer.c", "int PMPI_Finalize(void);\n"
                         "int MPI_Finalize(void) { return PMPI_Finalize() + 42; }")
    lam.run("cc", "-shared", "-fPIC", "layer.c", "-o", "layer.so")
    lam.run("mpirun", "-x", "LD_PRELOAD=./layer.so", "-np", 1, tied, status=42)


@pytest.mark.parametrize("mpich_first", [True, False])
def test_both_abis_work_together_in_one_job(lam, mpich_first):
    programs = [(for_mpich(lam), "mpich"), (program("whose_mpi"), "standard")]
    (first, first_abi), (second, second_abi) = programs if mpich_first else programs[::-1]
    result = lam.run("mpirun", "-np", 1, first, ":", "-np", 1, second)
    assert abis(result) == [f"0/2 {first_abi}", f"1/2 {second_abi}"]


def test_a_spawned_program_gets_its_own_abi(lam):
    debian, native = for_mpich(lam), program("whose_mpi")
    for command in ["--abi", "mpich", "env", debian, native], [native, debian]:
        assert abis(lam.run("mpirun", "-np", 1, *command)) == ["0/1 mpich", "0/1 standard"]


def test_a_singleton_finds_its_installation_when_it_spawns(lam):
    result = lam.run(for_mpich(lam), "./debian", env={"LD_LIBRARY_PATH": str(MPICH_FOLDER)})
    assert abis(result) == ["0/1 mpich", "0/1 mpich"]


def test_the_manuals_way_to_start_without_mpirun_works(lam):
    page = (ROOT / "docs/migrating.md").read_text()
    settings = re.findall(r"^    export .*\n", page, re.MULTILINE)
    tied = for_a_library_in_its_rpath(lam, "libmpi.so.12", MPICH_HEADER)
    assert abis(lam.run("bash", "-c", "".join(settings) + tied)) == ["0/1 mpich"]


def test_laminfo_says_whether_the_mpich_abi_is_there(lam):
    assert "MPICH ABI: yes" in lam.run("laminfo").out
    (lam.work / "bin").mkdir()
    assert "MPICH ABI: missing" in lam.run(shutil.copy(BUILD / "bin/laminfo", lam.work / "bin")).out


def test_each_host_looks_at_its_own_copy(lam):
    hosts = lam.hosts(2)
    lam.boot(hosts.schema(cpus=1))
    for_mpich(lam, "program")
    shutil.copy(program("whose_mpi"), lam.work / "native")
    hosts[1].space.shell(f"mount --bind {lam.work}/native {lam.work}/program")
    assert abis(lam.run("mpirun", "N", "./program")) == ["0/2 mpich", "1/2 standard"]


def test_a_program_for_open_mpi_2_is_refused_unless_it_is_left_alone(lam):
    lam.write("theirs.c", "int MPI_Init(void) { return 0; }")
    lam.write("main.c", "int MPI_Init(void); int main(void) { return MPI_Init(); }")
    lam.run("cc", "-shared", "-fPIC", "-Wl,-soname,libmpi.so.20", "theirs.c", "-o", "libmpi.so.20")
    lam.run("cc", "main.c", "libmpi.so.20", "-o", "open")
    for flags in [], ["--abi", "mpich"], ["-x", "LD_LIBRARY_PATH=."]:
        error = lam.run("mpirun", *flags, "-np", 2, "./open", status=126).err
        assert "built for Open MPI 2" in error
    lam.run("mpirun", "--abi", "none", "-x", "LD_LIBRARY_PATH=.", "-np", 2, "./open")


def test_a_serial_tool_that_only_links_open_mpi_2_runs(lam):
    lam.write("theirs.c", "int version(void) { return 5; }")
    lam.write("main.c", "int version(void); int main(void) { return version() != 5; }")
    lam.run("cc", "-shared", "-fPIC", "-Wl,-soname,libmpi.so.20", "theirs.c", "-o", "libmpi.so.20")
    lam.run("cc", "main.c", "libmpi.so.20", "-Wl,-rpath,$ORIGIN", "-o", "tool")
    lam.run("lamexec", "-np", 2, "./tool")


def test_a_misspelt_abi_is_refused(lam):
    assert "standard, mpich, openmpi and none" in lam.refuse("mpirun", "--abi", "ompi", "true")
    assert "LAM_MPI_ABI" in lam.refuse("mpirun", "true", env={"LAM_MPI_ABI": "mpihc"})


def test_a_damaged_executable_does_not_harm_the_daemon(lam):
    lam.boot()
    for_mpich(lam)
    whole = (lam.work / "debian").read_bytes()
    for length in 20, 100, 1000, 4000:
        lam.refuse("mpirun", "-np", 1, lam.write("damaged", whole[:length], 0o755))
    assert abis(lam.run("mpirun", "-np", 1, "./debian")) == ["0/1 mpich"]
