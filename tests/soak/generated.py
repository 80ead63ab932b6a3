"""The workload of random programs: tests/random with a random plan, under random settings. No
harm is done to it, except that it may be saved, ended and restarted at any moment."""
import os
import shlex

import pytest

from harness import BUILD, RPIS, program
from harness.checkpoints import STOPPED
from harness.images import HAS_IMAGES

STEPS = int(os.environ.get("RANDOM_STEPS", 16))
# The values that a setting may get. RPI stands for the job's.
SETTINGS = {
    "rpi_RPI_short": [0, 1, 88, 1000, 4096, 200000],
    "rpi_RPI_spin_us": [0, 1],
    "rpi_RPI_yield_us": [0, 20],
    "rpi_usysv_poolsize": [0, 100000, 400000],
    "rpi_sysv_poolsize": [0, 100000, 400000],
    "rpi_usysv_direct": [0, 2],
    "rpi_sysv_direct": [0, 2],
    "rpi_tcp_sockbuf": [16384, 65536],
    "rpi_tcp_encrypt": [0],
    "rpi_tcp_aes": [0],
    "rpi_side_engines": [0, 1, 2],
    "rpi_heap": [0, 1 << 20],
    "coll": ["basic", "tuned", "relay", "smp", "shm"],
    "coll_crowded": [0, 0, 1],
    "coll_direct": [0, 2],
    "coll_basic_crossover": [0, 100],
    "coll_shm_priority": [-1],
    "coll_shm_after": [0, 0, 2],
    "coll_shm_stage": [4096, 5000, 65536],
    "coll_shm_piece": [4096, 5000],
    "coll_shm_time_heaps": [0],
    "coll_tuned_short": [0, 100, 1 << 20],
    "coll_tuned_segment": [256, 1000, 8192],
    "coll_tuned_flat": [0, 2],
    "fcoll": ["individual", "two_phase"],
}
CHECKPOINTS = ["--checkpoint-dir", "saved"]
MODES = [[], [], [], [], ["--check"], ["--check"], ["--profile"], ["--ft"],
         *[CHECKPOINTS] * 2 * HAS_IMAGES]


def pick_settings(this):
    share = this.random.choice([0, 0.15, 0.4])
    return [word for name, values in SETTINGS.items() if this.random.random() < share
            for word in ("-ssi", name.replace("RPI", this.rpi), this.random.choice(values))]


def pick_places(this, ranks):
    if not this.hosts:
        return []
    return ["-host", ",".join(this.random.choice(this.hosts.hosts).name for _ in range(ranks))]


def pick_program(this):
    """One for another ABI, if that is built."""
    name = this.random.choice(["", "", "mpich/", "openmpi/"]) + "tests/random/random"
    return program(name if (BUILD / name).exists() else "tests/random/random")


def interrupt(this, job, places):
    """Save the job a few times, and sometimes restart it there. Return all that it has printed, and
    the mpirun that has it now."""
    printed = job.read_line()
    for _ in range(this.random.randint(1, 4)):
        this.pause(0.2)
        stop = this.random.choice([[], ["--stop"]])
        rpi = this.random.choice(RPIS)
        if this.lam.run("lamcheckpoint", *stop, status=None).status == 0 and stop:
            printed += job.finish(STOPPED).out
            job = this.lam.start("lamrestart", *places, "-ssi", "rpi", rpi, "saved",
                                 cwd=this.directory)
    return printed, job


def run(this):
    chance = this.random
    ranks = chance.choice([1, 2, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 9])
    mode = chance.choice(MODES)
    places = pick_places(this, ranks)
    plan = ["--seed", this.seed, "--steps", STEPS, "--plan"]
    if ranks <= 3 and chance.random() < 0.05:
        plan += ["--largest", 8 << 20]
    if mode == CHECKPOINTS:
        plan += ["--without", "spawn,port"]
    words = ["-np", ranks, *places, *mode, *pick_settings(this), pick_program(this), *plan]
    print(shlex.join(map(str, ["mpirun", "-ssi", "rpi", this.rpi, *words])))

    printed, job = "", this.start(*words)
    if mode == CHECKPOINTS:
        printed, job = interrupt(this, job, places)
    result = job.finish()
    assert (printed + result.out).count("done\n") == 1
    if mode not in (["--profile"], CHECKPOINTS) and result.err:
        pytest.fail(f"{job.command}\nwas not silent:\n{result.err[-4000:]}", pytrace=False)
