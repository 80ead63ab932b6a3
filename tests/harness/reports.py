"""What the tests of mpirun's reports share."""
import re

from harness.sandbox import ROOT

DEADLOCKED, TIMED_OUT = 125, 124
PAIR = "cycle: rank 0 -> 1 -> 0 (each waits for the next)"


def check_source_lines(report):
    """Each call that the report places in a file of tests/programs must be on that line."""
    places = re.findall(r"(MPI_\w+)[^:\n]* at (\w+\.[ch]):(\d+)", report)
    assert places, report
    for call, name, number in places:
        line = (ROOT / "tests/programs" / name).read_text().splitlines()[int(number) - 1]
        assert call in line.replace("RECEIVE", "MPI_Recv").replace("SEND", "MPI_Send"), report
