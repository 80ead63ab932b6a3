"""What mpirun starts, where, and in what surroundings."""
import contextlib
import os
import select
import shutil
import signal

import pytest

from harness import RPIS, program
from harness.sanitizers import unsanitized

HELLO = "examples/hello"


@pytest.mark.parametrize("rpi", RPIS)
def test_heat_gives_one_result_for_any_rank_count(lam, rpi):
    heat = program("examples/heat")
    # On 2 x 2 cells one step brings 25 degrees to the upper two.
    assert "mean 12.500000 degrees, largest last rise 25.000000" in lam.run(heat, 2, 1).out
    alone = lam.run(heat, 50, 200).out
    for ranks in 1, 4, 6, 7:
        assert lam.run("mpirun", "-np", ranks, "-ssi", "rpi", rpi, heat, 50, 200).out == alone


def test_more_ranks_than_cores_need_no_flag_and_no_universe(lam):
    ranks = len(os.sched_getaffinity(0)) + 6
    lines = lam.run("mpirun", "-np", ranks, program(HELLO)).lines
    assert sorted(int(line.split()[3]) for line in lines) == list(range(ranks))
    assert lam.leftovers() == []


def test_programs_between_colons_share_one_world(lam):
    lines = lam.run("mpirun", "-np", 1, "sh", "-c", f"echo a; {program(HELLO)}", ":",
                    "-np", 2, program(HELLO)).lines
    assert sorted(line[:22] for line in lines) == [
        "Hello from rank 0 of 3", "Hello from rank 1 of 3", "Hello from rank 2 of 3", "a"]


def test_a_script_with_the_line_ends_of_windows_is_named_as_one(lam):
    message = lam.refuse("mpirun", "-np", 1, lam.write("script", "#!/bin/sh\r\ntrue\r\n", 0o755))
    assert "It starts with #!/bin/sh\\x0d, so it has the line ends of Windows" in message


def test_arguments_arrive_as_typed(lam):
    words = ["", "a b", "$HOME", "-np", "*", "'\"", ":", "--"]
    assert lam.run("mpirun", "-np", 1, "printf", "--", "%s\\n", *words).lines == words


@pytest.mark.parametrize("node", ["n0", "n1"])
def test_a_rank_inherits_from_mpirun_and_never_from_the_daemon(lam, node):
    hosts = lam.hosts(2)
    lam.boot(hosts.schema(), env={"STALE": "daemon"})
    (lam.work / "sub dir").mkdir()
    probe = 'echo "$FRESH,$STALE,$LAMRANK/$LAMWORLD"; pwd; umask; ulimit -Sn; echo $TMPDIR'
    script = f"cd 'sub dir'; umask 027; ulimit -Sn 321; mpirun {node} sh -c \"$0\""
    assert lam.run("sh", "-c", script, probe, env={"FRESH": "a\nb"}).lines == [
        "a", "b,,0/1", f"{lam.work}/sub dir", "0027", "321", str(hosts[int(node[1])].tmp)]


def test_a_rank_starts_with_no_stray_descriptor_or_blocked_signal(lam):
    lam.boot()
    assert lam.run("mpirun", "-np", 1, "ls", "/proc/self/fd").lines == ["0", "1", "2", "3"]
    masks = lam.run("mpirun", "-np", 1, "grep", "-E", "Sig(Blk|Ign)", "/proc/self/status").lines
    assert [int(line.split()[1], 16) & 0x7fffffff for line in masks] == [0, 0]


def test_x_exports_and_wd_moves(lam):
    result = lam.run("mpirun", "-np", 1, "-x", "A=1,B", "-x", "C=x,y", "-wd", lam.home,
                     "sh", "-c", "echo $A $B $C; pwd", env={"B": "2"})
    assert result.lines == ["1 2 x,y", str(lam.home)]


@pytest.mark.parametrize("wrapper", [
    ["sh", "-c", '"$0"; true'],
    pytest.param(["valgrind", "-q", "--error-exitcode=9"],
                 marks=unsanitized("valgrind cannot run such a program")),
    pytest.param(["gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off", "-ex", "run"],
                 marks=unsanitized("the leak check needs ptrace for itself", only=["address"])),
], ids=lambda wrapper: wrapper[0])
def test_a_rank_may_start_through_another_program(lam, wrapper):
    if not shutil.which(wrapper[0]):
        pytest.skip(f"{wrapper[0]} is not installed")
    out = lam.run("mpirun", "-np", 2, *wrapper, program(HELLO), env={"DEBUGINFOD_URLS": None}).out
    assert "rank 0 of 2" in out and "rank 1 of 2" in out


