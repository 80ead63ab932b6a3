"""recon, lamwipe, lamclean, lamgrow, lamshrink and tping."""
import os
import re
import signal

from harness import program
from harness.jobs import start_ring, table


def test_recon_checks_each_host_and_starts_nothing(lam):
    lam.write("hosts", lam.hosts(3).schema())
    assert lam.run("recon", "-b", "hosts").out == "3 nodes are ready for lamboot.\n"
    lam.write("hosts", "node0\nnode1 prefix=/absent\nnode2\nnowhere\n")
    assert re.search("/absent/bin/lamd|nowhere", lam.refuse("recon", "hosts"))
    report = lam.refuse("recon", "-a", "-v", "hosts")
    for words in "/absent/bin/lamd", "n2 (node2) is ready", "resolve hostname nowhere", "2 of 4":
        assert words in report


def test_lamwipe_needs_no_answering_daemon_and_goes_past_dead_hosts(lam):
    hosts = lam.hosts(3)
    lam.boot(hosts.schema())
    job, _ = start_ring(lam, 6, "-ssi", "rpi", "sysv")
    for pid in lam.processes("lamd"):
        os.kill(pid, signal.SIGSTOP)
    lam.write("hosts", "nowhere\n" + hosts.schema())
    assert "nowhere" in lam.refuse("lamwipe", "hosts")
    assert job.finish(None).status != 0
    lam.until(lambda: not lam.leftovers(), "the clean-up")


def test_lamwipe_can_keep_to_the_first_hosts(lam):
    lam.write("hosts", "localhost\nnowhere\n")
    lam.run("lamboot")
    lam.run("lamwipe", "-n", 1, "hosts")
    assert "lamboot" in lam.refuse("lamnodes")


def test_lamclean_ends_every_job_and_keeps_the_daemons(lam):
    hosts = lam.hosts(2)
    lam.boot(hosts.schema(cpus=2))
    job, ranks = start_ring(lam, 4, "-ssi", "rpi", "sysv", on=hosts[1])
    lam.run("mpirun", "-nw", "N", "sleep", 999)
    lam.run("lamclean")
    assert not set(ranks) & set(lam.processes()) and not lam.processes("sleep")
    assert lam.ipc_objects() == [] and table(lam, "mpitask") == []
    assert "lamclean" in job.finish(None).err
    assert sorted(lam.run("lamexec", "N", "hostname").lines) == ["node0", "node1"]


def test_a_universe_on_localhost_grows_and_shrinks(lam):
    lam.hosts("a", "b", "c")
    lam.boot("localhost")
    lam.run("lamgrow", "-cpu", 2, "b")
    lam.run("lamgrow", "-n", 7, "-no-schedule", "c")
    assert lam.run("lamnodes").lines[1:] == ["n1\tb:2:", "n7\tc:1:no_schedule"]
    assert lam.run("mpirun", "C", "n7", program("examples/heat"), 16, 2).out.startswith("16 x 16")

    job, _ = start_ring(lam, 3)
    lam.run("lamshrink", "-w", 0, "n1")
    assert "n1" in job.finish(None).err
    assert lam.run("lamnodes", "-c").lines == ["n0\tlocalhost", "n7\tc"]
    lam.run("lamgrow", "b:3")
    assert lam.run("lamnodes", "n8").out == "n8\tb:3:\n"


def test_a_change_that_cannot_work_leaves_the_universe_as_it_was(lam):
    lam.hosts("a", "b")
    lam.boot("a")
    for words, cause in [("lamgrow a", "already"), ("lamgrow -n 0 b", "n0 belongs"),
                         ("lamgrow nowhere", "nowhere"), ("lamgrow b;c", "not a host name"),
                         ("lamgrow", "no host"), ("lamshrink n0", "lamhalt"),
                         ("lamshrink n4", "no node n4"), ("lamshrink n0,0", "one node")]:
        assert cause in lam.refuse(*words.split())
    assert len(lam.run("lamnodes").lines) == 1
    lam.run("lamgrow", "b")
    assert lam.run("lamexec", "n1", "hostname").out == "b\n"


def test_tping_times_echoes_from_each_node(lam):
    lam.boot(lam.hosts("a", "b").schema())
    *echoes, summary = lam.run("tping", "N", "-c", 2, "-d", 0, "-l", 70000).lines
    assert [line.partition(":")[0] for line in echoes] == [
        "70000 bytes from n0 (a)", "70000 bytes from n1 (b)"] * 2
    assert summary.startswith("4 echoes")
    assert len(lam.run("tping", "-v", "n1", "-c", 1).lines) == 1


def test_tping_sums_up_at_ctrl_c(lam):
    lam.boot()
    ping = lam.start("tping", "-d", 999, "h")
    ping.read_line()
    ping.send_signal(signal.SIGINT)
    assert ping.finish().out.startswith("1 echo;")
