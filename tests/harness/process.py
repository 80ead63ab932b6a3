"""A running command, whose output a test can wait for."""
import os
import select
import shlex
import subprocess
import time
from dataclasses import dataclass

import pytest

FAILURE = "any status but 0"


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return self.out.splitlines()


def text(data):
    return (data or b"").decode(errors="surrogateescape")


class Process:
    def __init__(self, sandbox, command, **options):
        self.sandbox = sandbox
        self.command = shlex.join(command)
        self.unread = b""
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.child = subprocess.Popen(command, bufsize=0, start_new_session=True,
                                      **{**pipes, **options})
        self.pid = self.child.pid

    def write(self, words):
        self.child.stdin.write(words.encode())

    def send_signal(self, number):
        self.child.send_signal(number)

    def read_until(self, words, descriptor=None):
        """Consume standard output up to and including `words`, and return it."""
        descriptor = self.child.stdout.fileno() if descriptor is None else descriptor
        while words.encode() not in self.unread:
            if not select.select([descriptor], [], [], self.sandbox.seconds_left())[0]:
                self.overdue(self.unread, b"")
            data = os.read(descriptor, 65536)
            if not data:
                pytest.fail(f"{self.command} never printed {words!r}: {self.finish(None)}")
            self.unread += data
        before, found, self.unread = self.unread.partition(words.encode())
        return text(before + found)

    def read_line(self):
        return self.read_until("\n")[:-1]

    def finish(self, status=0, input=None):
        """Wait for the end, and check the status: a number, FAILURE, or None for any."""
        data = input.encode() if isinstance(input, str) else input
        try:
            out, err = self.child.communicate(data, self.sandbox.seconds_left())
        except subprocess.TimeoutExpired as expired:
            self.overdue(expired.stdout, expired.stderr)
        result = Result(self.child.returncode, text(self.unread + (out or b"")), text(err))
        if not (result.status != 0 if status is FAILURE else status in (None, result.status)):
            pytest.fail(f"{self.command}\nended with status {result.status}; expected {status}\n"
                        f"{result.out[-4000:]}{result.err[-4000:]}", pytrace=False)
        return result

    def overdue(self, out, err):
        report = f"{self.command}\nmissed the deadline\n{text(out)[-4000:]}{text(err)[-4000:]}"
        if not self.sandbox.overdue:
            self.sandbox.overdue = True
            self.sandbox.deadline = time.monotonic() + 10
            for command in "mpitask", "mpimsg":
                report += f"\n{self.sandbox.run(command, status=None).out[:4000]}"
        pytest.fail(report, pytrace=False)

    def close(self):
        self.child.kill()
        self.child.wait()
        for stream in filter(None, [self.child.stdin, self.child.stdout, self.child.stderr]):
            stream.close()
