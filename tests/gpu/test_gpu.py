"""Buffers in GPU memory. The programs run on the mock driver, except under `make check-gpu`."""
import os
import re

import pytest

from harness import BUILD, ROOT, program

REAL_DRIVER = os.environ.get("GPU_DRIVER") == "real"
THOROUGH = REAL_DRIVER or os.environ.get("GPU_TESTS") == "all"
MOCK = BUILD / "tests/gpu/mock"
CHAPTERS = ["messages", "collectives", "datatypes", "windows", "files"]

pytestmark = pytest.mark.deadline(1800 if THOROUGH else 120)
mock_only = pytest.mark.skipif(REAL_DRIVER, reason="only the mock driver can be told to")


@pytest.fixture(autouse=True)
def driver(lam):
    if not REAL_DRIVER:
        lam.env["LD_LIBRARY_PATH"] = str(MOCK)
        return
    for name in "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES":
        if name in os.environ:
            lam.env[name] = os.environ[name]


def passes(lam, name, *flags, ranks=2, cases=(), folder="tests/gpu", **env):
    lam.env.update(env)
    lam.boot()  # So that mpitask can explain a hang.
    result = lam.run("mpirun", "-np", ranks, *flags, program(f"{folder}/{name}"), *cases)
    assert re.search(r"^\d+ cases passed$", result.out, re.MULTILINE)


def sample_passes(lam, name, *flags, **options):
    passes(lam, name, *flags, TEST_EFFORT="usual" if THOROUGH else "sample", **options)


def test_the_driver_behaves_as_the_tests_assume(lam):
    passes(lam, "driver")


@pytest.mark.parametrize("name", CHAPTERS)
def test_each_mix_of_memory_acts_as_the_hosts(lam, name):
    passes(lam, name, TEST_EFFORT="all" if THOROUGH else "usual")


@pytest.mark.parametrize("name", CHAPTERS)
@pytest.mark.parametrize("flags, ranks", [
    ("-ssi rpi sysv -ssi gpu_piece 4096", 3), ("-ssi rpi tcp", 2), ("--check", 2),
    ("--profile", 2)])
def test_each_transport_and_tool_takes_gpu_memory(lam, name, flags, ranks):
    sample_passes(lam, name, *flags.split(), ranks=ranks)


@pytest.mark.parametrize("name", CHAPTERS)
@pytest.mark.parametrize("abi", ["mpich", "openmpi"])
def test_each_abi_takes_gpu_memory(lam, abi, name):
    sample_passes(lam, name, folder=f"{abi}/tests/gpu")


MORE_LAUNCHES = ["n0 n0 n1 n1", "-np 5 -ssi coll basic", "-np 5 -ssi coll tuned",
                 "-np 5 -ssi coll_shm_after 0", "-np 5 -ssi rpi tcp -ssi coll_direct 0"]


@pytest.mark.parametrize("launch", ["n1 n0 n1", *(MORE_LAUNCHES if THOROUGH else [])])
def test_each_collective_module_takes_gpu_memory(lam, launch):
    lam.boot(lam.hosts(2).schema(cpus=5))
    exports = [f"{name}={lam.env[name]}" for name in ["LD_LIBRARY_PATH"] if name in lam.env]
    exports.append(f"TEST_EFFORT={'usual' if THOROUGH else 'sample'}")
    result = lam.run("mpirun", "-x", ",".join(exports), *launch.split(),
                     program("tests/gpu/collectives"))
    assert "cases passed" in result.out


def test_side_engines_take_gpu_memory(lam):
    sample_passes(lam, "messages", TEST_ON_SIDE_ENGINE="1")


@mock_only
@pytest.mark.parametrize("quirk", ["REFUSE_IPC=2", "REFUSE_PINNING=1", "POOLS_AS_HOST=1"])
def test_a_drivers_quirks_change_no_result(lam, quirk):
    name, value = quirk.split("=")
    passes(lam, "contexts", **{f"MOCK_CUDA_{name}": value})


def test_threads_contexts_and_allocations_come_and_go(lam):
    passes(lam, "contexts")


@pytest.mark.parametrize("flags", ["", "--check"])
def test_a_buffer_may_span_allocations(lam, flags):
    passes(lam, "allocations", *flags.split())


def test_the_driver_may_be_loaded_late(lam):
    passes(lam, "loading")


def test_data_takes_the_short_way_and_little_memory(lam):
    passes(lam, "costs")


@pytest.mark.parametrize("flags, env", [
    pytest.param(["-ssi", "gpu_ipc", "0"], {}, id="off"),
    pytest.param([], {"MOCK_CUDA_REFUSE_IPC": "1"}, id="refused", marks=mock_only)])
def test_without_ipc_a_message_is_staged(lam, flags, env):
    passes(lam, "costs", *flags, cases=["ranks_of_a_node_copy_from_device_to_device"],
           TEST_WITHOUT_IPC="1", **env)


def test_between_hosts_a_message_is_staged(lam):
    lam.boot(lam.hosts(2).schema(cpus=1))
    exports = [f"{name}={lam.env[name]}" for name in ["LD_LIBRARY_PATH"] if name in lam.env]
    lam.run("mpirun", "N", "-x", ",".join(["TEST_WITHOUT_IPC=1", *exports]),
            program("tests/gpu/costs"), "ranks_of_a_node_copy_from_device_to_device")


def test_what_cannot_be_served_is_an_error(lam):
    passes(lam, "failures")


@mock_only
def test_by_default_a_failing_copy_ends_the_job(lam):
    result = lam.run("mpirun", "-np", 2, program("tests/gpu/failures"),
                     "by_default_no_rank_goes_on_with_wrong_data", status=None)
    assert result.status != 0 and not result.out
    assert re.search(r"MPI_ERR_BUFFER.*GPU memory at 0x.*CUDA_ERROR_UNKNOWN", result.err)


@pytest.mark.skipif(not (BUILD / "bin/mpifort").exists(), reason="no gfortran")
def test_fortran_arrays_and_sections_may_be_on_the_device(lam):
    lam.run("mpifort", ROOT / "tests/gpu/arrays.f90", MOCK / "libcuda.so.1")
    assert lam.run("mpirun", "-np", 2, "./a.out").lines == ["4 cases passed"]


def test_a_checkpoint_of_a_rank_that_holds_a_device_is_refused(lam):
    lam.boot()
    job = lam.start("mpirun", "-np", 2, "--checkpoint-dir", "saved", program("tests/gpu/holder"))
    job.read_until("holding")
    assert re.search("GPU|CUDA", lam.refuse("lamcheckpoint"))
    job.write("\n")
    job.finish(0)
    assert not list(lam.work.glob("saved/checkpoint-*"))
