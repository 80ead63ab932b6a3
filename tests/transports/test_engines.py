"""An engine in each rank, which is closed and opened again. tests/engines.c makes the checks."""
import pytest

from harness import program


@pytest.mark.parametrize("rpi", ["usysv", "sysv", "tcp"])
def test_an_engine_can_be_opened_again(lam, rpi):
    result = lam.run("mpirun", "-np", 3, "-ssi", "rpi", rpi, program("tests/engines"))
    assert result.lines == [f"received 60 messages by {rpi}"] * 3
