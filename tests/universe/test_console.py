"""lamsh."""
import json
import os
import pty
import signal

from harness import program
from harness.jobs import start_ring


def job_number(lam):
    return json.loads(lam.run("mpitask", "--jobs", "--json").out)["jobs"][0]["job"]


def states(lam):
    return {task["state"] for task in json.loads(lam.run("mpitask", "--json").out)["tasks"]}


def test_a_script_runs_each_line_and_gives_the_first_failure(lam):
    lam.write("hosts", "localhost cpu=2\n")
    lam.booted = True
    script = "boot hosts\n# A note.\n\nnodes\nrun -np 1 cat\nrun -np 1 echo 'a  $b;' '&'\nhalt\n"
    lines = lam.run("lamsh", input=script).lines
    assert any(line.startswith("n0\tlocalhost:2") for line in lines) and "a  $b; &" in lines
    assert lam.processes() == {}
    result = lam.run("lamsh", input="run -np 1 sh -c 'exit 7'\ntaks\nquit\nhelp\n", status=7)
    assert "did you mean tasks?" in result.err and result.out == ""


def test_a_job_is_run_explained_and_killed(lam):
    lam.boot()
    console = lam.start("lamsh")
    console.write(f"run --deadlock=off -np 2 {program('examples/stuck')}&\n")
    lam.until(lambda: "deadlock: " in lam.run("mpitask", "--why").out)
    job = job_number(lam)
    result = console.finish(input=f"jobs\ntasks {job}\nmessages {job}\nwhy {job}\nkill {job}\n")
    for words in f"\n{job}  2 ", "1/1 stuck", "n0,#", "but rank 1 waits for tag 7702":
        assert words in result.out
    assert "the job was killed from lamsh" in result.err


def test_a_signal_reaches_every_rank(lam):
    job, _ = start_ring(lam, 2)
    number = job_number(lam)
    lam.run("lamsh", input=f"signal {number} stop\n")
    lam.until(lambda: states(lam) == {"stopped"})
    lam.run("lamsh", input=f"signal {number} {signal.SIGCONT.value}\n")
    job.finish()


def test_the_universe_grows_and_shrinks(lam):
    hosts = lam.hosts(2)
    lam.boot(hosts[0].name)
    out = lam.run("lamsh", input=f"grow {hosts[1].name}\nnodes\nshrink n1\nnodes\n").out
    assert out.count("n0\t") == 2 and out.count("n1\t") == 1


def test_bad_lines_are_refused_with_the_cause(lam):
    lam.boot()
    for line, cause in [("kill", "usage: kill JOB"), ("kill 5", "job 5 is not running"),
                        ("kill x", "`jobs` lists"), ("signal 5 LOUD", "LOUD is no signal"),
                        ("why 5", "job 5 is not running"), ("run 'a", "quote"),
                        ("help me", "no command me")]:
        assert cause in lam.refuse("lamsh", input=line)


def test_on_a_terminal_it_completes_and_remembers(lam):
    lam.boot()
    job, _ = start_ring(lam, 2)
    for keys, expected in [("nod\tn\t\n", "n0\tlocalhost"), ("why \t\n", f"job {job_number(lam)}:"),
                           ("\x10\x10\n", "n0\tlocalhost")]:
        ours, theirs = pty.openpty()
        console = lam.start("lamsh", stdin=theirs, stdout=theirs, env={"TERM": "dumb"})
        console.read_until("lamsh> ", ours)
        os.write(ours, keys.encode())
        console.read_until(expected, ours)
        console.read_until("lamsh> ", ours)
        os.write(ours, b"\x04")
        console.finish()
        os.close(ours)
        os.close(theirs)
    job.finish()
