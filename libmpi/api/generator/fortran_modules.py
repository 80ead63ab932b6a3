"""Writes the Fortran that programs see: constants, handle types and interfaces."""

from __future__ import annotations

import re
import struct
from dataclasses import replace
from string import Template

from c_binding import only_if
from fortran_forms import NUMBERS, Procedure
from table import HANDLES

CONSTANT = re.compile(r"^#define (MPIX?_\w+) \(*(?:(MPI_\w+)\))?(-?(?:0x)?[0-9a-f]+)\)?$", re.M)


def constants(header: str) -> list[tuple[str, str, int]]:
    """The name, C type and Fortran value of each constant that Fortran shares with mpi.h."""
    found = {name: (c_type or "int", int(value, 0))
             for name, c_type, value in CONSTANT.findall(header)}
    result = [("MPI_ADDRESS_KIND", "int", struct.calcsize("P")), ("MPI_OFFSET_KIND", "int", 8),
              ("MPI_COUNT_KIND", "int", 8), ("MPI_INTEGER_KIND", "int", 4),
              ("MPI_STATUS_SIZE", "int", found["MPI_F_STATUS_SIZE"][1])]
    result += [(f"MPI_{field}", "int", found[f"MPI_F_{field}"][1] + 1)
               for field in ("SOURCE", "TAG", "ERROR")]
    for name, (c_type, value) in found.items():
        if not name.startswith(("MPI_T_", "MPI_F_")):
            # The lengths of Fortran's strings count no terminator.
            is_length = re.match("MPIX?_MAX_", name)
            result.append((name, c_type, value - 1 if is_length else value))
    return result


def old_constants(header: str) -> str:
    """These lines are valid in both source forms."""
    return "".join(f"      {NUMBERS.get(c_type, 'INTEGER')} {name}\n"
                   f"      PARAMETER ({name}={value})\n"
                   for name, c_type, value in constants(header))


def f08_constants(header: str) -> str:
    return "".join(f"TYPE({c_type}), PARAMETER :: {name} = {c_type}({value})\n" if c_type in HANDLES
                   else f"{NUMBERS[c_type]}, PARAMETER :: {name} = {value}\n"
                   for name, c_type, value in constants(header))


def status_components(header: str) -> str:
    values = {name: value for name, _, value in constants(header)}
    public = {values[name]: name for name in ("MPI_SOURCE", "MPI_TAG", "MPI_ERROR")}
    return "".join(f"INTEGER(C_INT) :: {public.get(place, f'MPI_internal_{place}')}\n"
                   for place in range(1, values["MPI_STATUS_SIZE"] + 1))


def for_each_handle(text: str) -> str:
    """Repeats each passage between @EACH@ and @END@ for every sort of handle, or for those that it
    lists, as in @EACH comm win@. It may use $object, $Object, $Handle and $handle of base.api."""
    def repeat(passage: re.Match[str]) -> str:
        return "".join(Template(passage[2]).substitute(object=name, Object=name.title(),
                                                       Handle=handle,
                                                       handle=handle[len("MPI_"):].lower())
                       for handle, name in HANDLES.items()
                       if not passage[1] or name in passage[1].split())

    return re.sub(r" *@EACH([ a-z]*)@\n(.*?) *@END@\n", repeat, text, flags=re.S)


def external_functions(procedures: list[Procedure]) -> str:
    """They have a kind, since -fdefault-real-8 makes DOUBLE PRECISION 16 bytes."""
    types = {**NUMBERS, "double": "REAL(KIND=8)"}
    return "".join(f"      {types[each.function.returns]} {prefix}{each.name}\n"
                   f"      EXTERNAL {prefix}{each.name}\n"
                   for each in procedures if not each.is_subroutine for prefix in ("", "P"))


def interface_body(procedure: Procedure, name: str) -> str:
    dummies = [each["name"] for each in procedure.dummies]
    dummies += only_if(procedure.has_ierror, "ierror")
    lines = procedure.parts("declare")
    lines += only_if(procedure.has_ierror, "INTEGER, OPTIONAL, INTENT(OUT) :: ierror")
    if not procedure.f08:
        lines = [re.sub(r", (INTENT\(\w+\)|OPTIONAL)", "", line) for line in lines]
        lines += [f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {each['name']}" for each in procedure.dummies
                  if each["declare"].startswith("TYPE(*), DIMENSION(*)")]
    sort = "SUBROUTINE" if procedure.is_subroutine else "FUNCTION"
    if not procedure.is_subroutine:
        lines.append(f"{NUMBERS[procedure.function.returns]} :: {name}")
    # To import everything would make gfortran look through the whole module for each interface.
    imports = sorted(set(re.findall(r"[(=]((?:MPI|C)_\w+)", " ".join(lines))))
    lines = only_if(imports, f"IMPORT :: {', '.join(imports)}") + lines
    return "\n    ".join([f"  {sort} {name}({', '.join(dummies)})", *lines]) + f"\n  END {sort}\n"


def fts_interfaces(keeping_buffers: list[Procedure]) -> str:
    """These take a section where it lies, so that the compiler makes no contiguous copy."""
    def with_descriptors(procedure: Procedure) -> Procedure:
        return replace(procedure, arguments=[
            {**each, "declare": each["declare"].replace("DIMENSION(*), TARGET",
                                                        "DIMENSION(..), TARGET, ASYNCHRONOUS")}
            for each in procedure.dummies])

    bodies = [interface_body(with_descriptors(each), each.name + "_fts")
              for each in keeping_buffers]
    return f"INTERFACE\n{''.join(bodies)}END INTERFACE\n"


def fts_renames(keeping_buffers: list[Procedure]) -> str:
    renames = ", &\n".join(f"  {each.name} => {each.name}_fts" for each in keeping_buffers)
    return f"USE lamina_fts, ONLY: &\n{renames}\n"


def old_interfaces(procedures: list[Procedure], keeping_buffers: list[Procedure]) -> str:
    """Few are generic, because a generic interface refuses an array of another rank.

    No PMPI_ procedure takes descriptors, since a profiling layer has only an address to pass on.
    """
    text = ""
    for procedure in procedures:
        names = [*only_if(procedure not in keeping_buffers, procedure.name), "P" + procedure.name]
        for name in names:
            bodies, generic = interface_body(procedure, name), ""
            if procedure.parts("overload"):
                arguments = [{**each, "declare": each["overload"]} if "overload" in each else each
                             for each in procedure.arguments]
                bodies += interface_body(replace(procedure, arguments=arguments), name + "_cptr")
                generic = name
            text += f"INTERFACE {generic}\n{bodies}END INTERFACE\n"
    return text


def signature(procedure: Procedure) -> str:
    """What can tell two procedures of a generic interface apart, on every machine."""
    return re.sub(r"PROCEDURE\(\w+\)|MPI_(ADDRESS|COUNT)_KIND", "", str(procedure.parts("declare")))


def f08_interfaces(procedures: list[Procedure]) -> str:
    generics: dict[str, list[Procedure]] = {}
    for procedure in procedures:
        name = procedure.function.name
        original = generics.get(re.sub("_c$", "", name))
        if original and signature(original[0]) != signature(procedure):
            original.append(procedure)
        else:
            generics[name] = [procedure]
    return "".join(f"INTERFACE {prefix}{name}\n"
                   + "".join(interface_body(each, prefix + each.name) for each in members)
                   + "END INTERFACE\n"
                   for name, members in generics.items() for prefix in ("", "P"))
