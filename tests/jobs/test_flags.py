"""mpirun's flags, other MPIs' habits, and application schemas."""
import os
import shutil
import sys

import pytest

from harness import program
from harness.jobs import table

WHERE = ["sh", "-c", "echo $LAMRANK $(hostname)"]


def hosts_of_ranks(lam, *words):
    return "".join(line[-1] for line in sorted(lam.run("mpirun", *words, *WHERE).lines))


def test_locations_and_other_mpis_flags_decide_where_ranks_run(lam):
    lam.boot(lam.hosts("a", "b").schema(cpus=2))
    expected = {
        "": "aabb", "C": "aabb", "N": "ab", "-np 3": "aab", "N -np 3": "aba", "-c 5": "aabba",
        "n1,0": "ba", "c1-2": "ab", "c3 C": "baabb", "h o": "aa",
        "-n 1": "a", "--np=3": "aab", "-host b": "b", "-host n1 -n 2": "bb",
        "--host B:2,localhost": "bba", "-hosts b,a -n 3": "bab", "-H b,a,b": "bba",
        "-ppn 3": "aaabbb", "-N 1 -n 3": "aba", "-pernode": "ab", "-host b,a -ppn 2": "bbaa",
        "--map-by node": "abab", "--map-by ppr:1:node": "ab", "c0-2 -bynode": "aba",
        "--map-by slot:OVERSUBSCRIBE -n 3": "aab",
    }
    assert {words: hosts_of_ranks(lam, *words.split()) for words in expected} == expected


@pytest.mark.parametrize("words", ["-hostfile mine", "-f mine", "-machinefile mine",
                                   "--hostfile=mine", "--host b:2,a", "-boot-args mine", "-boot"])
def test_named_hosts_get_a_universe_of_their_own(lam, words):
    lam.hosts("a", "b")
    lam.env["LAMBHOST"] = lam.write("mine", "b slots=2\na\n")
    lam.boot("a cpu=7")
    before = lam.leftovers()
    assert hosts_of_ranks(lam, *words.split()) == "bba"
    lam.until(lambda: lam.leftovers() == before, "the end of the other host's supervisor")
    assert lam.run("lamnodes").out == "n0\ta:7:origin,this_node\n"


@pytest.mark.parametrize("words", ["-f -np 1 ./mark", "-np 1 -f ./mark", "-f h ./mark",
                                   "-np 1 -f ./mark x", "-np 1 -f touch marked"])
def test_f_without_a_hostfile_turns_the_streams_off(lam, words):
    lam.write("mark", "#!/bin/sh\necho unseen\ntouch marked\n", 0o755)
    assert lam.run("mpirun", *words.split()).out == ""
    assert (lam.work / "marked").exists()


def test_variables_reach_the_programs_that_their_flags_name(lam):
    show = ["sh", "-c", "echo $LAMRANK,$A,$B,$C,$D"]
    lines = lam.run("mpiexec", "-x", "A=1", "-env", "B", "2", "-n", 1, *show, ":",
                    "-genv", "C=3", "-env", "A", "4", "-x", "D=5", "-n", 1, *show).lines
    assert sorted(lines) == ["0,1,2,3,", "1,4,,3,5"]


def test_nx_passes_on_only_what_is_named_and_the_settings(lam):
    lines = lam.run("mpirun", "-np", 1, "-nx", "-x", "A", "-ssi", "rpi", "tcp", "env",
                    env={"A": 1, "B": 2}).lines
    assert "A=1" in lines and "LAM_MPI_SSI_rpi=tcp" in lines and "B=2" not in lines


def test_directories(lam):
    lam.write("sub/where", "#!/bin/sh\necho $LAMRANK $(pwd)\n", 0o755)
    assert lam.run("mpirun", "h", "-D", "sub/where").out == f"0 {lam.work}/sub\n"
    assert lam.run("mpirun", "h", "-path", "sub", "where").out == f"0 {lam.work}\n"
    lines = lam.run("mpiexec", "-wdir", "sub", "-n", 1, "where", ":", "-n", 1, "sub/where").lines
    assert sorted(lines) == [f"0 {lam.work}/sub", f"1 {lam.work}"]


def test_ranks_do_not_run_at_home_in_place_of_a_directory_that_is_gone(lam):
    script = 'mkdir gone; cd gone; rmdir ../gone; mpirun -np 1 "$@" pwd'
    assert "no longer exists" in lam.refuse("bash", "-c", script, "bash")
    assert lam.run("bash", "-c", script, "bash", "-wd", "/").out == "/\n"


