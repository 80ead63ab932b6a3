"""Two engines in each rank, which are closed and opened again. tests/engines.c makes the checks."""
import pytest

from harness import program


@pytest.mark.parametrize("rpi", ["usysv", "sysv", "tcp"])
def test_two_engines_keep_their_messages_apart_and_can_be_opened_again(lam, rpi):
    result = lam.run("mpirun", "-np", 3, "-ssi", "rpi", rpi, program("tests/engines"))
    assert sorted(result.lines) == [f"engine {index} received 60 messages by {rpi}"
                                    for index in (0, 1) for _ in range(3)]
