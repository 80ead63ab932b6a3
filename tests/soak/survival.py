"""The workload of mpirun --ft: tests/programs/resilient.c, while its ranks and daemons die."""
import os
import select

from harness import program


def read_pids(job):
    """The ranks that have started since the last call, without waiting."""
    pids = []
    while b"\n" in job.unread or select.select([job.child.stdout], [], [], 0)[0]:
        if b"\n" not in job.unread:
            if not (data := os.read(job.child.stdout.fileno(), 65536)):
                break
            job.unread += data
        elif job.unread.startswith(b"pid "):
            pids.append(int(job.read_line().split()[1]))
        else:
            break
    return pids


def run(this):
    chance = this.random
    ranks, mode = chance.randint(3, 6), chance.choice(["shrink", "respawn"])
    job = this.start("--ft", "-np", ranks, "-ssi", "coll_shm_after", chance.choice([0, 8]),
                     program("resilient"), this.seed, ranks, mode)
    pids = [int(job.read_line().split()[1]) for _ in range(ranks)]
    # One rank is spared. With several hosts it is on mpirun's node, whose daemon lives.
    at_home = set(this.hosts.pids(this.hosts[0].space)) if this.hosts else set(pids)
    pids.remove(chance.choice(sorted(at_home.intersection(pids))))
    kills = chance.randint(1, 4)
    stop_after = chance.choice([kills, kills, kills - 1])  # The last may meet MPI_Finalize.
    for blow in range(kills):
        if blow == stop_after:
            (this.directory / "stop").touch()
        this.pause(0.1 if blow == 0 else 0.02)
        this.maybe_reset()
        pids += read_pids(job)
        if this.hosts and len(this.lost_hosts) < 2 and chance.random() < 0.15:
            this.kill_daemon()
        elif pids:
            this.kill(pids.pop(chance.choice([-1, chance.randrange(len(pids))])))
    (this.directory / "stop").touch()

    result = job.finish()
    assert "failed:" not in result.err and "deadlock" not in result.err, result.err
    # A rank that crashed would pass for one that was killed.
    assert result.err.count("killed by") == result.err.count("killed by signal 9"), result.err
    sizes = {int(line.split()[2]) for line in result.lines if line.startswith("finished")}
    assert len(sizes) == 1, result.out
    assert mode == "shrink" or sizes == {ranks}, result.out
