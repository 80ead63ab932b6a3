"""What job scripts for Open MPI and MPICH rely on, apart from placement and output."""
import re

import pytest

from harness import BUILD, program
from harness.launchers import installed
from harness.sanitizers import unsanitized

HELLO = BUILD / "examples/hello"


@pytest.mark.parametrize("names", [
    "LAMRANK LAMWORLD LAM_LOCAL_RANK LAM_LOCAL_SIZE",
    "PMI_RANK PMI_SIZE MPI_LOCALRANKID MPI_LOCALNRANKS",
    " ".join(f"OMPI_COMM_WORLD_{name}" for name in ("RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE"))])
def test_ranks_are_told_their_place_in_the_job_and_the_node(lam, names):
    lam.boot(lam.hosts(2).schema())
    show = ["sh", "-c", "echo $" + names.replace(" ", " $") + " $PMI_FD"]
    outer = {name: 9 for name in [*names.split(), "PMI_FD"]}  # As under another launcher.
    lines = lam.run("mpirun", "n0,1", *show, ":", "n0", *show, env=outer).lines
    assert sorted(lines) == ["0 3 0 2", "1 3 0 1", "2 3 1 2"]


def test_a_nested_job_has_its_own_places(lam):
    lines = lam.run("mpirun", "-np", 2, "mpirun", "-np", 3, "sh", "-c",
                    'echo $PMI_RANK/$MPI_LOCALNRANKS; exec "$0"', HELLO).lines
    assert sorted(line for line in lines if "/" in line) == sorted(["0/3", "1/3", "2/3"] * 2)
    assert sum(" of 3 " in line for line in lines) == 6


def test_a_wrapper_that_keeps_only_the_others_variables_still_starts_a_rank(lam):
    script = 'exec env -i PMI_SIZE=$PMI_SIZE OMPI_COMM_WORLD_SIZE=$OMPI_COMM_WORLD_SIZE "$0"'
    assert lam.run("mpirun", "-np", 2, "sh", "-c", script, HELLO).out.count(" of 2 ") == 2


@pytest.mark.parametrize("mpi", ["mpich", "openmpi"])
@unsanitized("the other MPI leaks", only=["address"])
def test_another_mpi_does_not_take_the_variables_for_its_launcher(lam, mpi):
    lam.hosts(1)  # These libraries listen on every address.
    lam.write("alone.c", """#include <mpi.h>
        int main(void) { int size; MPI_Init(0, 0); MPI_Comm_size(MPI_COMM_WORLD, &size);
                         MPI_Finalize(); return size != 1; }""")
    lam.run(installed(f"mpicc.{mpi}"), "alone.c", "-o", "alone")
    lam.run("mpirun", "-np", 2, "--abi", "none", "sh", "-c",
            'mkdir $LAMRANK && TMPDIR=$PWD/$LAMRANK exec ./alone')


@pytest.mark.parametrize("flags, child, expected", [
    ("", [], ["first mpi_errors_are_fatal fatal fatal 2"]),
    ("-usize 7 -initial-errhandler MPI_ERRORS_RETURN", [""],
     ["fatal mpi_errors_are_fatal fatal fatal 7", "first mpi_errors_return return return 7"]),
    ("-usize SYSTEM -initial-errhandler mpi_errors_abort", ["mpi_errors_return"],
     ["first mpi_errors_abort abort abort 2", "return mpi_errors_return return return 2"])])
def test_the_initial_error_handler_and_the_universe_size_can_be_set(lam, flags, child, expected):
    lam.boot()
    result = lam.run("mpirun", "-n1", *flags.split(), program("launch_settings"), *child)
    assert sorted(result.lines) == expected


