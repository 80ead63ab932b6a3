"""Writes a function's C binding: its prototype, and the boundary between it and its operation."""

from __future__ import annotations

from typing import Iterator

from table import Chapter, Function, Parameter

WIDTHS = {
    False: {"count": "int", "displacement": "int", "address": "MPI_Aint", "large": "false"},
    True: {"count": "MPI_Count", "displacement": "MPI_Aint", "address": "MPI_Count",
           "large": "true"},
}
SUCCEEDED = "LAM_LIKELY(rc == MPI_SUCCESS)"
FAILED = "LAM_UNLIKELY(rc != MPI_SUCCESS)"


def only_if(condition: object, *lines: str) -> list[str]:
    return list(lines) if condition else []


def owner_index(function: Function) -> str:
    """The unchecked index of the object whose error handler is raised, or 0."""
    names = (each.names[0] for each in function.parameters
             if "owner" in each.kind.fields and "c" in each.kind.fields)
    return next((f"LAM_INDEX({name})" for name in names), "0")


def part(function: Function, parameter: Parameter, field: str) -> str:
    """One field of the parameter's kind, with the names filled in."""
    fields = parameter.kind.fields
    if field == "c" and function.large and "large" in fields:
        field = "large"
    local = f"{parameter.names[0]}_" if parameter.names else ""
    return fields.get(field, "").format(*parameter.names, _=local, owner=owner_index(function),
                                        **WIDTHS[function.large])


def parts(function: Function, field: str) -> list[str]:
    return [text for text in (part(function, each, field) for each in function.parameters) if text]


def first_part(function: Function, field: str, otherwise: str) -> str:
    return next(iter(parts(function, field)), otherwise)


def local_type(function: Function, parameter: Parameter) -> str:
    """The type of the variable in which the parameter's internal form is built, if it needs one."""
    if "{_}" not in "".join(parameter.kind.fields.values()):
        return ""
    return part(function, parameter, "local") or part(function, parameter, "type")


def argument(function: Function, parameter: Parameter) -> str:
    name = parameter.names[0] if parameter.names else ""
    if local_type(function, parameter):
        name += "_"
    return part(function, parameter, "pass") or name


def prototype(function: Function, prefix: str = "") -> str:
    listed = ", ".join(parts(function, "c"))
    return f"{function.returns} {prefix}{function.name}({listed or 'void'})"


def passed(function: Function) -> list[Parameter]:
    """The parameters that reach the operation, if there is one."""
    if parts(function, "returns"):
        return []
    return [each for each in function.parameters
            if "type" in each.kind.fields and not each.withheld]


def operation_prototype(function: Function) -> str:
    types = ", ".join(part(function, each, "type") for each in passed(function))
    return f"{function.returns} {function.operation}({types or 'void'});"


def result(function: Function) -> str:
    arguments = ", ".join(argument(function, each) for each in passed(function))
    return first_part(function, "returns", f"{function.operation}({arguments})")


def operate(function: Function, owner: str) -> list[str]:
    """What a call does once its arguments have passed their checks."""
    held = [] if function.brief or parts(function, "returns") else parts(function, "holds")
    where = "_IN_ENGINE" if parts(function, "engine") else ""
    releases = [f"LAM_RELEASE{where}({each});" for each in held]
    # The owner may be gone once it is released, so its handler is looked up before that.
    failure = [f"lam_blame_owner({owner});", *releases, "return lam_raise_and_leave(NULL, rc);"]
    return [
        *(f"LAM_HOLD{where}({each});" for each in held),
        *(f"{step};" for step in parts(function, "before")),
        *(f"if ({SUCCEEDED}) rc = {step};"
          for step in [*parts(function, "first"), result(function)]),
        *(f"if ({SUCCEEDED}) {step};" for step in parts(function, "done")),
        *only_if(held and function.errors == "raised", f"if ({FAILED}) {{ {' '.join(failure)} }}"),
        *releases,
    ]


def answer_without_lock(function: Function) -> list[str]:
    """How an inquiry ends, unless it is observed or has an error to raise."""
    conditions = ["!lam_calls_are_observed()", *(f"({each})" for each in parts(function, "valid")),
                  *only_if(not parts(function, "returns"), f"{result(function)} == MPI_SUCCESS")]
    steps = "".join(f"{step}; " for step in parts(function, "done"))
    return [f"if (LAM_LIKELY({' && '.join(conditions)})) {{ {steps}return MPI_SUCCESS; }}"]


