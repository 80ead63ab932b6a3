"""usage: generate.py BUILD

Writes BUILD/include/mpi.h and, in BUILD/gen/api, the boundary and the header of each chapter.
The two files that differ in the MPICH ABI are written again under BUILD/mpich.
"""

from __future__ import annotations

import re
import sys
from pathlib import Path

import c_binding
from table import Chapter, TableError, read_table

LIBMPI = Path(__file__).resolve().parents[2]
NOTICE = "/* Generated from libmpi/api/table. */\n"


def constants(path: Path) -> str:
    lines = []
    c_type = "int"
    for line in path.read_text().splitlines():
        if line.startswith("["):
            c_type = line.strip("[]")
            lines.append("")
        elif not line.startswith("#"):
            for name, _, value in (word.partition("=") for word in line.split()):
                if c_type != "int":
                    value = f"(({c_type}){value})"
                elif value.startswith("-"):
                    value = f"({value})"
                prefix = "" if name.startswith("MPIX_") else "MPI_"
                lines.append(f"#define {prefix}{name} {value}")
    return "\n".join(lines) + "\n"


def definitions(abi: str) -> str:
    return "\n".join([(LIBMPI / f"abi/{abi}.h").read_text(),
                      (LIBMPI / "api/callbacks.h").read_text(),
                      (LIBMPI / "api/fortran_types.h").read_text(),
                      constants(LIBMPI / f"abi/{abi}.txt")])


def predefined(abi: str) -> list[tuple[str, str]]:
    """The id and the value of each predefined handle."""
    sorts = "Comm|Datatype|Errhandler|File|Group|Info|Message|Op|Request|Session|Win"
    found = re.findall(rf"MPIX?_(\w+) \(\(MPI_(?:{sorts})\)(.*)\)",
                       constants(LIBMPI / f"abi/{abi}.txt"))
    return [(f"LAM_ID_{name}", value) for name, value in found]


def ids(abi: str) -> str:
    members = "".join(f"    {name} = {value},\n" for name, value in predefined("standard"))
    calls = "".join(f" \\\n    DO({name}, {value})" for name, value in predefined(abi))
    return f"enum lam_id {{\n{members}}};\n#define LAM_EACH_PREDEFINED(DO){calls}\n"


def public_header(chapters: list[Chapter], abi: str) -> str:
    functions = sorted((each for chapter in chapters for each in chapter.functions),
                       key=lambda each: each.name)
    prototypes = "".join(f"{c_binding.prototype(each, prefix)};\n"
                         for prefix in ("", "P") for each in functions)
    frame = (LIBMPI / "api/mpi.h.in").read_text()
    frame = frame.replace("@DEFINITIONS@\n", definitions(abi))
    return frame.replace("@PROTOTYPES@\n", prototypes)


def update(path: Path, text: str) -> None:
    """Leaves an unchanged file alone, so that make does not rebuild what depends on it."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def main(build: Path) -> None:
    chapters = read_table(LIBMPI / "api/table")
    for abi, folder in ("standard", build), ("mpich", build / "mpich"):
        update(folder / "include/mpi.h", public_header(chapters, abi))
        update(folder / "gen/api/definitions.h",
               NOTICE + "#pragma once\n" + definitions(abi) + ids(abi))
    for chapter in chapters:
        update(build / f"gen/api/{chapter.name}.h", NOTICE + c_binding.operations(chapter))
        update(build / f"gen/api/{chapter.name}.c", NOTICE + c_binding.boundary(chapter))


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except TableError as error:
        sys.exit(str(error))
