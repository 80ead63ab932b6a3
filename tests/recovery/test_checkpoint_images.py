"""Checkpoints of programs that know nothing of them."""
import os
import pty
import re
import shutil
import signal
import socket
import stat

import pytest

from harness import BUILD, program
from harness.checkpoints import STOPPED, await_checkpoint, listing
from harness.images import (MOVABLE_SCENARIOS, await_steps, command, finish, needs_images, restart,
                            start, stop, tasks_of)

pytestmark = needs_images
EVERYTHING = ",".join(MOVABLE_SCENARIOS)


def ranks_of(lam):
    return [task["pid"] for task in tasks_of(lam)]


@pytest.mark.parametrize("scenario", [EVERYTHING, "shared", "alone"])
def test_a_job_goes_on_from_wherever_it_was_cut(lam, scenario):
    job = start(lam, scenario)
    lam.run("lamcheckpoint")
    await_steps(lam, job)
    for rpi in "tcp", "sysv":
        stop(lam, job)
        job = restart(lam, "-ssi", "rpi", rpi)
        assert {task["rpi"] for task in tasks_of(lam)} == {rpi}
    finish(lam, job)


def test_a_job_moves_between_hosts_and_rounds_its_sums_as_before(lam):
    lam.boot(lam.hosts(2).schema(cpus=4))
    job = start(lam, EVERYTHING, "-host", "node0", ranks=4)
    for hosts in "node0:1,node1:3", "node1:2,node0:2":
        stop(lam, job)
        job = restart(lam, "-host", hosts)
    assert [task["node"] for task in tasks_of(lam)] == [1, 1, 0, 0]
    finish(lam, job)


def test_ranks_that_share_a_window_must_stay_together(lam):
    lam.boot(lam.hosts(2).schema(cpus=4))
    stop(lam, start(lam, "shared", "-host", "node0", ranks=4))
    said = lam.refuse("lamrestart", "-host", "node0:1,node1:3", "saved")
    assert "rank 0 cannot be restored: it has shared a window with rank 1" in said
    finish(lam, restart(lam, "-host", "node0:2,node1:2"))


def test_allocated_windows_may_stay_in_shared_memory(lam):
    lam.boot(lam.hosts(2).schema(cpus=4))
    stop(lam, start(lam, "windows", "-ssi", "cr_together", 1, "-host", "node0:2,node1:2", ranks=4))
    assert "must be on one node" in lam.refuse("lamrestart", "-host", "node0:1,node1:3", "saved")
    finish(lam, restart(lam, "-host", "node1:4"))


def test_a_window_with_locks_in_shared_memory_needs_such_an_rpi(lam):
    stop(lam, start(lam, "windows", "-ssi", "cr_together", 1))
    assert "needs an RPI with shared" in lam.refuse("lamrestart", "-ssi", "rpi", "tcp", "saved")
    finish(lam, restart(lam))


@pytest.mark.parametrize("flag", ["--ft", "--profile"])
def test_a_job_keeps_its_features_across_a_restart(lam, flag):
    stop(lam, start(lam, "messages,collectives", flag))
    job = restart(lam)
    if flag == "--ft":
        os.kill(ranks_of(lam)[1], signal.SIGKILL)
        assert re.search("rank 0 on .*(has died|PROC_FAILED)", job.finish(None).err)
    else:
        assert "MPI_Allgather" in finish(lam, job).err


def test_a_killed_job_restarts_by_itself_and_keeps_what_it_cuts_off(lam):
    job = start(lam, "messages", "--restarts", 1)
    lam.run("lamcheckpoint")
    await_steps(lam, job)
    os.kill(ranks_of(lam)[1], signal.SIGKILL)
    lam.until(lambda: list(lam.work.glob("saved/cut-off/*")), "the restart")
    assert "restarting from" in finish(lam, job).err


@pytest.mark.parametrize("scenario, reason", [
    ("socket", "socket"), ("port", "has opened a port")])
def test_what_cannot_be_saved_is_named_and_the_job_goes_on(lam, scenario, reason):
    job = start(lam, scenario)
    said = lam.refuse("lamcheckpoint", "--stop")
    assert "rank 1 " in said and reason in said
    assert not list(lam.work.glob("saved/*-[0-9]"))
    await_steps(lam, job)
    if scenario == "socket":
        lam.write("closed", "")
        job.read_until("closed\n")
        lam.run("lamcheckpoint")
    assert reason in finish(lam, job).err


def test_a_checkpoint_that_finds_no_room_gives_back_what_it_took(lam):
    job = start(lam, "sleeping")
    lam.run("prlimit", "--pid", ranks_of(lam)[1], "--fsize=100000")
    assert "File too large" in lam.refuse("lamcheckpoint")
    assert {path.parent.name for path in lam.work.glob("saved/*/*")} == {"lamina-undo"}
    finish(lam, job)


def start_script(lam, script, *flags):
    job = lam.start("mpirun", "-np", 2, "--checkpoint-dir", "saved", *flags, "sh", "-c", script,
                    program("unaware"))
    lam.until(lambda: (lam.work / "steps").exists())
    return job


