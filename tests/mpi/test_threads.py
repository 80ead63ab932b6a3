"""Threads that call MPI side by side."""
from harness import program


def test_inquiries_do_not_wait_for_the_lock(lam):
    assert lam.run("mpirun", "-np", 1, program("inquiries")).lines == ["answered"]
