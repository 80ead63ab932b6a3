"""Runs the random program of this folder, which plan.h describes.

`make check-random` runs many. RANDOM_ROUNDS and SOAK_SEED say how many and from which seed, and
RANDOM_STEPS how long each is. A failure shows the mpirun command, and the end of its plan.
"""
import os

import pytest

from harness import program
from soak import generated
from soak.rounds import Round

FIRST = int(os.environ.get("SOAK_SEED", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("RANDOM_ROUNDS", 8)))


@pytest.mark.deadline(240)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_gets_the_right_values(lam, seed):
    hosts = lam.hosts(3) if seed % 6 == 5 else None
    lam.boot(*[hosts.schema(cpus=2)] if hosts else [])  # So that mpitask can explain a hang.
    generated.run(Round(lam, hosts, seed))


def test_a_plan_can_be_cut_short_without_changing(lam):
    def plan(*flags):
        return lam.run("mpirun", "-np", 1, program("tests/random/random"), "--seed", 3, "--plan",
                       "--largest", 1000, "--without", "threads,spawn", *flags).lines[:-1]

    def path(line):
        return line.split()[0].split(".")

    whole = plan("--steps", 12)
    part = [line for line in whole if 4 <= int(path(line)[0]) < 10 and len(path(line)) <= 2]
    assert 0 < len(part) < len(whole)
    assert plan("--from", 4, "--steps", 10, "--depth", 1) == part