def test_mca_settings_become_their_counterparts(lam):
    def settings(words):
        result = lam.run("mpirun", "-np", 1, *words.split(), "env", env={"LAMRSH": None})
        assert result.err == ""
        return " ".join(sorted(line[len("LAM_MPI_SSI_"):].strip() for line in result.lines
                               if line.startswith("LAM_MPI_SSI_")))

    lam.boot()
    expected = {
        "--mca btl ^openib": "", "-mca pml ob1 -mca btl self,vader": "",
        "--mca btl tcp,sm,self": "", "--mca rmaps_base_oversubscribe 0": "",
        "--mca btl tcp,self": "rpi=tcp", "--gmca btl self,tcp": "rpi=tcp",
        "--mca btl ^openib,smcuda": "",
        "--mca btl_tcp_if_include lo": "boot_interfaces=lo", "-iface lo": "boot_interfaces=lo",
        "--prtemca plm_ssh_agent mine": "boot_ssh_agent=mine",
        "--mca plm_rsh_args -p22 --mca plm_rsh_agent mine": "boot_ssh_agent=mine -p22",
        "-bootstrap ssh": "boot=ssh", "-launcher rsh": "boot=ssh boot_ssh_agent=rsh",
        "--mca mca_base_env_list LAM_MPI_SSI_coll=basic;HOME": "coll=basic",
    }
    assert {words: settings(words) for words in expected} == expected
    for setting in ("btl ^tcp", "btl ^vader,tcp,uct", "btl openib,tcp,self", "pml ucx", "other 1",
                    "rmaps_base_mapping_policy ppr:9:node:sideways"):
        result = lam.run("mpirun", "--mca", *setting.split(), "env")
        assert "ignored" in result.err
        assert "LAM_MPI_SSI_rpi" not in result.out and "LAMWORLD=2" in result.lines


def test_other_launchers_variables_place_ranks_unless_a_flag_does(lam):
    def bindings(setting, flags=""):
        result = lam.run("mpirun", "-np", 2, "--report-bindings", *flags.split(), "true",
                         env=dict([setting.split("=")], HWLOC_SYNTHETIC="package:2 core:4 pu:1"))
        cpus = [line.split()[-1] for line in sorted(result.err.splitlines()) if "would be" in line]
        return " ".join(cpus) + "!" * (f"{setting} is ignored" in result.err)

    expected = {
        ("OMPI_MCA_hwloc_base_binding_policy=core",): "0 1",
        ("OMPI_MCA_hwloc_base_binding_policy=core", "--bind-to socket"): "0-3 4-7",
        ("PRTE_MCA_rmaps_default_mapping_policy=ppr:2:socket",): "0-3 0-3",
        ("PRTE_MCA_rmaps_default_mapping_policy=ppr:2:socket", "--map-by slot"): "0-3 4-7",
        ("OMPI_MCA_rmaps_base_mapping_policy=core:sideways",): "0-3 4-7!",
        ("I_MPI_PIN=off",): "", ("I_MPI_PIN_DOMAIN=omp",): "0-3 4-7",
        ("I_MPI_PIN_PROCESSOR_LIST=2,3",): "0-3 4-7!", ("HYDRA_BINDING=",): "0-3 4-7",
    }
    assert {case: bindings(*case) for case in expected} == expected


def test_hosts_come_from_each_programs_file_or_from_a_variable(lam):
    def places(words, **env):
        lines = lam.run("mpirun", "--display-map", *words.split(), env=env).lines
        return [re.sub(r" on n\d", "", line) for line in lines]

    agent = lam.hosts("a", "b").agent
    lam.write("first", "a slots=2\n")
    lam.write("second", "b slots=1\n")
    lam.write("empty", "# As Open MPI installs it.\n")
    assert places("--hostfile first true : -np 1 --hostfile second true") == [
        "ranks 0-1 (a): true", "rank 2 (b): true"]
    lam.write("both", "a\nb\n")
    assert places("true", OMPI_MCA_orte_default_hostfile="both", LAMRSH=None,
                  OMPI_MCA_plm_rsh_agent=agent) == ["rank 0 (a): true", "rank 1 (b): true"]
    assert places("-host a true", HYDRA_HOST_FILE="both") == ["rank 0 (a): true"]
    assert len(places("-np 1 true", I_MPI_HYDRA_HOST_FILE="empty")) == 1
    assert "HYDRA_HOST_FILE" in lam.refuse("mpirun", "true", env={"HYDRA_HOST_FILE": "absent"})


