"""Jobs that take checkpoints, in the directory "saved"."""
from harness.sandbox import program

STOPPED = 75
SAVED_SCENARIOS = ["sizes", "synchronous", "reordered", "buffered", "wildcards", "communicators",
                   "primed", "collectives", "windows"]


def read_pids(job, ranks, state="fresh"):
    """Wait until each rank has said that it is fresh or restored, and return their pids."""
    lines = sorted(job.read_line().split() for _ in range(ranks))
    assert [line[0] for line in lines] == [state] * ranks
    return [int(line[2]) for line in lines]


def start(lam, scenario, *flags, ranks=2, **options):
    """Start a scenario of tests/programs/safe_points.c, and wait until it runs."""
    job = lam.start("mpirun", "-np", ranks, "--checkpoint-dir", "saved", *flags,
                    program("safe_points"), scenario, **options)
    job.pids = read_pids(job, ranks)
    return job


def await_checkpoint(lam, number=1):
    lam.until(lambda: any(int(path.name[11:]) >= number
                          for path in lam.work.glob("saved/checkpoint-*")), "a checkpoint")


def stop(lam, job, **options):
    lam.run("lamcheckpoint", "--stop", **options)
    return job.finish(STOPPED)


def resume(lam, *words, **options):
    """Restart the job, and see it through. Return what lamrestart has said."""
    result = lam.run("lamrestart", *words, "saved", **options)
    assert "restored" in result.out and "fresh" not in result.out and "done" in result.lines
    return result.err


def listing(lam):
    return sorted(path.name for path in (lam.work / "saved").iterdir())
