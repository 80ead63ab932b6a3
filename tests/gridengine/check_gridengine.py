"""Lamina under a real Grid Engine. `make check-gridengine` runs these; `make check` does not."""
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

from gridengine.bed import PROGRAMS, GridEngine
from harness import BUILD, program
from harness.launchers import census_of

pytestmark = pytest.mark.deadline(120)
HOSTS = ["ash", "elm", "oak"]
TIGHT = ["-pe", "tight", 3]  # One slot on each host, so a second daemon there would be refused.


@pytest.fixture
def grid(lam):
    """Three hosts with two slots each. A job has no key for ssh unless it is given LAMRSH."""
    lam.hosts(*HOSTS)
    root = Path(tempfile.mkdtemp(prefix="lamina-gridengine-"))
    bed = GridEngine(lam, root)
    try:
        bed.start(slots=2)
        yield bed
    finally:
        bed.stop()
        shutil.rmtree(root, ignore_errors=True)


@pytest.mark.parametrize("setting", ["", f"LAMRSH='{PROGRAMS}/qrsh -inherit'"], ids=["", "LAMRSH"])
def test_mpirun_needs_no_hostfile_and_no_ssh(grid, setting):
    job = grid.submit(f"{setting} mpirun -ssi boot_fanout 1 {program('launched')} census", *TIGHT)
    lines = sorted(grid.finish(job))
    hosts = [line.split()[2] for line in lines]  # Their order is Grid Engine's choice.
    assert sorted(hosts) == HOSTS and lines == census_of(hosts)


def test_each_rank_has_its_hosts_tmpdir_and_is_counted_to_the_job(lam, grid):
    report = lam.write("report", '#!/bin/sh -e\ntouch "${TMPDIR:?}/file"\n'
                       'echo $(hostname) $TMPDIR $TMP $(id -G | grep -c 654)\n', 0o755)
    job = grid.submit(f"lamboot -H; tping -c 2 N >/dev/null; lamexec N {report}", *TIGHT)
    assert sorted(grid.finish(job)) == [
        f"{host.name} {host.tmp}/{job}.1.all.q {host.tmp}/{job}.1.all.q 1" for host in grid.hosts]


def test_one_boot_follows_another_at_once(grid):
    job = grid.submit("recon >/dev/null; lamexec N hostname; lamexec N hostname\n"
                      "lamboot -H; lamboot -H; lamhalt; lamexec N hostname", *TIGHT)
    assert sorted(grid.finish(job)) == sorted(3 * HOSTS)


def test_a_prefix_stays_one_word(lam, grid):
    prefix = lam.work / "it's $here"
    prefix.symlink_to(BUILD)
    job = grid.submit(f"lamboot -H -prefix {shlex.quote(str(prefix))}; lamexec N hostname", *TIGHT)
    assert sorted(grid.finish(job)) == HOSTS


def test_ssh_serves_where_the_site_forbids_qrsh(lam, grid):
    ssh = lam.write("tools/ssh", f'#!/bin/sh\nexec /usr/bin/{lam.cluster.agent} "$@"\n', 0o755)
    job = grid.submit(f"PATH={ssh.parent}:$PATH; lamboot -H; lamexec N hostname", "-pe", "loose", 3)
    assert sorted(grid.finish(job)) == HOSTS


# sysv makes semaphore sets, which a killed job would leave behind.
@pytest.mark.parametrize("starter", ["mpirun", "lamboot; mpirun"])
def test_qdel_leaves_nothing(lam, grid, starter):
    job = grid.submit(f"export LAM_MPI_SSI_rpi=sysv; {starter} {program('launched')} hold",
                      "-pe", "tight", 6)
    grid.await_ranks(job, 6)
    assert lam.ipc_objects()
    grid.run("qdel", job)
    grid.finish(job, scripts=0)


@pytest.mark.parametrize("slots", [1, 3])
def test_what_a_script_leaves_running_ends_with_it(grid, slots):
    grid.finish(grid.submit("lamboot; lamexec -nw N sleep 1000", "-pe", "tight", slots))


def test_each_element_of_an_array_has_its_own_universe(lam, grid):
    job = grid.submit(f"""
        export LAM_MPI_SESSION_PREFIX={lam.tmp}
        await() {{ until [ -e $1 ]; do sleep 0.1; done; }}
        if [ $SGE_TASK_ID = 1 ]; then
            lamboot -H; touch booted; await halted; lamexec N hostname
        else
            await booted; lamboot -H; lamhalt; touch halted
        fi""", "-t", "1-2", *TIGHT)
    assert sorted(grid.finish(job, scripts=2)) == HOSTS
