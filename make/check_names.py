"""check_names.py OBJECTS FILE...: checks that the product defines no name twice.

The names are the tags of structs, unions and enums, and the global symbols that start with `lam`.
C allows a tag in two files and a symbol in two programs, but a reader or a debugger that looks for
one may then find the other. OBJECTS is the folder with the C files' objects.
"""
import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Iterator

from check_floors import UNDEFINED, global_symbols

NOT_THE_PRODUCT = ("bench/", "examples/", "tests/")
# Comments, strings and characters.
NOT_CODE = re.compile(r"""/\*.*?\*/|//[^\n]*|"(\\.|[^"\\])*"|'(\\.|[^'\\])*'""", re.DOTALL)
TAG = re.compile(r"\b(?:struct|union|enum)\s+(?:__attribute__\(\(.*\)\)\s*)?(\w+)[\s\\]*\{")


def definitions(objects: Path, paths: list[str]) -> Iterator[tuple[str, str]]:
    """Each name, with a place that defines it."""
    for path in paths:
        code = NOT_CODE.sub(lambda found: " " + "\n" * found[0].count("\n"), Path(path).read_text())
        for tag in TAG.finditer(code):
            if not tag[1].startswith("MPI_"):  # Each ABI defines these in its own way.
                line = code.count("\n", 0, tag.start()) + 1
                yield f"the tag {tag[1]}", f"{path}:{line}"
    for path, symbol, kind in global_symbols(objects, paths):
        if symbol.startswith("lam") and kind not in UNDEFINED:
            yield f"the symbol {symbol}", path


def main() -> int:
    paths = [path for path in sys.argv[2:] if not path.startswith(NOT_THE_PRODUCT)]
    places = defaultdict(list)
    for name, place in definitions(Path(sys.argv[1]), sorted(paths)):
        places[name].append(place)
    repeated = sorted(name for name in places if len(places[name]) > 1)
    for name in repeated:
        print(f"{name} is defined more than once: {', '.join(places[name])}", file=sys.stderr)
    return 1 if repeated else 0


if __name__ == "__main__":
    sys.exit(main())
