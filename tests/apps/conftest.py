"""Runs a packaged application on its own MPI and on Lamina, and compares the results."""
import re
from pathlib import Path

import pytest

from harness import BUILD

RANKS = 4
# Open MPI's launcher would refuse root, and more ranks than cores.
THEIR_SETTINGS = {"OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
                  "OMPI_MCA_rmaps_base_oversubscribe": 1,
                  "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe"}
MPI_LIBRARY = r"calling init: (.*/libmpi(?:ch|chfort|fort|_mpifh|_cxx|_use\w+)?\.so[.\d]*)\n"


def read_lines(result, _folder):
    """The programs in this folder print a name and a number on each line."""
    return dict(line.rsplit(" ", 1) for line in result.lines)


class Application:
    def __init__(self, lam):
        self.lam = lam
        lam.hosts("oak", "elm")  # Other MPIs' launchers listen on every address.
        lam.env["OMP_NUM_THREADS"] = "1"

    def run(self, name, command, read, ranks, env):
        """Runs a job in a new folder. Returns its figures, and its processes' MPI libraries."""
        folder = self.lam.work / name
        logs = folder / "loader"
        logs.mkdir(parents=True)
        result = self.lam.run(*command, cwd=folder,
                              env={**env, "LD_DEBUG": "files", "LD_DEBUG_OUTPUT": logs / "log"})
        figures = {key: float(value) for key, value in read(result, folder).items()}
        print(name, figures)
        assert figures.pop("ranks") == ranks and figures, name
        libraries = {Path(path).resolve() for log in logs.iterdir()
                     for path in re.findall(MPI_LIBRARY, log.read_text())}
        return figures, {BUILD in path.parents for path in libraries}

    def compare(self, their_launcher, *command, read=read_lines, tolerance=1e-10, ranks=RANKS,
                their_ranks=None):
        """Checks that Lamina gives their figures on one host and on two, and returns those.

        `read(result, folder)` returns the figures by name. One, "ranks", is the world's size.
        """
        their_ranks = their_ranks or ranks
        theirs, is_lamina = self.run("theirs", [their_launcher, "-np", their_ranks, *command],
                                     read, their_ranks, THEIR_SETTINGS)
        assert is_lamina == {False}
        halves = ["-H", f"oak:{ranks // 2},elm:{ranks // 2}"]
        for name, hosts in ("one-host", []), ("two-hosts", halves):
            ours, is_lamina = self.run(name, ["mpirun", *hosts, "-np", ranks, *command],
                                       read, ranks, {})
            assert is_lamina == {True}, name
            assert ours == pytest.approx(theirs, rel=tolerance, abs=0), name
        return theirs


@pytest.fixture
def application(lam):
    return Application(lam)
