"""Made-up hosts for tests and benchmarks: namespaces on one bridge, each with a real sshd.

    switch:  br0 ── port0 ═══ eth0  node0  10.9.0.1  fd09::1
                 └─ port1 ═══ eth0  node1  10.9.0.2  fd09::2

No namespace has a name or a route out. Each lasts as long as the processes in it. A host has its
own network, host name, /etc/hosts, HOME and TMPDIR; it shares the files and System V IPC.
"""
from __future__ import annotations

import contextlib
import functools
import os
import shlex
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Sequence

PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

# The default key exchange takes three times as long.
SSH_OPTIONS = "KexAlgorithms curve25519-sha256\n"


@functools.cache
def why_unavailable() -> str | None:
    for tool in "sshd", "ssh", "ip", "unshare", "nsenter":
        if not shutil.which(tool, path=PATH):
            return f"{tool} is not installed"
    probe = "unshare --net --uts --mount ip link add br0 type bridge"
    result = subprocess.run(probe.split(), env={"PATH": PATH}, capture_output=True, text=True)
    return f"cannot make network namespaces: {result.stderr.strip()}" if result.returncode else None


class Namespace:
    """A shell holds the namespaces open until its standard input closes."""

    def __init__(self) -> None:
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--uts", "--mount", "sh", "-c", "echo; read line"],
            env={"PATH": PATH}, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout and self.holder.stdout.readline(), "unshare failed"
        self.network = os.readlink(f"/proc/{self.holder.pid}/ns/net")
        assert self.network != os.readlink("/proc/self/ns/net")

    def enter(self) -> list[str]:
        """The words that run a command inside, in the current directory."""
        return ["nsenter", f"--target={self.holder.pid}", "--net", "--uts", "--mount", "--wd=."]

    def shell(self, script: str) -> str:
        return subprocess.run([*self.enter(), "sh", "-ec", script], env={"PATH": PATH}, check=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True).stdout


@dataclass
class Host:
    name: str
    address: str
    address6: str
    port: str  # Its interface in the switch.
    directory: Path
    space: Namespace

    @property
    def tmp(self) -> Path:
        return self.directory / "tmp"

    @property
    def home(self) -> Path:
        return self.directory / "home"


def await_sshd(server: subprocess.Popen[bytes]) -> None:
    assert server.stderr
    line = server.stderr.readline()
    assert b"Server listening" in line, line
    server.stderr.close()  # sshd ignores SIGPIPE, and the rest of its log is not wanted.


class Cluster:
    def __init__(self, directory: Path, env: Mapping[str, str]) -> None:
        """`env` is set in every ssh session, beside HOME and TMPDIR."""
        self.directory = directory
        self.env = env
        self.hosts: list[Host] = []
        self.servers: list[subprocess.Popen[bytes]] = []
        self.switch = Namespace()
        self.agent = shlex.join(["ssh", "-F", f"{directory}/ssh_config"])  # For LAMRSH.

    def __getitem__(self, index: int) -> Host:
        return self.hosts[index]

    def start(self, names: Sequence[str]) -> None:
        self.write_keys()
        self.switch.shell("ip link add br0 type bridge; ip link set br0 up")
        for index, name in enumerate(names):
            self.hosts.append(Host(name, f"10.9.{index // 250}.{index % 250 + 1}",
                                   f"fd09::{index + 1:x}", f"port{index}",
                                   self.directory / f"host{index}", Namespace()))
        for host in self.hosts:
            self.furnish(host)
            self.connect(host)
            self.start_sshd(host)
        for server in self.servers:
            await_sshd(server)

    def write_keys(self) -> None:
        key = self.directory / "key"  # The user's and every host's.
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        known = self.directory / "known_hosts"
        known.write_text("* " + key.with_suffix(".pub").read_text())
        (self.directory / "ssh_config").write_text(
            f'{SSH_OPTIONS}IdentityFile "{key}"\nIdentitiesOnly yes\nIdentityAgent none\n'
            f'UserKnownHostsFile "{known}"\nBatchMode yes\n')
        (self.directory / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")

    def furnish(self, host: Host) -> None:
        host.tmp.mkdir(parents=True)
        host.home.mkdir()
        # As on a Debian machine, a host's own name stands for a loopback address.
        (host.directory / "hosts").write_text("127.0.0.1 localhost\n" + "".join(
            f"{'127.0.1.1' if other is host else other.address} {other.name}\n"
            for other in self.hosts))
        host.space.shell(f"""
            hostname {shlex.quote(host.name)}
            mount --bind {shlex.quote(f"{host.directory}/hosts")} /etc/hosts
            mount --bind {shlex.quote(f"{self.directory}/nsswitch.conf")} /etc/nsswitch.conf
            mount -t tmpfs tmpfs /run
            mkdir -m 755 /run/sshd""")

    def connect(self, host: Host) -> None:
        self.switch.shell(f"""
            ip link add {host.port} type veth peer name eth0 netns {host.space.holder.pid}
            ip link set {host.port} master br0 up""")
        host.space.shell(f"""
            ip link set lo up
            ip address add {host.address}/16 dev eth0
            ip address add {host.address6}/64 dev eth0 nodad || true
            ip link set eth0 up""")

    def start_sshd(self, host: Host, *wrapper: str) -> None:
        env = {**self.env, "HOME": str(host.home), "TMPDIR": str(host.tmp)}
        config = host.directory / "sshd_config"
        config.write_text(
            f'{SSH_OPTIONS}HostKey "{self.directory}/key"\n'
            f'AuthorizedKeysFile "{self.directory}/key.pub"\n'
            "StrictModes no\nPasswordAuthentication no\nPidFile none\nMaxStartups 1000\n"
            "SetEnv " + " ".join(f'"{name}={value}"' for name, value in env.items()) + "\n")
        sshd = shutil.which("sshd", path=PATH) or "sshd"
        self.servers.append(subprocess.Popen(
            [*host.space.enter(), *wrapper, sshd, "-D", "-e", "-f", str(config)],
            env={"PATH": PATH}, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE))

    def advance_clock(self, host: Host, seconds: int) -> None:
        """Once, and before any session: what ssh starts there gets a later monotonic clock."""
        server = self.servers[self.hosts.index(host)]
        server.kill()
        server.wait()
        self.start_sshd(host, "unshare", "--time", f"--monotonic={seconds}", "--fork")
        await_sshd(self.servers[-1])

    def schema(self, cpus: int = 1) -> str:
        return "".join(f"{host.name} cpu={cpus}\n" for host in self.hosts)

    def partition(self, host: Host) -> None:
        """Silently drop everything to and from a host, until heal()."""
        self.switch.shell(f"""nft 'add table bridge cut
            add chain bridge cut forward {{ type filter hook forward priority 0; }}
            add rule bridge cut forward iifname {host.port} drop
            add rule bridge cut forward oifname {host.port} drop'""")

    def heal(self) -> None:
        self.switch.shell("nft delete table bridge cut")

    def reset(self, host: Host, condition: str = "") -> None:
        """Reset a host's TCP connections, or those that meet a condition of ss's."""
        host.space.shell(f"ss --kill --tcp state established {condition} 2>&1")

    def pids(self, *spaces: Namespace) -> list[int]:
        """The processes inside these namespaces, all of which descend from this cluster."""
        networks = {space.network for space in spaces}
        found = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{pid}/ns/net") in networks:
                    found.append(int(pid))
        return found

    def destroy(self) -> None:
        spaces = [self.switch, *(host.space for host in self.hosts)]
        for pid in self.pids(*spaces):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for server in self.servers:
            server.wait()
        for space in spaces:
            space.holder.communicate()
