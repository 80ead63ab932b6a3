"""A qemu guest that sees the host's files read-only, has no network card, and runs commands."""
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

    def stop(self):
        self.qemu.kill()
        self.qemu.communicate()
