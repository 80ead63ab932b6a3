"""The connections between ranks heal, and what leaves a host is private. The program checks that
every message arrives once, whole and in order."""
import itertools
import random
import re
import signal
import threading
import time

import pytest

from harness import program
from harness.launchers import hydra_over_ssh, installed
from harness.relay import HELLO_BYTES, Relay, Reset
from harness.sanitizers import SLOWDOWN, unsanitized

PLAIN = ["-ssi", "rpi_tcp_encrypt", 0]
CHACHA = ["-ssi", "rpi_tcp_aes", 0]
OFFER = slice(80, 112)  # A hello's public key.


@pytest.fixture
def hosts(lam):
    made = lam.hosts(2)
    lam.boot(made.schema())
    return made


def start(lam, scenario, *flags):
    return lam.start("mpirun", "N", *flags, program("links"), scenario)


def start_under_mpich(lam, hosts, scenario, **options):
    return lam.start(*hydra_over_ssh(lam), "-localhost", hosts[0].address, "-hosts", "node0,node1",
                     program("links"), scenario, **options)


def run_traffic_until(job, enough):
    while not enough():
        job.read_until("round\n")
    return job.finish()


def ports_of(hosts, command):
    listeners = "".join(host.space.shell("ss -Hltnp") for host in hosts.hosts)
    return re.findall(rf':(\d+) .*"{command}"', listeners)


def block(hosts, verdict="drop"):
    """Stops the ranks' traffic as it reaches either host. Daemons and launchers are spared."""
    ports = ",".join(ports_of(hosts, "(?:lamd|mpiexec.mpich|sshd)"))
    for host in hosts.hosts:
        host.space.shell(f"""nft '
            add table inet block
            add chain inet block in {{ type filter hook input priority 0; }}
            add rule inet block in tcp sport {{ {ports} }} accept
            add rule inet block in tcp dport {{ {ports} }} accept
            add rule inet block in iifname eth0 tcp flags & rst == 0 {verdict}'""")


def unblock(hosts):
    for host in hosts.hosts:
        host.space.shell("nft delete table inet block")


def reset(hosts):
    """Both hosts forget the ranks' connection, with all that was on its way."""
    ports = set(ports_of(hosts, "links")) - set(ports_of(hosts, "mpiexec.mpich"))  # Inherited.
    ends = " or ".join(f"sport = {port} or dport = {port}" for port in ports)
    for host in hosts.hosts:
        host.space.shell(f"ss -HKt state established {ends}")


def first(count, fault):
    """A filter that has the fault in so many streams, and leaves the later ones alone."""
    numbers = itertools.count()
    return lambda stream: next(numbers) < count and fault(stream)


def test_a_pair_keeps_one_connection_though_both_call_at_once(lam):
    host = lam.hosts(1)[0]
    job = lam.start("mpirun", "-np", 6, "-ssi", "rpi", "tcp", program("links"), "crossed_calls")
    job.read_until("ready")
    lam.until(lambda: host.space.shell("ss -Htnp").count('"links"') == 6 * 5)
    job.finish()


def test_a_rank_that_starts_late_holds_up_no_message_to_another(lam):
    lam.run("mpirun", "-ssi", "rpi", "tcp", "-np", 2, program("links"), "early", ":",
            "-np", 1, program("links"), "late")
    assert (lam.work / "received").exists()


def test_resets_on_loopback_lose_nothing(lam):
    host = lam.hosts(1)[0]
    job = lam.start("mpirun", "-np", 3, "-ssi", "rpi", "tcp", program("links"), "traffic")
    for _ in range(10):
        job.read_until("round\n")
        lam.until(lambda: host.space.shell("ss -HKt state established"))
    assert job.finish().err == ""


def test_resets_between_jobs_that_connect_and_disconnect_are_no_deaths(lam):
    host = lam.hosts(1)[0]
    resets = ""
    while not resets:  # A job's connections are so brief that the resets may miss them all.
        job = lam.start("mpirun", "-np", 2, program("dynamic"), "spawn", 20, 2)
        while job.child.poll() is None and lam.seconds_left() > 1:
            resets += host.space.shell("ss -HKt state established; sleep 0.01")
        assert job.finish().lines == ["20 rounds"]


