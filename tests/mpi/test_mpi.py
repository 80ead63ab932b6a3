"""Runs each program of tests/mpi in every way that its first comment asks for (see check.h)."""
import itertools
import os
import re
import shlex

import pytest

from harness import ROOT, RPIS, program
from harness.sanitizers import unsanitized

# make/outside-ci.mk sets these: what each rank runs under, and another build's programs.
EMULATOR = shlex.split(os.environ.get("LAMINA_EMULATOR", ""))
PROGRAMS = os.environ.get("LAMINA_PROGRAMS", "tests/mpi")
OTHER_ABIS = re.findall(r"^OTHER_ABIS = (.*)", (ROOT / "libmpi/abi/table.mk").read_text(),
                        re.MULTILINE)[0].split()
MARKS = dict.fromkeys(["coll/huge", "datatype/large", "p2p/large"],
                      unsanitized("its gigabytes take too long to shadow", only=["thread"]))


def read_directives(source):
    first_comment = source.read_text().partition("*/")[0]
    found = re.findall(r"^[/* ]*(ranks|rpi|ssi|side):(.*)$", first_comment, re.MULTILINE)
    settings = "|".join(text for name, text in found if name == "ssi")
    return {"ranks": "2", "rpi": "usysv", "side": "", **dict(found), "ssi": settings}


def runs(rpi_directive="rpi"):
    for source in sorted((ROOT / "tests/mpi").rglob("*.c")):
        name = source.relative_to(ROOT / "tests/mpi").with_suffix("")
        directives = read_directives(source)
        named = directives[rpi_directive].split()
        rpis = RPIS if named == ["all"] else named
        setting_sets = [settings.split() for settings in directives["ssi"].split("|")]
        for ranks, rpi, settings in itertools.product(directives["ranks"].split(), rpis,
                                                      setting_sets):
            yield pytest.param(name, int(ranks), [f"rpi={rpi}", *settings],
                               id="-".join([str(name), ranks, rpi, *settings]),
                               marks=MARKS.get(str(name), ()))


def one_run_of_each(candidates):
    """The first with several ranks, if there is one."""
    chosen = {}
    for each in sorted(candidates, key=lambda each: each.values[1] == 1):
        chosen.setdefault(each.values[0], each)
    return chosen.values()


def run_program(lam, folder, name, ranks, settings):
    flags = [word for setting in settings for word in ["-ssi", *setting.split("=", 1)]]
    source = (ROOT / f"tests/mpi/{name}.c").read_text()
    cases = []
    if EMULATOR:  # It cannot map memory twice, as ARMCI does for larger nodes.
        lam.env["LAM_ARMCI_NODE_SIZE"] = "1"
        cases = ["singles"] if "run_cases_in_layouts" in source else []
    lam.boot()  # So that mpitask can explain a hang.
    result = lam.run("mpirun", "-np", ranks, *flags, *EMULATOR, program(f"{folder}/{name}"), *cases)
    if "run_cases" in source:
        assert re.search(r"^\d+ cases passed$", result.out, re.MULTILINE)


@pytest.mark.deadline(1200 if EMULATOR else 120)
@pytest.mark.parametrize("name, ranks, settings", runs())
def test_program(lam, name, ranks, settings):
    if EMULATOR and re.search("large|huge|dynamic", str(name)):
        pytest.skip("under an emulator it cannot spawn, or its gigabytes take too long")
    run_program(lam, PROGRAMS, name, ranks, settings)


@pytest.mark.deadline(120)
@pytest.mark.parametrize("name, ranks, settings", [
    each for rpi in RPIS
    for each in one_run_of_each(run for run in runs("side") if f"rpi={rpi}" in run.values[2])])
def test_program_on_a_side_engine(lam, name, ranks, settings):
    lam.env["TEST_ON_SIDE_ENGINE"] = "1"
    run_program(lam, "tests/mpi", name, ranks, settings)


def runs_on_other_abis():
    """ARMCI exists only for the standard ABI. The sample has p2p/large for the counts past 2^31
    that an ABI's status must hold, and so leaves out the program that fills gigabytes."""
    sample = [each for each in one_run_of_each(runs()) if str(each.values[0]) != "datatype/large"]
    chosen = runs() if os.environ.get("ABI_RUNS") == "all" else sample
    return [each for each in chosen if each.values[0].parts[0] != "armci"]


@pytest.mark.deadline(120)
@pytest.mark.parametrize("name, ranks, settings", runs_on_other_abis())
@pytest.mark.parametrize("abi", OTHER_ABIS)
def test_program_on_another_abi(lam, abi, name, ranks, settings):
    run_program(lam, f"{abi}/tests/mpi", name, ranks, settings)
