"""What a workload is given: one round's chance, its place to run, and the means to do harm."""
import contextlib
import os
import random
import shutil
import signal
import time
from pathlib import Path

from harness import RPIS
from harness.daemons import daemon_pid, node_ids


class Round:
    """Its seed decides every choice, though not where a rank is when the blow falls."""

    def __init__(self, lam, hosts, seed):
        """`hosts` is a booted cluster, or None for one node with no universe."""
        self.lam = lam
        self.hosts = hosts
        self.seed = seed
        self.random = random.Random(seed)
        self.rpi = self.random.choice(RPIS)
        self.directory = lam.work / f"round-{seed}"
        self.directory.mkdir()
        self.lost_hosts = []

    def start(self, *words):
        """Start mpirun with the round's RPI, in the round's own directory."""
        return self.lam.start("mpirun", "-ssi", "rpi", self.rpi, *words, cwd=self.directory)

    def pause(self, most_seconds):
        """Let a random time pass. Short ones are the likeliest."""
        time.sleep(most_seconds * self.random.random() ** 3)

    def kill(self, pid):
        """Kill a process of this test's, if it is still there."""
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            handle = os.pidfd_open(pid)
            try:
                if bytes(self.lam.root) in Path(f"/proc/{pid}/environ").read_bytes():
                    signal.pidfd_send_signal(handle, signal.SIGKILL)
            finally:
                os.close(handle)

    def kill_daemon(self):
        """Kill a daemon other than that of mpirun's node. Its host is back in the next round."""
        host = self.random.choice([host for host in self.hosts.hosts[1:]
                                   if host not in self.lost_hosts])
        self.lost_hosts.append(host)
        self.kill(daemon_pid(host.tmp))

    def reset(self):
        """Reset all of one host's connections, or any one of them: a rank's or a daemon's."""
        host = self.random.choice(self.hosts.hosts)
        whole, which = self.random.random() < 0.5, self.random.random()
        if whole:
            self.hosts.reset(host)
        elif rows := host.space.shell("ss --no-header --tcp --numeric state established").split():
            ends = list(zip(rows[2::4], rows[3::4]))
            here, there = (end.rpartition(":")[2] for end in ends[int(which * len(ends))])
            self.hosts.reset(host, f"sport = :{here} and dport = :{there}")

    def maybe_reset(self):
        """For a workload that kills: now and then a death meets a broken connection."""
        if self.hosts and self.random.random() < 0.2:
            self.reset()

    def leftovers(self):
        """All but the daemons and their sessions."""
        kept = ("lamd", "lam-keeper", "sshd") if self.hosts else ()
        processes = [command for command in self.lam.processes().values()
                     if not any(name in command.partition(" ")[0] for name in kept)]
        sessions = [host.tmp for host in self.lost_hosts] if self.hosts else [self.lam.tmp]
        files = [str(path) for tmp in sessions for path in tmp.iterdir()]
        return processes + self.lam.ipc_objects() + files

    def end(self):
        """Check that nothing is left, and mend the universe."""
        deadline = time.monotonic() + 10
        while (left := self.leftovers()) and time.monotonic() < deadline:
            time.sleep(0.01)
        assert not left
        shutil.rmtree(self.directory)
        if self.lost_hosts:
            remaining = len(self.hosts.hosts) - len(self.lost_hosts)
            self.lam.until(lambda: len(node_ids(self.lam)) == remaining, "the loss of the nodes")
        for host in self.lost_hosts:
            self.lam.run("lamgrow", "-cpu", 2, host.name)
