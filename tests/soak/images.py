"""The workload of images: tests/programs/unaware.c, which checks all that it gets, is saved at
random moments. Its ranks die during checkpoints and restarts, and it is moved to other layouts and
RPIs."""
import contextlib
from pathlib import Path

from harness import RPIS, program
from harness.checkpoints import STOPPED
from harness.images import MOVABLE_SCENARIOS, check_steps

RANKS = 4


def ranks_of(this):
    """A rank that is being saved has a child of the same name, which holds its threads."""
    found, ranks = this.lam.processes("unaware"), []
    for pid in sorted(found):
        with contextlib.suppress(OSError):
            if int(Path(f"/proc/{pid}/stat").read_text().split()[3]) not in found:
                ranks.append(pid)
    return ranks


def move(this, job, may_split):
    """Return the new mpirun, and what the old one has said."""
    if this.lam.run("lamcheckpoint", "--stop", status=None).status != 0:
        return job, ""  # It is between two runs.
    said = job.finish(STOPPED).err
    nodes = [this.random.randrange(3 if this.hosts else 1) for _ in range(RANKS)]
    if not may_split:
        nodes = [nodes[rank - rank % 2] for rank in range(RANKS)]
    places = ["-host", ",".join(this.hosts[node].name for node in nodes)] if this.hosts else []
    return this.lam.start("lamrestart", *places, "-ssi", "rpi", this.random.choice(RPIS), "saved",
                          cwd=this.directory), said


def run(this):
    chance = this.random
    scenarios = chance.sample([*MOVABLE_SCENARIOS, "shared"], chance.randint(1, 3))
    job = this.start("-np", RANKS, "--checkpoint-dir", "saved", "--restarts", 10,
                     "--checkpoint-every", chance.choice([0.05, 0.2]),
                     program("unaware"), ",".join(scenarios))
    this.lam.until(lambda: list(this.directory.glob("saved/checkpoint-*")), "a checkpoint")
    said = ""
    for _ in range(chance.randint(1, 4)):
        this.pause(0.3)
        this.maybe_reset()
        ranks = this.lam.until(lambda: ranks_of(this) or job.child.poll() is not None, "ranks")
        assert ranks is not True, job.finish(None)
        if chance.random() < 0.5:
            job, more = move(this, job, "shared" not in scenarios)
            said += more
        else:
            this.kill(chance.choice(ranks))

    (this.directory / "finish").touch()
    result = job.finish()
    said += result.err
    assert "done" in result.lines, said
    check_steps(this.directory)
    assert not any(word in said for word in ("failed:", "deadlock", "is refused", "cannot")), said
    assert said.count("killed by") == said.count("killed by signal 9"), said
    assert not list(this.directory.glob("saved/partial-*"))
