"""Jobs of tests/programs/unaware.c, whose images are kept in the directory "saved"."""
import json
import platform

import pytest

from harness.checkpoints import STOPPED
from harness.sandbox import program
from harness.sanitizers import SANITIZER

HAS_IMAGES = platform.machine() == "x86_64" and not SANITIZER
needs_images = pytest.mark.skipif(not HAS_IMAGES, reason="images need x86-64, and no sanitizer")
MOVABLE_SCENARIOS = ["messages", "offers", "collectives", "windows", "files", "threads"]


def command(scenario, *flags, ranks=2):
    return ["mpirun", "-np", ranks, "--checkpoint-dir", "saved", *flags, program("unaware"),
            scenario]


def start(lam, scenario, *flags, ranks=2, **options):
    job = lam.start(*command(scenario, *flags, ranks=ranks), **options)
    job.read_until("running\n")
    return job


def tasks_of(lam):
    return json.loads(lam.run("mpitask", "--json").out)["tasks"]


def await_steps(lam, job, count=3):
    """Wait until the job has made some steps. Any restart must have cut the file back by now."""
    def steps():
        assert job.child.poll() is None, job.finish(None)
        return (lam.work / "steps").read_text().count("\n")

    goal = steps() + count
    lam.until(lambda: steps() >= goal, "more steps")


def restart(lam, *words, **options):
    """Restart a job that was stopped at its checkpoint, and wait until it runs."""
    job = lam.start("lamrestart", *words, "saved", **options)
    await_steps(lam, job)
    return job


def stop(lam, job):
    lam.run("lamcheckpoint", "--stop")
    return job.finish(STOPPED)


def check_steps(folder):
    """Each step was made once, as far as the file tells."""
    steps = (folder / "steps").read_text().split()
    assert steps == [str(step) for step in range(len(steps))]


def finish(lam, job):
    lam.write("finish", "")
    result = job.finish()
    assert "done" in result.lines and "running" not in result.lines, result
    check_steps(lam.work)
    return result
