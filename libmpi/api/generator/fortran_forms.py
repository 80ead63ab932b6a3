"""Gives each parameter of a function its Fortran form, as libmpifort/forms.txt describes."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Dict

import c_binding
from table import HANDLES, Function, TableError, entries

NUMBERS = {
    "int": "INTEGER",
    "double": "DOUBLE PRECISION",
    "MPI_Aint": "INTEGER(KIND=MPI_ADDRESS_KIND)",
    "MPI_Count": "INTEGER(KIND=MPI_COUNT_KIND)",
    "MPI_Offset": "INTEGER(KIND=MPI_OFFSET_KIND)",
}
DECLARATION = re.compile(
    r"(?P<const>const )?(?P<type>[\w.]+) ?(?P<stars>\**)(?P<name>\w*)(?P<array>.*)")

Fields = Dict[str, str]


@dataclass(frozen=True)
class Procedure:
    """A function as one of the bindings has it. Each argument is its form's fields, filled in."""

    function: Function
    f08: bool
    arguments: list[Fields]

    def parts(self, field: str) -> list[str]:
        return [each[field] for each in self.arguments if field in each]

    @property
    def dummies(self) -> list[Fields]:
        return [each for each in self.arguments if "declare" in each]

    @property
    def is_subroutine(self) -> bool:
        return self.function.returns == "int"

    @property
    def has_ierror(self) -> bool:
        return self.is_subroutine and "..." not in self.parts("type")

    @property
    def takes_descriptors(self) -> bool:
        return "DIMENSION(..)" in "".join(self.parts("declare"))

    @property
    def keeps_buffer(self) -> bool:
        """Whether a buffer's address matters after the call. Only mpi_f08's form shows that."""
        return any("DIMENSION(..)" in each and "ASYNCHRONOUS" in each
                   for each in self.parts("declare"))

    @property
    def is_persistent(self) -> bool:
        """The standard ends the name of each call that makes a persistent request so."""
        return self.function.name.endswith(("_init", "_init_c"))

    @property
    def name(self) -> str:
        """The standard's specific procedure name."""
        if not self.f08:
            return self.function.name
        return self.function.name + ("_f08ts" if self.takes_descriptors else "_f08")


def keys_of(declaration: re.Match[str]) -> list[str]:
    """What a form must be `for` to serve a C parameter: its class of type, and its exact type."""
    const, c_type = declaration["const"] or "", declaration["type"]
    shape = "[]" if declaration["array"] else declaration["stars"]
    exact = f"{const}{c_type} {shape}".strip()
    if c_type in NUMBERS or c_type in HANDLES:
        shape = "[]" if const else shape
        return [f"{const}{'NUMBER' if c_type in NUMBERS else 'HANDLE'} {shape}".strip(), exact]
    return ["FUNCTION *", exact] if "_function" in c_type else [exact]


def words_of(declaration: re.Match[str], f08: bool) -> Fields:
    c_type, const = declaration["type"], declaration["const"]
    handle = f"TYPE({c_type})" if f08 else "INTEGER"
    return {"_": declaration["name"] + "_", "type": c_type, "Type": NUMBERS.get(c_type, handle),
            "object": HANDLES.get(c_type, ""), "null": f"{c_type.upper()}_NULL",
            "writes": "false" if const else "true", "intent": ", INTENT(IN)" if const else ""}


class Forms:
    def __init__(self, path: Path) -> None:
        self.named = {entry.head.split()[1]: dict(line.partition(": ")[::2] for line in entry.body)
                      for entry in entries(path)}
        self.for_type = {key: fields for fields in self.named.values()
                         for key in fields.pop("for", "").split(", ")}

    def argument(self, text: str, chosen: list[str], f08: bool) -> Fields:
        """For a C declaration, and the name and arguments of the form that a kind chose, if any."""
        declaration = DECLARATION.fullmatch(text)
        assert declaration
        forms = [self.for_type[key] for key in keys_of(declaration) if key in self.for_type]
        forms += [self.named[name] for name in chosen[:1]]
        if not forms:
            raise LookupError(text)
        merged: Fields = {}
        for form in forms:
            merged.update((key, value) for key, value in form.items() if not key.endswith("08"))
            merged.update((key[:-2], value) for key, value in form.items()
                          if f08 and key.endswith("08"))
        words = words_of(declaration, f08)
        return {"name": declaration["name"], "type": declaration["type"],
                **{key: value.format(declaration["name"], *chosen[1:], **words)
                   for key, value in merged.items() if value != "-"}}

    def procedure(self, function: Function, f08: bool) -> Procedure:
        choices = [choice.split() for text in c_binding.parts(function, "fortran")
                   for choice in text.split(", ")]
        chosen = {name: form for name, *form in choices}
        arguments = [self.argument("void", chosen["-"], f08)] if "-" in chosen else []
        for text in re.findall(r"[^,\s][^,]*", ",".join(c_binding.parts(function, "c"))):
            name = re.findall(r"(\w*)(?:\[.*)?$", text)[0]
            try:
                arguments.append(self.argument(text, chosen.get(name, []), f08))
            except LookupError:
                raise TableError(f"{function.name}: give '{text}' a form of libmpifort/forms.txt, "
                                 "with that form's arguments") from None
        if not any("keeper" in each or "lasts" in each for each in arguments):
            arguments = [{**each, "declare": each["blocking"]} if "blocking" in each else each
                         for each in arguments]
        return Procedure(function, f08, arguments)
