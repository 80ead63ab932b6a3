"""Reads what mpirun --profile prints and --report writes."""
import json
import re

from harness.sandbox import ROOT

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}
CAUSE = re.compile(r"^  - (ranks? .*?) waited ([\d.]+) (\w+)(?: each)? in (.*)$", re.MULTILINE)


def place(mark, path="tests/programs/imbalance.c"):
    """The place of the line that has the comment "@mark"."""
    source = ROOT / path
    [number] = [number for number, line in enumerate(source.read_text().splitlines(), 1)
                if re.search(rf"(/\*|#) @{mark}\b", line)]
    return f"{source.name}:{number}"


def causes(report):
    """Each as who waited, for how many seconds each, and the rest of the sentence."""
    return [(ranks, float(time) * SECONDS[unit], rest)
            for ranks, time, unit, rest in CAUSE.findall(report)]


def page_data(path):
    text = path.read_text()
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', text, re.DOTALL)[1])


def items(flat, length):
    return [flat[at:at + length] for at in range(0, len(flat), length)]
