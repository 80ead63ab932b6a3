"""Runs each cmocka program of tests/unit."""
import pytest

from harness import ROOT, program


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests/unit").glob("*.c")))
def test_unit(lam, name):
    assert "PASSED" in lam.run(program(f"tests/unit/{name}")).err
