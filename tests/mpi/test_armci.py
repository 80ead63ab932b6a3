"""ARMCI as a user builds and runs it, and how it ends a job. tests/mpi/armci has the calls."""
import re

import pytest

from harness import BUILD, ROOT, program

MISTAKES = {
    "unstarted": "ARMCI_Barrier: ARMCI is not running; call ARMCI_Init first",
    "threads": "ARMCI_Init_thread: MPI was started with less thread support",
    "proc": "ARMCI_Put: proc is 2, but must be at least 0 and below 2",
    "size": "ARMCI_Get: the size is -8",
    "address": "is not in memory that proc 1 got from ARMCI_Malloc",
    "overrun": "ARMCI_Put: 8 bytes at offset 60 do not fit in proc 1's allocation of 64 bytes",
    "stride": "ARMCI_PutS: 72 bytes at offset 0 do not fit",
    "freed": "ARMCI_GetValueInt: address 0x",
    "type": "ARMCI_Acc: the type is 6",
    "fraction": "ARMCI_Acc: 12 bytes are not a whole number of 8-byte values",
    "mixed-free": "ARMCI_Free: the procs are freeing different allocations",
    "wrong-group": "ARMCI_Free_group: the memory was allocated by another group",
    "freed-group": "armci_msg_group_barrier: the group was never created, or has been freed",
    "world": "ARMCI_Group_free: the world group lasts until ARMCI_Finalize",
    "no-mutexes": "ARMCI_Lock: no mutexes have been created",
    "mutex": "ARMCI_Lock: the mutex is 1, but must be at least 0 and below 1",
    "relock": "ARMCI_Lock: this process already holds mutex 0",
    "unlock": "ARMCI_Unlock: this process does not hold mutex 0 of proc 0",
    "operation": "armci_msg_dgop: the operation must be one of",
    "abort": "armci_msg_abort: the program gave up",
}


def misuse(name):
    return ["mpirun", "-np", 2, program("tests/programs/armci_misuse"), name]


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_ends_the_job_and_is_named(lam, name):
    assert MISTAKES[name] in lam.refuse(*misuse(name))


def test_the_programs_own_error_gives_the_status(lam):
    assert "ARMCI_Error: 100%s wrong" in lam.run(*misuse("error"), status=42).err


def test_a_bad_node_size_is_refused(lam):
    result = lam.run(*misuse("none"), env={"LAM_ARMCI_NODE_SIZE": "two"}, status=1)
    assert "LAM_ARMCI_NODE_SIZE must be a whole number" in result.err


def test_the_example_builds_with_larmci(lam):
    lam.run("mpicc", ROOT / "examples/armci_histogram.c", "-larmci", "-o", "histogram")
    assert lam.run("mpirun", "-np", 3, "./histogram").lines[-1] == "100000 numbers in all"


@pytest.mark.parametrize("header", ["armci.h", "armcix.h", "message.h"])
def test_each_header_stands_alone_in_old_c(lam, header):
    lam.write("use.c", f"#include <{header}>\nint main(void) {{ return PARMCI_Initialized(); }}\n")
    lam.run("mpicc", "-std=c99", "-pedantic", "-Wall", "-Werror", "use.c", "-larmci")
    lam.run("./a.out")


def test_each_profiling_name_is_its_function_and_nothing_private_is_exported(lam):
    symbols = lam.run("nm", "-D", "--defined-only", BUILD / "lib/libarmci.so").lines
    address_of = {line.split()[2]: line.split()[0] for line in symbols}
    twins = re.findall(r"TWIN\((.), (\w+)\)", (BUILD / "include/parmci.h").read_text())
    assert twins and all(address_of[prefix + name] == address_of[name] for prefix, name in twins)
    assert all(re.match("p?armcix?_", name, re.IGNORECASE) for name in address_of)


def test_ranks_dealt_out_over_two_hosts(lam):
    hosts = lam.hosts(2)
    lam.boot(hosts.schema(cpus=1))
    for name in ["transfers", "atomics"]:
        result = lam.run("mpirun", "-np", 4, "N", program(f"tests/mpi/armci/{name}"), "real_nodes")
        assert "1 cases passed" in result.out


def test_the_benchmark_checks_and_times_a_case(lam):
    result = lam.run("mpirun", "-np", 2, program("bench/armci"), "acc-strided-16x16")
    assert result.out.startswith("acc-strided-16x16 ")