def test_the_rest_of_a_script_is_not_dropped_unasked(lam):
    job = start_script(lam, '"$0" sleeping; true')
    job.read_until("running\n")
    assert "start it with exec" in lam.refuse("lamcheckpoint")
    assert finish(lam, job).err.startswith("mpirun: checkpoints will be refused")
    (lam.work / "finish").unlink()
    job = start_script(lam, '"$0" sleeping; true', "-ssi", "cr_drop_wrapper", 1)
    job.read_until("running\n")
    assert "refused" not in stop(lam, job).err
    finish(lam, restart(lam))


def test_output_that_a_script_has_sent_to_a_file_stays_there(lam):
    stop(lam, start_script(lam, 'exec "$0" sleeping >out.$LAMRANK'))
    job = restart(lam)
    lam.write("finish", "")
    assert job.finish().out == "" and (lam.work / "out.0").read_text() == "running\ndone\n"


def test_descriptors_that_mpirun_merely_inherited_refuse_nothing(lam):
    idle, full, jobserver, terminal = os.pipe(), os.pipe(), os.pipe(), pty.openpty()
    for _, end in full, jobserver:
        os.write(end, b"+")
    sockets = [end.detach() for end in socket.socketpair()]
    leaked = [idle[0], full[1], *jobserver, terminal[1], sockets[0]]
    job = start(lam, "sleeping", pass_fds=leaked)
    os.write(idle[1], b"input")
    assert f"descriptor {idle[0]} has input" in lam.refuse("lamcheckpoint")
    os.read(idle[0], 5)
    stop(lam, job)
    job = restart(lam, pass_fds=leaked)
    assert stop(lam, job).err.count(f"inherited: {idle[0]}, {jobserver[0]}, {sockets[0]}\n") == 1
    finish(lam, restart(lam))
    for descriptor in *idle, *full, *jobserver, *terminal, *sockets:
        os.close(descriptor)


@pytest.mark.parametrize("first, then", [("3>log", ""), ("3> >(cat >log)", "3> >(cat >>log)")])
def test_an_inherited_output_goes_on(lam, first, then):
    job = lam.start("bash", "-c", f'exec "$@" {first}', "-", *command("third"))
    job.read_until("running\n")
    for _ in range(2):
        stop(lam, job)
        job = lam.start("bash", "-c", f"exec lamrestart saved {then}")
        await_steps(lam, job)
    assert "descriptor" not in finish(lam, job).err
    lam.until(lambda: (lam.work / "log").read_text() == (lam.work / "steps").read_text())


def test_an_inherited_input_goes_on_where_it_was_and_the_restart_says_so(lam):
    with open(lam.write("data", "0123456789"), "rb", 0) as data:
        data.read(4)
        number = data.fileno()
        stop(lam, start(lam, "sleeping", pass_fds=[number]))
    job = restart(lam)
    for pid in ranks_of(lam):
        assert os.readlink(f"/proc/{pid}/fd/{number}") == data.name
        with open(f"/proc/{pid}/fdinfo/{number}") as info:
            assert info.readline().split() == ["pos:", "4"]
    assert finish(lam, job).err.count(f"if several ranks use one: {number}\n") == 1


def test_a_wrapped_program_with_safe_points_is_saved_with_no_warning(lam):
    script = lam.write("script", f'#!/bin/sh\n{program("safe_points")} sizes; true\n', 0o755)
    job = lam.start("mpirun", "-np", 2, "--checkpoint-dir", "saved", script)
    job.read_line()
    assert "refused" not in stop(lam, job).err


def test_a_batch_scripts_lock_and_output_are_left_to_the_script(lam):
    script = ["flock", "lock", "sh", "-c", 'exec "$@" >out 7>&1', "-"]
    job = lam.start(*script, *command("sleeping"))
    lam.until(lambda: (lam.work / "out").exists() and (lam.work / "out").read_text())
    stop(lam, job)
    lam.write("finish", "")
    lam.run(*script, "lamrestart", "saved")
    assert (lam.work / "out").read_text() == "done\n"


def test_a_pipe_that_the_command_line_names_is_not_left_out(lam):
    ends = os.pipe()
    job = lam.start(*command("sleeping"), -1, f"/dev/fd/{ends[0]}", pass_fds=ends[:1])
    job.read_until("running\n")
    assert "pipe from another process" in lam.refuse("lamcheckpoint")
    finish(lam, job)
    for end in ends:
        os.close(end)


@pytest.mark.parametrize("source", ["file", "pipe"])
def test_standard_input_goes_on_where_it_was(lam, source):
    numbers = lam.write("numbers", "".join(f"{step:>500}\n" for step in range(20000)))

    def begin(*words):
        if source == "pipe":
            return lam.start("sh", "-c", 'cat numbers | "$@"', "sh", *words)
        with numbers.open() as file:
            return lam.start(*words, **({"stdin": file} if words[0] == "mpirun" else {}))

    job = begin(*command("input"))
    job.read_until("running\n")
    for _ in range(2):
        await_steps(lam, job, 200)
        stop(lam, job)
        job = begin("lamrestart", "saved")
    await_steps(lam, job, 200)
    finish(lam, job)


