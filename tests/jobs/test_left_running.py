"""A job that ends well kills nothing, and one that fails leaves nothing."""
import gzip
import os
import signal

import pytest

AWAIT_GO = "until [ -e go ]; do sleep 0.01; done"


def test_a_filter_finishes_its_log(lam):
    script = "exec seq 100000 > >(sleep 0.2; gzip >log$LAMRANK)"
    assert lam.run("mpirun", "-np", 2, "bash", "-c", script).err == ""
    for rank in range(2):
        assert gzip.decompress((lam.work / f"log{rank}").read_bytes()).endswith(b"\n100000\n")
    assert lam.leftovers() == []


def test_what_a_filter_prints_after_the_ranks_end_arrives(lam):
    lam.boot(lam.hosts(2).schema())
    result = lam.run("mpirun", "N", "bash", "-c", "exec seq 3 > >(sleep 0.2; tac)")
    assert sorted(result.lines) == list("112233") and result.err == ""


def test_a_holder_is_named_and_outlives_a_temporary_universe(lam):
    holder = f"echo $$; {AWAIT_GO}; echo late; echo late >&2; touch finished"
    result = lam.run("mpirun", "-np", 1, "sh", "-c", f"sh -c '{holder}' &")
    assert f"sh (pid {result.lines[0]})" in result.err and "left running" in result.err
    assert not lam.processes("lamd") and not lam.processes("lam-keeper")
    lam.write("go", "")
    lam.until((lam.work / "finished").exists)


@pytest.mark.parametrize("leaver", ["", "setsid", "setsid env -i LAMINA_TEST=$LAMINA_TEST"])
@pytest.mark.parametrize("booted", [False, True])
def test_what_has_let_go_of_the_output_is_left_alone(lam, booted, leaver):
    if booted:
        lam.boot()
    script = f"{leaver} sh -c '{AWAIT_GO}; touch finished' >/dev/null 2>&1 &"
    assert lam.run("mpirun", "-np", 1, "sh", "-c", script).err == ""
    if booted:
        lam.run("mpirun", "-np", 1, "false", status=1)
        lam.run("lamhalt")
    lam.write("go", "")
    lam.until((lam.work / "finished").exists)


def test_a_later_failure_on_another_node_ends_what_was_left(lam):
    lam.boot(lam.hosts(2).schema())
    script = "if [ $LAMRANK = 0 ]; then read line; exit 3; fi; sleep 999 >&- 2>&- & echo $$ $!"
    job = lam.start("mpirun", "N", "sh", "-c", script)
    rank, sleeper = map(int, job.read_line().split())
    lam.until(lambda: rank not in lam.processes() and sleeper in lam.processes())
    job.finish(3)
    assert sleeper not in lam.processes()


def test_a_signal_ends_the_wait_and_the_holder(lam):
    job = lam.start("mpirun", "-np", 1, "sh", "-c", "sleep 999 & echo $$")
    rank = int(job.read_line())
    lam.until(lambda: rank not in lam.processes())
    os.kill(job.pid, signal.SIGTERM)
    job.finish(None)
    assert lam.leftovers() == []
