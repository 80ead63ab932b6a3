"""Deadlocks are reported, and nothing else is. The scenarios run side by side, since each waits."""
import json
import os
import re
import signal

import pytest

from harness import ROOT, RPIS, program
from harness.reports import DEADLOCKED, PAIR, check_source_lines
from harness.sanitizers import SANITIZER, unsanitized

SKIPPED = "hint: rank 1 did not enter the {} on MPI_COMM_WORLD that rank 0 is in"

# The scenario of tests/programs/deadlocks.c, its ranks, and what its report must hold.
KINDS = [
    ("both_receive", 2, PAIR, "rank 0: MPI_Recv from rank 1, tag 3, 1 MPI_INT, on MPI_COMM_WORLD"),
    ("both_send_long", 2, PAIR, "4194304 bytes from rank 0 to rank 1 is too long to be buffered"),
    ("both_ssend", 2, PAIR, "rank 1: MPI_Ssend to rank 0, tag 3"),
    ("both_flood", 2, PAIR, "is held by flow control"),
    ("ring", 9, "rank 0 -> 1 -> 2 -> 3 -> ... -> 6 -> 7 -> 8 -> 0",
     "ranks 0-8: MPI_Recv from rank+1"),
    ("receive_from_self", 1, "1 of 1 rank can never", "(it waits for itself)"),
    ("ssend_to_self", 1, "(it waits for itself)", "MPI_Ssend to rank 0"),
    ("wrong_tag", 2, "rank 0 sent tag 7 (25 MPI_INT), but rank 1 waits for tag 8",
     "rank 1 waits for rank 0, which has called MPI_Finalize"),
    ("wrong_source", 3, "rank 2 sent tag 7 (25 MPI_INT), but rank 1 waits for rank 0",
     "ranks 0,2: MPI_Finalize"),
    ("wrong_destination", 3, "rank 0 sent tag 7 (25 MPI_INT) to rank 2, which has not received it"),
    ("wrong_comm", 2, r"on a\x1b[2J\x0ab, but rank 1 waits on MPI_COMM_WORLD"),
    ("wildcards", 3, "ranks 0-2: MPI_Recv from any rank, any tag"),
    ("probe", 2, PAIR, "rank 0: MPI_Probe from rank 1, tag 3"),
    ("sendrecv", 2, PAIR, "rank 1 sent tag 1 (1 MPI_INT), but rank 0 waits for tag 0"),
    ("isendrecv", 2, PAIR, "but rank 0 waits for tag 0"),
    ("wait_any", 3, "rank 0: MPI_Waitany for a receive from rank 1, tag 3, on MPI_COMM_WORLD; "
     "or a receive from rank 2"),
    ("wait_all", 3, "2 of 3 ranks", "rank 1: MPI_Waitall for a receive from rank 2, tag 4"),
    ("persistent", 2, PAIR, "rank 0: MPI_Wait from rank 1, tag 3"),
    ("partition_never_ready", 2, "2 of 2 ranks", "rank 1: MPI_Wait with rank 0, tag 3"),
    ("buffer_detach", 2, PAIR, "ranks 0-1: MPI_Buffer_detach"),
    ("skipped_barrier", 3, SKIPPED.format("MPI_Barrier"), "ranks 0,2: MPI_Barrier"),
    ("skipped_late_allreduce", 3, SKIPPED.format("MPI_Allreduce")),
    ("skipped_late_allreduce", 6, SKIPPED.format("MPI_Allreduce"), "ranks 0,2-5: MPI_Allreduce"),
    ("skipped_ibarrier", 3, "hint: rank 1 did not enter the"),
    ("skipped_late_iallreduce", 6, "hint: rank 1 did not enter the", "ranks 0,2-5: MPI_Wait"),
    ("crossed_persistent", 2, PAIR, "ranks 0-1: MPI_Wait"),
    ("skipped_split", 3, SKIPPED.format("MPI_Comm_split")),
    ("different_collectives", 2, PAIR, "rank 1 called MPI_Bcast in place of the MPI_Reduce"),
    ("different_roots", 2, PAIR, "rank 1 gave root 0 to the MPI_Bcast"),
    ("crossed_collectives", 2, SKIPPED.format("MPI_Barrier"),
     "rank 0 did not enter the MPI_Barrier on copy"),
    ("intercomm", 2, PAIR),
    ("crossed_locks", 2, PAIR, "rank 0: MPI_Win_lock with rank 1, on window grid",
     "rank 1 holds an exclusive lock on rank 1 of window grid, and rank 0 waits for a shared one"),
    ("lock_held_in_receive", 3, "2 of 3 ranks", "cycle: rank 1 -> 2 -> 1",
     "rank 1 holds a shared lock on rank 0 of window #1, and rank 2 waits for an exclusive one"),
    ("unmatched_epochs", 3, PAIR, "rank 1 has not called MPI_Win_complete for rank 0 on window #1",
     "rank 0 has not called MPI_Win_post for rank 2"),
    ("skipped_fence", 2, "rank 1 did not enter the MPI_Win_fence on window #1"),
    ("skipped_file_write", 2, PAIR, "rank 0: MPI_File_write_all of 1 MPI_INT, on results.bin",
     "rank 1: MPI_File_close on results.bin"),
    ("while_another_computes", 3, "2 of 3 ranks", "cycle: rank 1 -> 2 -> 1"),
    ("with_workers", 2, PAIR),
    ("all_threads_wait_multiple", 2, PAIR, SKIPPED.format("MPI_Barrier"),
     "\n    and in another thread: MPI_Recv from rank 0, tag 4, 1 MPI_INT"),
    ("unreceived_partitions", 2, PAIR),
    ("skipped_alltoall", 3, "rank 0: MPI_Alltoall of 1000 MPI_INT, on MPI_COMM_WORLD at"),
    ("one_thread_multiple", 2, PAIR),
    ("after_file_work_multiple", 2, PAIR),
    ("after_a_port", 2, PAIR),
    ("spawned", 1, "deadlock in a spawned job", PAIR),
]
# ThreadSanitizer's thread looks like one of the program's, which might yet call MPI.
if SANITIZER == "thread":
    KINDS = [kind for kind in KINDS if not kind[0].endswith("_multiple")]

