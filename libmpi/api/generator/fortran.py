"""usage: fortran.py BUILD

Reads BUILD/include/mpi.h. Writes mpif.h, the sources of the modules, and the C functions that
Fortran calls, all in BUILD/gen/fortran.
"""

from __future__ import annotations

import re
import sys
from pathlib import Path

import fortran_entries
import fortran_modules
from fortran_forms import Forms
from generate import LIBMPI, NOTICE, update
from table import TableError, read_table

LIBMPIFORT = LIBMPI.parent / "libmpifort"


def main(build: Path) -> None:
    forms = Forms(LIBMPIFORT / "forms.txt")
    functions = [each for chapter in read_table(LIBMPI / "api/table") for each in chapter.functions]
    old = [forms.procedure(each, False) for each in functions
           if each.fortran != "none" and not each.name.endswith("_c")]
    f08 = [forms.procedure(each, True) for each in functions if each.fortran == "all"]
    names = {each.function.name for each in f08 if each.keeps_buffer}
    keeping_buffers = [each for each in old if each.name in names]
    sources = fortran_entries.sources(old, f08, keeping_buffers)
    for name, text in zip(["entries.c", "f08_entries.c"], sources):
        update(build / "gen/fortran" / name, NOTICE + text)

    header = (build / "include/mpi.h").read_text()
    passages = {
        "OLD_CONSTANTS": fortran_modules.old_constants(header),
        "F08_CONSTANTS": fortran_modules.f08_constants(header),
        "STATUS_COMPONENTS": fortran_modules.status_components(header),
        "EXTERNAL_FUNCTIONS": fortran_modules.external_functions(old),
        "OLD_INTERFACES": fortran_modules.old_interfaces(old, keeping_buffers),
        "FTS_INTERFACES": fortran_modules.fts_interfaces(keeping_buffers),
        "FTS_RENAMES": fortran_modules.fts_renames(keeping_buffers),
        "F08_INTERFACES": fortran_modules.f08_interfaces(f08),
    }

    def fill(path: Path) -> str:
        """A line @NAME@ stands for a passage, or else for the file of that name."""
        return re.sub(r"^ *@([\w.]+)@\n",
                      lambda line: passages.get(line[1]) or fill(path.with_name(line[1])),
                      fortran_modules.for_each_handle(path.read_text()), flags=re.M)

    for path in LIBMPIFORT.glob("modules/*.in"):
        update(build / "gen/fortran" / path.stem, fill(path))


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except TableError as error:
        sys.exit(str(error))
