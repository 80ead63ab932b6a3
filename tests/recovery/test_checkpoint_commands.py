"""mpirun's flags for checkpoints, lamcheckpoint and lamrestart."""
import os
import re
import signal
import struct
import subprocess

import pytest

from harness import RPIS, program
from harness.checkpoints import STOPPED, await_checkpoint, listing, read_pids, resume, start, stop
from harness.daemons import daemon_pid
from harness.jobs import start_ring, table

KILLED = 128 + signal.SIGKILL


def steps_done(checkpoint):
    """Read heat's first region, as docs/safe-points.md describes the format."""
    *head, steps = struct.unpack_from("<8sQQ8xQ10sQ8xi", (checkpoint / "rank-0").read_bytes())
    assert head == [b"LAMINACR", 4, 2, 10, b"steps done", 4]
    return steps


@pytest.mark.parametrize("rpi", RPIS)
def test_heat_gives_the_same_bits_after_a_kill(lam, rpi):
    heat = ["sh", "-c", 'exec "$0" 200 "$STEPS"', program("examples/heat")]
    job = lam.start("mpirun", "-np", 4, "-ssi", "rpi", rpi, "--checkpoint-dir", "saved",
                    "--checkpoint-every", 0.02, *heat, env={"STEPS": 10 ** 9})
    await_checkpoint(lam, 2)
    job.send_signal(signal.SIGKILL)
    job.finish(None)
    lam.until(lambda: not lam.processes(), "the end of the job")
    done = max(map(steps_done, lam.work.glob("saved/checkpoint-*")))
    result = lam.run("lamrestart", "saved", env={"STEPS": done + 100})
    assert done > 0 and f"resuming after step {done}\n" in result.err
    assert result.out == lam.run(*heat, env={"STEPS": done + 100}).out


def test_mpirun_restarts_as_often_as_it_is_told(lam):
    job = start(lam, "sizes", "--restarts", 2, "-nx", "-x", "ENDLESS=1")
    os.kill(job.pids[0], signal.SIGKILL)
    pids = read_pids(job, 2)
    lam.run("lamcheckpoint")
    os.kill(pids[1], signal.SIGKILL)
    os.kill(read_pids(job, 2, "restored")[0], signal.SIGKILL)
    said = job.finish(KILLED).err
    assert said.count("restarting from") == 2 and "from the beginning" in said


def test_a_restarted_job_reads_its_input_again_or_is_told_that_it_cannot(lam):
    command = ["mpirun", "-np", 1, "--restarts", 1, "sh", "-c", "cat; exit 3"]
    lam.write("deck", "title\nsteps\n")
    result = lam.run("sh", "-c", 'exec < deck; read title; exec "$@"', "sh", *command, status=3)
    assert result.lines == ["steps", "steps"] and "standard input" not in result.err
    assert "lacks 6 bytes of its standard input" in lam.run(*command, input="steps\n", status=3).err


def test_mpirun_restarts_its_own_universe(lam):
    job = start(lam, "sizes", "--restarts", 1, "--checkpoint-every", 0.01)
    await_checkpoint(lam)
    os.kill(daemon_pid(lam.tmp), signal.SIGKILL)
    assert job.finish().lines[-1] == "done"


def test_a_universe_that_is_lost_before_any_rank_runs_is_restarted_too(lam):
    """What -v says of these long names overfills the pipe, which holds mpirun before the launch."""
    programs = [":", "-np", 1, "/" * 3000 + "bin/true"] * 64
    job = lam.start("mpirun", "-v", "--restarts", 1, *programs[1:], stderr=subprocess.STDOUT)
    job.read_until("bin/true")
    os.kill(daemon_pid(lam.tmp), signal.SIGKILL)
    assert "restarting from the beginning" in job.finish().out


def test_a_job_in_a_restarted_universe_is_watched_for_deadlocks(lam):
    job = lam.start("mpirun", "-np", 2, "--restarts", 1, "--deadlock=warn", program("deadlocks"),
                    "both_receive", stderr=subprocess.STDOUT)
    job.read_until("deadlock: 2 of 2 ranks")
    os.kill(daemon_pid(lam.tmp), signal.SIGKILL)
    job.read_until("restarting from the beginning")
    job.read_until("deadlock: 2 of 2 ranks")
    job.send_signal(signal.SIGTERM)
    job.finish(128 + signal.SIGTERM)


def test_each_run_of_a_restarted_job_has_its_own_statuses_and_profile(lam):
    result = lam.run("mpirun", "-np", 1, "--restarts", 1, "-sa", "--profile", "sh", "-c",
                     '"$0" > /dev/null; exit 3', program("examples/hello"), status=3)
    assert len(result.lines) == len(set(result.lines)) == 2
    assert result.err.count("profile of 1 rank:") == 2


@pytest.mark.parametrize("ranks", [2, 40], ids=["started", "starting"])
def test_a_job_that_outlives_a_rank_says_once_that_its_checkpoints_have_stopped(lam, ranks):
    job = lam.start("mpirun", "-np", ranks, "--ft", "--checkpoint-dir", "saved",
                    "--checkpoint-every", 0.01, "sh", "-c",
                    "case $LAMRANK in 0) read line;; 1) exit 3;; esac", stderr=subprocess.STDOUT)
    job.read_until("a rank has died, so no further checkpoint can be taken")
    assert "a rank has died" in lam.refuse("lamcheckpoint")
    job.write("\n")
    assert "no further checkpoint" not in job.finish().out