DELAYS = re.findall(r"CASE\((\w+)\)", (ROOT / "tests/programs/delays.c").read_text())

SETTINGS = pytest.mark.parametrize("rpi, hosts", [*((rpi, 1) for rpi in RPIS), ("usysv", 2)])


def boot(lam, hosts):
    lam.boot(lam.hosts(2).schema() if hosts == 2 else "localhost")


def tasks(lam, *flags):
    return json.loads(lam.run("mpitask", "--json", *flags).out)["tasks"]


def waited_s(task):
    return task["wait"]["seconds"] if task["wait"] else 0


@SETTINGS
def test_each_kind_of_deadlock_is_reported_and_ends_the_job(lam, rpi, hosts):
    boot(lam, hosts)
    jobs = [lam.start("mpirun", "-ssi", "rpi", rpi, "-np", ranks, program("deadlocks"), name)
            for name, ranks, *_ in KINDS]
    for job, (name, _, *expected) in zip(jobs, KINDS):
        report = job.finish(DEADLOCKED).err
        for words in expected:
            assert words in report, name
        check_source_lines(report)
        if name.startswith(("skipped_", "unreceived_")):  # Their only messages are the library's.
            assert not re.search("sent tag|a send to|a receive from|the message of", report), name


@SETTINGS
def test_a_job_that_only_looks_stuck_is_left_alone(lam, rpi, hosts):
    boot(lam, hosts)
    jobs = [lam.start("mpirun", "-ssi", "rpi", rpi, "-np", 3, program("delays"), name)
            for name in DELAYS]
    # By then mpirun has looked twice at each.
    lam.until(lambda: sum(waited_s(task) > 3 for task in tasks(lam, "--rank", "1-2"))
              == 2 * len(jobs))
    askers = [lam.start("mpitask", "--why", "--job", number)
              for number in {task["job"] for task in tasks(lam)}]
    why = "".join(asker.finish().out for asker in askers)
    assert why.count("no deadlock can be proved, but no message has moved for") == len(jobs)
    assert "another thread may call MPI" in why
    for job in jobs:
        assert job.finish().err == ""


@unsanitized("the sanitizer's thread might yet use the session", only=["thread"])
def test_waiting_for_a_rank_that_has_ended_is_a_deadlock(lam):
    """Over TCP the call fails instead, once its connection has ended."""
    result = lam.run("mpirun", "-np", 2, program("deadlocks"), "peer_has_ended", status=DEADLOCKED)
    assert "rank 1 waits for rank 0, which has ended" in result.err


def test_the_example_in_which_a_rank_skips_a_collective(lam):
    assert lam.run("mpirun", "-np", 7, program("examples/skipped")).out == "the sum is 21\n"
    report = lam.run("mpirun", "-np", 8, program("examples/skipped"), status=DEADLOCKED).err
    assert "rank 7 did not enter the MPI_Allreduce" in report


