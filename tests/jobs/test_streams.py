"""Standard input and output through mpirun."""
import hashlib
import os
import pty
import random
import sys

import pytest

from harness import program


@pytest.fixture(params=["one host", "far host"])
def far(request, lam):
    """A location for ranks: on mpirun's host, or on another."""
    if request.param == "one host":
        return "n0"
    lam.boot(lam.hosts(2).schema())
    return "n1"


def test_long_lines_stay_whole_and_in_order(lam, far):
    script = lam.write("talk.py", """
import os
for number in range(100):
    line = f"{os.environ['LAMRANK']} {number} {os.environ['LAMRANK'] * 20000}\\n".encode()
    os.write(1, line[:7000])
    os.write(1, line[7000:])
""")
    lines = lam.run("mpirun", "n0", far, "-np", 4, sys.executable, "-S", script).lines
    for rank in "0123":
        own = [line for line in lines if line.startswith(rank)]
        assert own == [f"{rank} {number} {rank * 20000}" for number in range(100)]


def test_output_and_errors_stay_apart_and_unchanged(lam, far):
    result = lam.run("mpirun", far, "sh", "-c", r"printf 'a\0\377\r\nb'; printf oops >&2")
    assert (result.out, result.err) == ("a\0\udcff\r\nb", "oops")


@pytest.mark.parametrize("source", ["file", "pipe"])
def test_rank_0_gets_each_byte_of_a_large_input_once(lam, far, source):
    data = random.Random(1).randbytes(8 << 20)
    command = ["mpirun", far, "-np", 3, "sh", "-c", "echo $LAMRANK $(dd bs=509 status=none|md5sum)"]
    with lam.write("input", data).open() as file:
        result = lam.run(*command, **({"stdin": file} if source == "file" else {"input": data}))
    assert sorted(result.lines) == [f"{rank} {hashlib.md5(seen).hexdigest()} -"
                                    for rank, seen in enumerate([data, b"", b""])]


def test_a_job_need_not_read_its_input(lam):
    assert lam.run("sh", "-c", "yes | mpirun -np 2 echo done").lines == ["done", "done"]


def test_a_closed_pipe_ends_the_job(lam):
    assert lam.run("sh", "-c", "mpirun -np 2 yes | head -n 1").out == "y\n"


def test_lost_output_is_a_failure(lam):
    assert "No space" in lam.refuse("sh", "-c", "mpirun -np 1 echo result >/dev/full")


def test_an_input_that_cannot_be_read_is_named(lam):
    assert "cannot be read: Is a directory" in lam.run("sh", "-c", "mpirun -np 1 cat <.").err
    assert lam.run("sh", "-c", "mpirun -np 1 cat 0>/dev/null").err == ""  # As under nohup.


def test_mpirun_works_with_its_input_closed(lam):
    assert lam.run("sh", "-c", "mpirun -np 1 sh -c 'cat; echo end' <&-").out == "end\n"


def test_a_prompt_shows_before_the_answer_in_a_pipe(lam, far):
    job = lam.start("mpirun", far, program("prompt"))
    job.write("\n")
    job.read_until("Name: ")
    assert job.finish(input="Ann\n").out == "Hello, Ann\n"


def test_on_a_terminal_lines_and_prompts_show_at_once(lam, far):
    user, terminal = pty.openpty()
    job = lam.start("setsid", "--wait", "--ctty", "mpirun", far, program("prompt"),
                    stdin=terminal, stdout=terminal)
    assert job.read_until("\n", user) == "Welcome\r\n"
    os.write(user, b"\n")
    job.read_until("Name: ", user)
    os.write(user, b"Ann\n")
    job.read_until("Hello, Ann\r\n", user)
    job.finish()
    os.close(user)
    os.close(terminal)


def test_an_unfinished_line_is_ended_once_before_mpiruns_own_messages(lam):
    result = lam.run("mpirun", "-np", 1, "--profile", "sh", "-c", "printf half >&2; exit 3",
                     status=3)
    assert result.err.startswith("half\nmpirun: ") and "\n\n" not in result.err
