"""The ofi RPI, on libfabric's tcp and shm providers and on the strict one in tests/ofi.

`make check-ofi` sets OFI_TESTS=all, which adds every point-to-point, collective and one-sided
program. FI_PROVIDER hides all other providers, and tcp keeps to loopback or the tests' own hosts.
LIBFABRIC_DIR names the folder of another libfabric.so.1 than the system's.
"""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

import cluster
from harness import BUILD, ROOT, checkpoints, program
from harness.launchers import census_of, hydra_over_ssh, open_mpirun
from harness.process import FAILURE
from mpi.test_mpi import read_directives
from recovery.test_survival import survive

pytestmark = pytest.mark.skipif(not (BUILD / "lib/lamina/rpi_ofi.so").exists(),
                                reason="Lamina was built without libfabric")

ALL = os.environ.get("OFI_TESTS") == "all"
SAMPLE = [("tcp", "p2p/protocols", 2), ("tcp", "rma/epochs", 3), ("shm", "p2p/protocols", 2),
          ("shm", "coll/behaviour", 2), ("strict", "rma/moving", 3)]
# The first expects the reports of collectives in shared memory. The second forbids the kernel's
# copy in mid-job, and the shm provider hangs without it.
ABOUT_SHARED_MEMORY = ["coll/errors", "p2p/direct", "rma/created"]


def select(lam, provider, /, interface="lo", **settings):
    """Make the jobs that the test starts from now on use ofi, even within a node."""
    name, _, options = provider.partition(":")
    lam.env = {key: value for key, value in lam.env.items()
               if not key.startswith(("FI_", "LAM_MPI_SSI_rpi_ofi_"))}
    lam.env.update(FI_PROVIDER="tcp" if name == "strict" else name, FI_TCP_IFACE=interface,
                   FI_SOCKETS_IFACE=interface, LAM_MPI_SSI_rpi="ofi")
    for key, value in {"shared_memory": 0, **settings}.items():
        lam.env[f"LAM_MPI_SSI_rpi_ofi_{key}"] = value
    if real := os.environ.get("LIBFABRIC_DIR"):
        lam.env["LD_LIBRARY_PATH"] = real
    if name == "strict":
        real = real or subprocess.check_output(["pkg-config", "--variable=libdir", "libfabric"],
                                               text=True)
        lam.env.update(LD_LIBRARY_PATH=BUILD / "tests/ofi", STRICT_FABRIC=options,
                       REAL_LIBFABRIC=f"{real.strip()}/libfabric.so.1")


def passes(lam, name, ranks, *cases):
    result = lam.run("mpirun", "-np", ranks, program(f"tests/mpi/{name}"), *cases)
    if "run_cases" in (ROOT / f"tests/mpi/{name}.c").read_text():
        assert re.search(r"^[1-9]\d* cases passed$", result.out, re.MULTILINE)
    return result


def every_run():
    for chapter in "p2p", "coll", "rma":
        for source in sorted((ROOT / "tests/mpi" / chapter).glob("*.c")):
            if f"{chapter}/{source.stem}" in ABOUT_SHARED_MEMORY:
                continue
            counts = [int(count) for count in read_directives(source)["ranks"].split()]
            for provider in "tcp", "shm", "strict":
                for ranks in [count for count in counts if count > 1][:3]:
                    yield provider, f"{chapter}/{source.stem}", ranks


@pytest.mark.deadline(300)
@pytest.mark.parametrize("provider, name, ranks", every_run() if ALL else SAMPLE)
def test_program(lam, provider, name, ranks):
    select(lam, provider)
    lam.boot()  # So that mpitask can explain a hang.
    passes(lam, name, ranks)


def test_each_opening_of_an_engine_has_its_own_endpoint(lam):
    select(lam, "tcp")
    result = lam.run("mpirun", "-np", 2, program("tests/engines"))
    assert result.out.count("received 60 messages by ofi") == 2


