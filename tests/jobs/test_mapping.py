"""Mapping, ranking and binding, on a made-up machine of several sockets."""
import re

import pytest

from harness import BUILD

# Core K has CPUs 2K and 2K + 1. An L3 cache has 2 cores, a NUMA node 4 and a package 8.
MACHINE = "package:2 numa:2 l3:2 l2:2 core:1 pu:2"


@pytest.fixture(autouse=True)
def made_up(lam):
    if b"libhwloc" not in (BUILD / "bin/lamd").read_bytes():
        pytest.skip("lamd was built without hwloc")
    lam.env["HWLOC_SYNTHETIC"] = MACHINE


def boot_two_hosts(lam, schema="a slots=16\nb slots=16\n"):
    agent = lam.hosts("a", "b").agent
    lam.env["LAMRSH"] = lam.write(
        "agent", f"#!/bin/sh\nexec {agent} $1 \"HWLOC_SYNTHETIC='{MACHINE}' $2\"\n", 0o755)
    if schema:
        lam.boot(schema)


def places(lam, flags):
    """Each rank's CPUs, after its host unless that is localhost. A dash is no binding."""
    report = lam.run("mpirun", "--report-bindings", *flags.split(), "true").err
    rows = re.findall(r"rank (\d+) on n\d+ \((.*)\) (?:would be bound to CPUs (.*)|is not)", report)
    assert len(rows) == len(report.splitlines())
    return " ".join(host.replace("localhost", "") + (cpus or "-")
                    for _, host, cpus in sorted(rows, key=lambda row: int(row[0])))


def check(lam, expected):
    assert {flags: places(lam, flags) for flags in expected} == expected


def test_ranks_are_mapped_and_bound_by_any_level(lam):
    lam.boot("localhost slots=16")
    check(lam, {
        "-np 2": "0-15 16-31",
        "-np 3 --bind-to core": "0-1 2-3 4-5",
        "-np 3 --bind-to-core": "0-1 2-3 4-5",
        "-np 3 --map-by hwthread": "0 1 2",
        "-np 3 --map-by L2cache": "0-1 2-3 4-5",
        "-np 3 --map-by l3cache": "0-3 4-7 8-11",
        "-np 3 --bind-to l3": "0-3 4-7 8-11",
        "-np 3 --bind-to numa": "0-7 8-15 16-23",
        "-np 3 --bind-to package": "0-15 16-31 0-15",
        "-np 2 --map-by die": "0-15 16-31",
        "-np 2 --bind-to board": "0-31 0-31",
        "-np 3 --map-by core --bind-to socket": "0-15 0-15 0-15",
        "-np 4 --map-by socket --bind-to core": "0-1 16-17 2-3 18-19",
        "-np 3 --map-by socket --bind-to hwthread": "0 16 1",
        "-np 3 --map-by socket --bind-to l3cache": "0-3 16-19 4-7",
        "-np 2 --map-by socket --bind-to none": "- -",
        "-np 2 --mca rmaps_base_mapping_policy numa --mca hwloc_base_binding_policy core":
            "0-1 8-9",
    })


def test_ranks_get_several_cpus_or_objects(lam):
    lam.boot("localhost slots=16")
    check(lam, {
        "-np 2 --map-by slot:PE=3": "0-5 6-11",
        "-np 2 --map-by core:PE=3": "0-5 6-11",
        "-np 3 --map-by socket:pe=2": "0-3 16-19 4-7",
        "-np 2 --map-by l3cache:PE=3": "0-5 8-13",
        "-np 2 --map-by node:PE=3 --use-hwthread-cpus": "0-2 3-5",
        "-np 2 --map-by slot:PE=3:HWTCPUS": "0-2 3-5",
        "-np 2 --cpus-per-rank 3 --bind-to numa": "0-7 0-15",
        "--map-by slot:PE=8": "0-15 16-31",
        "-np 3 --map-by socket:PE=8 --bind-to core:overload-allowed --use-hwthread-cpus":
            "0-7 16-23 8-15",
        "-np 3 --map-by socket:PE=16:HWTCPUS:OVERSUBSCRIBE": "0-15 16-31 0-15",
        "-n 3 -bind-to core:2": "0-3 4-7 8-11",
        "-n 3 -bind-to numa:2": "0-15 16-31 0-15",
        "-n 2 -bind-to core -map-by core:4": "0-1 8-9",
        "-n 3 -bind-to rr": "0 2 4",
    })


