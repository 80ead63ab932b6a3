"""Finds and drives the daemons of a test's universe."""
from harness.sandbox import program


def probe():
    return program("tests/probe")


def daemon_pid(tmp):
    """The daemon whose session directory is under `tmp`."""
    [lock] = tmp.glob("*/*/lock")
    return int(lock.read_text())


def node_ids(lam, **options):
    return [line.split()[0] for line in lam.run("lamnodes", **options).lines]


def start_waiting(lam, places, *steps, **options):
    """Start a probe on each of these nodes, which waits for a line of input before its `steps`."""
    job = lam.start("mpirun", *places, probe(), "say", "ready", "wait", *steps, **options)
    for _ in places:
        job.read_until("ready\n")
    return job
