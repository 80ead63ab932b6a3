"""A rank's surroundings are those of a child of mpirun, in a booted universe too."""
import os
import sys

import pytest

from harness import program

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can set this up")

REPORT = r"""
umask; nice; chrt -p $$ | cut -d: -f2; ionice; ulimit -Ha; ulimit -Sa
cat /proc/self/{oom_score_adj,coredump_filter,personality} /proc/$$/timerslack_ns
head -n 1 /proc/self/numa_maps 2>/dev/null | cut -d' ' -f2
grep -E '^(Gid|Groups|CapBnd|NoNewPrivs|THP_enabled|SigBlk|Cpus_allowed):' /proc/self/status
grep SigIgn /proc/self/status | tail -c 8  # Higher ones are the C library's own affair.
"""

# Changes all that a plain user may, and runs a command.
CHANGER = """
import ctypes, os, platform, resource, signal, sys
libc = ctypes.CDLL(None)
os.umask(0o027)
os.nice(7)
os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
resource.setrlimit(resource.RLIMIT_NOFILE, (300, 400))
resource.setrlimit(resource.RLIMIT_CPU, (1000, 2000))
signal.signal(signal.SIGUSR1, signal.SIG_IGN)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGURG])
for name, value in ("oom_score_adj", "600"), ("coredump_filter", "0x11"):
    with open(f"/proc/self/{name}", "w") as setting:
        setting.write(value)
libc.personality(0x0040000)  # ADDR_NO_RANDOMIZE
libc.prctl(29, 777777, 0, 0, 0)  # PR_SET_TIMERSLACK
libc.prctl(41, 1, 0, 0, 0)  # PR_SET_THP_DISABLE
if sys.argv[1] == "here":
    libc.prctl(38, 1, 0, 0, 0)  # PR_SET_NO_NEW_PRIVS
    set_mempolicy = {"x86_64": 238, "aarch64": 237}[platform.machine()]
    libc.syscall(set_mempolicy, 3, ctypes.byref(ctypes.c_ulong(1)), 64)  # Interleave on node 0.
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
os.execvp("ionice", ["ionice", "-c", "3", *sys.argv[2:]])
"""
ONE_RANK = ["mpirun", "-np", 1]


def changed(where="here"):
    return [sys.executable, "-c", CHANGER, where]


def bash(lam, script, *words, **options):
    return lam.run("bash", "-c", script, *words, **options)


def as_a_child(lam, *before):
    return lam.run(*before, "bash", "-c", REPORT).out


@pytest.fixture(params=["temporary", "booted"])
def universe(request, lam):
    if request.param == "booted":
        lam.boot()


def test_a_rank_inherits_as_a_child_does(lam, universe):
    plain, wanted = as_a_child(lam), as_a_child(lam, *changed())
    assert len(set(wanted.splitlines()) - set(plain.splitlines())) >= 12
    result = lam.run(*changed(), "mpirun", "-v", "-np", 1, "bash", "-c", REPORT)
    assert result.out == wanted and "daemon of its own" not in result.err
    assert lam.run(*ONE_RANK, "bash", "-c", REPORT).out == plain


def test_a_spawned_rank_inherits_too(lam, universe):
    script = f'#!/bin/bash\n{{ {REPORT} }} >&9\nexec {program("whose_mpi")}'
    child = lam.write("child", script, 0o755)
    bash(lam, '"$@" 9>report', "-", *changed(), *ONE_RANK, program("whose_mpi"), child)
    assert (lam.work / "report").read_text() == as_a_child(lam, *changed())


def test_a_rank_on_another_host_gets_what_means_the_same_there(lam):
    lam.boot(lam.hosts(2).schema(cpus=1))
    result = lam.run(*changed("anywhere"), "mpirun", "n1", "bash", "-c", REPORT)
    lacking = set(as_a_child(lam, *changed("anywhere")).splitlines()) - set(result.lines)
    assert ([line for line in lacking if not line.startswith("Groups:")], result.err) == ([], "")


def test_nothing_of_lamboots_surroundings_reaches_a_rank(lam):
    lam.boot()
    lam.run(*changed(), "lamboot", lam.write("hosts", "localhost cpu=3\n"))
    result = lam.run(*ONE_RANK, "bash", "-c", REPORT)
    assert (result.out, result.err) == (as_a_child(lam), "")
    assert lam.run("mpirun", "C", "echo").lines == [""] * 3