def test_harmless_habits_pass(lam):
    flags = "--oversubscribe --allow-run-as-root -O -c2c -lamd -nger -npty -sigs -w --bind-to none"
    flags += " --noprefix --leave-session-attached -disable-x -disable-hostname-propagation"
    result = lam.run("lamexec", *flags.split(), "-n", 1, "--", "echo", "fine")
    assert (result.out, result.err) == ("fine\n", "")
    assert "btl=self" in lam.run("mpirun", "--mca", "btl", "self", "-n", 1, "true").err


@pytest.mark.parametrize("flag", ["-l", "--tag-output"])
def test_lines_can_be_labelled(lam, flag):
    lines = lam.run("mpirun", flag, "-np", 2, "printf", "a\\nb\\n").lines
    assert sorted(lines) == ["[0] a", "[0] b", "[1] a", "[1] b"]


@pytest.mark.parametrize("flags", ["--bind-to hwthread", "--cpus-per-rank 1 --bind-to hwthread",
                                   "--map-by slot:PE=1 --bind-to=hwthread:overload-allowed"])
def test_a_rank_can_be_bound_to_one_cpu(lam, flags):
    lam.hosts(1)  # Where no other test's job has claimed the CPUs.
    result = lam.run("mpirun", "-np", 1, *flags.split(), "--report-bindings", "nproc",
                     env={"OMP_NUM_THREADS": None})
    assert result.out == "1\n" and "rank 0" in result.err


def test_timeout_ends_a_stuck_job(lam):
    result = lam.run("env", "--block-signal=ALRM", "mpirun", "--deadlock=off", "--timeout", 1,
                     "-np", 2, program("examples/stuck"), status=124)
    assert "time limit" in result.err


def test_an_alarm_that_mpirun_inherits_is_a_time_limit(lam):
    script = "import os, signal, sys; signal.alarm(2); os.execvp(sys.argv[1], sys.argv[1:])"
    lam.run(sys.executable, "-c", script, "mpirun", "-np", 1, "sleep", 999, status=124)


def test_mpiexec_timeout_is_the_default_time_limit(lam):
    def run(seconds, *words, status):
        return lam.run("mpirun", "-np", 1, *words, env={"MPIEXEC_TIMEOUT": seconds}, status=status)

    assert "limit of 1 s" in run("1", "sleep", 999, status=124).err
    assert "limit of 1 s" in run("soon", "--timeout", 1, "sleep", 999, status=124).err
    assert "Lamina" in run("soon", "--version", status=0).out
    assert run("-1", "echo", "free", status=0).lines == ["free"]
    assert "MPIEXEC_TIMEOUT" in run("soon", "true", status=1).err


@pytest.mark.parametrize("booted", [False, True])
def test_nw_returns_while_the_job_goes_on(lam, booted):
    if booted:
        lam.boot()
    os.mkfifo(lam.work / "go")
    lam.run("mpirun", "-nw", "-np", 1, "sh", "-c", "echo unseen; cat go >result")
    assert len(table(lam, "mpitask")) == 1
    (lam.work / "go").write_text("done")
    lam.until(lambda: not lam.processes("sh") and (lam.work / "result").read_text() == "done")


def test_statuses_are_listed_always_or_after_a_failure(lam):
    lines = lam.run("mpirun", "-sa", "-np", 2, "sh", "-c", "echo $LAMRANK $$").lines
    assert lines[2:] == [f"mpirun: n0 {line.split()[1]} 0 0" for line in sorted(lines[:2])]
    assert lam.run("mpirun", "-sf", "-np", 2, "true").out == ""
    pid, line = lam.run("mpirun", "-sf", "-p", "job:", "h", "sh", "-c", "echo $$; kill $$",
                        status=143).lines
    assert line == f"job: n0 {pid} 1 15"


def test_v_says_what_starts_where(lam):
    lam.boot()
    assert lam.run("mpirun", "-v", "-np", 3, "true").err == (
        "mpirun: starting true on n0 (localhost) as ranks 0-2\n")


@pytest.mark.parametrize("words, cause", [
    ("-tv true", "-tv: not supported"),
    ("-arch x true", "-arch: not supported"),
    ("--hostfiel x true", "did you mean -hostfile?"),
    ("--bind-to gpu true", "'gpu' is not none"),
    ("--map-by ppr:2:shelf true", "ppr:2: must go on with node"),
    ("-host -v true", "not a host name"),
    ("-f absent true", "no hostfile 'absent'"),
    ("-boot -host 127.0.0.1:0 true", "CPU count"),
    ("-host , true", "names no host"),
    ("-iface lo,10.0.0.0/ true", "10.0.0.0/, which is no subnet"),
    ("-iface 127.0.0.0/255.0.0.0 true", "which is no subnet"),
    ("-nw --timeout 9 true", "leaves no mpirun"),
    ("-env A", "a value must follow"),
    ("-x =1 true", "no name"),
    ("-l=1 true", "takes no value"),
    ("true :", "no program"),
    ("-configfile absent", "cannot open absent"),
    ("-configfile absent true", "belong in that file"),
    ("-s h ./absent", "absent"),
])
def test_a_bad_flag_is_refused_with_the_cause(lam, words, cause):
    assert cause in lam.refuse("mpirun", *words.split())