@pytest.mark.parametrize("damaged", ["rank-1", "windows-0"])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(lam, damaged):
    job = start(lam, "shared")
    for _ in range(2):
        lam.run("lamcheckpoint")
    stop(lam, job)
    assert [name for name in listing(lam) if name.startswith("checkpoint")] == [
        "checkpoint-2", "checkpoint-3"]
    for name in listing(lam):
        assert stat.S_IMODE((lam.work / "saved" / name).stat().st_mode) == 0o700
    with (lam.work / "saved/checkpoint-3" / damaged).open("r+b") as file:
        file.seek(-30000, os.SEEK_END)
        file.write(b"damage")
    lam.write("finish", "")
    said = finish(lam, lam.start("lamrestart", "saved")).err
    assert "checkpoint-3 is refused" in said and "checkpoint-2" in said


def test_a_signal_stops_the_job_and_the_same_command_resumes_it(lam):
    words = command("messages", "--checkpoint-on", "USR1")
    job = start(lam, "messages", "--checkpoint-on", "USR1")
    for _ in range(2):
        for pid in *ranks_of(lam), job.pid:
            os.kill(pid, signal.SIGUSR1)
        assert "SIGUSR1 has stopped the job" in job.finish(STOPPED).err
        assert "other programs, arguments or ranks" in lam.refuse(*words[:-1], "offers")
        job = lam.start(*words)
        await_steps(lam, job)
    finish(lam, job)
    assert "has run to its end" in lam.refuse(*words)


def test_a_command_that_differs_in_its_first_program_or_its_input_resumes_nothing(lam):
    def mpirun(first, source):
        return ["sh", "-c", f'exec "$@" <{source}', "sh", "mpirun", "--checkpoint-dir", "saved",
                "--checkpoint-on", "USR1", "-np", 1, program("unaware"), first, ":",
                "-np", 1, program("unaware"), "sleeping"]

    lam.write("first", "1")
    lam.write("second", "2")
    for _ in range(2):
        job = lam.start(*mpirun("sleeping", "first"))
        lam.until(lambda: (lam.work / "steps").exists())
        await_steps(lam, job)
        job.send_signal(signal.SIGUSR1)
        job.finish(STOPPED)
        assert "other programs" in lam.refuse(*mpirun("messages", "first"))
        assert "another standard input" in lam.refuse(*mpirun("sleeping", "second"))


def test_a_standard_input_that_has_changed_refuses_the_restart(lam):
    numbers = lam.write("numbers", "".join(f"{step:>500}\n" for step in range(20000)))
    with numbers.open() as file:
        job = lam.start(*command("input"), stdin=file)
    job.read_until("running\n")
    stop(lam, job)
    numbers.write_text(numbers.read_text().replace("7", "8"))
    assert f"standard input {numbers} has changed" in lam.refuse("lamrestart", "saved")


def test_an_upgrade_strands_no_image(lam):
    prefix = lam.root / "prefix"
    for folder in "bin", "lib":
        shutil.copytree(BUILD / folder, prefix / folder, symlinks=True)
    with (prefix / "bin/lamd").open("ab") as file:
        file.write(b"an earlier build")
    shutil.copy(program("unaware"), prefix)
    job = lam.start(prefix / "bin/mpirun", *command("messages")[1:-2], prefix / "unaware",
                    "messages")
    job.read_until("running\n")
    stop(lam, job)
    shutil.rmtree(prefix)
    job = restart(lam, "-ssi", "rpi", "tcp")
    assert any("saved/commands-" in os.readlink(f"/proc/{pid}/exe")
               for pid in lam.processes("lamd"))
    assert "another build of Lamina" in stop(lam, job).err
    finish(lam, restart(lam))


def test_lamcheckpoint_says_what_it_waits_for(lam):
    job = start(lam, "messages")
    pid = ranks_of(lam)[1]
    os.kill(pid, signal.SIGSTOP)
    terminal, end = pty.openpty()
    saving = lam.start("lamcheckpoint", stderr=end)
    saving.read_until("waiting for rank 1, which a signal or a debugger has stopped", terminal)
    os.kill(pid, signal.SIGCONT)
    assert saving.finish().out.endswith("checkpoint-1\n")
    os.close(terminal)
    os.close(end)
    finish(lam, job)


def test_a_program_that_never_starts_mpi_is_not_left_unsaved_in_silence(lam):
    job = lam.start("mpirun", "-np", 1, "--checkpoint-dir", "saved", "--checkpoint-every", 0.01,
                    "cat")
    job.read_until("a checkpoint is waiting for rank 0 to start MPI\n", job.child.stderr.fileno())
    job.finish(input="")


def test_checkpoints_come_by_the_clock_and_the_job_ends_as_usual(lam):
    job = start(lam, EVERYTHING, "--checkpoint-every", 0.01, ranks=3)
    await_checkpoint(lam, 3)
    assert "no checkpoint" not in finish(lam, job).err