@pytest.mark.parametrize("flags", [[], PLAIN], ids=["sealed", "plain"])
def test_a_reset_at_any_byte_loses_nothing(lam, hosts, flags):
    choose = random.Random(1)

    def cut(stream):
        stream.copy(int(2 ** choose.uniform(4, 22)))  # In a hello, a header or long data.
        raise Reset

    with Relay(hosts, first(120, cut)) as relay:
        job = start(lam, "traffic", *flags)
        assert run_traffic_until(job, lambda: relay.connections >= 60).err == ""


def test_a_lost_message_is_sent_again_whatever_its_sender_does_next(lam, hosts):
    for scenario, flags in [("last_send", []), ("last_send", ["--ft"]),
                            ("last_send_of_session", []), ("send_and_compute", [])]:
        job = start(lam, scenario, *flags)
        job.read_until("ready")
        block(hosts)
        job.write("\n")
        job.read_until("sent")
        reset(hosts)
        unblock(hosts)
        job.read_until("received")
        assert job.finish().err == ""


def test_a_message_that_awaits_resending_is_no_deadlock_but_a_real_one_is_proved(lam, hosts):
    job = start(lam, "send_and_deadlock")
    job.read_until("ready")
    block(hosts, "reject with tcp reset")
    job.write("\n")
    time.sleep(3)  # The monitor looks every second, and a refusal must not count as a death.
    unblock(hosts)
    job.read_until("received")
    assert "deadlock" in job.finish(None).err.lower()


def test_a_silent_peer_is_named_within_ten_seconds_and_the_job_goes_on(lam, hosts):
    job = start(lam, "traffic")
    job.read_until("round\n")
    block(hosts)
    began = time.monotonic()
    said = job.read_until("(boot_patience)", job.child.stderr.fileno())
    assert time.monotonic() - began < 10 * SLOWDOWN
    assert re.search(r"rank \d on node\d: rank \d at 10\.9\.0\.\d:\d+ cannot be reached", said)
    unblock(hosts)
    assert "answers again" in job.finish().err


@pytest.mark.parametrize("scenario, cue", [("traffic", "round"), ("last_send", "")],
                         ids=["connected", "first-call"])
def test_a_peer_that_stays_silent_is_given_up(lam, scenario, cue):
    hosts = lam.hosts(2)
    lam.boot(hosts.schema(), "-ssi", "boot_patience", 2)
    if not cue:
        block(hosts)
    job = start(lam, scenario)
    if cue:
        job.read_until(cue)
        block(hosts)
    assert re.search(r"rank \d cannot be reached: 10\.9\.0\.\d:\d+, for 2 s", job.finish(1).err)


def test_under_another_launcher_a_rank_that_only_waits_gives_up_a_silent_peer(lam):
    hosts = lam.hosts(2)
    job = start_under_mpich(lam, hosts, "idle", env={"LAM_MPI_SSI_boot_patience": 2})
    job.read_until("ready")
    block(hosts)
    assert "cannot be reached" in job.finish(None).err


def test_under_another_launcher_a_firewall_that_rejects_for_a_while_is_no_death(lam):
    hosts = lam.hosts(2)
    job = start_under_mpich(lam, hosts, "last_send")
    job.read_until("ready")
    block(hosts, "reject")
    reset(hosts)
    job.write("\n")
    time.sleep(3.5)  # A closed port would be believed after a second.
    unblock(hosts)
    assert "received" in job.finish().out


def test_under_another_launcher_messages_are_not_dropped_without_a_word(lam):
    hosts = lam.hosts(2)
    job = start_under_mpich(lam, hosts, "last_send")
    job.read_until("ready")
    block(hosts, "reject with tcp reset")  # This looks like a closed port.
    job.write("\n")
    job.read_until("may lack messages", job.child.stderr.fileno())
    job.send_signal(signal.SIGTERM)
    job.finish(None)


def test_a_stopped_peer_is_waited_for_beyond_the_patience(lam):
    hosts = lam.hosts(2)
    lam.boot(hosts.schema(), "-ssi", "boot_patience", 2)
    job = start(lam, "last_send")
    job.read_until("ready")
    receiver, = set(lam.processes("links")) & set(hosts.pids(hosts[1].space))
    lam.run("kill", f"-{signal.SIGSTOP}", receiver)
    reset(hosts)
    job.write("\n")
    job.read_until("It may be stopped", job.child.stderr.fileno())
    lam.run("kill", f"-{signal.SIGCONT}", receiver)
    assert "received" in job.finish().out


