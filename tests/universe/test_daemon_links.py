"""Links between daemons that are reset or cut, and made again."""
import os
import re
import signal
import struct
import subprocess
import time

from harness import program
from harness.daemons import boot_tree, daemon_pid, node_ids, start_waiting
from harness.relay import TAG_BYTES, Relay

GREETING_BYTES = 40  # With the offer.


def test_input_and_output_survive_resets_at_either_end_of_any_link(lam):
    hosts = boot_tree(lam, 4)
    job = lam.start("mpirun", "n3", "cat")
    for turn, host in enumerate([hosts[0], hosts[1], hosts[3], hosts[1]]):
        lines = "".join(f"{turn} {number}\n" for number in range(5000))
        job.write(lines[:20000])
        hosts.reset(host)
        job.write(lines[20000:])
        hosts.reset(host)
        assert job.read_until(f"{turn} 4999\n") == lines
    result = job.finish()
    assert result.out == result.err == ""
    assert "link to n1 (node1): made again" in lam.run("lamlog").out
    assert node_ids(lam) == ["n0", "n1", "n2", "n3"]
    hosts.reset(hosts[1])
    lam.run("lamhalt")
    lam.until(lambda: not lam.leftovers(), "the halt of every node")


def test_a_message_whose_length_was_changed_comes_again(lam):
    """The other end must not wait for the megabyte that it claims."""
    hosts = boot_tree(lam, 2)
    line, changed = "x" * 5000 + "\n", []

    def lengthen(stream):
        stream.copy(GREETING_BYTES)
        while not changed:
            length, kind = struct.unpack("II", stream.read(8))
            claimed = length
            if length > len(line):
                changed.append(claimed := length + (1 << 20))
            stream.write(struct.pack("II", claimed, kind) + stream.read(length + 2 * TAG_BYTES))

    job = lam.start("mpirun", "n1", "cat")
    with Relay(hosts, lengthen):
        hosts.reset(hosts[1])
        assert job.finish(input=line).out == line
        assert changed and "changed on its way" in lam.run("lamlog", "-a").out


def test_the_time_for_which_daemons_are_suspended_is_no_silence(lam):
    hosts = boot_tree(lam, 2, "-ssi", "boot_patience", 5)
    daemons = [daemon_pid(host.tmp) for host in hosts.hosts]
    hosts.partition(hosts[1])
    for host in hosts.hosts:
        hosts.reset(host)
        assert node_ids(lam, on=host) == ["n0", "n1"]  # By now its daemon is dialling.
    for daemon in daemons:
        os.kill(daemon, signal.SIGSTOP)
    hosts.heal()
    time.sleep(5)
    for daemon in daemons:
        os.kill(daemon, signal.SIGCONT)
    assert lam.run("mpirun", "n1", "echo", "here").out == "here\n"


def test_an_outage_is_named_and_outlasted(lam):
    hosts = boot_tree(lam, 4)
    named = "node n1 (node1) does not answer. It is given up after 60 s of silence (boot_patience)"
    back = "node n1 (node1) answers again"

    def start(*words, **options):
        return lam.start("mpirun", *words, stderr=subprocess.STDOUT, **options)

    # The daemon of the first mpirun is no neighbour of n1's, and that of the second is cut off.
    far, cut_off = start("n3", "cat", on=hosts[2]), start("n0", "cat", on=hosts[1])
    interrupted, aside = start("n1", "cat"), start("n2", "cat")
    for job in far, cut_off, interrupted, aside:
        job.write("ready\n")
        job.read_until("ready\n")
    hosts.partition(hosts[1])
    far.write("meanwhile\n")
    assert far.read_line() == interrupted.read_line() == f"mpirun: {named}"
    assert "n0 (node0) does not answer" in cut_off.read_line()

    interrupted.send_signal(signal.SIGTERM)
    late, shipped = start("n1", "echo", "late"), start("-s", "n0", "n1", "/bin/echo", "shipped")
    assert late.read_line() == shipped.read_line() == f"mpirun: {named}"
    assert "n1 (node1) does not answer" in lam.refuse("mpitask")
    assert "n3 (node3) cannot be reached, since n1" in lam.refuse("tping", "n3")
    assert aside.finish(input="undisturbed\n").out == "undisturbed\n"

    hosts.heal()
    first, *_, last = far.finish().lines  # The link from n1 to n3 may be named in between.
    assert (first, last) == (f"mpirun: {back}", "meanwhile")
    assert cut_off.finish().lines == ["mpirun: node n0 (node0) answers again"]
    assert late.finish().lines == [f"mpirun: {back}", "late"]
    assert shipped.finish().lines[-1] == "shipped"
    interrupted.finish(128 + signal.SIGTERM)
    assert node_ids(lam) == ["n0", "n1", "n2", "n3"]


def test_a_daemon_that_died_in_an_outage_is_not_waited_for_afterwards(lam):
    hosts = boot_tree(lam, 2, "-ssi", "boot_patience", 999)
    job = start_waiting(lam, ["n0", "n1"])
    hosts.partition(hosts[1])
    hosts.reset(hosts[1])
    os.kill(daemon_pid(hosts[1].tmp), signal.SIGKILL)
    hosts.heal()
    assert "n1 (node1) was lost" in job.finish(1).err


def test_an_idle_daemons_death_is_noticed_behind_a_firewall(lam):
    hosts = boot_tree(lam, 2, "-ssi", "boot_patience", 999)
    hosts[1].space.shell("""nft 'add table inet wall
        add chain inet wall input { type filter hook input priority 0; }
        add rule inet wall input tcp flags == syn drop'""")
    lam.until(lambda: re.search(r"lastrcv:\d{4}", hosts[1].space.shell("ss -ti")), "a quiet link")
    os.kill(daemon_pid(hosts[1].tmp), signal.SIGKILL)
    lam.until(lambda: node_ids(lam) == ["n0"], "the loss of n1")


def test_a_firewall_that_rejects_for_a_while_is_no_death(lam):
    hosts = boot_tree(lam, 2)
    for host in hosts.hosts:
        host.space.shell("""nft 'add table inet wall
            add chain inet wall input { type filter hook input priority 0; }
            add rule inet wall input tcp flags == syn reject'""")
    hosts.reset(hosts[1])
    time.sleep(3)  # A closed port would be believed after half a second.
    for host in hosts.hosts:
        host.space.shell("nft delete table inet wall")
    assert lam.run("mpirun", "n1", "echo", "here").out == "here\n"


def test_mpirun_says_when_its_own_patience_does_not_count(lam):
    lam.boot("localhost", "-ssi", "boot_patience", 600)
    assert "stays at the 600 s" in lam.run("mpirun", "-ssi", "boot_patience", 5, "true").err
    for flags in [], ["-ssi", "boot_patience", 600]:
        assert lam.run("mpirun", *flags, "true").err == ""


def test_a_rank_may_ask_for_a_peer_whose_launch_was_lost_on_the_way(lam):
    hosts = boot_tree(lam, 3)
    hosts.partition(hosts[2])
    hosts.reset(hosts[0], f"dst {hosts[2].address}")
    job = lam.start("mpirun", "n1", "n2", program("ring"))
    lam.until(lambda: lam.processes("ring"), "the first rank")
    hosts.heal()
    job.finish()
