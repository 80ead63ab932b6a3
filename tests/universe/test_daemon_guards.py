"""What the test's own daemon does with connections that lack the key or break the protocol."""
import os
import socket
import struct
import sys

import pytest

from harness import BUILD
from harness.daemons import daemon_pid, node_ids, probe, start_waiting
from harness.sanitizers import SANITIZER

VERSION = 4
LITTLE_ENDIAN = sys.byteorder == "little"


def greeting(version=VERSION, little_endian=LITTLE_ENDIAN, word_bytes=8):
    return b"lamd\0" + bytes([version, little_endian, word_bytes])


def frame(kind, body=b""):
    return struct.pack("II", len(body), kind) + body


def connect(lam, tmp=None):
    [path] = (tmp or lam.tmp).glob("*/*/socket")
    directory = os.open(path.parent, os.O_PATH)
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(lam.seconds_left())
    client.connect(f"/proc/self/fd/{directory}/socket")
    os.close(directory)
    return client


def exchange(lam, data):
    """Send, and return all that comes until the daemon closes."""
    with connect(lam) as client:
        client.sendall(data)
        return client.makefile("rb").read()


MISMATCHES = [
    (greeting(version=200), "version 200"),
    (greeting(little_endian=not LITTLE_ENDIAN), "byte order"),
    (greeting(word_bytes=4), "32-bit"),
]


@pytest.mark.parametrize("theirs, cause", MISMATCHES, ids=["version", "order", "word"])
def test_another_version_or_machine_is_refused_with_the_reason(lam, theirs, cause):
    lam.boot()
    assert cause.encode() in exchange(lam, theirs)
    assert cause in lam.run(BUILD / "bin/lamd", "--boot", input=theirs, status=1).out
    assert node_ids(lam) == ["n0"]


def test_a_message_past_the_size_limit_closes_the_connection_at_once(lam):
    lam.boot()
    assert exchange(lam, greeting() + struct.pack("II", (16 << 20) + 1, 2)) == b""
    assert node_ids(lam) == ["n0"]


def test_malformed_requests_do_the_daemon_no_harm(lam):
    lam.boot()
    halt, ask, listen, leave = 4, 3, 5, 7
    bodies = [b"", b"\xff" * 7, b"\xff" * 64, b"\x7f" * 64, struct.pack("8q", *[1] * 8)]
    requests = [frame(kind, body) for kind in range(40) if kind != halt for body in bodies]
    requests += [frame(ask, struct.pack("qq", service, 0) + body)
                 for service in range(-1, 20) if service not in (listen, leave) for body in bodies]
    for request in requests:
        with connect(lam) as client:
            client.sendall(greeting() + request)
    assert lam.run("mpirun", "-np", 1, "echo", "well").out == "well\n"


STRAYS = """
import os, socket, struct, sys
port, greeting = int(sys.argv[1]), bytes.fromhex(sys.argv[2])

def send(data):
    stray = socket.create_connection(("127.0.0.1", port))
    stray.sendall(data)
    return stray

for data in (b"GET / HTTP/1.0\\r\\n\\r\\n",
             greeting + os.urandom(32) + struct.pack("II", 24, 30) + os.urandom(40),
             greeting + os.urandom(32) + struct.pack("II", 1 << 20, 30)):
    answer = send(data).makefile("rb").read()
    assert answer[:8] == greeting and len(answer) == 40, answer
send(b"").close()
silent = [send(b"") for _ in range(400)]
assert len(silent[0].makefile("rb").read()) <= 40
print("holding", flush=True)
sys.stdin.read()
"""


def test_strays_without_the_key_are_dropped_and_stall_nothing(lam):
    hosts = lam.hosts(2)
    lam.boot(hosts.schema(), "-ssi", "boot_ports", "50000")
    job = start_waiting(lam, ["n0", "n1"], "say", "done")
    strays = lam.start(sys.executable, "-c", STRAYS, 50000, greeting().hex())
    strays.read_until("holding\n")
    assert len(os.listdir(f"/proc/{daemon_pid(hosts[0].tmp)}/fd")) < 300
    assert len(job.finish(input="\n").lines) == 2
    strays.finish()


def test_a_session_directory_that_others_can_use_is_refused(lam):
    lam.boot()
    [directory] = lam.tmp.iterdir()
    directory.chmod(0o755)
    for command in ["lamboot"], ["mpirun", "-np", 1, "true"]:
        assert str(directory) in lam.refuse(*command)
    directory.chmod(0o700)


def test_too_low_a_file_limit_is_named(lam):
    message = lam.refuse("sh", "-c", "ulimit -n 100; mpirun -np 50 true")
    assert "50 ranks" in message and "ulimit -Hn" in message


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_another_launchers_copies_do_not_run_as_worlds_of_one(lam, variable):
    assert f"{variable}=4" in lam.refuse(probe(), env={variable: 4})
    assert lam.run("mpirun", "-np", 2, probe(), env={variable: 4}).err == ""


def test_many_jobs_leave_the_daemon_as_it_was(lam):
    def usage():
        lam.run("sh", "-ec", f"for i in $(seq 150); do mpirun -np 2 {probe()} meet; done")
        pid = daemon_pid(lam.tmp)
        lam.run("lamnodes")
        with open(f"/proc/{pid}/maps") as maps:
            return len(os.listdir(f"/proc/{pid}/fd")), len(maps.readlines())

    lam.boot()
    (files, maps), (later_files, later_maps) = usage(), usage()
    assert abs(later_files - files) <= 1
    assert later_maps <= maps + 4 or SANITIZER  # Its allocator maps more as it goes.


def test_the_key_cannot_be_read_from_the_remote_shells_streams(lam):
    hosts = lam.hosts(2)
    agent = lam.write("agent", f"""#!/bin/bash
        exec {hosts.agent} "$@" < <(tee {lam.work}/input) > >(tee {lam.work}/output)
        """, 0o755)
    lam.boot(hosts.schema(), env={"LAMRSH": agent})
    get_boot_config = 6
    with connect(lam, hosts[1].tmp) as client:
        client.sendall(greeting() + frame(get_boot_config))
        key = client.makefile("rb").read(48)[16:]  # After the header and the action.
    heard = (lam.work / "input").read_bytes() + (lam.work / "output").read_bytes()
    assert len(set(key)) > 16 and b"node1" in heard and b"done" in heard
    assert key not in heard and key.hex().encode() not in heard


@pytest.mark.parametrize("change, complaint", [
    ("s/offer .*/offer 09/", "request for the universe's key is malformed"),
    (f"s/offer .*/offer {'09' * 32}/", "did not arrive intact"),
    ("/offer/p", "asked for once too often")], ids=["malformed", "replaced", "repeated"])
def test_a_request_for_the_key_that_was_changed_on_its_way_fails_the_boot(lam, change, complaint):
    hosts = lam.hosts(2)
    agent = lam.write("agent", f"""#!/bin/bash
        exec {hosts.agent} "$@" > >(sed -u '{change}')
        """, 0o755)
    schema = lam.write("hosts", hosts.schema())
    assert complaint in lam.refuse("lamboot", schema, env={"LAMRSH": agent})