def test_a_binding_after_a_colon_is_said_to_hold_for_all(lam):
    first = "mpirun -np 1 --bind-to none true : -np 1 --bind-to".split()
    assert "hold for all" in lam.run(*first, "core", "true").err
    assert lam.run(*first, "none", "true").err == ""


def test_intel_mpis_flags_for_input_and_directory(lam):
    result = lam.run("sh", "-c", "echo text | mpirun -ordered-output -gwdir / -grr 2 -s all "
                     "sh -c 'echo $PWD $(cat)'")
    assert result.lines == ["/ text"] * 2


def test_a_value_with_keys_and_commas_stays_whole(lam):
    affinity = "KMP_AFFINITY=verbose,granularity=fine,compact"
    lines = lam.run("mpirun", "-np", 1, "-x", f"{affinity},B=1", "-x", "c=2,d=3", "env").lines
    assert {affinity, "B=1", "c=2", "d=3"} <= set(lines)


def test_a_configfile_may_have_a_line_for_all_and_end_lines_with_colons(lam):
    lam.write("job", "-genv A 1\n-n 1 printenv A :\n-n 2 -env A 2 printenv A\n")
    assert sorted(lam.run("mpirun", "-configfile", "job").lines) == ["1", "2", "2"]
    lam.write("job", "-ppn 2\n-n 1 true\n")
    assert "job:1: no program" in lam.refuse("mpirun", "-configfile", "job")


def test_the_fork_launcher_runs_all_hosts_here(lam):
    assert lam.run("mpirun", "-launcher", "fork", "-hosts", "a:2,b", "echo").out == "\n" * 3


def test_max_slots_caps_a_host_and_port_reaches_ssh(lam):
    agent = lam.hosts("a", "b").agent
    lam.env["LAMRSH"] = lam.write(
        "agent", f'#!/bin/sh\necho $1 $2 >{lam.work}/given\nexec {agent} "$@"\n', 0o755)
    lam.boot("a slots=1 max_slots=1\nb count=1 max-slots=3 port=22\n")
    assert (lam.work / "given").read_text() == "-p 22\n"
    assert lam.run("mpirun", "-np", 4, "--display", "allocation,map", "true").lines == [
        "n0 (a): slots=1 max_slots=1", "n1 (b): slots=1 max_slots=3",
        "rank 0 on n0 (a): true", "ranks 1-3 on n1 (b): true"]
    for flags in "-np 5", "-ppn 2":
        assert "max_slots" in lam.refuse("mpirun", *flags.split(), "true")


def test_exit_codes_and_the_pid_are_reported(lam):
    job = lam.start("mpirun", "-H", "localhost:3", "--report-pid", "pid", "--with-ft", "ulfm",
                    "-print-all-exitcodes", "sh", "-c", "exit $((LAMRANK * 2))")
    assert job.finish(status=None).out == "mpirun: Exit codes: [localhost] 0,2,4\n"
    assert (lam.work / "pid").read_text() == f"{job.pid}\n"


def test_stacks_are_printed_at_the_time_limit(lam):
    if "missing" in lam.run("laminfo", "-parsable").out.partition("option:libdw")[2].split("\n")[0]:
        pytest.skip("Lamina was built without libdw")
    result = lam.run("mpirun", "--deadlock=off", "--timeout", 1, "--get-stack-traces", "-np", 2,
                     program("examples/stuck"), status=124)
    assert "main" in result.err.partition("time limit")[0]


@pytest.mark.parametrize("flags, cause", [
    ("-initial-errhandler ignore", "'ignore' is not mpi_errors_are_fatal"),
    ("-launcher lsf", "'lsf' is not ssh"), ("--with-ft maybe", "'maybe' is not ulfm"),
    ("--display topo", "'topo' is not allocation"), ("-n0", "0 is outside"),
    ("--report-pid absent/pid", "cannot write the pid")])
def test_a_bad_value_is_refused_with_the_cause(lam, flags, cause):
    assert cause in lam.refuse("mpirun", *flags.split(), "true")
