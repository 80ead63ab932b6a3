"""Daemons and hosts that fail, and the universe that goes on without them."""
import os
import signal
import time

import pytest

from harness.daemons import boot_tree, daemon_pid, node_ids, probe, start_waiting, stop
from harness.sanitizers import unsanitized


def kill_daemon(host):
    os.kill(daemon_pid(host.tmp), signal.SIGKILL)


def runs_everywhere(lam, ids, **options):
    lam.until(lambda: node_ids(lam, **options) == ids, f"the nodes {ids}")
    return len(lam.run("mpirun", "N", probe(), "meet", **options).lines) == len(ids)


def test_a_killed_daemon_ends_its_jobs_and_no_others(lam):
    hosts = boot_tree(lam, 5)
    doomed = start_waiting(lam, ["n0", "n1", "n3"])
    beyond = start_waiting(lam, ["n3", "n2", "n4"], "meet")
    kill_daemon(hosts[1])
    assert "n1 (node1) was lost" in doomed.finish(1).err
    assert len(beyond.finish(input="\n").lines) == 3
    lam.until(lambda: not list(hosts[1].tmp.iterdir()), "the lost node's clean-up")
    assert runs_everywhere(lam, ["n0", "n2", "n3", "n4"])


def test_no_output_is_lost_when_a_daemon_on_its_way_dies(lam):
    hosts = boot_tree(lam, 4)
    os.mkfifo(lam.work / "go")
    job = lam.start("mpirun", "n3", "sh", "-c", "echo ready; cat go; seq 200000")
    job.read_until("ready\n")
    os.kill(daemon_pid(hosts[1].tmp), signal.SIGSTOP)
    (lam.work / "go").write_text("0\n")

    def unread_bytes():
        rows = hosts[1].space.shell("ss -Htn state established").splitlines()
        return sum(int(row.split()[0]) for row in rows)

    lam.until(lambda: unread_bytes() > 10000, "output to reach the stopped daemon")
    kill_daemon(hosts[1])
    assert job.finish().lines == [str(number) for number in range(200001)]


def test_the_universe_outlives_its_origin(lam):
    hosts = boot_tree(lam, 4)
    job = start_waiting(lam, ["n2", "n3"])
    kill_daemon(hosts[0])
    assert "n0 (node0) was lost" in job.finish(1).err
    lam.until(lambda: not lam.processes("probe"), "the ranks' end")
    assert runs_everywhere(lam, ["n1", "n2", "n3"], on=hosts[2])
    lam.boot(hosts.schema())
    assert runs_everywhere(lam, ["n0", "n1", "n2", "n3"])


def test_a_node_that_dies_together_with_its_parent_is_noticed(lam):
    hosts = boot_tree(lam, 5)
    job = start_waiting(lam, ["n0", "n3"])
    os.kill(daemon_pid(hosts[1].tmp), signal.SIGSTOP)
    kill_daemon(hosts[3])
    kill_daemon(hosts[1])
    assert "n3 (node3) was lost" in job.finish(1).err
    assert runs_everywhere(lam, ["n0", "n2", "n4"])


def test_a_silent_partition_is_noticed_on_both_sides(lam):
    hosts = boot_tree(lam, 4, "-ssi", "boot_patience", 2)
    job = start_waiting(lam, ["n0", "n1", "n3"])
    hosts.partition(hosts[1])
    job.child.wait(lam.seconds_left())
    assert "n1 (node1) was lost" in job.finish(1).err
    lam.until(lambda: not lam.processes("probe"), "the ranks' end")
    assert runs_everywhere(lam, ["n0", "n2", "n3"])
    hosts.heal()
    lam.boot(hosts.schema())
    assert runs_everywhere(lam, ["n0", "n1", "n2", "n3"])


def test_a_stopped_rank_or_daemon_is_not_taken_for_dead(lam):
    hosts = boot_tree(lam, 2, "-ssi", "boot_patience", 2)
    job = start_waiting(lam, ["n0", "n1"], "meet")
    stopped = [*lam.processes("probe"), daemon_pid(hosts[1].tmp)]
    for pid in stopped:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(4)  # The pause is the test: longer than a silent host is given.
    for pid in stopped:
        os.kill(pid, signal.SIGCONT)
    assert len(job.finish(input="\n").lines) == 2