def test_each_object_gets_its_count_and_ranks_are_numbered_as_asked(lam):
    lam.boot("localhost slots=16")
    check(lam, {
        "--map-by ppr:2:socket": "0-15 0-15 16-31 16-31",
        "--npersocket 2": "0-15 0-15 16-31 16-31",
        "-np 3 --map-by ppr:1:numa --bind-to numa": "0-7 8-15 16-23",
        "--map-by ppr:1:numa:PE=1 --bind-to core": "0-1 8-9 16-17 24-25",
        "--map-by ppr:2:node:PE=1 --bind-to core": "0-1 2-3",
        "--map-by ppr:2:socket --bind-to core --rank-by socket": "0-1 16-17 2-3 18-19",
        "-np 4 --map-by socket --bind-to core --rank-by core": "0-1 2-3 16-17 18-19",
        "-np 4 --map-by socket --rank-by fill": "0-15 0-15 16-31 16-31",
        "-np 6 --bind-to core --rank-by numa": "0-1 8-9 2-3 10-11 4-5 6-7",
        "-np 6 --map-by numa --bind-to core --rank-by socket": "0-1 16-17 8-9 24-25 2-3 10-11",
        "-np 3 --rank-by socket": "0-15 16-31 0-15",
        "-npernode 2 --map-by socket": "0-15 16-31",
    })


def test_lists_name_the_cpus(lam):
    lam.boot("localhost slots=16")
    check(lam, {
        "-np 2 --cpu-set 1,4-6": "2-3,8-9 10-13",
        "--cpu-set 2,9 --bind-to core": "4-5 18-19",
        "-np 2 --cpu-set 1:* --map-by numa": "16-23 24-31",
        "-np 2 --cpu-list 0,2 --bind-to cpu-list": "0-1,4-5 0-1,4-5",
        "-np 3 --bind-to cpu-list:ordered --cpu-list 5,0-1": "10-11 0-1 2-3",
        "-np 2 --map-by pe-list=5,3:ordered:hwtcpus": "5 3",
        "-n 3 -bind-to user:0+2,7": "0,2 7 0,2",
    })


def test_only_an_explicit_binding_holds_for_more_ranks_than_cpus(lam):
    lam.env["HWLOC_SYNTHETIC"] = "package:1 core:2 pu:1"
    lam.boot()
    check(lam, {"-np 3 --map-by core:OVERSUBSCRIBE": "- - -", "-np 3 --bind-to core": "0 1 0",
                "-np 3 --bind-to core:overload-allowed": "0 1 0"})


def test_ranks_are_spread_over_the_objects_of_several_hosts(lam):
    boot_two_hosts(lam)
    lam.write("relative", "rank 0=+n0 slot=0\nrank 1=+n1 slot=1\n")
    check(lam, {
        "--map-by ppr:1:package": "a0-15 a16-31 b0-15 b16-31",
        "--map-by ppr:1:package --rank-by node": "a0-15 b0-15 a16-31 b16-31",
        "--map-by ppr:2:socket:PE=1 --rank-by socket:span":
            "a0-1 a16-17 b0-1 b16-17 a2-3 a18-19 b2-3 b18-19",
        "-np 3 --map-by socket": "a0-15 a16-31 a0-15",
        "-np 3 --map-by socket:span": "a0-15 a16-31 b0-15",
        "-np 3 --map-by node:PE=1": "a0-1 b0-1 a2-3",
        "-np 3 --map-by node:PE=1 --rank-by slot": "a0-1 a2-3 b0-1",
        "-np 3 --map-by slot:PE=8": "a0-15 a16-31 b0-15",
        "-np 1 --nolocal --bind-to core": "b0-1",
        "-n 1 -skip-launch-node -bind-to core": "b0-1",
        "-H b,a -rf relative": "b0-1 a2-3",
    })


def test_a_rank_file_boots_its_hosts(lam):
    boot_two_hosts(lam, schema=None)
    lam.write("ranks", "rank 0=b slot=1:0\nrank 1=a slot=3\nrank 2=b slot=0\n")
    check(lam, {"--rankfile ranks": "b16-17 a6-7 b0-1"})


