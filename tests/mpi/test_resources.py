"""What ranks cost while they wait. bench/resources prints the figures."""
import pytest

from harness import RPIS, program
from harness.sanitizers import unsanitized


def footprint(lam, what, ranks, rpi):
    return lam.start("mpirun", "-np", ranks, "-ssi", "rpi", rpi, program("bench/footprint"), what)


def test_waiting_ranks_use_almost_no_cpu(lam):
    jobs = {(rpi, ranks): footprint(lam, "idle", ranks, rpi) for rpi in RPIS for ranks in (2, 4)}
    percent = {key: float(job.finish().out) for key, job in jobs.items()}
    assert max(percent.values()) < 2, percent


@unsanitized("it measures memory")
@pytest.mark.parametrize("rpi", RPIS)
def test_an_idle_rank_has_under_4_mib_of_private_memory(lam, rpi):
    assert 0 < float(footprint(lam, "private", 16, rpi).finish().out) < 4096


def test_64_ranks_in_an_all_to_all_share_under_128_mib(lam):
    if not lam.owns_ipc:
        pytest.skip("without an IPC namespace, other jobs' segments would count")
    assert 0 < float(footprint(lam, "shared", 64, "usysv").finish().out) < 128 * 1024
