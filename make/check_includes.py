"""Checks that each C file includes only from the folders that the architecture allows it."""
import re
import sys
from pathlib import Path
from typing import Iterator

# A folder may use itself and these. The first row that matches a file decides.
MAY_USE: dict[str, list[str]] = {
    "liblam/": [],
    "lamd/": ["liblam/"],
    "rpi/engine/": ["rpi/rpi.h", "rpi/data.h", "liblam/"],
    "rpi/sysv/": ["rpi/rpi.h", "rpi/data.h", "rpi/shm/", "liblam/"],
    "rpi/usysv/": ["rpi/rpi.h", "rpi/data.h", "rpi/shm/", "liblam/"],
    "rpi/include/": [],
    "rpi/ofi/": ["rpi/include/", "liblam/"],
    "rpi/*/": ["rpi/rpi.h", "rpi/data.h", "liblam/"],
    "rpi/": ["liblam/"],
    "libmpi/": ["api/", "mpi.h", "rpi/engine/", "rpi/rpi.h", "rpi/data.h", "liblam/"],
    "libmpifort/": ["mpi.h", "libmpi/binding/binding.h"],
    "libarmci/include/": ["armci.h", "message.h", "parmci.h"],
    "libarmci/": [],
    "tools/*/": ["tools/common/", "liblam/"],
    "examples/": [],
    "bench/": [],
    "tests/": [""],
}


def allowed_for(path: str) -> list[str]:
    for folder, others in MAY_USE.items():
        if own := re.match(folder.replace("*", "[^/]+"), path):
            return [own.group()] + others
    return []


def faults(path: str) -> Iterator[str]:
    allowed = allowed_for(path)
    if not allowed:
        yield f"{path}: its folder has no row in {__file__}"
        return
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        found = re.match(r'\s*#\s*include "(.*)"', line)
        if found and (".." in found[1] or not found[1].startswith(tuple(allowed))):
            yield f"{path}:{number}: includes {found[1]}, but may use only {', '.join(allowed)}"


def main() -> int:
    found = [fault for path in sys.argv[1:] for fault in faults(path)]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