def test_a_singleton_lives_to_hear_of_the_deadlock_of_its_children(lam):
    """That takes more than a second, after which its mpirun has begun to look for one."""
    report = lam.run(program("deadlocks"), "spawned", status=None).err
    assert "deadlock in a spawned job" in report and PAIR in report


def test_mpitask_shows_the_file_that_a_rank_works_on(lam):
    job = lam.start("mpirun", "--deadlock=off", "-np", 2, program("deadlocks"),
                    "skipped_file_write")
    lam.until(lambda: re.search(r"File_write_all +results\.bin +1 +INT",
                                lam.run("mpitask", status=None).out))
    job.send_signal(signal.SIGINT)
    job.finish(None)


def test_by_default_a_deadlock_is_reported_once_and_the_job_stays(lam):
    job = lam.start("mpirun", "-np", 2, program("examples/stuck"), env={"LAM_MPI_DEADLOCK": None})
    report = job.read_until("Ctrl-C ends it\n", job.child.stderr.fileno())
    assert "rank 0 sent tag 7701 (25 MPI_INT), but rank 1 waits for tag 7702" in report
    reported_s = waited_s(tasks(lam)[1])
    lam.until(lambda: waited_s(tasks(lam)[1]) > reported_s + 2)
    job.send_signal(signal.SIGINT)
    assert "deadlock" not in job.finish(128 + signal.SIGINT).err


def test_a_job_that_a_signal_is_ending_is_not_called_deadlocked(lam):
    lam.boot()
    job = lam.start("mpirun", "-np", 2, "-ssi", "boot_grace", 3, program("mistakes"),
                    "outlives_a_signal")
    lam.until(lambda: any(waited_s(task) > 0.5 for task in tasks(lam)))
    job.send_signal(signal.SIGTERM)
    assert "deadlock" not in job.finish(128 + signal.SIGTERM).err


def test_a_stopped_rank_may_proceed_and_why_works_with_the_search_off(lam):
    lam.boot()
    job = lam.start("mpirun", "--deadlock=off", "-np", 2, program("deadlocks"), "both_receive")
    lam.until(lambda: sum(waited_s(task) > 2.5 for task in tasks(lam)) == 2)
    pid = tasks(lam)[1]["pid"]
    os.kill(pid, signal.SIGSTOP)
    lam.until(lambda: tasks(lam)[1]["state"] == "stopped")
    why = lam.run("mpitask", "--why").out
    assert "no deadlock can be proved" in why and "rank 1: stopped" in why
    os.kill(pid, signal.SIGCONT)
    lam.until(lambda: PAIR in lam.run("mpitask", "--why").out)
    job.send_signal(signal.SIGINT)
    assert "deadlock" not in job.finish(None).err


def test_without_debugging_information_a_place_is_a_function_or_a_file(lam):
    jobs = []
    for name, flags in ("named", []), ("stripped", ["-s"]):
        lam.run("mpicc", *flags, ROOT / "examples/stuck.c", "-o", name)
        jobs.append(lam.start("mpirun", "-np", 2, f"./{name}"))
    assert re.search(r"MPI_Recv .* at main\+0x\w+\n", jobs[0].finish(DEADLOCKED).err)
    assert re.search(r"MPI_Recv .* at stripped\+0x\w+\n", jobs[1].finish(DEADLOCKED).err)


def test_the_place_is_the_first_outside_laminas_libraries(lam):
    lam.write("binding.c", "#include <mpi.h>\n"
              "void probe(void) { MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }\n")
    lam.write("user.c", "#include <mpi.h>\nvoid probe(void);\nint main(void) { MPI_Init(0, 0);\n"
              "probe();\n}\n")
    lam.run("mpicc", "-g", "-shared", "-fPIC", "binding.c", "-o", "libarmci_like.so")
    lam.run("mpicc", "-g", "user.c", lam.work / "libarmci_like.so", "-o", "user")
    assert " at user.c:4\n" in lam.run("mpirun", "-np", 1, "./user", status=DEADLOCKED).err


def test_a_bad_choice_is_refused(lam):
    assert "warn, abort and off" in lam.refuse("mpirun", "--deadlock=yes", "true")
    assert "LAM_MPI_DEADLOCK" in lam.refuse("mpirun", "true", env={"LAM_MPI_DEADLOCK": "1"})
