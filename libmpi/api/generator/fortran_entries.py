"""Writes the C functions that Fortran programs call. They serve every ABI."""

from __future__ import annotations

import re

from c_binding import only_if
from fortran_forms import Procedure


def parameters(procedure: Procedure) -> str:
    listed = [f"{each['c']} *{each['name']}" for each in procedure.dummies]
    listed += only_if(procedure.has_ierror, "MPI_Fint *ierror")
    listed += [f"size_t {each['name']}_length" for each in procedure.dummies
               if each["declare"].startswith("CHARACTER")]
    return ", ".join(listed) or "void"


def body(procedure: Procedure) -> list[str]:
    twin = "_c" if procedure.parts("twin") and not procedure.function.large else ""
    call = f"P{procedure.function.name}{twin}({', '.join(procedure.parts('pass'))})"
    if not procedure.has_ierror:
        return [f"return {call};" if not procedure.is_subroutine else f"{call};"]
    before, after = procedure.parts("before"), procedure.parts("after")
    if "&call" in "".join([call, *before]):
        before = ["struct lam_fortran_call call;",
                  f'lam_fortran_begin(&call, "{procedure.function.name}");',
                  *only_if(procedure.keeps_buffer, "call.keeps = true;"),
                  *only_if(procedure.is_persistent, "call.persistent = true;"), *before]
        if procedure.takes_descriptors:
            call = f"call.error != MPI_SUCCESS ? call.error : {call}"
            after += [f"if (call.copies && rc == MPI_SUCCESS) lam_fortran_keep(&call, {request});"
                      for request in procedure.parts("keeper")]
        after.append("lam_fortran_end(&call);")
    return [*before, f"int rc = {call};", *after, "if (ierror) *ierror = rc;"]


def symbols(procedure: Procedure) -> list[str]:
    """The linker's names for a procedure, without the P of the profiling interface.

    Old makefiles ask gfortran for a second underscore, so mpif.h's procedures have that name too.
    """
    name = procedure.name.lower()
    if procedure.f08:
        return [f"{name}_"]
    names = [name, *only_if(procedure.parts("overload"), f"{name}_cptr")]
    return [each + ending for each in names for ending in ("_", "__")]


def further_names(procedure: Procedure, function: str) -> str:
    """Lets an ABI add its own names for a procedure of mpi_f08. See libmpifort/entries.h."""
    prefix, *words, form = procedure.name.lower().split("_")
    macro = "LAM_FORTRAN_F08_NAMES"
    if words[-1] == "c":
        macro, words = "LAM_FORTRAN_LARGE_F08_NAMES", words[:-1]
    return f"{macro}({prefix}, {'_'.join(words)}, {form}, {function})"


def definition(procedure: Procedure, others: list[Procedure]) -> str:
    """The function, with the names of those other procedures that it serves as well."""
    returns = "void" if procedure.is_subroutine else procedure.function.returns
    names = [prefix + symbol for each in [procedure, *others] for symbol in symbols(each)
             for prefix in ("p", "")]
    return "\n".join([f"LAM_FORTRAN_EXPORT {returns} {names[0]}({parameters(procedure)})", "{",
                      *(f"    {line}" for line in body(procedure)), "}",
                      *(f"LAM_FORTRAN_ALIAS({name}, {names[0]});" for name in names[1:]),
                      *(further_names(each, names[0]) for each in [procedure, *others] if each.f08),
                      ""])


def aliases_by_address(procedure: Procedure) -> str:
    """The names of a procedure of mpif.h in an ABI whose mpi_f08 passes no descriptors."""
    name = procedure.name.lower()
    aliases = [f"LAM_FORTRAN_ALIAS({prefix}{name}_f08_, p{name}_);" for prefix in ("p", "")]
    return "\n".join(["#ifdef LAM_FORTRAN_F08_PASSES_ADDRESSES", *aliases, "#endif", ""])


def fts_definition(procedure: Procedure) -> str:
    """What `use mpi` calls for a procedure that keeps a buffer, with descriptors.

    Plain buffers go on to the procedure of mpif.h, which a profiling layer may have replaced under
    either of its names. Others go to that of mpi_f08, which has the same arguments.
    """
    name, listed = procedure.name.lower(), parameters(procedure)
    dummies = [each["name"] for each in procedure.dummies] + ["ierror"]
    dummies += re.findall(r"size_t (\w+)", listed)
    buffers = [each["name"] for each in procedure.dummies if each["declare"].startswith("TYPE(*)")]
    addresses = [f"{each}_" if each in buffers else each for each in dummies]
    plain = " && ".join(f"lam_fortran_is_plain({each}, &{each}_)" for each in buffers)
    return "\n".join([
        f"__attribute__((weak)) __typeof__(p{name}_f08ts_) p{name}_, {name}_, {name}__;",
        f"LAM_FORTRAN_EXPORT void {name}_fts_({listed})", "{",
        *(f"    void *{each}_;" for each in buffers),
        f"    if ({plain})",
        f"        ({name}__ != p{name}_ ? {name}__ : {name}_)({', '.join(addresses)});",
        "    else",
        f"        p{name}_f08ts_({', '.join(dummies)});", "}",
        f"LAM_FORTRAN_ALIAS({name}_fts__, {name}_fts_);", ""])


def sources(old: list[Procedure], f08: list[Procedure],
            keeping_buffers: list[Procedure]) -> tuple[str, str]:
    """The file for mpif.h and `use mpi`, and one for the ABIs whose mpi_f08 takes descriptors.

    A handle or a status of mpi_f08 is passed just as the integers in it are, so most of its
    procedures are only further names.
    """
    f08_only = {each.function.name: each for each in f08}
    shared = ['#include "libmpifort/entries.h"\n']
    for procedure in old:
        twin = f08_only.get(procedure.function.name)
        if twin and body(twin) == body(procedure):
            shared.append(definition(procedure, [f08_only.pop(procedure.function.name)]))
        else:
            shared.append(definition(procedure, []))
            shared += only_if(twin and twin.takes_descriptors, aliases_by_address(procedure))
    rest = ['#include "libmpifort/entries.h"\n#include "libmpifort/f08/section.h"\n']
    rest += [definition(each, []) for each in f08_only.values()]
    rest += [fts_definition(each) for each in keeping_buffers]
    return "\n".join(shared), "\n".join(rest)
