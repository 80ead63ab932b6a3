"""The ofi RPI on the verbs provider, over software RoCE. Only `make check-rdma` runs this file.

No variable of libfabric's is set. The guest is emulated, and a message takes about a
millisecond, so the tests that send very many are left out.
"""
import re
import shlex
from pathlib import Path

import pytest

from guest import PATH, Guest
from harness import program

HERE = Path(__file__).resolve().parent
# The nodes of the ranks, a program, and its cases if not all.
RUNS = [("n0 n1", "p2p/protocols", ""), ("n0 n1", "p2p/requests", ""),
        ("n0 n1", "coll/behaviour", ""), ("n0 n1 n1", "rma/epochs", ""),
        ("n0 n1", "rma/accumulate", ""),
        ("n0 n1", "rma/moving", "every_length_arrives_whole derived_types_work_on_both_sides")]


def on_node1(guest, *words):
    command = f"cd /run && {PATH} {shlex.join(map(str, words))}"
    return guest.run(f"/run/on node1 {shlex.quote(command)}")


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("guest") / "console")
    try:
        guest.run(f"{PATH} {shlex.quote(str(HERE))}/set-up")
        guest.run("printf 'node1\\nnode2\\n' >/run/schema")
        on_node1(guest, "LAMRSH=/run/on", "lamboot", "-ssi", "boot_timeout", 600, "schema")
        yield guest
    finally:
        guest.stop()


def mpirun(guest, *words):
    return on_node1(guest, "mpirun", "-ssi", "rpi", "ofi", "-ssi", "rpi_ofi_verbose", 1, *words)


def check_passes(output):
    assert set(re.findall(r"uses the (.*?),", output)) == {"verbs;ofi_rxm provider on rxe0"}, output
    assert re.search(r"^[1-9]\d* cases passed$", output, re.MULTILINE), output
    assert "goodbye" not in output


@pytest.mark.parametrize("nodes, name, cases", RUNS, ids=[name for _, name, _ in RUNS])
def test_program(guest, nodes, name, cases):
    output = mpirun(guest, *nodes.split(), program(f"tests/mpi/{name}"), *cases.split())
    check_passes(output)
    assert "with RMA reads" in output


def test_long_messages_without_reads(guest):
    check_passes(mpirun(guest, "-ssi", "rpi_ofi_read", 0, "N", program("tests/mpi/p2p/protocols"),
                        "unexpected_messages_arrive_whole"))
