"""Labels, files for each rank's output, and who gets the input."""
import re

import pytest

from harness import checkpoints, program

BOTH = ["sh", "-c", "echo out$LAMRANK; echo err$LAMRANK >&2"]
STAMP = r"\[\w+ \w+ +\d+ \d\d:\d\d:\d\d \d{4}\]"


def files(lam):
    return {str(path.relative_to(lam.work)): path.read_text()
            for path in lam.work.rglob("*") if path.is_file() and path.name != "hosts"}


@pytest.mark.parametrize("flags, label", [
    ("--output tag", r"\[1,0\]<std{}>: "), ("--timestamp-output", STAMP + "<std{}>: "),
    ("--output TAG,timestamp", STAMP + r"\[1,0\]<std{}>: "),
    ("-prepend-pattern [%r/%g/%p/%h/%t/%%]", r"\[0/0/0/localhost/\d{{10}}/%\]")])
def test_lines_get_labels(lam, flags, label):
    result = lam.run("mpirun", "-host", "localhost", *flags.split(), *BOTH)
    for stream, text in ("out", result.out), ("err", result.err):
        expected = label.replace("{}", stream).replace("{{10}}", "{10}")
        assert re.fullmatch(f"{expected}{stream}0\n", text)


@pytest.mark.parametrize("flags, out, err, copied", [
    ("--output-filename a/b", "a/b/1/rank.{}/stdout", "a/b/1/rank.{}/stderr", True),
    ("--output-filename a:nojobid,nocopy", "a/rank.{}/stdout", "a/rank.{}/stderr", False),
    ("--output dir=a:NOCOPY", "a/1/rank.{}/stdout", "a/1/rank.{}/stderr", False),
    ("--output file=a", "a.1.{}.out", "a.1.{}.err", True),
    ("-outfile-pattern o.%r -errfile-pattern e/%r", "o.{}", "e/{}", False)])
def test_each_rank_gets_files(lam, flags, out, err, copied):
    lam.write(out.format(1), "from an earlier and longer run\n")
    result = lam.run("mpirun", "-np", 2, *flags.split(), *BOTH)
    assert files(lam) == {name.format(rank): f"{stream}{rank}\n"
                          for name, stream in ((out, "out"), (err, "err")) for rank in (0, 1)}
    assert sorted((result.out + result.err).split()) == ["err0", "err1", "out0", "out1"] * copied


def test_ranks_and_streams_may_share_a_file(lam):
    lam.run("mpirun", "-np", 2, "-l", "-outfile-pattern", "log", "-errfile-pattern", "log", *BOTH)
    assert sorted(files(lam)["log"].splitlines()) == [
        "[0] err0", "[0] out0", "[1] err1", "[1] out1"]


def test_there_may_be_more_files_than_descriptors(lam):
    lam.boot()
    lam.run("prlimit", "--nofile=32:", "mpirun", "-np", 20, "--output-filename", "o", *BOTH)
    assert files(lam) == {f"o/1/rank.{rank:02}/std{stream}": f"{stream}{rank}\n"
                          for rank in range(20) for stream in ("out", "err")}


def test_a_spawned_job_has_files_of_its_own(lam):
    lam.run("mpirun", "-np", 1, "-outfile-pattern", "%g.%r", program("launch_settings"), "")
    assert {name: text.split()[0] for name, text in files(lam).items()} == {
        "0.0": "first", "1.0": "fatal"}


def test_a_restart_keeps_the_files_and_the_rank_file(lam):
    lam.write("ranks", "rank 0=localhost slot=0\nrank 1=localhost slot=0\n")
    job = checkpoints.start(lam, "sizes", "--output-filename", "o", "-rf", "ranks")
    checkpoints.stop(lam, job)
    log = lam.work / "o/1/rank.1/stdout"
    before = log.read_text()
    assert checkpoints.resume(lam, "--report-bindings").count("is bound to") == 2
    assert before and log.read_text().startswith(before) and log.read_text() != before
    (lam.work / "ranks").unlink()
    assert "runs without its rank file" in checkpoints.resume(lam)


def test_a_file_that_cannot_be_written_fails_the_job(lam):
    lam.write("plain", "")
    assert "plain/1" in lam.refuse("mpirun", "--output-filename", "plain", "touch", "ran")
    assert not (lam.work / "ran").exists()
    assert "cannot write /dev/full: No space" in lam.refuse(
        "mpirun", "-outfile-pattern", "/dev/full", *BOTH)


@pytest.mark.parametrize("flags", ["--merge-stderr-to-stdout", "--output merge"])
def test_merged_streams_keep_their_order(lam, flags):
    result = lam.run("mpirun", "-np", 1, *flags.split(), "sh", "-c",
                     "for i in 1 2 3; do echo $i >&2; echo -$i; done")
    assert (result.out.split(), result.err) == ("1 -1 2 -2 3 -3".split(), "")


def test_any_rank_or_none_gets_the_input(lam):
    lam.boot(lam.hosts(2).schema())
    for reader, expected in ("0", "[0] hi\n"), ("1", "[1] hi\n"), ("2", "[2] hi\n"), ("none", ""):
        assert lam.run("mpirun", "-l", "-np", 3, "--stdin", reader, "cat",
                       input="hi\n").out == expected


def test_a_file_that_is_mpiruns_own_output_loses_nothing(lam):
    lam.run("sh", "-c", """exec >log; echo before
        mpirun -np 1 --report-pid /dev/stdout -errfile-pattern log sh -c 'echo a >&2; echo b'
        echo after""")
    first, pid, *middle, last = (lam.work / "log").read_text().split()
    assert (first, pid.isdigit(), sorted(middle), last) == ("before", True, ["a", "b"], "after")


@pytest.mark.parametrize("flag", ["--report", "--trace"])
def test_a_profile_on_mpiruns_own_output_loses_nothing(lam, flag):
    lam.run("sh", "-c", f'exec >log; mpirun -np 1 {flag} /dev/stdout "$0"; echo after',
            program("examples/hello"))
    log = (lam.work / "log").read_text()
    assert log.startswith("Hello") and "MPI_Comm_rank" in log and log.endswith("\nafter\n")


def test_a_profile_can_go_through_a_named_pipe(lam):
    script = 'mkfifo pipe; mpirun -np 1 --trace pipe "$0" >/dev/null & cat pipe; wait'
    assert "traceEvents" in lam.run("sh", "-c", script, program("examples/hello")).out


def test_all_ranks_get_a_long_input_though_some_stop_reading(lam):
    lam.boot(lam.hosts(2).schema())
    text = "".join(f"{number}\n" for number in range(100_000))
    lam.write("copy", text)
    for quitters in "none", "0", "[13]":  # No rank; one of a node; all of a node.
        script = f"case $LAMRANK in {quitters}) head -c 5 >/dev/null;; *) cmp - copy;; esac"
        lam.run("mpirun", "-np", 4, "N", "--stdin", "all", "sh", "-c", script, input=text)


@pytest.mark.parametrize("flags, cause", [
    ("-np 2 --stdin 2", "the last is 1"), ("--stdin some", "not a rank, all or none"),
    ("-outfile-pattern o.%d", "'%d' is not %r"), ("-prepend-pattern %", "'%' is not %r"),
    ("--output xml", "'xml' is not tag"), ("--output dir=", "empty"),
    ("-nw --output-filename o", "cannot go to files")])
def test_a_bad_value_is_refused_with_the_cause(lam, flags, cause):
    assert cause in lam.refuse("mpirun", *flags.split(), "true")
