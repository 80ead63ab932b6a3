"""Spin checks every interleaving of the models in tests/models, under weak memory."""
import re
import shutil

import pytest

from harness import ROOT
from harness.sanitizers import unsanitized

MODELS = ROOT / "tests/models"

pytestmark = [pytest.mark.skipif(not shutil.which("spin"), reason="spin is not installed"),
              unsanitized("the models run none of Lamina's code")]


def errors_in(lam, model, weakened):
    lam.run("spin", f"-DWEAKEN={weakened}", "-a", MODELS / model)
    lam.run("cc", "-w", "-DSAFETY", "-DNOFAIR", "pan.c", "-o", "pan")
    report = lam.run("./pan", "-n", "-w20").out
    assert "too small" not in report and "invalid array index" not in report, report
    return int(re.search(r"errors: (\d+)", report)[1]), report


@pytest.mark.parametrize("model", ["ring.pml", "doorbell.pml", "lock.pml", "covering.pml",
                                   "sleepers.pml"])
def test_the_model_holds(lam, model):
    errors, report = errors_in(lam, model, 0)
    assert errors == 0 and "Search not completed" not in report, report


@pytest.mark.parametrize("model, safeguard", sorted({
    (model.name, number) for model in MODELS.glob("*.pml")
    for number in re.findall(r"unless_weakened\((\d+)\)", model.read_text())}))
def test_each_safeguard_is_needed(lam, model, safeguard):
    assert errors_in(lam, model, safeguard)[0] > 0
