"""Ranks that handle the signal which ends their job get time to save."""
import os
import signal

import pytest

from harness import program
from harness.daemons import daemon_pid

WRAPPER = ["sh", "-c", '"$@"; echo done', "sh"]


def start(lam, roles, *flags, wrapper=()):
    """Start a saver for each role. Return the job, and the pids of the savers."""
    job = lam.start("mpirun", *flags, "-np", len(roles), *wrapper, program("saver"), *roles)
    return job, [int(job.read_line().split()[1]) for _ in roles]


def await_savers(lam, job, pids, count):
    """Wait until so many ranks are saving, and the others have gone."""
    for _ in range(count):
        job.read_until("saving\n")
    lam.until(lambda: len(set(pids) & set(lam.processes())) == count, "the others' end")


def let_save(lam, job, count, status):
    lam.write("go", "")
    result = job.finish(status)
    assert result.lines.count("saved") == len(list(lam.work.glob("saved-*"))) == count
    return result


def await_explanation(job):
    """mpirun speaks two seconds after the signal."""
    return job.read_until("kills them now\n", job.child.stderr.fileno())


def test_ranks_have_25_seconds_and_two_quick_signals_count_as_one(lam):
    job, pids = start(lam, ["save"] * 2)
    job.send_signal(signal.SIGTERM)
    await_savers(lam, job, pids, 2)
    job.send_signal(signal.SIGTERM)
    assert "25 s" in await_explanation(job)
    let_save(lam, job, 2, status=0)


def test_a_later_signal_kills_at_once(lam):
    job, _ = start(lam, ["save"] * 2, "-ssi", "boot_grace", 999)
    job.send_signal(signal.SIGTERM)
    await_explanation(job)
    job.send_signal(signal.SIGINT)
    assert "saved" not in job.finish(143).out


@pytest.mark.parametrize("wrapper", [[], WRAPPER])
def test_ranks_are_killed_when_the_grace_is_over(lam, wrapper):
    job, _ = start(lam, ["save"] * 2, "-ssi", "boot_grace", 1, wrapper=wrapper)
    job.send_signal(signal.SIGTERM)
    assert "boot_grace" in job.finish(143).err
    assert lam.leftovers() == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
@pytest.mark.parametrize("wrapper", [[], WRAPPER])
@pytest.mark.parametrize("flags", [[], ["--ft"]])
def test_no_ranks_end_cuts_anothers_saving_short(lam, flags, wrapper, number):
    job, pids = start(lam, ["die", "exit", "abort", "save"], *flags, wrapper=wrapper)
    os.killpg(job.pid, number)
    await_savers(lam, job, pids, 1)
    assert let_save(lam, job, 1, status=None).status != 0


def test_ranks_save_when_the_signal_has_ended_the_reader_too(lam):
    job, pids = start(lam, ["save"] * 2)
    job.child.stdout.close()
    job.send_signal(signal.SIGTERM)
    await_explanation(job)
    lam.write("go", "")
    job.child.wait(lam.seconds_left())
    assert len(list(lam.work.glob("saved-*"))) == 2


def test_the_time_limit_gives_the_grace(lam):
    job, pids = start(lam, ["save", "die"], "--timeout", 2)
    await_savers(lam, job, pids, 1)
    assert "time limit" in let_save(lam, job, 1, status=124).err


@pytest.mark.parametrize("wrapper", [[], WRAPPER])
def test_a_batch_system_may_reach_a_rank_first(lam, wrapper):
    job, pids = start(lam, ["die", "save"], wrapper=wrapper)
    ranks = [os.getpgid(pid) for pid in pids]
    for rank in ranks:
        os.killpg(rank, signal.SIGTERM)
    await_savers(lam, job, pids, 1)
    # What the daemon learns first decides the status.
    lam.until(lambda: not all(os.path.exists(f"/proc/{rank}") for rank in ranks), "the reaping")
    for pid in daemon_pid(lam.tmp), job.pid:
        os.kill(pid, signal.SIGTERM)
    let_save(lam, job, 1, status=143)


@pytest.mark.parametrize("signalled", [[0], [1], [0, 1]])
def test_a_signal_to_daemons_gives_the_grace_on_every_node(lam, signalled):
    hosts = lam.hosts(2)
    lam.boot(hosts.schema())
    job, pids = start(lam, ["save", "save"], "N")
    daemons = [daemon_pid(hosts[index].tmp) for index in signalled]
    for daemon in daemons * 2:
        os.kill(daemon, signal.SIGTERM)
    await_savers(lam, job, pids, 2)
    assert "told to end" in let_save(lam, job, 2, status=1).err
    lam.until(lambda: not set(daemons) & set(lam.processes()), "the daemons' end")
    lam.run("lamhalt", on=hosts[1], status=None)


def test_a_later_signal_to_the_daemon_kills_at_once(lam):
    job, _ = start(lam, ["save"], "-ssi", "boot_grace", 999)
    daemon = daemon_pid(lam.tmp)
    lam.until(lambda: daemon not in lam.processes() or os.kill(daemon, signal.SIGTERM))
    assert "told to end" in job.finish(1).err


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_what_has_no_handler_is_not_waited_for(lam, number):
    script = "sleep 999 & setsid sleep 999 & echo $$; exec sleep 999"
    job = lam.start("mpirun", "-ssi", "boot_grace", 999, "-np", 2, "sh", "-c", script)
    stopped = [int(job.read_line()) for _ in range(2)][0]
    lam.until(lambda: len(lam.processes("sleep")) == 6)
    os.kill(stopped, signal.SIGSTOP)
    job.send_signal(number)
    job.finish(128 + number)
    assert lam.leftovers() == []
