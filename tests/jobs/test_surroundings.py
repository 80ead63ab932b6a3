"""Machines as users find them: containers, plain accounts, odd names and stray connections."""
import os
import shutil
import socket
import struct
import sys

import pytest

from harness import BUILD, ROOT, program
from harness.jobs import start_ring

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def test_names_that_differ_only_after_the_first_dot_are_two_nodes(lam):
    lam.hosts("node.east", "node.west")
    lam.boot("node.east cpu=1\nnode.west cpu=2\n")
    assert sorted(lam.run("mpirun", "C", "hostname").lines) == [
        "node.east", "node.west", "node.west"]


def test_a_program_runs_alone_with_nothing_but_the_library(lam):
    shutil.copy(BUILD / "lib/libmpi_abi.so.1", lam.work)
    env = {"LD_LIBRARY_PATH": lam.work, "PATH": "/absent", "HOME": None}
    assert "rank 0 of 1" in lam.run(program("examples/hello"), env=env).out


def test_a_library_that_meets_another_releases_daemon_stops_with_the_versions(lam):
    session = lam.work / "private/session"
    session.mkdir(parents=True)
    session.parent.chmod(0o700)
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.settimeout(lam.seconds_left())
        daemon.bind(str(session / "socket"))
        daemon.listen()
        env = {"LAM_JOB_SESSION": session, "LAM_JOB_ID": 1, "LAMRANK": 0, "LAMWORLD": 2}
        rank = lam.start(program("examples/hello"), env=env)
        # What a daemon of any release says to a greeting of another: a refusal, with a text.
        reason = b"protocol version 1, not 2\0"
        body = struct.pack("q", len(reason)) + reason
        with daemon.accept()[0] as link:
            link.sendall(struct.pack("II", len(body), 1) + body)
            daemon.close()
            result = rank.finish(None)
    assert result.status > 0 and "protocol version 1, not 2" in result.err and result.out == ""


@pytest.mark.parametrize("rpi, limit, value, name", [
    ("usysv", "shmmax", "4096", "kernel.shmmax"),
    ("usysv", "shmall", "1", "kernel.shmall"),
    ("sysv", "sem", "1 1 32 1", "kernel.sem"),
])
def test_a_system_v_limit_is_worked_round_or_named(lam, rpi, limit, value, name):
    lam.limit_ipc(limit, value)
    heat = [program("examples/heat"), 32, 10]
    assert lam.run("mpirun", "-np", 4, *heat).out == lam.run(*heat).out
    assert name in lam.refuse("mpirun", "-np", 4, "-ssi", "rpi", rpi, *heat)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_a_plain_user_has_a_universe_of_their_own(lam):
    lam.run(ROOT / "make/install-tree", BUILD, "site")
    shutil.copy(program("examples/hello"), lam.work)
    lam.env.update(PATH=f"{lam.work}/site/bin:/usr/bin:/bin", LD_LIBRARY_PATH=lam.work / "site/lib")
    for directory in lam.root, lam.work, lam.tmp:
        directory.chmod(0o1777)
    lam.boot("localhost cpu=5")
    assert "no universe" in lam.refuse(*NOBODY, "lamhalt")
    assert len(lam.run(*NOBODY, "mpirun", "-np", 3, "-ssi", "rpi", "sysv", "./hello").lines) == 3
    assert lam.run(*NOBODY, "mpirun", "-np", 1, "id", "-u").out == "65534\n"
    assert "localhost:5" in lam.run("lamnodes").out


STRAYS = """
import socket, sys
held = []
for port in map(int, sys.argv[1:]):
    for junk in None, b"", b"GET / HTTP/1.0\\r\\n\\r\\n", bytes(4096), b"\\xff" * 4096:
        stray = socket.create_connection(("127.0.0.1", port))
        if junk is None:
            stray.close()
        else:
            stray.sendall(junk)
            held.append(stray)
print("holding", flush=True)
sys.stdin.read()
"""


def test_strays_on_the_ranks_ports_do_not_disturb_the_job(lam):
    [host] = lam.hosts(1).hosts  # The only listeners in there are the job's own, and its sshd.
    job, _ = start_ring(lam, 5, "-ssi", "rpi", "tcp")
    listeners = [row.split()[3] for row in host.space.shell("ss -Hltn sport != 22").splitlines()]
    assert len(listeners) == 5 and all(each.startswith("127.0.0.1:") for each in listeners)
    strays = lam.start(sys.executable, "-c", STRAYS, *(each.split(":")[1] for each in listeners))
    strays.read_until("holding\n")
    assert job.finish().err == ""
    strays.finish()
