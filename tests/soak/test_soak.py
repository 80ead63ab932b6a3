"""Kills ranks and daemons, resets connections and cuts off hosts at random moments, and looks for
hangs, wrong answers and leftovers.

`make soak` runs many rounds. SOAK_ROUNDS and SOAK_SEED say how many and from which seed. A failure
names its round's seed, and with SOAK_ROUNDS=1 that seed makes the same choices again.
"""
import os
import time

import pytest

from harness.images import HAS_IMAGES
from soak import images, links, restarts, survival
from soak.rounds import Round

# A workload is a function of a Round. It starts a job, harms it, and checks how it ends.
WITH_IMAGES = [images.run] if HAS_IMAGES else []
ON_ONE_NODE = [survival.run, restarts.run, *WITH_IMAGES]
OVER_HOSTS = [survival.run, restarts.run, links.run, links.run, *WITH_IMAGES]

FIRST = int(os.environ.get("SOAK_SEED", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("SOAK_ROUNDS", 24)))
BATCH = 50
ROUND_SECONDS = 60


def batches():
    """Odd seeds run over three hosts, and even ones on a node with no universe."""
    for over_hosts in 0, 1:
        seeds = [seed for seed in SEEDS if seed % 2 == over_hosts]
        for at in range(0, len(seeds), BATCH):
            yield pytest.param(seeds[at:at + BATCH],
                               id=f"{'hosts' if over_hosts else 'node'}-{seeds[at]}")


@pytest.mark.parametrize("seeds", batches())
def test_rounds(lam, seeds):
    hosts = lam.hosts(3) if seeds[0] % 2 else None
    if hosts:
        lam.boot(hosts.schema(cpus=2))
    workloads = OVER_HOSTS if hosts else ON_ONE_NODE
    for seed in seeds:
        workload = workloads[seed // 2 % len(workloads)]
        this = Round(lam, hosts, seed)
        print(f"SOAK_SEED={seed}: {workload.__module__} on {this.rpi}")
        lam.deadline = time.monotonic() + ROUND_SECONDS
        workload(this)
        this.end()
