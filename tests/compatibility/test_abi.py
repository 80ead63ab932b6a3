"""mpi.h and the library against the standard ABI.

REFERENCE_MPI_ABI_H names another implementation's header for that ABI, such as the mpi_abi.h of
MPICH 5. Without it the comparison is skipped.
"""
import os
import re

import pytest

from harness import BUILD, ROOT

REFERENCE = os.environ.get("REFERENCE_MPI_ABI_H")
HEADER = BUILD / "include/mpi.h"

PROBE = """
#include <cstdio>
#include <typeinfo>
#define CONSTANT(x) printf("%s %s %lld\\n", #x, typeid(+(x)).name(), (long long)(x));
#define FUNCTION(x) printf("%s %s\\n", #x, typeid(x).name());
#define TYPE(x) printf("%s %s\\n", #x, typeid(x *).name());
int main() {
printf("%zu %zu %zu %zu\\n", sizeof(MPI_Status), offsetof(MPI_Status, MPI_SOURCE),
       offsetof(MPI_Status, MPI_TAG), offsetof(MPI_Status, MPI_ERROR));
"""


def declared_functions():
    return set(re.findall(r"^(?!typedef)\w+ (P?MPIX?_\w+)\(", HEADER.read_text(), re.MULTILINE))


def declared_variables():
    return set(re.findall(r"^extern [\w *]*?(MPI_\w+);", HEADER.read_text(), re.MULTILINE))


def test_the_library_exports_what_the_header_declares_and_no_more(lam):
    symbols = lam.run("readelf", "--wide", "--dyn-syms", BUILD / "lib/libmpi_abi.so.1").out
    exported = r"(?:GLOBAL|WEAK) +(?:DEFAULT|PROTECTED) +\d+ (?!__odr_asan)(\w+)"
    binding = (ROOT / "libmpi/binding/binding.h").read_text()
    for_fortran = re.findall(r"(lam_binding_\w+)\(", binding)
    assert set(re.findall(exported, symbols)) == {*declared_functions(), *declared_variables(),
                                                  *for_fortran}


@pytest.mark.skipif(not REFERENCE, reason="REFERENCE_MPI_ABI_H is not set")
def test_constants_types_and_prototypes_equal_the_references(lam):
    code = lam.run("c++", "-E", "-dD", "-P", "-x", "c++", REFERENCE).out
    constants = set(re.findall(r"(?:#define +|^\s+)(MPI_[A-Z0-9_]+) +(?:=|[(\w-])", code, re.M))
    constants -= {"MPI_H_ABI"}
    types = {"MPI_Status"}
    types |= set(re.findall(r"^typedef [^({;]*?\(?(MPI_\w+)(?:\) ?\(|;)", code, re.M))
    functions = declared_functions() & set(re.findall(r"\w+", code))
    assert len(constants) > 300 and len(types) > 40 and len(functions) > 300
    lam.write("probe.cpp", "#include <cstddef>\n" + PROBE + "".join(
        f"{kind}({name})\n"
        for kind, names in [("CONSTANT", constants), ("TYPE", types), ("FUNCTION", functions)]
        for name in sorted(names)) + "}\n")
    facts = []
    for header in HEADER, REFERENCE:
        lam.run("c++", "-include", header, "probe.cpp")
        facts.append(set(lam.run("./a.out").lines))
    assert facts[0] == facts[1]