@pytest.mark.parametrize("words, cause", [
    ("-np 2 ./absent", "./absent"),
    ("-np 1 -wd /absent true", "/absent"),
    ("-np 0 true", "-np"),
    ("-np many true", "many"),
    ("c5 true", "c5"),
    ("n3 true", "n3"),
    ("-np 1 -ssi rpi nosuch true", "nosuch"),
    ("-np 1 -ssi rpi_tcp_shrot 1 true", "rpi_tcp_short"),
    ("-np 1 -bogus true", "-bogus"),
    ("-np 1", "program"),
    ("-np", "-np"),
    ("--use-hwthread-cpus -np 1 /usr", "/usr: it is a directory"),
])
def test_a_launch_that_cannot_work_names_the_cause_once(lam, words, cause):
    lam.boot()
    message, *rest = lam.refuse("mpirun", *words.split()).splitlines()
    assert cause in message and rest in ([], ["See mpirun --help."])


def test_an_empty_word_is_no_program(lam):
    assert "no program was named" in lam.run("mpirun", "-np", 1, "", status=2).err


def test_a_setting_with_no_counterpart_warns_once(lam):
    result = lam.run("mpirun", "-np", 4, "-ssi", "rpi_usysv_readlockpoll", 5, "-ssi", "rpi", "lamd",
                     program(HELLO))
    assert result.err.count("rpi_usysv_readlockpoll") == 1 and len(result.lines) == 4


def test_messages_never_carry_a_users_control_characters(lam):
    message = lam.refuse("mpirun", "-np", 1, "./a\033[2Jb")
    assert "a\\x1b[2Jb" in message


@pytest.mark.parametrize("booted", [False, True])
def test_many_jobs_start_and_end_at_once(lam, booted):
    if booted:
        lam.boot()
    loop = f"for i in $(seq 30); do mpirun -np 2 {program(HELLO)}; done"
    for worker in [lam.start("sh", "-ec", loop) for _ in range(10)]:
        assert len(worker.finish().lines) == 60


def test_other_nodes_get_the_directory_as_the_user_typed_it(lam):
    hosts = lam.hosts(2)
    hosts[0].space.shell("mkdir /run/disk; ln -s disk /run/project")
    hosts[1].space.shell("mkdir /run/project")
    lam.boot(hosts.schema())
    result = lam.run("sh", "-c", "cd /run/project; mpirun N pwd -P")
    assert sorted(result.lines) == ["/run/disk", "/run/project"]


def reach_reader(fifo, opened):
    """If a process has come to read the FIFO, add a descriptor for writing to `opened`."""
    with contextlib.suppress(OSError):
        opened.append(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK))
    return opened


def start_with_a_stuck_loader(lam):
    """Return the job, and in a list the descriptor of the FIFO that the loader reads."""
    pipe = []
    lam.write("empty.c", "#include <unistd.h>\nint main(void) { return pause(); }\n")
    lam.run("cc", "-shared", "-fPIC", "empty.c", "-o", "libslow.so")
    lam.run("cc", "empty.c", "-Wl,--no-as-needed", "-L.", "-lslow", f"-Wl,-rpath,{lam.work}")
    (lam.work / "libslow.so").rename(lam.work / "real.so")
    os.mkfifo(lam.work / "libslow.so")
    lam.boot()
    job = lam.start("mpirun", "-np", 1, "./a.out")
    lam.until(lambda: reach_reader(lam.work / "libslow.so", pipe), "the loader")
    return job, pipe


def test_a_signal_reaches_a_rank_that_was_still_to_start(lam):
    job, pipe = start_with_a_stuck_loader(lam)
    job.send_signal(signal.SIGUSR1)
    lam.run("mpirun", "-np", 1, "true")
    (lam.work / "real.so").rename(lam.work / "libslow.so")
    os.close(pipe[0])
    assert "SIGUSR1" in job.finish(128 + signal.SIGUSR1).err


def test_a_daemon_serves_others_while_the_loader_is_stuck_on_a_program(lam):
    job, pipe = start_with_a_stuck_loader(lam)
    assert lam.run("mpirun", "-np", 1, "echo", "served").out == "served\n"
    lam.run("lamclean")
    assert "ended by lamclean" in job.finish(1).err
    lam.until(lambda: select.select(pipe, [], [], 0)[0], "the end of the loader")
    os.close(pipe[0])