def test_a_program_with_the_name_of_a_location_gets_a_hint(lam):
    lam.write("c1", "#!/bin/sh\n", 0o755)
    assert "write ./c1" in lam.refuse("mpirun", "-np", 1, "c1")


SCHEMA = """\ufeff# A manager and its workers\r
h -x ROLE=manager sh -c 'echo $LAMRANK/$LAMWORLD $ROLE $ALL "$0" $(pwd)' "a b"  # a note\r
\r
-wd / sh -c 'echo $LAMRANK/$LAMWORLD worker $ALL $(pwd)'"""


@pytest.mark.parametrize("words", ["apps/job", "job", "-configfile apps/job"])
def test_a_schemas_lines_share_one_world(lam, words):
    lam.boot("localhost cpu=2")
    lam.write("apps/job", SCHEMA)
    result = lam.run("mpirun", "-x", "ALL=x", "-wd", lam.home, *words.split(),
                     env={"LAMAPPLDIR": lam.work / "apps"})
    assert sorted(result.lines) == [f"0/3 manager x a b {lam.home}", "1/3 worker x /",
                                    "2/3 worker x /"]


@pytest.mark.parametrize("text, cause", [
    ("true\n-np two true", "job:2: -np: 'two' is not a whole number"),
    ("n0 -np 2", "job:1: no program"),
    ("echo 'a", "job:1: a quote is not closed"),
    ("echo a \\\n true", "job:1: a backslash ends the line"),
    ("-ssi rpi tcp true", "job:1: -ssi: it holds for the whole job"),
    ("-configfile job", "job:1: -configfile: it holds for the whole job"),
    ("# nothing", "names no program"),
])
def test_a_bad_schema_is_refused_with_its_line(lam, text, cause):
    lam.write("job", text)
    assert cause in lam.refuse("mpirun", "job")


def test_s_ships_a_program_that_only_one_node_has(lam):
    hosts = lam.hosts(2)
    lam.boot(hosts.schema())
    before = sorted(lam.root.glob("host*/tmp/**/*"))
    padded = lam.work / "padded"  # To several pieces.
    shutil.copy(program("examples/hello"), padded)
    os.truncate(padded, 3 << 20)
    for index, host in enumerate(hosts.hosts):  # Each host has a /run of its own.
        host.space.shell(f"cp {padded} /run/only{index}")
    assert "n1" in lam.refuse("mpirun", "N", "/run/only0")
    for words in ("-s N /run/only0", "-s h N /run/only0", "N -s n1 /run/only1",
                  "-s n1 n0 /run/only1 : n0 /run/only1"):
        assert lam.run("mpirun", *words.split()).out.count(" of 2 ") == 2
    lam.until(lambda: sorted(lam.root.glob("host*/tmp/**/*")) == before, "the copies' removal")


@pytest.mark.parametrize("below", ["", "/deep" * 60], ids=["short", "long"])
def test_s_keeps_programs_of_one_name_from_two_directories_apart(lam, below):
    for side in "left", "right":
        folder = side + below
        (lam.work / folder).mkdir(parents=True)
        lam.write(f"{folder}/say", f"#!/bin/sh\necho {side}\n")
        (lam.work / folder / "say").chmod(0o755)
    words = f"-s h -np 1 -wdir left{below} ./say : -s h -np 1 -wdir right{below} ./say"
    assert sorted(lam.run("mpirun", *words.split()).lines) == ["left", "right"]


def test_help_among_the_boot_arguments_is_answered(lam):
    assert lam.run("mpirun", "-boot-args", "-h", "true").out.startswith("Usage: mpirun")


@pytest.mark.parametrize("words, cause", [
    ("mpitask --requets", "there is no flag --requets; did you mean -requests?"),
    ("mpitask --interval=0", "--interval: 0 is outside"),
    ("mpitask --why --jobs", "exclude each other"),
    ("lamhalt -i=1", "-i: it takes no value"),
    ("lamgrow -cpu", "-cpu: a value must follow"),
    ("lamboot one two", 'did not expect "two"'),
    ("laminfo -path", "-path: a value must follow"),
    ("mpirun -boot-args -z true", "-boot-args: there is no flag -z"),
])
def test_all_commands_read_flags_alike(lam, words, cause):
    assert cause in lam.run(*words.split(), status=2).err
