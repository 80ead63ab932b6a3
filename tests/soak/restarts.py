"""The workload of mpirun --restarts: tests/programs/safe_points.c, which checks every message,
while its ranks, its daemons and mpirun itself die during checkpoints and restarts."""
from harness import program
from harness.checkpoints import SAVED_SCENARIOS, read_pids
from harness.daemons import daemon_pid

STEPS = 250


def ranks_of(this):
    return sorted(this.lam.processes("safe_points"))


def replace_mpirun(this, job):
    this.kill(job.pid)
    said = job.finish(None).err
    kept = ("lamd", "lam-keeper", "sshd") if this.hosts else ()
    this.lam.until(lambda: all(any(name in command.partition(" ")[0] for name in kept)
                               for command in this.lam.processes().values()), "the job's end")
    return this.lam.start("lamrestart", "saved", cwd=this.directory), said


def run(this):
    chance = this.random
    job = this.start("-np", 4, "--checkpoint-dir", "saved", "--restarts", 10,
                     "--checkpoint-every", chance.choice([0.001, 0.01]),
                     program("safe_points"), chance.choice(SAVED_SCENARIOS), STEPS)
    read_pids(job, 4)
    said = ""
    for _ in range(chance.randint(1, 4)):
        this.pause(0.2)
        this.maybe_reset()
        ranks = this.lam.until(lambda: ranks_of(this) or job.child.poll() is not None, "ranks")
        blow = chance.random()
        if ranks is True:
            break
        if blow < 0.15 and this.hosts and len(this.lost_hosts) < 2:
            this.kill_daemon()
        elif blow < 0.15 and not this.hosts:
            this.kill(daemon_pid(this.lam.tmp))
            this.lam.until(lambda: not set(ranks) & set(ranks_of(this)), "the ranks' end")
        elif blow < 0.3 and list(this.directory.glob("saved/checkpoint-*")):
            job, more = replace_mpirun(this, job)
            said += more
        else:
            this.kill(chance.choice(ranks))

    result = job.finish()
    said += result.err
    assert "done" in result.lines, said
    assert not any(word in said for word in ("failed:", "deadlock", "is refused")), said
    # A rank that crashed would pass for one that was killed.
    assert said.count("killed by") == said.count("killed by signal 9"), said
    assert len(list(this.directory.glob("saved/*"))) <= 3
    assert not list(this.directory.glob("saved/partial-*")), list(this.directory.glob("saved/*/*"))
