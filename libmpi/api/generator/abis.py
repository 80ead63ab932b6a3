"""Reads the table of ABIs, libmpi/abi/table.mk, and their constants, and writes them as C."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path

from table import HANDLES, TableError

FOLDER = Path(__file__).resolve().parents[2] / "abi"
LISTS = ("OWN_ABI", "OTHER_ABIS", "REFUSED_ABIS")


@dataclass(frozen=True)
class Constant:
    name: str
    c_type: str
    value: str

    @property
    def is_handle(self) -> bool:
        return self.c_type in HANDLES

    @property
    def id(self) -> str:
        """What the library calls a predefined handle's object."""
        return "LAM_ID_" + self.name.partition("_")[2]

    @property
    def object(self) -> str:
        """The exported object whose address a handle is, if any. See openmpi/constants.txt."""
        return self.value[1:].partition(",")[0] if self.value.startswith("&") else ""

    @property
    def integer(self) -> str:
        """What Fortran has for it."""
        return self.value.rpartition(",")[2]

    def definition(self) -> str:
        if self.object:
            return (f"extern char {self.object}[];\n"
                    f"#define {self.name} (({self.c_type})(void *){self.object})\n")
        if self.c_type != "int":
            return f"#define {self.name} (({self.c_type}){self.value})\n"
        if self.value.startswith("-"):
            return f"#define {self.name} ({self.value})\n"
        return f"#define {self.name} {self.value}\n"


@dataclass(frozen=True)
class Abi:
    name: str
    listed_in: str  # One of LISTS.
    title: str
    c: str
    fortran: str = ""
    bounds: str = "PAD_TYPE_MAP"
    cxx: str = ""  # Only make reads these three.
    descriptors: str = ""
    wanted: str = ""

    @property
    def is_own(self) -> bool:
        return self.listed_in == "OWN_ABI"

    @property
    def is_refused(self) -> bool:
        return self.listed_in == "REFUSED_ABIS"

    def types(self) -> str:
        return (FOLDER / self.name / "types.h").read_text()

    def constants(self) -> list[Constant]:
        """The format is described in standard/constants.txt."""
        found = []
        c_type = "int"
        for line in (FOLDER / self.name / "constants.txt").read_text().splitlines():
            if line.startswith("["):
                c_type = line.strip("[]")
            elif not line.startswith("#"):
                for name, _, value in (word.partition("=") for word in line.split()):
                    prefix = "" if name.startswith("MPIX_") else "MPI_"
                    found.append(Constant(prefix + name, c_type, value))
        return found

    def handles(self) -> list[Constant]:
        return [each for each in self.constants() if each.is_handle]


def read_abis() -> list[Abi]:
    """In the order of LISTS, so Lamina's own is the first."""
    path = FOLDER / "table.mk"
    values = dict(re.findall(r"^([\w.]+) = (.*)", path.read_text(), re.MULTILINE))
    abis = []
    for listed_in in LISTS:
        for name in values.get(listed_in, "").split():
            fields = {key.partition(".")[2]: value for key, value in values.items()
                      if key.startswith(f"{name}.")}
            try:
                abis.append(Abi(name, listed_in, **fields))
            except TypeError as error:
                raise TableError(f"{path}: the fields of {name} are wrong: {error}") from None
    return abis


def ids(known: list[Abi]) -> str:
    """An object that only another ABI has gets an id above those of the standard ABI."""
    values = {each.id: int(each.value, 0) for each in known[0].handles()}
    for abi in (each for each in known if not each.is_refused):
        for handle in abi.handles():
            values.setdefault(handle.id, max(values.values()) + 1)
    members = "".join(f"    {name} = {value:#x},\n" for name, value in values.items())
    return f"enum lam_id {{\n{members}}};\n"


def library_macros(abi: Abi) -> str:
    """The macros that libmpi/abi/abi.h promises."""
    suffix = "" if abi.is_own else f", {abi.title} ABI"
    rows = [f"{each.id}, {each.value}" for each in abi.handles() if not each.object]
    rows += {each.object: f"{each.id}, {each.c_type}, {each.object}, {each.integer}"
             for each in abi.handles() if each.object}.values()
    calls = "".join(f" \\\n    DO({each})" for each in rows)
    return (f"#define LAM_ABI_SUFFIX {json.dumps(suffix)}\n"
            f"#define LAM_ABI_IS_STANDARD {int(abi.is_own)}\n"
            f"#define LAM_ABI_BOUNDS LAM_BOUNDS_{abi.bounds}\n"
            f"#define LAM_EACH_PREDEFINED(DO){calls}\n")


def handle_names(abi: Abi) -> str:
    """For the modules of a binding that has a symbol for each predefined handle."""
    calls = "".join(f" \\\n    DO({each.name.lower()}, {each.integer})" for each in abi.handles())
    return f"#pragma once\n#define LAM_EACH_HANDLE_NAME(DO){calls}\n"


def row(abi: Abi) -> str:
    """The initializer of a struct lam_abi."""
    def text(value: str) -> str:
        return json.dumps(value) if value else "NULL"

    def texts(words: str) -> str:
        return f"(const char *const[]){{{', '.join(map(text, [*words.split(), '']))}}}"

    folder = "lib" if abi.is_own else "" if abi.is_refused else f"lib/lamina-{abi.name}"
    return (f"{{.name = {text(abi.name)}, .title = {text(abi.title)}, .folder = {text(folder)},\n"
            f" .sonames = {texts(f'{abi.c} {abi.fortran}')}}},\n")
