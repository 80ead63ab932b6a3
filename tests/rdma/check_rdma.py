"""The ofi RPI on the verbs provider, over software RoCE. Only `make check-rdma` runs this file.

No variable of libfabric's is set. The guest is emulated, and a message takes about a
millisecond, so the tests that send very many are left out.
"""
import re
from pathlib import Path

import pytest

from guest import booted_guest
from harness import program

SET_UP = Path(__file__).resolve().with_name("set-up")
# The nodes of the ranks, a program, and its cases if not all.
RUNS = [("n0 n1", "p2p/protocols", ""), ("n0 n1", "p2p/requests", ""),
        ("n0 n1", "coll/behaviour", ""), ("n0 n1 n1", "rma/epochs", ""),
        ("n0 n1", "rma/accumulate", ""),
        ("n0 n1", "rma/moving", "every_length_arrives_whole derived_types_work_on_both_sides")]


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with booted_guest(tmp_path_factory.mktemp("guest"), SET_UP, "node1", "node2") as booted:
        yield booted


def mpirun(guest, *words):
    return guest.run_on("node1", "mpirun", "-ssi", "rpi", "ofi", "-ssi", "rpi_ofi_verbose", 1,
                        *words)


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
