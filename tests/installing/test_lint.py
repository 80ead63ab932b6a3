"""The project's own linters, on small trees."""
import sys

import pytest

from harness import ROOT

FLOORS = """
base:
    0: base
app: base/*
    0: app/left|app/right
    1: app/top
"""
SOUND_TREE = {
    "base/base.h": "struct lam_base {\n    int lam_value;\n};\n",
    "base/base.c": "int lam_base;\n",
    "app/left/left.h": '#include "base/base.h"\n',
    "app/left/left.c": "extern int lam_base;\nint *lam_left = &lam_base;\n",
    "app/top/top.h": '#include "app/left/left.h"\n',
    "app/top/top.c": "int lam_top;\n",
    "tests/free.c": '#include "app/top/top.h"\nint lam_top;\nenum twin { ONE };\n'}


def faults(lam, script, more_files):
    files = {**SOUND_TREE, **more_files}
    lam.write("make/floors.txt", FLOORS)
    for name, text in files.items():
        lam.write(name, text)
    for name in files:
        if name.endswith(".c"):
            lam.run("cc", "-I.", "-c", name, "-o", f"{name[:-2]}.o")
    result = lam.run(sys.executable, "-B", ROOT / "make" / script, ".", *files, status=None)
    assert result.status == bool(result.err)
    return result.err.splitlines()


@pytest.mark.parametrize("files, expected", [
    ({}, []),
    ({"base/up.h": '\n#include "app/top/top.h"\n'},
     ["base/up.h:2: includes app/top/top.h, which is not below base"]),
    ({"app/right/right.h": '#include "app/left/left.h"\n'},
     ["app/right/right.h:1: includes app/left/left.h, which is not below app/right"]),
    ({"app/left/up.h": '#include "../top/top.h"\n'},
     ["app/left/up.h:1: includes ../top/top.h, which is not below app/left"]),
    ({"app/left/up.c": "extern int lam_top;\nint *lam_up = &lam_top;\n"},
     ["app/left/up.c: needs lam_top from app/top/top.c, which is not below app/left"]),
    ({"app/new/new.h": ""}, ["app/new: floors.txt gives this folder no floor"]),
], ids=["sound", "upward", "sideways", "relative", "symbol", "unlisted"])
def test_floors(lam, files, expected):
    assert faults(lam, "check_floors.py", files) == expected


@pytest.mark.parametrize("text, expected", [
    ('/* struct lam_base { */ char quote = \'"\', *text = "enum lam_base {";\n'
     "struct lam_base;\nenum twin { ONE };\nstatic int lam_top;\n", []),
    ("/* Two\n * lines. */\nunion __attribute__((packed)) lam_base\n{ int other; };\n",
     ["the tag lam_base is defined more than once: app/top/more.c:3, base/base.h:1"]),
    ("void lam_top(void) {}\n",
     ["the symbol lam_top is defined more than once: app/top/more.c, app/top/top.c"]),
], ids=["sound", "tag", "symbol"])
def test_names(lam, text, expected):
    assert faults(lam, "check_names.py", {"app/top/more.c": text}) == expected
