"""Which CPUs ranks may run on. tests/unit/shares.c covers larger machines than this one."""
import os

import pytest

CPUS = sorted(os.sched_getaffinity(0))[:2]
SHOW = ["sh", "-c", "echo $LAMRANK $(grep Cpus_allowed_list /proc/self/status); read line; true"]
pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="it takes two CPUs")


@pytest.fixture
def alone(lam):
    """Claims on CPUs belong to a network namespace, so in a host no other test's job has any."""
    lam.hosts(1)
    lam.boot()


def start(lam, ranks, cpus=CPUS):
    """Start a job that stays, and return it with the CPUs of each rank."""
    job = lam.start("taskset", "-c", ",".join(map(str, cpus)), "mpirun", "-np", ranks, *SHOW)
    rows = sorted(job.read_line().split() for _ in range(ranks))
    return job, [sorted(map(int, row[2].replace("-", ",").split(","))) for row in rows]


@pytest.mark.parametrize("ranks, cpus, expected", [
    (1, CPUS, [CPUS]), (2, CPUS, [CPUS[:1], CPUS[1:]]), (3, CPUS, [CPUS] * 3),
    (2, CPUS[1:], [CPUS[1:]] * 2)])
def test_ranks_that_fit_share_mpiruns_cpus_equally(lam, alone, ranks, cpus, expected):
    job, placed = start(lam, ranks, cpus)
    assert placed == expected
    job.finish()


def test_a_second_job_is_not_piled_onto_the_firsts_cpus(lam, alone):
    first, _ = start(lam, 2)
    second, placed = start(lam, 2)
    assert placed == [CPUS] * 2
    first.finish()
    third, placed = start(lam, 2)
    assert placed == [CPUS[:1], CPUS[1:]]
    second.finish()
    third.finish()
