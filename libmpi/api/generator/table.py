"""Reads the API table, libmpi/api/table/*.api. Its format is described in base.api."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Iterator

FIELDS = {"like", "c", "large", "type", "local", "check", "pass", "holds", "done", "owner",
          "returns", "fortran", "valid", "shows", "absent", "before", "engine", "first",
          "warns", "gpu"}
# The C type of each handle, and the word for it in the names of functions.
HANDLES = {f"MPI_{name}": name.lower() for name in
           "Comm Errhandler File Group Info Message Op Request Session Win".split()}
HANDLES["MPI_Datatype"] = "type"
PARAMETER = re.compile(
    r'\s*(?P<withheld>-)?(?:"(?P<raw>[^"]+)"|(?P<kind>[\w?]+)(?:\((?P<names>[^)]*)\))?)')


class TableError(Exception):
    """A mistake in the table."""


@dataclass(frozen=True)
class Kind:
    names: list[str]
    fields: dict[str, str]


@dataclass(frozen=True)
class Parameter:
    kind: Kind
    names: list[str]
    withheld: bool


@dataclass(frozen=True)
class Function:
    name: str
    operation: str
    parameters: list[Parameter]
    returns: str = "int"
    bare: bool = False
    errors: str = "raised"  # Or "quiet", or "raises" if the operation does that.
    brief: bool = False
    inquiry: bool = False
    large: bool = False
    fortran: str = "all"


@dataclass
class Chapter:
    name: str
    includes: list[str] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)


@dataclass(frozen=True)
class Entry:
    """A line of the table, and the indented lines below it."""

    place: str
    head: str
    body: list[str]


def entries(path: Path) -> Iterator[Entry]:
    found: list[Entry] = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if line[0].isspace():
            found[-1].body.append(line.strip())
        else:
            found.append(Entry(f"{path}:{number}", line, []))
    yield from found


def split_names(text: str | None) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []


def for_each_object(entry: Entry, objects: list[list[str]]) -> Iterator[Entry]:
    """An entry with a $ in its head stands for one entry per sort of object."""
    if "$" not in entry.head:
        yield entry
        return
    for name, handle, null, error, *held in objects:
        words = {"object": name, "Object": name.title(), "OBJECT": name.upper(), "Handle": handle,
                 "handle": handle[len("MPI_"):].lower(), "NULL": null, "ERROR": error,
                 "held": "{_}" if held else "-"}
        text = "\n".join([entry.head, *entry.body])
        for word, value in words.items():
            text = text.replace(f"${word}", value)
        head, *body = text.splitlines()
        yield Entry(entry.place, head, body)


def read_kind(entry: Entry) -> tuple[str, Kind]:
    head = re.fullmatch(r"kind ([\w?]+)(?:\((.*)\))?", entry.head)
    fields = dict(line.partition(": ")[::2] for line in entry.body)
    if not head or not FIELDS.issuperset(fields):
        raise TableError(f"{entry.place}: expected 'kind NAME(NAMES)' and fields among {FIELDS}")
    return head[1], Kind(split_names(head[2]), fields)


def inherit(name: str, kinds: dict[str, Kind]) -> dict[str, str]:
    """The fields of a kind, with those that it takes from the kind that it is like."""
    if name not in kinds:
        raise TableError(f"a kind is like {name}, which does not exist")
    own = kinds[name].fields
    fields = inherit(own["like"], kinds) if "like" in own else {}
    for key, value in own.items():
        if "@like" in value and key not in fields:
            raise TableError(f"the kind {name} inherits no field {key} that @like could stand for")
        fields[key] = value.replace("@like", fields.get(key, ""))
    if "check" in own and "valid" not in own:
        fields.pop("valid", None)
    return {key: value for key, value in fields.items() if value != "-"}


def read_kinds(everything: list[Entry], objects: list[list[str]]) -> dict[str, Kind]:
    found = [entry for entry in everything if entry.head.startswith("kind ")]
    families = dict(read_kind(each) for entry in found if "$" in entry.head
                    for each in for_each_object(entry, objects))
    kinds: dict[str, Kind] = {}
    for entry in (entry for entry in found if "$" not in entry.head):
        name, kind = read_kind(entry)
        if kinds.setdefault(name, kind) is not kind:
            raise TableError(f"{entry.place}: the kind {name} exists already")
    kinds = {**families, **kinds}
    return {name: Kind(kind.names, inherit(name, kinds)) for name, kind in kinds.items()}


def read_parameters(place: str, text: str, kinds: dict[str, Kind]) -> list[Parameter]:
    parameters = []
    at = 0
    while text[at:].strip():
        match = PARAMETER.match(text, at)
        if not match or not (match["raw"] or match["kind"] in kinds):
            raise TableError(f"{place}: no such kind: {text[at:].split()[0]}")
        at = match.end()
        if match["raw"]:
            c_type, name = re.findall(r"(.*?) ?(\w+)$", match["raw"])[0]
            kind = Kind([name], {"c": match["raw"], "type": c_type})
        else:
            kind = kinds[match["kind"]]
        names = split_names(match["names"])
        parameters.append(Parameter(kind, names + kind.names[len(names):], bool(match["withheld"])))
    return parameters


def read_functions(entry: Entry, kinds: dict[str, Kind]) -> Iterator[Function]:
    head, _, text = " ".join([entry.head, *entry.body]).partition(":")
    name, *options = head.split()
    values = {option[0]: option[1:] for option in options if option[0] in "=>"}
    unknown = {option for option in options if option[0] not in "=>"}
    unknown -= {"+c", "+forms", "+bare", "+brief", "+inquiry", "+quiet", "+raises", "+x"}
    if unknown:
        raise TableError(f"{entry.place}: no such option: {unknown.pop()}")
    forms = {name: ""}
    if "+forms" in options:
        forms = {name: "blocking", f"I{name.lower()}": "nonblocking", f"{name}_init": "persistent"}
    prefix = "MPIX_" if "+x" in options else "MPI_"
    errors = next((way for way in ("quiet", "raises") if f"+{way}" in options), "raised")
    for form, extra in forms.items():
        function = Function(prefix + form, "lam_" + values.get("=", name.lower()),
                            read_parameters(entry.place, f"{text} {extra}", kinds),
                            values.get(">", "int"), "+bare" in options, errors, "+brief" in options,
                            "+inquiry" in options)
        if function.inquiry and any("check" in each.kind.fields and "valid" not in each.kind.fields
                                    for each in function.parameters):
            raise TableError(f"{entry.place}: each check of an inquiry needs a field 'valid'")
        yield function
        if "+c" in options:
            yield replace(function, name=f"{function.name}_c", large=True)


def read_table(folder: Path) -> list[Chapter]:
    files = {path.stem: list(entries(path)) for path in sorted(folder.glob("*.api"))}
    everything = [entry for found in files.values() for entry in found]
    objects = [entry.head.split()[1:] for entry in everything if entry.head.startswith("object ")]
    kinds = read_kinds(everything, objects)
    chapters = []
    for name, found in files.items():
        chapter = Chapter(name)
        fortran = "all"
        for entry in found:
            if entry.head.startswith("include "):
                chapter.includes.append(entry.head.split()[1])
            elif entry.head.startswith("fortran "):
                fortran = entry.head.split()[1]
            elif not entry.head[0].islower():
                chapter.functions += (replace(function, fortran=fortran)
                                      for each in for_each_object(entry, objects)
                                      for function in read_functions(each, kinds))
        chapters.append(chapter)
    return chapters