@needs_root
@pytest.mark.parametrize("before, command", [
    (["setpriv", "--groups=12,34"], ["id", "-G"]),
    (["setpriv", "--bounding-set=-sys_time"], ["grep", "CapBnd", "/proc/self/status"]),
    (["unshare", "--mount", "sh", "-c", 'mount -t tmpfs x spot; touch spot/new; exec "$@"', "-"],
     ["ls", "spot"]),
], ids=["groups", "capabilities", "mounts"])
def test_what_a_booted_daemon_cannot_give_comes_from_a_stand_in(lam, before, command):
    lam.boot()
    (lam.work / "spot").mkdir()
    result = lam.run(*before, *ONE_RANK, *command)
    assert result.out == lam.run(*before, *command).out != lam.run(*command).out
    assert result.err == ""


@needs_root
@pytest.mark.parametrize("command, reason", [("lamclean", "lamclean"), ("lamhalt", "halted")])
def test_a_job_in_a_stand_in_is_listed_and_ended_like_any_other(lam, command, reason):
    lam.boot()
    job = lam.start("setpriv", "--groups=12", *ONE_RANK, "sh", "-c", "echo $$; exec sleep 999")
    rank = job.read_line()
    assert "sh" in lam.run("mpitask").out
    lam.run(command)
    assert not os.path.exists(f"/proc/{rank}")
    assert reason in job.finish(1).err


@needs_root
def test_a_stand_in_keeps_to_the_ports_of_the_booted_universe(lam):
    lam.hosts(1)
    lam.boot("localhost", "-ssi", "boot_ports", "50000-50002")
    result = lam.run("setpriv", "--groups=12", "mpirun", "-np", 2, "-v", "-ssi", "rpi", "tcp",
                     program("one_of_several"), 1, "during=ss -Hltn")
    assert "daemon of its own" in result.err and ":5000" in result.out


@needs_root
def test_a_universe_of_several_nodes_names_what_it_cannot_give(lam):
    lam.boot(lam.hosts(2).schema(cpus=1))
    assert lam.run("mpirun", "N", "true").err == ""
    [warning] = lam.run("setpriv", "--groups=12", "mpirun", "N", "true").err.splitlines()
    assert "ranks on n0" in warning and "mpirun's groups," in warning


def test_descriptors_keep_their_numbers(lam, universe):
    # Runs with gaps between them, so that some lie below the daemon's copies and some above.
    numbers = [*range(3, 9), *range(12, 200), *range(300, 500), 1000]
    opener = "".join(f"echo {n} >f{n}; exec {n}<f{n}; " for n in numbers)
    lister = 'cd /proc/$$/fd; for n in *; do [ $n -gt 2 -a -e $n ] && echo $n=$(<$n); done; true'
    result = bash(lam, opener + 'mpirun -np 2 bash -c "$0"', lister)
    assert sorted(result.lines) == sorted(f"{n}={n}" for n in numbers * 2)


def test_process_substitution_works_both_ways(lam, universe):
    script = "mpirun -np 1 dd status=none if=<(echo text) of=>(tr a-z A-Z); wait $!"
    assert bash(lam, script).out == "TEXT\n"


def test_a_descriptor_past_the_daemons_limit_is_named(lam):
    opener = "ulimit -n 100; for n in {3..92}; do eval \"exec $n</dev/null\"; done; "
    error = lam.refuse("bash", "-c", opener + "mpirun -np 1 true")
    assert "ulimit -Hn" in error


def test_the_daemon_keeps_no_descriptor_of_lamboot_or_of_a_job_that_has_ended(lam):
    lam.boot()
    bash(lam, "flock lock lamboot $0 && flock -n lock mpirun -np 2 true && flock -n lock true",
         lam.write("hosts", "localhost\n"))


def test_the_daemon_keeps_no_pipe_that_a_detached_rank_has_closed(lam):
    lam.boot()
    rank = "echo said >&5; exec sleep 999 5>&-"
    assert bash(lam, 'mpirun -nw -np 1 sh -c "$0" 5>&1 | cat', rank).out == "said\n"


def test_a_restarted_job_reads_its_descriptors_again(lam, universe):
    lam.write("input", "skipped\nwanted\n")
    rank = "cat <&7; cat <&8; [ -e again ] || { touch again; exit 3; }"
    script = '{ read -u 7; mpirun --restarts 1 -np 1 sh -c "$0"; } 7<input 8< <(echo once)'
    result = bash(lam, script, rank)
    assert result.lines == ["wanted", "once", "wanted"]
    assert "descriptor 8" in result.err and "descriptor 7" not in result.err
