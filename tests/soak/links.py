"""The workload of an imperfect network: tests/programs/unbroken.c, while connections are reset and
hosts are cut off. Nothing dies, so the job must end as if nothing had happened."""
import time

from harness import program

# Past this, daemons and ranks drop their connections and name the host.
LONG_OUTAGE_SECONDS = 7


def outage(this):
    this.hosts.partition(this.random.choice(this.hosts.hosts))
    this.pause(0.3)
    if this.random.random() < 0.4:
        this.reset()  # The other ends do not hear of it.
    if this.seed >= 24 and this.random.random() < 0.02:  # The rounds of make check stay short.
        time.sleep(LONG_OUTAGE_SECONDS)
    this.hosts.heal()


def run(this):
    chance = this.random
    ranks = chance.randint(3, 6)
    job = this.start("-np", ranks, program("unbroken"), this.seed)
    blows = chance.randint(1, 5)
    stop_after = chance.choice([blows, blows - 1])  # The last may meet MPI_Finalize.
    for blow in range(blows):
        if blow == stop_after:
            (this.directory / "stop").touch()
        this.pause(0.2 if blow == 0 else 0.05)
        if chance.random() < 0.25:
            outage(this)
        else:
            this.reset()
    (this.directory / "stop").touch()

    result = job.finish()
    assert all(" answer" in line for line in result.err.splitlines()), result.err
    steps = len(result.lines) // ranks - 1
    for rank in range(ranks):
        own = [line for line in result.lines if line.startswith(f"{rank} ")]
        assert own == [f"{rank} {step}" for step in [*range(steps), "end"]]
