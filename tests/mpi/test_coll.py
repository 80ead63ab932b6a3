"""Collectives across hosts, and what the commands show of them."""
import math
import re

import pytest

from harness import program

# A rank per word. The first has consecutive ranks on each host, and the second does not.
PLACEMENTS = ["n0 n0 n0 n1 n1 n2", "n1 n0 n2 n0 n1 n0 n1"]


@pytest.mark.deadline(120)
def test_smp_gives_the_plain_results_however_the_ranks_are_placed(lam):
    lam.boot(lam.hosts(3).schema(cpus=3))
    for placement in PLACEMENTS:
        for name in ["property", "behaviour"]:
            result = lam.run("mpirun", "-ssi", "coll", "smp", *placement.split(),
                             program(f"tests/mpi/coll/{name}"))
            assert "cases passed" in result.out


def inspect_late_job(lam, launch, arguments, waiting_ranks):
    """What `mpitask -v` shows once all ranks but 0 are in the last collective."""
    job = lam.start("mpirun", *launch, program("tests/programs/late_for_collective"), *arguments)
    job.read_until("ready")
    call = "Allreduce" if "allreduce" in arguments else "Bcast"
    lam.until(lambda: lam.run("mpitask").out.count(call) == waiting_ranks)
    shown = lam.run("mpitask", "-v").out
    job.write("\n")
    job.finish(0)
    return shown


def messages_sent(shown, transport):
    return [int(count) for count in re.findall(rf" {transport}: sent \d+ bytes in (\d+)", shown)]


@pytest.mark.parametrize("module", ["basic", "tuned", "shm"])
def test_mpitask_shows_the_collective_and_not_its_messages(lam, module):
    lam.boot()
    launch = ["-np", 3, "-ssi", "coll", module, "-ssi", "coll_shm_after", 0]
    shown = inspect_late_job(lam, launch, [0], 2)
    assert len(re.findall(r"Bcast +0/0 +WORLD\* +25 +INT", shown)) == 2
    shown = inspect_late_job(lam, launch, [1, "allreduce"], 2)
    assert len(re.findall(r"Allreduce +WORLD\* +25 +INT", shown)) == 2


def test_shm_is_the_default_on_one_node_and_sends_no_messages_once_set_up(lam):
    lam.boot()
    for flags, uses_shm in [([], True), (["-ssi", "coll", "tuned"], False)]:
        shown = inspect_late_job(lam, ["-np", 3, "-ssi", "rpi", "usysv", *flags], [200], 2)
        assert (max(messages_sent(shown, "usysv")) < 100) == uses_shm


def test_smp_is_the_default_on_several_nodes_and_only_leaders_use_the_network(lam):
    lam.boot(lam.hosts(2).schema(cpus=2))
    shown = inspect_late_job(lam, ["C"], [200], 3)
    assert [count for count in messages_sent(shown, "tcp") if count > 0] == [200, 200]


def test_relay_gives_the_plain_results(lam):
    result = lam.run("mpirun", "-np", 7, "-ssi", "rpi", "tcp", "-ssi", "coll_direct", 0,
                     program("tests/mpi/coll/property"))
    assert "cases passed" in result.out


def test_short_collectives_connect_a_rank_with_few_others(lam):
    ranks = 66  # So that half of them are more than coll_direct.
    result = lam.run("mpirun", "-np", ranks, "-ssi", "rpi", "tcp", program("few_connections"))
    assert 0 < int(result.out) <= 4 * math.log2(ranks)
