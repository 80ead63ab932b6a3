"""A qemu guest that sees the host's files read-only, has no network card, and runs commands."""
import contextlib
import shlex
import subprocess

import pytest

from harness import BUILD

PATH = f"PATH={shlex.quote(str(BUILD))}/bin:/usr/sbin:/usr/bin:/sbin:/bin"
END = "the command's status is "


class Guest:
    def __init__(self, console):
        """The kernel's messages go to `console`."""
        directory = BUILD / "guest"  # The script `build` has filled it.
        self.console = console
        self.qemu = subprocess.Popen(
            ["qemu-system-x86_64", "-nodefaults", "-display", "none", "-nic", "none", "-no-reboot",
             "-cpu", "max", "-m", "1024", "-kernel", directory / "kernel",
             "-initrd", directory / "initramfs",
             "-append", "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests",
             "-serial", f"file:{console}", "-serial", "stdio", "-virtfs",
             "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, errors="replace")
        self.read_until("ready")

    def read_until(self, words):
        """Returns the output before these words, and the rest of their line."""
        output = ""
        for line in self.qemu.stdout:
            before, found, after = line.partition(words)
            output += before
            if found:
                return output, after
        pytest.fail(f"the guest has ended:\n{output}{self.console.read_text()}", pytrace=False)

    def run(self, script, seconds=600):
        """Runs a shell script, which must succeed, and returns its output and errors."""
        self.qemu.stdin.write(f"timeout -k 10 {seconds} sh -ec {shlex.quote(script)} </dev/null\n"
                              f'echo "{END}$?"\n')
        self.qemu.stdin.flush()
        output, status = self.read_until(END)
        if int(status) != 0:
            pytest.fail(f"{script}\ngave status {int(status)}:\n{output}", pytrace=False)
        return output

    def run_on(self, host, *words, directory="/run", **env):
        """Runs a command on a host that the script `set-up` has made."""
        settings = [f"{name}={value}" for name, value in env.items()]
        command = f"cd {directory} && {PATH} {shlex.join(['env', *settings, *map(str, words)])}"
        return self.run(f"/run/on {host} {shlex.quote(command)}")

    def stop(self):
        self.qemu.kill()
        self.qemu.communicate()


@contextlib.contextmanager
def booted_guest(folder, set_up, *hosts):
    """A guest in which the script `set_up` has made these hosts, and a universe runs on them."""
    guest = Guest(folder / "console")
    try:
        guest.run(f"{PATH} {shlex.quote(str(set_up))}")
        guest.run(f"printf '%s\\n' {shlex.join(hosts)} >/run/schema")
        guest.run_on(hosts[0], "lamboot", "-ssi", "boot_timeout", 600, "schema", LAMRSH="/run/on")
        yield guest
    finally:
        guest.stop()
