"""Finds and drives the daemons of a test's universe."""
import os
import signal
import socket
import struct
from pathlib import Path

from harness.sandbox import program


def probe():
    return program("tests/probe")


def boot_tree(lam, count, *flags):
    """n0 has the children n1 and n2, n1 has n3 and n4, n2 has n5 and n6."""
    hosts = lam.hosts(count)
    lam.boot(hosts.schema(), "-ssi", "boot_fanout", 2, *flags)
    return hosts


def daemon_pid(tmp):
    """The daemon whose session directory is under `tmp`."""
    [path] = tmp.glob("*/*/socket")
    directory = os.open(path.parent, os.O_PATH)  # The whole path may be too long for a socket.
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(f"/proc/self/fd/{directory}/socket")
        os.close(directory)
        credentials = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    pid, _, _ = struct.unpack("3i", credentials)
    return pid


def stop(lam, pid):
    os.kill(pid, signal.SIGSTOP)
    lam.until(lambda: "T (stopped)" in Path(f"/proc/{pid}/status").read_text())


def node_ids(lam, **options):
    return [line.split()[0] for line in lam.run("lamnodes", **options).lines]


def start_waiting(lam, places, *steps, **options):
    """Start a probe on each of these nodes, which waits for a line of input before its `steps`."""
    job = lam.start("mpirun", *places, probe(), "say", "ready", "wait", *steps, **options)
    for _ in places:
        job.read_until("ready\n")
    return job
