"""Writes the parts of mpi.h that let compilers warn of arguments. mpi.h.in defines their macros."""

from __future__ import annotations

import re

import c_binding
from abis import Abi
from table import Function

# Datatypes of one byte are left out, since programs use them for any data.
C_TYPES = {f"MPI_{name}": c_type for name, c_type in {
    "SHORT": "short", "INT": "int", "LONG": "long", "LONG_LONG_INT": "long long",
    "UNSIGNED_SHORT": "unsigned short", "UNSIGNED": "unsigned", "UNSIGNED_LONG": "unsigned long",
    "UNSIGNED_LONG_LONG": "unsigned long long", "FLOAT": "float", "DOUBLE": "double",
    "LONG_DOUBLE": "long double", "INT16_T": "int16_t", "INT32_T": "int32_t", "INT64_T": "int64_t",
    "UINT16_T": "uint16_t", "UINT32_T": "uint32_t", "UINT64_T": "uint64_t"}.items()}


def attributes(function: Function) -> str:
    """What follows a function's prototype. "#name" becomes the parameter's position.

    An attribute that names something else than a parameter is left out.
    """
    names = re.findall(r"(\w+)(?:\[\w*\])*(?:,|$)", ", ".join(c_binding.parts(function, "c")))
    found = []
    for at, each in enumerate(function.parameters):
        text = c_binding.part(function, each, "warns")
        text = text.replace("@absent", c_binding.absence(function, at) or "0")
        if text and all(name in names for name in re.findall(r"#(\w*)", text)):
            found.append(re.sub(r"#(\w+)", lambda name: str(names.index(name[1]) + 1), text))
    return "".join(f"\n    {text}" for text in found)


def type_tags(abi: Abi) -> str:
    """A tag must be a number, which the handles of some ABIs are not."""
    tags = [f"LAMINA_TAG(lamina_tag_{each.name}, {C_TYPES[each.name]}, {each.value});\n"
            for each in abi.constants() if each.name in C_TYPES and not each.object]
    sizes = "".join(f"    (type) == {name} ? sizeof({c_type}) : \\\n"
                    for name, c_type in C_TYPES.items())
    return "".join([*tags, f"#define LAMINA_BYTES(type) ( \\\n{sizes}"
                    "    (type) == MPI_CHAR || (type) == MPI_BYTE)\n"])
