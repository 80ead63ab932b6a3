"""The runtime's side of dynamic processes: spawning, singletons and published names."""
import signal

import pytest

from harness.daemons import probe, start_waiting


@pytest.fixture(params=["mpirun", "mpirun, booted", "singleton", "singleton, booted"])
def parent(request, lam):
    if "booted" in request.param:
        lam.boot()
    return ["mpirun", "-np", 1, probe()] if "mpirun" in request.param else [probe()]


def test_children_of_several_programs_form_one_job_and_reach_their_parent(lam, parent):
    assert sorted(lam.run(*parent, "spawn", "", 2, probe()).lines) == [
        "child 0/3 of program 0 on n0 heard hello, EXTRA=",
        "child 1/3 of program 0 on n0 heard hello, EXTRA=",
        "child 2/3 of program 1 on n0 heard hello, EXTRA=x",
        "parent heard thanks"]


@pytest.mark.parametrize("words, cause", [
    (["", 1, "./absent"], "cannot run ./absent"), (["far", 1, "true"], "no node far"),
    (["", 0, "true"], "0 ranks")])
def test_a_spawn_that_fails_leaves_the_parent_unharmed(lam, parent, words, cause):
    failure, after = lam.run(*parent, "spawn", *words, "say", "alive").lines
    assert failure.startswith("failed") and cause in failure and after.endswith("alive")


def test_a_child_that_fails_ends_its_parent(lam, parent):
    result = lam.run(*parent, "spawn", "", 1, "false", "hang", status=None)
    assert result.status != 0 and "spawned rank 0" in result.err


def test_a_child_that_is_no_mpi_program_does_not_leave_its_parent_waiting(lam):
    assert "MPI_Init" in lam.refuse("mpirun", "-np", 1, probe(), "spawn", "", 1, "true", "hang")


def test_children_end_with_a_singleton_that_is_killed(lam):
    stays = lam.write("stays", f"#!/bin/sh\nexec {probe()} child hang\n", 0o755)
    singleton = lam.start(probe(), "spawn", "", 1, stays, "hang")
    singleton.read_until("parent heard")
    singleton.send_signal(signal.SIGKILL)
    lam.until(lambda: not lam.leftovers(), "the clean-up")


def test_children_go_to_free_cpus_or_to_the_named_host(lam):
    lam.boot(lam.hosts(3).schema())
    for host, nodes in ("", ["n0", "n2"]), ("node2", ["n2", "n2"]), ("n1", ["n1", "n1"]):
        lines = sorted(lam.run("mpirun", "n1", probe(), "spawn", host, 1, probe()).lines)
        assert [line.split()[6] for line in lines[:2]] == nodes


def test_a_name_is_seen_by_separate_jobs_for_as_long_as_its_own_lasts(lam, parent):
    name = "a service/with\nany name"
    server = lam.start(*parent, "publish", name, "the port", "say", "ready", "wait")
    server.read_until("ready\n")
    found, taken, wrong = lam.run(*parent, "lookup", name, "publish", name, "x",
                                  "unpublish", name, "x").out.split("failed: ")
    assert found == "the port\n" and "already" in taken and "not published" in wrong
    other = {"LAM_MPI_SESSION_SUFFIX": "other"}
    assert lam.run(probe(), "lookup", name, env=other).out.startswith("failed: no job")
    server.finish(input="\n")
    lam.until(lambda: lam.run(*parent, "lookup", name).out.startswith("failed: no job"))


def test_a_name_is_seen_and_withdrawn_from_other_nodes(lam):
    hosts = lam.hosts(3)
    lam.boot(hosts.schema())
    server = start_waiting(lam, ["n1"], "publish", "s", "p", "say", "up", "wait")
    server.write("\n")
    server.read_until("up\n")
    lines = lam.run(probe(), "lookup", "s", "unpublish", "s", "p", "lookup", "s", on=hosts[2]).lines
    assert lines == ["p", 'failed: no job has published the name "s"']
    server.finish(input="\n")
