"""A universe outlives whatever a cleaner of /tmp does to its session directory."""
import os
import shutil
import signal

import pytest

from harness.daemons import daemon_pid, node_ids, probe, start_waiting, stop
from harness.jobs import start_ring


def remove_files(tmp):
    for path in tmp.glob("*/*/*"):
        path.unlink()


def remove_all(tmp):
    for directory in tmp.iterdir():
        shutil.rmtree(directory, ignore_errors=True)


def replace_directory(tmp):
    [session] = tmp.glob("*/*")
    shutil.rmtree(session, ignore_errors=True)
    session.mkdir(exist_ok=True)


CLEANERS = pytest.mark.parametrize("clean", [remove_files, remove_all, replace_directory])


@CLEANERS
def test_commands_find_the_universe_at_once(lam, clean):
    lam.boot("localhost cpu=3\n")
    daemon = daemon_pid(lam.tmp)
    clean(lam.tmp)
    assert lam.run("mpirun", "C", "sh", "-c", "echo $PPID").lines == 3 * [str(daemon)]
    clean(lam.tmp)
    lam.run("lamhalt")
    assert not lam.leftovers()


def test_a_job_for_three_hosts_runs_on_three(lam):
    hosts = lam.hosts(3)
    lam.boot(hosts.schema())
    for host in hosts:
        remove_all(host.tmp)
    assert len(set(lam.run("mpirun", "N", "-s", "h", "hostname").lines)) == 3
    assert node_ids(lam, on=hosts[2]) == ["n0", "n1", "n2"]


def test_a_temporary_universe_stays_in_sight(lam):
    job = start_waiting(lam, ["n0"])
    remove_all(lam.tmp)
    assert "probe" in lam.run("mpitask").out
    job.finish(input="\n")


@CLEANERS
def test_a_published_name_comes_back_for_other_universes(lam, clean):
    job = lam.start("mpirun", "-np", 1, probe(), "publish", "door", "port-1", "say", "ready",
                    "wait", "lookup", "door")
    job.read_until("ready\n")
    clean(lam.tmp)
    lam.until(lambda: list(lam.tmp.glob("*/*/name-*")), "the daemon to restore the name")
    assert lam.run("mpirun", "-np", 1, probe(), "lookup", "door").out == "port-1\n"
    lam.run("mpirun", "-np", 1, probe(), "unpublish", "door", "port-1")
    assert "failed" in job.finish(input="\n").out


def test_restored_records_let_the_supervisor_remove_semaphores(lam):
    lam.boot()
    job, _ = start_ring(lam, 2, "-ssi", "rpi", "sysv")
    remove_all(lam.tmp)
    lam.run("lamnodes")
    os.kill(daemon_pid(lam.tmp), signal.SIGKILL)
    assert job.finish(None).status != 0
    lam.until(lambda: not lam.leftovers(), "the clean-up")


def test_a_stopped_daemon_with_no_directory_is_named_and_wiped(lam):
    lam.boot()
    stop(lam, daemon_pid(lam.tmp))
    remove_all(lam.tmp)
    for command in "lamhalt", "lamboot":
        assert "is stopped" in lam.refuse(command)
    lam.run("lamwipe")
    assert not lam.leftovers()


def test_a_stopped_daemon_hides_no_job_of_another_universe(lam):
    lam.boot()
    stop(lam, daemon_pid(lam.tmp))
    job = lam.start("mpirun", "-boot", "-np", 1, "sh", "-c", "echo ready; cat")
    job.read_until("ready")
    jobs = lam.run("mpitask", "--jobs", status=1)
    assert "is stopped" in jobs.err and jobs.lines[1].endswith(" sh")
    assert "name one with --job" in lam.refuse("lamcheckpoint")
    assert "the boot has succeeded" in lam.run("lamlog", "-a", status=1).out
    lam.run("lamwipe")
    job.finish(None)


def test_services_name_a_directory_that_cannot_be_made_again(lam):
    prefix = lam.work / "prefix"
    prefix.mkdir()
    env = {"LAM_MPI_SESSION_PREFIX": prefix}
    lam.run("lamboot", env=env)
    prefix.rename(lam.work / "moved")
    result = lam.run("mpirun", "-np", 1, probe(), "publish", "door", "port-1", env=env, status=None)
    assert f"cannot make the session directory {prefix}" in result.out
    lam.run("lamhalt", env=env)
    assert not lam.processes("lamd")