@pytest.mark.parametrize("options, used, unused", [
    ("", ["reads"], ["failures"]),
    ("own-keys,forger", ["reads", "failures"], []),
    ("no-rma,no-wait,keeps-memory", [], ["reads"]),
    ("no-memory", ["failures"], ["reads"]),
    ("bad-reads", ["reads", "failures"], []),
])
def test_a_strict_provider_is_obeyed_and_closed(lam, options, used, unused):
    select(lam, f"strict:{options}", frame=4096)
    log = passes(lam, "p2p/protocols", 2, "unexpected_messages_arrive_whole").err
    assert log.count("strict fabric: closed") == 2
    assert ("ignores ofi packets from outside its job" in log) == ("forger" in options)

    def total(counter):
        return sum(map(int, re.findall(rf"{counter}=(\d+)", log)))

    assert all(map(total, ["refusals", "reorderings", *used])) and not any(map(total, unused)), log


def test_the_last_word_outlives_the_endpoint_and_each_job_has_a_uuid(lam):
    select(lam, "strict:lazy", timeout=0)
    lam.boot()
    logs = [lam.run("mpirun", "-np", 2, program("tests/programs/ring")).err for _ in range(2)]
    first, second = (re.findall(r"uuid=(\w{8}(?:-\w{4}){3}-\w{12})$", log, re.M) for log in logs)
    assert first[0] == first[1] != second[0] == second[1]
    assert "goodbye" not in "".join(logs)


@pytest.mark.deadline(300)
@pytest.mark.skipif(not ALL, reason="it is slow; make check-ofi runs this")
def test_ranks_part_at_once_on_the_sockets_provider(lam):
    select(lam, "sockets")
    lam.env["FI_SOCKETS_PE_WAITTIME"] = 0  # Its thread sleeps, and so is often late for the close.
    for _ in range(10):
        assert lam.run("mpirun", "-np", 4, program("tests/programs/ring")).err == ""


def test_a_stopped_peer_is_named_and_answers_again_while_it_computes(lam):
    select(lam, "tcp")
    job = lam.start("sh", "-c", f"exec mpirun -np 2 '{program('stopped_peer')}' 2>&1")
    pid = int(job.read_line())
    assert re.fullmatch(r"rank 1: rank 0 has been silent for [789] s on the tcp\S* provider; "
                        r"waiting up to 60 s \(boot_patience\)\s*", job.read_line())
    os.kill(pid, signal.SIGCONT)
    assert job.read_line().strip() == "rank 1: rank 0 answers again"
    job.finish(0)


@pytest.mark.parametrize("provider", ["tcp", "shm"])
def test_a_waiting_rank_sleeps(lam, provider):
    select(lam, provider)
    assert float(lam.run("mpirun", "-np", 2, program("bench/footprint"), "idle").out) < 5


def test_the_wait_object_can_be_declined(lam):
    select(lam, "tcp", wait_object=0, verbose=1)
    assert lam.run("mpirun", "-np", 2, program("bench/cases")).err.count("wakes to poll") == 2


def test_ranks_that_close_sessions_without_a_fence_part_cleanly(lam):
    select(lam, "strict", timeout=0)
    assert passes(lam, "env/sessions", 3).err.count("strict fabric: closed") == 3


@pytest.mark.skipif(not ALL, reason="each child loads libfabric; make check-ofi runs this")
def test_other_jobs_are_reached(lam):
    select(lam, "tcp")
    lam.boot()
    passes(lam, "dynamic/spawn", 3)


@pytest.mark.skipif(not ALL, reason="five ranks load libfabric; make check-ofi runs this")
@pytest.mark.parametrize("scenario", ["pending_transfers_fail", "epochs_that_need_the_dead_fail"])
def test_survivors_of_a_death_finish(lam, scenario):
    select(lam, "tcp", timeout=0)
    survive(lam, scenario, 4)


def test_the_shm_provider_leaves_no_file(lam):
    select(lam, "shm")
    script = f"echo $$; exec '{program('bench/cases')}' >/dev/null"
    pids = lam.run("mpirun", "-np", 2, "sh", "-c", script).lines
    assert not [path for pid in pids for path in Path("/dev/shm").glob(f"{pid}:*")]


