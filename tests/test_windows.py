"""Windows across hosts, and what becomes of their segments."""
import pytest

from harness import program


@pytest.mark.parametrize("name", ["moving", "accumulate", "epochs", "object"])
def test_windows_span_hosts(lam, name):
    """Ranks 0 and 1 share a host and its memory, and rank 2 is alone."""
    lam.boot(lam.hosts(2).schema(cpus=2))
    assert "cases passed" in lam.run("mpirun", "-np", 3, program(f"tests/mpi/rma/{name}")).out
