"""Finds other MPIs' launchers, and reads what tests/programs/launched.c prints."""
import shutil

import pytest


def installed(command):
    return shutil.which(command) or pytest.skip(f"{command} is not installed")


def hydra(lam):
    """The words that start a PMI job on a new host, oak."""
    lam.hosts("oak")  # That launcher listens on every address.
    return [installed("mpiexec.mpich"), "-launcher", "fork", "-hosts", "127.0.0.1"]


def hydra_over_ssh(lam):
    """The words that start a PMI job on the test's hosts, which -hosts must then name."""
    agent = lam.write("agent", f'#!/bin/sh\nexec {lam.cluster.agent} "$@"\n', mode=0o755)
    return [installed("mpiexec.mpich"), "-launcher", "ssh", "-launcher-exec", agent]


def open_mpirun(lam, ranks):
    """The words that start a PMIx job on a new host, oak."""
    if "missing" in lam.run("laminfo", "-parsable").out.partition("option:pmix")[2].split("\n")[0]:
        pytest.skip("Lamina was built without libpmix")
    lam.hosts("oak")  # That launcher listens on every address.
    return [installed("mpirun.openmpi"), "--allow-run-as-root", "--oversubscribe", "-n", ranks]


def census_of(hosts, appnums=None):
    """The sorted lines of a job whose ranks are on these hosts."""
    appnums = appnums or [0] * len(hosts)
    return sorted(f"{rank} {len(hosts)} {host} {hosts.count(host)} {appnums[rank]}"
                  for rank, host in enumerate(hosts))


def held_pids(job, count):
    """Wait until that many ranks hold, and return their process ids."""
    pids = []
    for _ in range(count):
        job.read_until("pid ")
        pids.append(int(job.read_line()))
    return pids