def test_a_node_shares_memory_and_the_fabric_joins_nodes(lam):
    lam.boot(lam.hosts(2).schema(cpus=2))
    select(lam, "tcp", "eth0", shared_memory=1, verbose=1)
    exported = ["-x", "FI_PROVIDER,FI_TCP_IFACE"]
    result = lam.run("mpirun", "-np", 3, *exported, program("tests/mpi/rma/epochs"))
    assert result.err.count(" provider on eth0, with RMA reads") == 3
    job = lam.start("mpirun", "-np", 3, *exported, program("bench/footprint"), "idle")
    lam.until(lambda: {"ofi", "usysv"} <= set(re.findall(r"\w+", lam.run("mpitask", "--json").out)))
    job.finish()


def test_a_pmi_launchers_nodes_meet_on_the_fabric(lam):
    lam.hosts("oak", "elm")
    select(lam, "tcp", "eth0", shared_memory=1, verbose=1)
    result = lam.run(*hydra_over_ssh(lam), "-hosts", "oak:2,elm", "-n", 3, program("launched"),
                     "sessions")
    assert sorted(result.lines) == sorted(2 * census_of(["oak", "oak", "elm"]))
    assert result.err.count("provider on eth0") == 3


def test_a_pmix_launchers_ranks_use_the_fabric_and_ports(lam):
    mpirun = open_mpirun(lam, 2)
    select(lam, "strict")
    result = lam.run(*mpirun, program("launched"), "port")
    assert result.lines == ["connected"] * 2 and result.err.count("strict fabric: closed") == 2


def test_only_a_rank_that_needs_libfabric_loads_it(lam):
    def loaded(*command):
        return lam.run(*command, env={"LD_DEBUG": "files"}).err

    job = ["mpirun", "-np", 2, program("examples/hello")]
    assert "rpi_ofi.so" not in loaded(*job)
    select(lam, "tcp", shared_memory=1)
    assert "rpi_ofi.so" in loaded(*job) and "libfabric" not in loaded(*job) + loaded("laminfo")


FAULTS = [
    ("tcp", {"provider": "none"}, "that fits rpi_ofi_provider 'none'"),
    ("strict:unreachable", {"timeout": 1}, "cannot be reached: it has taken no connection for"),
    ("strict:falls-silent", {}, " provider (boot_patience)"),
    ("strict:loses-one", {"timeout": 4}, "cannot be reached: it has missed a packet for"),
    ("strict:cut-off", {}, "cannot be reached: fi_send: "),
]


def test_a_fabric_that_does_not_work_is_explained(lam):
    """The jobs run side by side, since most wait for a time limit."""
    jobs = []
    for provider, settings, _ in FAULTS:
        select(lam, provider, **settings)
        jobs.append(lam.start("mpirun", "-np", 2, "-ssi", "boot_patience", 2,
                              program("bench/cases"), "pingpong-8"))
    for job, (provider, _, message) in zip(jobs, FAULTS):
        assert message in job.finish(FAILURE).err, provider


def test_a_provider_on_plain_sockets_joins_hosts_only_if_it_is_named(lam):
    lam.boot(lam.hosts(2).schema())
    select(lam, "^verbs,efa,psm,psm2,psm3,opx,usnic", "eth0")
    job = ["-x", "FI_PROVIDER,FI_TCP_IFACE", "N", program("tests/programs/ring")]
    assert "between hosts unencrypted" in lam.refuse("mpirun", *job)
    lam.run("mpirun", "-ssi", "rpi_ofi_provider", "tcp", *job)


def test_laminfo_points_out_fabric_hardware(lam):
    if reason := cluster.why_unavailable():
        pytest.skip(reason)

    def laminfo(*devices):
        script = 'mount -t tmpfs none /sys/class && cd /sys/class && mkdir -p net "$@" && laminfo'
        return lam.run("unshare", "--mount", "sh", "-c", script, "sh", *devices).out

    assert "SSI rpi: ofi" in laminfo() and "-ssi rpi ofi" not in laminfo()
    assert re.search("mlx5_0.*cxi0.*-ssi rpi ofi", laminfo("infiniband/mlx5_0", "cxi/cxi0"))


def test_a_checkpoint(lam):
    select(lam, "tcp")
    checkpoints.stop(lam, checkpoints.start(lam, "buffered"))
    checkpoints.resume(lam)
