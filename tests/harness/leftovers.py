"""Finds what a test has left behind, without mistaking another test's things for it."""
import ctypes
import os
from pathlib import Path

CLONE_NEWIPC = 0x08000000


def isolate_ipc():
    """Give this thread and its children empty System V tables. Return whether that is allowed."""
    return ctypes.CDLL(None).unshare(CLONE_NEWIPC) == 0


def ipc_objects():
    """Describe each segment and semaphore set in this IPC namespace."""
    tables = {"segment": "shm", "semaphore set": "sem"}
    return [f"{what} {row.split()[1]}" for what, table in tables.items()
            for row in Path("/proc/sysvipc", table).read_text().splitlines()[1:]]


def processes(directory):
    """Map pid to command line for each live process whose environment names `directory`."""
    found = {}
    mark = os.fsencode(directory)
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if mark in Path("/proc", pid, "environ").read_bytes():
                line = Path("/proc", pid, "cmdline").read_bytes().replace(b"\0", b" ")
                if line:  # It is empty if the process has begun to end since the first read.
                    found[int(pid)] = os.fsdecode(line).strip()
        except OSError:
            pass  # It has ended, or it is another user's.
    return found
