"""Runs the programs of tests/gpu on the mock driver."""
import re

from harness import BUILD, program


def test_the_driver_behaves_as_the_tests_assume(lam):
    lam.env["LD_LIBRARY_PATH"] = str(BUILD / "tests/gpu/mock")
    result = lam.run("mpirun", "-np", 2, program("tests/gpu/driver"))
    assert re.search(r"^\d+ cases passed$", result.out, re.MULTILINE)
