"""Which CPUs ranks may run on. test_mapping.py covers larger machines than this one."""
import os

import pytest

from harness import BUILD

CPUS = sorted(os.sched_getaffinity(0))[:2]
SHOW = ["sh", "-c", "echo $LAMRANK $(grep Cpus_allowed_list /proc/self/status); read line; true"]
pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="it takes two CPUs")


@pytest.fixture
def alone(lam):
    """Claims on CPUs belong to a network namespace, so in a host no other test's job has any."""
    lam.hosts(1)
    lam.boot()


def start(lam, ranks, cpus=CPUS, flags=""):
    """Start a job that stays, and return it with the CPUs of each rank."""
    job = lam.start("taskset", "-c", ",".join(map(str, cpus)), "mpirun", "-np", ranks,
                    *flags.split(), *SHOW)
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


@pytest.mark.parametrize("flags, expected", [
    ("--bind-to hwthread", CPUS), ("--map-by hwthread", CPUS),
    (f"-bind-to user:{CPUS[-1]},{CPUS[0]}", CPUS[::-1]),
    ("--cpu-set 1 --bind-to none --use-hwthread-cpus", CPUS[1:] * 2)])
def test_an_explicit_binding_is_obeyed_while_another_job_has_the_cpus(lam, alone, flags, expected):
    first, _ = start(lam, 2)
    second, placed = start(lam, 2, flags=flags)
    assert placed == [[cpu] for cpu in expected]
    first.finish()
    second.finish()


def test_the_survey_is_saved_and_a_damaged_copy_is_made_anew(lam, alone):
    def bound_cpus():
        lam.boot()
        report = lam.run("taskset", "-c", f"{CPUS[0]},{CPUS[1]}", "mpirun", "-np", 2,
                         "--bind-to", "hwthread", "--report-bindings", "true").err
        return sorted(int(line.partition("is bound to CPUs ")[2]) for line in report.splitlines())

    assert bound_cpus() == CPUS
    if b"libhwloc" not in (BUILD / "bin/lamd").read_bytes():
        pytest.skip("lamd was built without hwloc")
    saved = lam.cluster[0].home / ".cache/lamina/cpus-node0"
    whole, written = saved.read_bytes(), saved.stat().st_mtime_ns
    assert bound_cpus() == CPUS and saved.stat().st_mtime_ns == written
    for damaged in whole[:-1], b"\xff" + whole[1:], b"":
        saved.write_bytes(damaged)
        assert bound_cpus() == CPUS and saved.read_bytes() == whole


def test_more_cpus_per_rank_than_there_are_is_refused(lam):
    assert "do not fit" in lam.refuse("mpirun", "-np", 2, "--cpus-per-rank", 1000, "true")


@pytest.mark.parametrize("groups, files, ranks", [
    ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000"}, 1),
    ("0::/", {"cpu.max": "150000 100000"}, 2),
    ("3:cpuset:/\n2:cpu,cpuacct:/docker/c\n0::/",
     {"cpu,cpuacct/cpu.cfs_quota_us": "100000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, 1),
    ("1:cpu:/a", {"cpu/a/cpu.cfs_quota_us": "5000", "cpu/a/cpu.cfs_period_us": "5000"}, 1),
    ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 2)])
def test_a_cgroups_quota_counts_as_the_number_of_cpus(lam, groups, files, ranks):
    if lam.run("unshare", "--mount", "true", status=None).status:
        pytest.skip("cannot make a mount namespace")
    lam.write("groups", groups + "\n")
    for name, text in files.items():
        lam.write(f"cgroup/{name}", text + "\n")
    script = f"""mount --bind cgroup /sys/fs/cgroup; mount --bind groups /proc/$$/cgroup
                 exec taskset -c {CPUS[0]},{CPUS[1]} mpirun echo rank"""
    assert lam.run("unshare", "--mount", "sh", "-ec", script).lines == ["rank"] * ranks