def absence(function: Function, at: int) -> str:
    """The condition under which the call leaves that parameter's buffer untouched, if any."""
    conditions = (part(function, each, "absent") for each in function.parameters[at:])
    return next(filter(None, conditions), "")


def unless_absent(function: Function, field: str) -> Iterator[str]:
    for at, each in enumerate(function.parameters):
        absent = absence(function, at)
        if step := part(function, each, field):
            yield f"if (!({absent})) {step};" if absent else f"{step};"


def enter(function: Function) -> str:
    """Enters the library. Only a call that is observed shows the arguments, or serves a GPU."""
    steps = [*unless_absent(function, "shows"), *unless_absent(function, "gpu")]
    engine = first_part(function, "engine", "&lam_engine")
    quickly = f'lam_call_enter_quickly(&call, "{function.name}", __builtin_return_address(0))'
    slowly = f"lam_call_enter_slowly({engine})"
    if parts(function, "gpu"):
        quickly = f"({quickly} && (LAM_LIKELY(lam_libraries_are_known()) || call.outer))"
        slowly = f"lam_call_enter_with_buffer({engine})"
    rest = f"if ({slowly}) {{ {' '.join(steps)} }}" if steps else f"{slowly};"
    return f"if (LAM_UNLIKELY(!{quickly})) {{ {rest} }}"


def body(function: Function) -> list[str]:
    unused = [f"(void){each.names[0]};" for each in function.parameters
              if each.names and "c" in each.kind.fields and "check" not in each.kind.fields
              and each not in passed(function)]
    if function.bare:
        return [*unused, f"return {result(function)};"]
    # Other checks need the objects that have error handlers, so those are looked up first.
    ordered = sorted(function.parameters, key=lambda each: "owner" not in each.kind.fields)
    checks = [part(function, each, "check") for each in ordered]
    owner = "(struct lam_object *)" + first_part(function, "owner", "NULL")
    leave = ["lam_call_leave(&call);", "return rc;"]
    ending: dict[str, list[str]] = {
        "raised": [f"if ({FAILED}) return lam_raise_and_leave({owner}, rc);",
                   "return lam_succeed_and_leave(&call);"],
        "quiet": [f"if ({FAILED}) lam_error_message_publish(rc);", *leave],
        "raises": leave,
    }
    return [
        *unused,
        *(f"{local_type(function, each)} {each.names[0]}_ = {{0}};"
          for each in function.parameters if local_type(function, each)),
        *only_if(function.inquiry, *answer_without_lock(function)),
        "struct lam_call call;",
        enter(function),
        "int rc = MPI_SUCCESS;",
        *(f"if ({SUCCEEDED}) rc = {check};" for check in checks if check),
        f"if ({SUCCEEDED}) {{",
        *(f"    {line}" for line in operate(function, owner)),
        "}",
        *ending[function.errors],
    ]


def boundary(chapter: Chapter) -> str:
    headers = ["comm/arguments_held", "datatype/shown", "gpu/calls/loader", "gpu/calls/views",
               "observer/observer", "p2p/shown"]
    lines = [f'#include "api/{chapter.name}.h"',
             *(f'#include "libmpi/{header}.h"' for header in headers)]
    for function in chapter.functions:
        lines += ["", f"LAM_EXPORT {prototype(function, 'P')}", "{",
                  *(f"    {line}" for line in body(function)), "}",
                  f"LAM_EXPORT {prototype(function)} "
                  f'__attribute__((weak, alias("P{function.name}")));']
    return "\n".join(lines) + "\n"


def operations(chapter: Chapter) -> str:
    """The header that the hand-written operations of a chapter are compiled against."""
    includes = ["libmpi/error/arguments.h", *chapter.includes]
    declarations = dict.fromkeys(operation_prototype(function) for function in chapter.functions
                                 if not parts(function, "returns"))
    return "\n".join(["#pragma once", *(f'#include "{path}"' for path in includes), "",
                      *declarations]) + "\n"
