"""Jobs that several test files start."""
from harness.sandbox import program


def start_ring(lam, ranks, *flags, forever=False, **options):
    """Start tests/programs/ring.c. Once all ranks are ready, return mpirun and their pids."""
    arguments = ["forever"] if forever else []
    job = lam.start("mpirun", "-np", ranks, *flags, program("ring"), *arguments, **options)
    ready = sorted(tuple(map(int, job.read_line().split()[1:])) for _ in range(ranks))
    return job, [pid for _, pid in ready]


def table(lam, *command, **options):
    """The rows that mpitask or mpimsg prints under its heading, each as a list of words."""
    return [line.split() for line in lam.run(*command, **options).lines[1:]]
