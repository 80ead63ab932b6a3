"""The daemons' log, and lamlog."""
import os
import re
import shutil
import signal

from harness.daemons import boot_tree, daemon_pid, node_ids, start_waiting, stop

LINE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z (n\d+) (.*)")


def log(lam, *flags, **options):
    """The lines without their times, and with JOB for each job's number."""
    lines = [LINE.fullmatch(line) for line in lam.run("lamlog", *flags, **options).lines]
    return [re.sub(r"(job|run) \d{5}", r"\1 JOB", f"{line[1]} {line[2]}") for line in lines]


def changes(lines, subject):
    return [line.split(": ")[1] for line in lines if line.startswith(f"n0 {subject}: ")]


def cause_of_loss(lam, node, **options):
    lam.until(lambda: node not in node_ids(lam, **options), f"the loss of {node}")
    [line] = [line for line in log(lam, **options) if re.match(rf"n\d+ node {node} ", line)]
    return line.partition(": lost: ")[2]


def test_a_boot_and_a_good_job_are_logged_step_by_step(lam):
    lam.boot()
    lam.run("mpirun", "-np", 2, "true")
    lines = log(lam)
    assert changes(lines, "daemon") == ["joining -> booting", "booting -> up"]
    assert changes(lines, "job JOB") == ["launching 2 ranks on 1 node for run JOB",
                                         "launching -> running", "running -> ended"]
    assert changes(lines, "ranks of job JOB") == ["launching -> running", "running -> ended"]
    assert lines[-1] == "n0 run JOB: running -> ended: status 0"
    lam.run("lamhalt")
    assert not lam.leftovers()
    assert "no job of yours is running" in lam.refuse("lamlog")


def test_the_log_tells_why_a_detached_job_ended(lam):
    lam.boot()
    lam.run("mpirun", "-nw", "-np", 1, "sh", "-c", "exit 7")
    lam.until(lambda: "run JOB: killed -> ended" in log(lam)[-1], "the job's end")
    assert re.search(r"status 7: rank 0 on n0 .* exited with status 7$", log(lam)[-1])


def test_the_log_tells_who_ended_a_job(lam):
    lam.boot()
    job = start_waiting(lam, ["n0"])
    job.send_signal(signal.SIGINT)
    job.finish(130)
    job = start_waiting(lam, ["n0"])
    lam.run("lamclean")
    job.finish(1)
    lines = log(lam)
    assert "n0 run JOB: running -> killed: the job was ended by lamclean" in lines
    assert any("running -> interrupted: mpirun has passed on signal 2" in line for line in lines)


def test_the_log_of_a_temporary_universe_is_shown_while_it_lasts(lam):
    job = start_waiting(lam, ["n0"])
    assert "launching -> running" in changes(log(lam), "job JOB")
    job.finish(input="\n")


def test_a_programs_name_and_arguments_stay_text(lam):
    lam.boot()
    forged = "\n2027-01-01T00:00:00.000Z n9 daemon: forged \x1b[2J%s%n"
    lam.run("mpirun", "-np", 1, forged, 5000 * "x", status=127)
    [file] = lam.tmp.glob("*/*/log")
    for text in file.read_text(), lam.run("lamlog", "-a").out:
        assert "forged \\x1b[2J%s%n" in text and "\x1b" not in text
        assert all(LINE.fullmatch(line)[1] == "n0" and len(line) < 1200
                   for line in text.splitlines())


def test_many_jobs_neither_fill_the_disk_nor_push_out_other_lines(lam):
    lam.boot()
    [file] = lam.tmp.glob("*/*/log")
    # Each job names its missing program, of 1,000 bytes, three times.
    loop = f"for i in $(seq 120); do mpirun -np 1 job-$i-{1000 * 'x'}; wc -c <{file}; done"
    sizes = [int(line) for line in lam.run("sh", "-c", loop).lines]
    assert max(sizes) <= 256 << 10 and sizes != sorted(sizes)
    for text in lam.run("lamlog").out, lam.run("lamlog", "-a").out:
        assert "booting -> up" in text and "job-120-" in text and "job-1-" not in text


def test_the_log_comes_back_whole_after_a_cleaner(lam):
    lam.boot()
    lam.run("mpirun", "-np", 1, "true")
    before = lam.run("lamlog").out
    for clean in (lambda file: file.unlink(), lambda file: shutil.rmtree(file.parents[1])):
        [file] = lam.tmp.glob("*/*/log")
        clean(file)
        assert lam.run("lamlog").out == before
        lam.until(file.exists, "the daemon to restore the log")
        assert file.read_text() == before


def test_the_log_is_whole_where_its_file_cannot_grow(lam):
    jobs = 6 * f"; mpirun -np 1 {1000 * 'x'}"
    lam.booted = True
    lam.run("sh", "-c", f"ulimit -f 16; lamboot{jobs}", status=127)
    lines = log(lam)
    assert len(changes(lines, "daemon")) == 2 and "killed -> ended" in lines[-1]
    assert not list(lam.tmp.glob("*/*/log"))


def test_the_log_of_a_stopped_daemon_can_be_read(lam):
    lam.boot()
    daemon = daemon_pid(lam.tmp)
    stop(lam, daemon)
    assert "booting -> up" in changes(log(lam), "daemon")
    os.kill(daemon, signal.SIGCONT)


def test_every_node_knows_why_another_was_lost(lam):
    hosts = boot_tree(lam, 5, "-ssi", "boot_patience", 2)
    job = start_waiting(lam, ["n0", "n3"])
    os.kill(daemon_pid(hosts[3].tmp), signal.SIGKILL)
    assert "lamlog tells more" in job.finish(1).err
    for host in hosts[0], hosts[2]:
        assert re.search(r"without notice.*\(seen by n1\)", cause_of_loss(lam, "n3", on=host))
    os.kill(daemon_pid(hosts[4].tmp), signal.SIGTERM)
    assert "told to end, by a signal" in cause_of_loss(lam, "n4")
    lam.run("lamshrink", "n2")
    assert "removed from the universe" in cause_of_loss(lam, "n2")
    hosts.partition(hosts[1])
    assert "the link to its host failed" in cause_of_loss(lam, "n1")
    hosts.heal()
    lam.run("lamwipe", lam.write("hosts", "node1\n"), on=hosts[1])


def test_the_logs_of_all_nodes_are_merged_by_time(lam):
    hosts = lam.hosts(2)
    lam.boot("node0\n")
    lam.run("lamgrow", "node1")
    lam.run("mpirun", "n0", "true", on=hosts[1])
    assert any("n0 node n1 (node1): added" in line for line in log(lam))
    assert {line.split()[0] for line in log(lam, on=hosts[1])} == {"n1"}
    times = [line.split()[0] for line in lam.run("lamlog", "--all").lines]
    assert times == sorted(times)
    assert sorted(log(lam, "-a")) == sorted(log(lam) + log(lam, on=hosts[1]))
