"""check_floors.py OBJECTS FILE...: checks that C files use only what lies below them.

A file uses a folder if it includes a header there, or if its object, in the folder OBJECTS, needs a
symbol that is defined there. make/floors.txt says what lies below what.
"""
import re
import subprocess
import sys
from pathlib import Path
from typing import Iterator, NamedTuple

TABLE = Path("make/floors.txt")
UNDEFINED = "Uvw"  # The kinds of symbol that an object needs and does not define.


class Use(NamedTuple):
    place: str  # A file, perhaps with a line number.
    what: str
    target: str  # The file that is included, or that defines the symbol.


def read_table() -> dict[str, set[str]]:
    """Each folder, with the folders and single files that it may use, itself included."""
    may_use: dict[str, set[str]] = {}
    below: set[str] = set()
    for line in TABLE.read_text().splitlines():
        rest = line.partition("#")[0].partition(":")[2]
        if line and not line[0].isspace():
            below = {path for word in rest.split() for path in expand(word, may_use)}
            continue
        for step in rest.split():
            side_by_side = [folder for word in step.split("|") for folder in folders(word)]
            for folder in side_by_side:
                may_use[folder] = below | {folder}
            below = below | set(side_by_side)
    return may_use


def folders(word: str) -> list[str]:
    if word.endswith("/*"):
        return sorted({str(path.parent) for path in Path().glob(f"{word}/*.c")})
    return [word]


def expand(word: str, known: dict[str, set[str]]) -> list[str]:
    if word.endswith("/*"):
        return [folder for folder in known if (folder + "/").startswith(word[:-1])]
    return [word]


def includes(path: str) -> Iterator[Use]:
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        found = re.match(r'\s*#\s*include "(.*)"', line)
        # What is not in the tree is generated, or lies beside the file that includes it.
        if found and (Path(found[1]).exists() or ".." in found[1]):
            yield Use(f"{path}:{number}", "includes", found[1])


def global_symbols(objects: Path, paths: list[str]) -> list[tuple[str, str, str]]:
    """Each symbol of each C file's object: the file, the name, and nm's letter for its kind."""
    compiled = {str(objects / f"{path[:-2]}.o"): path for path in paths if path.endswith(".c")}
    listing = subprocess.run(["nm", "-APg", *filter(lambda name: Path(name).exists(), compiled)],
                             check=True, capture_output=True, text=True).stdout
    return [(compiled[name], symbol, kind) for name, symbol, kind
            in re.findall(r"^(.*): (\S+) (\S)", listing, re.MULTILINE)]


def calls(objects: Path, paths: list[str]) -> Iterator[tuple[str, Use]]:
    symbols = global_symbols(objects, paths)
    definers = {symbol: path for path, symbol, kind in symbols if kind not in UNDEFINED}
    for path, symbol, kind in symbols:
        if kind == "U" and symbol.startswith("lam") and symbol in definers:
            yield path, Use(path, f"needs {symbol} from", definers[symbol])


def folder_of(path: str, may_use: dict[str, set[str]]) -> str:
    """While a tree is listed whole, as NAME/..., its subfolders count as one."""
    whole = [f"{parent}/..." for parent in Path(path).parents if f"{parent}/..." in may_use]
    own = str(Path(path).parent)
    return own if own in may_use or not whole else whole[0]


def faults(objects: Path, paths: list[str]) -> Iterator[str]:
    may_use = read_table()
    for folder in sorted({folder_of(path, may_use) for path in paths} - set(may_use)):
        yield f"{folder}: {TABLE.name} gives this folder no floor"
    uses = [(path, use) for path in paths for use in includes(path)] + list(calls(objects, paths))
    for path, use in uses:
        folder = folder_of(path, may_use)
        if folder in may_use and not {use.target, folder_of(use.target, may_use)} & may_use[folder]:
            yield f"{use.place}: {use.what} {use.target}, which is not below {folder}"


def main() -> int:
    paths = [path for path in sys.argv[2:] if not path.startswith("tests/")]
    found = list(faults(Path(sys.argv[1]), paths))
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