@pytest.mark.parametrize("end, status", [
    (lambda lam, job: job.send_signal(signal.SIGTERM), 128 + signal.SIGTERM),
    (lambda lam, job: lam.run("lamclean"), 1),
    (lambda lam, job: lam.run("lamcheckpoint", "--stop"), STOPPED),
], ids=["signal", "lamclean", "stop"])
def test_a_job_that_is_ended_on_purpose_stays_so(lam, end, status):
    lam.boot()
    job = start(lam, "sizes", "--restarts", 5)
    end(lam, job)
    assert "restarting" not in job.finish(status).err


def test_a_job_restarts_on_the_nodes_that_are_left(lam):
    hosts = lam.hosts(3)
    lam.boot(hosts.schema())
    job = start(lam, "wildcards", "--restarts", 1, "n0-2", ranks=4)
    lam.run("lamcheckpoint", on=hosts[1])
    os.kill(daemon_pid(hosts[2].tmp), signal.SIGKILL)
    result = job.finish()
    assert "n2 (node2) was lost" in result.err and "on the nodes that there are" in result.err
    assert result.lines[-1] == "done"


def test_a_job_restarts_on_other_nodes_or_is_refused_at_once(lam):
    hosts = lam.hosts(3)
    stop(lam, start(lam, "communicators", "-host", "node0:2,node1:2", ranks=4))
    lam.write("elsewhere/hosts", "node2\nnode1\n")
    job = lam.start("lamrestart", "../saved", "-hostfile", "hosts", cwd=lam.work / "elsewhere",
                    env={"ENDLESS": 1}, on=hosts[2])
    pids = read_pids(job, 4, "restored")
    assert not set(pids) & set(hosts.pids(hosts[0].space))
    job.send_signal(signal.SIGTERM)
    job.finish(None)
    resume(lam, "-host", "node0")
    hosts[1].space.shell(f"mount -t tmpfs tmpfs {lam.work}/saved")
    said = lam.refuse("lamrestart", "saved")
    assert re.search(r"\(node1\): cannot read .*/rank-[23]: No such file", said)


def test_the_directory_must_be_shared(lam):
    hosts = lam.hosts(2)
    (lam.work / "saved").mkdir()
    hosts[1].space.shell(f"mount -t tmpfs tmpfs {lam.work}/saved")
    job = start(lam, "unsaved", "-host", "node0,node1")
    assert "saved is not shared with node1" in lam.refuse("lamcheckpoint")
    lam.write("stop", "")
    job.finish()


def test_the_stored_command_line_stays_text(lam):
    text = "a b 'c' \"d\" $(touch x) `touch x` ; \n\x1b[2J \udcff"
    script = 'printf %s "$1" > argument; exec "$0" sizes'
    directory = lam.work / "new" / text
    job = lam.start("mpirun", "-np", 1, "--checkpoint-dir", directory, "sh", "-c", script,
                    program("safe_points"), text)
    read_pids(job, 1)
    said = lam.run("lamcheckpoint", "--stop").out + job.finish(STOPPED).err
    (lam.work / "argument").unlink()
    said += lam.run("lamrestart", directory, cwd="/").err
    assert (lam.work / "argument").read_bytes() == os.fsencode(text)
    assert "\x1b" not in said and not (lam.work / "x").exists()


def test_lamcheckpoint_needs_one_job_with_a_directory(lam):
    lam.boot()
    assert "no job is running" in lam.refuse("lamcheckpoint")
    ring, _ = start_ring(lam, 1)
    assert "without --checkpoint-dir" in lam.refuse("lamcheckpoint")
    job = start(lam, "sizes")
    assert "Choose one with --job" in lam.refuse("lamcheckpoint")
    assert "another job is using" in lam.refuse("lamrestart", "saved")
    [number] = [row[0] for row in table(lam, "mpitask", "--jobs") if "safe_p" in str(row)]
    lam.run("lamcheckpoint", "--job", number, "--stop")
    job.finish(STOPPED)
    ring.finish(input="\n")
    assert "holds the checkpoints of an earlier job" in \
        lam.refuse("mpirun", "--checkpoint-dir", "saved", "true")
    assert "keeps its programs, its ranks" in lam.refuse("lamrestart", "-np", 3, "saved")
    assert "Name the directory that holds it" in lam.refuse("lamrestart", "saved/checkpoint-1")
    assert listing(lam) == ["checkpoint-1"]


@pytest.mark.parametrize("words, message", [
    ("mpirun --checkpoint-every 5 true", "needs --checkpoint-dir"),
    ("mpirun --checkpoint-dir d --checkpoint-every 0 true", "'0' is not a number of seconds"),
    ("mpirun --checkpoint-dir d --checkpoint-every nan true", "'nan' is not a number of seconds"),
    ("mpirun --checkpoint-dir /dev/null/d true", "cannot make the directory /dev/null/d"),
    ("mpirun --checkpoint-dir d -nw true", "-nw leaves no mpirun"),
    ("mpirun --restarts -1 true", "--restarts"),
    ("lamrestart", "no checkpoint directory was named"),
    ("lamrestart absent", "cannot open the checkpoint directory absent"),
    ("lamrestart .", "there is no checkpoint in"),
])
def test_mistakes_are_named(lam, words, message):
    assert message in lam.refuse(*words.split())