@unsanitized("it measures memory")
@pytest.mark.parametrize("node", ["n0", "n1"])
def test_a_reader_that_stalls_slows_the_ranks_and_fills_no_daemon(lam, node):
    hosts = boot_tree(lam, 2)
    job = lam.start("mpirun", "-ssi", "boot_grace", 0, node, "head", "-c", "200M", "/dev/zero")
    [rank] = lam.until(lambda: lam.processes("head"))

    def is_stuck():
        with open(f"/proc/{rank}/io") as before:
            written = before.read()
        lam.run("mpirun", "N", "true")
        with open(f"/proc/{rank}/io") as after:
            return after.read() == written

    lam.until(is_stuck)
    for host in hosts.hosts:
        with open(f"/proc/{daemon_pid(host.tmp)}/status") as status:
            [peak_kib] = [int(line.split()[1]) for line in status if line.startswith("VmHWM")]
        assert peak_kib < 32 << 10
    job.send_signal(signal.SIGTERM)
    job.child.wait(lam.seconds_left())
    assert job.child.returncode == 128 + signal.SIGTERM


def test_lamhalt_tells_a_job_on_other_nodes_why_it_ends(lam):
    hosts = boot_tree(lam, 3)
    job = start_waiting(lam, ["n0", "n2"], on=hosts[1])
    lam.run("lamhalt", on=hosts[2])
    assert "halted" in job.finish(1).err


def test_commands_name_a_stopped_daemon_of_this_node(lam):
    lam.boot()
    daemon = daemon_pid(lam.tmp)
    stop(lam, daemon)
    for command in ["mpitask"], ["lamhalt"], ["lamboot"], ["mpirun", "true"]:
        assert f"kill -CONT {daemon}" in lam.refuse(*command)
    os.kill(daemon, signal.SIGCONT)
    assert node_ids(lam) == ["n0"]


def test_mpitask_shows_what_it_can_and_names_a_stopped_daemon(lam):
    hosts = boot_tree(lam, 4)
    job = start_waiting(lam, ["n0", "n3"])
    stop(lam, daemon_pid(hosts[1].tmp))
    result = lam.run("mpitask", status=1)
    assert "n1 (node1) does not answer" in result.err and "0/0 probe" in result.out
    os.kill(daemon_pid(hosts[1].tmp), signal.SIGCONT)
    job.finish(input="\n")


def test_a_stopped_daemon_holds_up_neither_lamclean_nor_lamshrink(lam):
    hosts = boot_tree(lam, 3)
    job = start_waiting(lam, ["n0", "n1"])
    daemon = daemon_pid(hosts[1].tmp)
    stop(lam, daemon)
    clean = lam.start("lamclean")
    lam.until(lambda: len(lam.processes("probe")) == 1, "lamclean to reach n0")
    # Both commands wait equally long, and timers that start in one clock tick end in any order.
    time.sleep(0.1)
    assert "n1 (node1) does not answer, so it was cut off" in lam.refuse("lamshrink", "n1")
    assert "n1 (node1) does not answer" in clean.finish(1).err
    assert job.finish(None).status != 0
    assert runs_everywhere(lam, ["n0", "n2"])
    os.kill(daemon, signal.SIGCONT)


def test_a_job_from_before_lamgrow_listens_where_the_new_node_can_reach_it(lam):
    hosts = lam.hosts(2)
    lam.boot("node0\n")
    job = lam.start("mpirun", "n0", probe(), "say", "up", "wait", "address")
    job.read_line()
    lam.run("lamgrow", "node1")
    assert job.finish(input="\n").lines[-1] in (hosts[0].address, hosts[0].address6)


def test_lamhalt_reaches_the_nodes_beyond_one_that_has_just_gone_silent(lam):
    hosts = boot_tree(lam, 4)
    hosts.partition(hosts[1])
    result = lam.run("lamhalt", status=None)
    lam.until(lambda: not list(hosts[3].tmp.iterdir()), "n3 to halt")
    assert result.status == 1 and "n1 (node1) does not answer" in result.err
    lam.run("lamwipe", lam.write("hosts", "node1\n"), on=hosts[1])


def test_repeated_signals_end_an_mpirun_whose_daemon_does_not_answer(lam):
    lam.boot()
    job = start_waiting(lam, ["n0"])
    stop(lam, daemon_pid(lam.tmp))
    lam.until(lambda: job.send_signal(signal.SIGINT) or job.child.poll(), "mpirun's end")
    assert "may still be there" in job.finish(130).err
    os.kill(daemon_pid(lam.tmp), signal.SIGCONT)
    lam.until(lambda: not lam.processes("probe"), "the rank's end")