def test_a_hostfile_can_bind(lam):
    lam.write("mine", "localhost:2 binding=numa\n")
    check(lam, {"-f mine": "0-7 8-15", "-f mine -bind-to core": "0-1 2-3"})


RANKS = "rank 0=localhost slot=1:0-2\nrank 1=localhost slot=0:0,3\nrank 2=localhost slot=1-2\n"


def test_a_rank_file_is_read_as_users_type_it(lam):
    lam.boot()
    variants = [
        RANKS, RANKS.rstrip(), "\ufeff" + RANKS.replace("\n", "\r\n"), RANKS.replace("\n", "\r"),
        RANKS.replace("=", " = ").replace(",", ", ").replace("-", " - "), RANKS.upper(),
        "# Ann's ranks\n\n" + RANKS.replace("\n", "  # a note\n \n\t"), RANKS.replace(" ", "\t"),
        RANKS.replace(" ", "\u00a0"), RANKS.replace("slot", "slots"),
        "".join(reversed(RANKS.splitlines(True)))]
    for text in variants:
        lam.write("ranks", text)
        assert places(lam, "-rf ranks") == "16-21 0-1,6-7 2-5", text
    lam.write("more", "rank 0=+n0 slot=*\nrank 1=+n0 slot=1:*\nrank 2=+n0 slot=0:1:1;1:0\n")
    check(lam, {
        "-np 2 --rankfile ranks": "16-21 0-1,6-7",
        "--map-by rankfile:file=more": "0-31 16-31 3,16-17",
        "-rf ranks --use-hwthread-cpus -np 1 true : ": "16-21 0-1,6-7 1-2",
        "-rf ranks --mca rmaps_rank_file_physical 1": "16-21 0-1,6-7 1-2",
    })


def test_a_bad_rank_file_is_refused_with_the_cause(lam):
    lam.boot()
    for text, cause in {
        "": "ranks has no line for rank 0",
        "rank 1=localhost slot=0": "no line for rank 0",
        "rank 0=localhost slot=0": "no line for rank 1",
        RANKS + "rank 1=localhost slot=0": "ranks:4: rank 1 has a line already",
        "localhost slots=2": "ranks:1: expected a line such as",
        "rank 0=localhost": "expected slot=CPUS after the host 'localhost'",
        "rank one=localhost slot=0": "the rank: 'one' is not a whole number",
        "rank 9999999=localhost slot=0": "outside the range",
        "rank 0=-v slot=0": "not a host name",
        "rank 0=localhost slot=3-1": "'3-1' is not a list of CPUs",
        "rank 0=localhost slot=0 1": "'0 1' is not a list of CPUs",
        RANKS.replace("0=localhost", "0=+n1"): "puts rank 0 on +n1, which is not a host",
        RANKS.replace("0:0,3", "16"): "cannot bind rank 1 to 16: there is no core 16 among the 16",
        RANKS.replace("0:0,3", "1:8"): "in package 1: there is no core 8",
        RANKS.encode("utf-16"): "UTF-16",
    }.items():
        lam.write("ranks", text)
        assert cause in lam.refuse("mpirun", "-np", 2, "-rf", "ranks", "true")


def test_a_placement_that_cannot_be_had_is_refused(lam):
    lam.boot()
    for flags, cause in {
        "--cpu-set 16": "no core 16", "--cpu-set 0,,1": "not a list of CPUs",
        "-bind-to user:32": "CPU 32 is not among", "--bind-to cpu-list:ordered": "needs --cpu-list",
        "--map-by ppr:3:numa:PE=3": "do not fit", "--map-by core:sideways": "'sideways' is not PE",
        "--rank-by height": "'height' is not slot", "--map-by rankfile": ":FILE=PATH",
        "-rf ranks --cpu-set 0": "does not go with", "--nolocal": "leaves no node",
        "-np 3 --nooversubscribe": "more ranks than the 2",
        "-np 3 --map-by :NOOVERSUBSCRIBE": "more ranks than the 2",
    }.items():
        assert cause in lam.refuse("mpirun", *flags.split(), "true")