@unsanitized("it measures memory")
def test_what_is_kept_for_resending_is_bounded(lam, hosts):
    job = start(lam, "flood")
    job.read_until("ready\n")
    block(hosts, "reject with tcp reset")
    job.write("\n")
    job.read_until("half\n")
    unblock(hosts)
    assert int(job.finish().out) < 8 << 10


def altered(stream, record):
    at = random.randrange(4, len(record))
    stream.write(record[:at] + bytes([record[at] ^ 1]) + record[at + 1:])


def replayed(stream, record):
    stream.write(record + record)


def reordered(stream, record):
    while len(record) < 60 << 10:  # Another record is sure to follow a long one.
        stream.write(record)
        record = stream.read_record()
    stream.write(stream.read_record() + record)


@pytest.mark.parametrize("flags", [[], CHACHA], ids=["aes", "chacha"])
def test_altered_replayed_and_reordered_records_are_never_delivered(lam, hosts, flags):
    choose = random.Random(2)
    faults = itertools.cycle([altered, replayed, reordered])

    def tamper(stream):
        stream.copy(HELLO_BYTES)
        for _ in range(choose.randrange(60)):
            stream.write(stream.read_record())
        next(faults)(stream, stream.read_record())

    with Relay(hosts, first(60, tamper)) as relay:
        job = start(lam, "traffic", *flags)
        assert "changed on its way" in run_traffic_until(job, lambda: relay.connections > 30).err


def test_an_altered_or_replayed_hello_is_refused(lam, hosts):
    hellos = []

    def tamper(stream):
        hello = stream.read(HELLO_BYTES)
        hellos.append(hello)
        if len(hellos) in (3, 5, 7):
            stream.write(hellos[0])
        elif len(hellos) in (4, 6, 8):
            altered(stream, hello)
        else:
            stream.write(hello)
        if len(hellos) <= 8:
            stream.copy(1000)
            raise Reset

    with Relay(hosts, tamper):
        run_traffic_until(start(lam, "traffic"), lambda: len(hellos) > 8)
    assert len({hello[OFFER] for hello in hellos}) == len(hellos)  # Every key is fresh.


def test_a_peer_of_another_release_is_named_as_that(lam):
    hosts = lam.hosts(2)
    lam.boot(hosts.schema(), "-ssi", "boot_patience", 2)

    def change_version(stream):
        stream.write(bytes([stream.read(1)[0] + 1]))

    with Relay(hosts, change_version):
        assert "it runs another release of Lamina" in start(lam, "traffic").finish(1).err


def test_a_last_record_that_claims_to_be_longer_does_not_hang_the_job(lam, hosts):
    lengthened = threading.Event()

    def lengthen(stream):
        stream.copy(HELLO_BYTES)
        while not lengthened.is_set():
            record = stream.read_record()
            if len(record) > 400:
                lengthened.set()
                record = record[:1] + b"\x70" + record[2:]
            stream.write(record)

    with Relay(hosts, lengthen):
        assert "received" in start(lam, "last_send").finish(input="\n").out
    assert lengthened.is_set()


def test_nothing_can_be_read_on_the_wire_unless_both_ends_trust_the_network(lam, hosts):
    wire = []

    def record(stream):
        while True:
            wire.append(data := stream.read(1 << 18, 0))
            stream.write(data)

    def is_readable(*settings):
        """Each rank turns one setting off, or none."""
        wire.clear()
        ranks = [[f"n{node}", "env", *([f"LAM_MPI_SSI_rpi_tcp_{name}=0"] if name else []),
                  program("links"), "traffic"] for node, name in enumerate(settings)]
        lam.run("mpirun", *ranks[0], ":", *ranks[1])
        assert sum(map(len, wire)) > 4 << 20
        return b"".join(wire).count(b"MARK") > 3

    with Relay(hosts, record):
        for settings in (None, None), ("aes", None), ("encrypt", None), (None, "encrypt"):
            assert not is_readable(*settings), settings
        assert is_readable("encrypt", "encrypt")


@unsanitized("the leak check cannot run under strace")
def test_ranks_on_one_host_of_several_stay_plain(lam, hosts):
    trace = lam.work / "trace"
    lam.run("mpirun", "-ssi", "rpi", "tcp", "n0", installed("strace"), "-fqq", "-o", trace, "-s",
            100, "-e", "trace=sendto", program("links"), "last_send", ":",
            "n0", program("links"), "last_send", input="\n")
    assert "MARK" in trace.read_text()
