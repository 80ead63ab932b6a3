"""mpirun --profile, and the data of --report and --trace. check_report.py looks at the page."""
import json
import os
import re
import signal

import pytest

from harness import BUILD, program
from harness.profiles import causes, items, page_data, place
from harness.sanitizers import unsanitized

IMBALANCE = BUILD / "tests/programs/imbalance"
DELAY = 0.06  # Of the last rank, in each of four rounds.
SLOW = f"for rank 2, which was computing after MPI_Comm_rank at {place('slow')}"


def profile(lam, scenario, *flags, ranks=3, repeats=0, status=0):
    return lam.run("mpirun", "-np", ranks, *flags, IMBALANCE, scenario, repeats, status=status)


def waited(report, ranks, rest):
    """How long those ranks are said to have waited, each, with that cause."""
    return sum(seconds for who, seconds, why in causes(report) if (who, why) == (ranks, rest))


def site_row(report, mark):
    [row] = [line.split(maxsplit=6) for line in report.splitlines()
             if line.startswith(f"  {place(mark)} ")]
    return row


@pytest.mark.parametrize("scenario, waiters, call, rounds", [
    ("allreduce", "ranks 0-1", "MPI_Allreduce", 4),
    ("iallreduce", "ranks 0-1", "MPI_Wait", 4),
    ("chain", "ranks 0-1", "MPI_Recv", 4),
    ("any_source", "rank 0", "MPI_Recv", 4),
    ("waitany", "rank 0", "MPI_Waitany", 1),
    ("polling", "rank 0", "MPI_Iprobe", 1),  # The time between the polls is computing.
    ("late_receiver", "rank 0", "MPI_Send", 4),
    ("synchronous", "rank 0", "MPI_Ssend", 4),
    ("threads", "rank 0", "MPI_Recv", 4),
    ("fence", "ranks 0-1", "MPI_Win_fence", 1),
    ("bystander", "rank 0", "MPI_Barrier", 4),
])
@pytest.mark.parametrize("rpi", ["usysv", "tcp"])
def test_the_cause_of_waiting_is_named(lam, rpi, scenario, waiters, call, rounds):
    report = profile(lam, scenario, "--profile", "-ssi", "rpi", rpi).err
    cause = f"{call} at {place(scenario)} {SLOW}"
    assert waited(report, waiters, cause) > rounds * DELAY / 2, report
    _, row_call, _, waiting, *_ = site_row(report, scenario)
    assert row_call == call and float(waiting) > rounds * DELAY / 2 / 3


def test_the_summary_names_the_rank_that_caused_the_most(lam):
    report = profile(lam, "chain", "--profile").err
    assert re.search(r"\d+% of their time waiting for each other, and rank 2 caused", report)


def test_threads_that_wait_at_once_add_to_the_whole(lam):
    profile(lam, "threads", "--report", "a.html", ranks=2)
    rank = page_data(lam.work / "a.html")["ranks"][0]
    assert rank["overlap"] > 2e9 * DELAY
    assert rank["end"] - rank["start"] + rank["overlap"] >= rank["mpi"]


def test_a_lack_of_cores_is_mentioned(lam):
    cpu = min(os.sched_getaffinity(0))
    report = lam.run("taskset", "-c", cpu, "mpirun", "-np", 2, "--profile", IMBALANCE, "chain").err
    assert "more ranks than cores" in report


@pytest.mark.parametrize("rpi", ["usysv", "tcp"])
def test_a_long_message_that_was_sent_in_time_is_transfer(lam, rpi):
    report = profile(lam, "transfer", "--profile", "-ssi", "rpi", rpi, ranks=2).err
    _, _, calls, waiting, transfer, _, size = site_row(report, "transfer")
    assert (calls, float(waiting), size) == ("1", 0, "67M") and float(transfer) > 0


@pytest.mark.parametrize("rpi", ["usysv", "tcp"])
def test_all_traffic_is_counted_however_it_moves(lam, rpi):
    report = profile(lam, "traffic", "--profile", "--report", "a.html", "-ssi", "rpi", rpi,
                     repeats=7).err
    data = page_data(lam.work / "a.html")
    assert items(data["traffic"]["messages"], 3) == [[0, 0, 11100], [0, 0, 200], [0, 0, 0]]
    assert items(data["traffic"]["oneSided"], 3) == [[0, 5000, 4], [0, 0, 0], [704, 0, 0]]
    [sizes] = [site for site in data["sites"] if site["place"] == place("sizes")]
    assert [sizes[key] for key in ("calls", "bytes", "leastBytes", "mostBytes")] == [
        3, 11100, 100, 10000]
    assert sizes["sizeClasses"][:7] == [0, 0, 0, 1, 1, 0, 1]

    # Making the window takes collectives too, so those are what a run without the others has.
    profile(lam, "fence", "--report", "b.html", "-ssi", "rpi", rpi)
    window = page_data(lam.work / "b.html")["traffic"]["collectives"]
    own = [all_ - other for all_, other in zip(data["traffic"]["collectives"], window)]
    bcast, gather, scan, allreduce = 20 * 1000, 300, 4, 7 * 100
    assert items(own, 3) == [[0, 20 + scan + allreduce, gather + 30 + scan + allreduce],
                             [bcast + 10 + allreduce, 0, bcast + gather + 30 + scan + allreduce],
                             [10 + allreduce, 20 + allreduce, 0]]
    assert report.splitlines()[-3].split() == ["1", "21k", "0", "21k"]


def test_the_table_of_functions_has_each_call(lam):
    rows = [line.split() for line in profile(lam, "ring", "--profile").err.splitlines()]
    calls = {row[0]: row[1:] for row in rows if row and row[0].startswith("MPI_")}
    assert calls["MPI_Sendrecv"][0] == calls["MPI_Allreduce"][0] == "12"
    assert calls["MPI_Barrier"][0] == calls["MPI_Finalize"][0] == "3"
    assert all(0 <= float(row[1]) <= float(row[3]) for row in calls.values())


def test_a_large_jobs_traffic_table_stays_small(lam):
    report = lam.run("mpirun", "--profile", "-np", 20, program("examples/hello")).err
    assert "profile of 20 ranks" in report and "Each stands for 2 ranks" in report
    assert report.splitlines()[-1].split()[0] == "18"


def test_a_job_with_no_mpi_has_no_profile(lam):
    assert "there is no profile" in lam.run("mpirun", "--profile", "true").err


@pytest.mark.parametrize("ending", ["signal", "timeout"])
def test_a_job_that_is_ended_has_its_profile(lam, ending):
    flags = ["--timeout", 2] if ending == "timeout" else []
    job = lam.start("mpirun", "-np", 3, "--report", "a.html", *flags, IMBALANCE, "forever")
    job.read_until("stuck")
    if ending == "signal":
        job.send_signal(signal.SIGINT)
    report = job.finish(124 if ending == "timeout" else 128 + signal.SIGINT).err
    assert "profile of 3 ranks" in report and "until the job was ended" in report
    assert waited(report, "ranks 0-1",
                  f"MPI_Allreduce at {place('allreduce')} for rank 2, which was computing after "
                  f"MPI_Barrier at {place('before_forever')}") > 2 * DELAY
    assert not page_data(lam.work / "a.html")["finalized"]


def test_the_profile_does_not_wait_for_ranks_that_outlast_ctrl_c(lam):
    job = lam.start("sh", "-c", 'exec "$@" 2>&1', "sh", "mpirun", "-np", 3, "--profile",
                    "env", "--ignore-signal=INT", IMBALANCE, "forever")
    job.read_until("stuck")
    job.send_signal(signal.SIGINT)
    report = job.read_until("Ctrl-C or another signal kills them now")
    assert "profile of 3 ranks" in report and place("allreduce") in report
    job.send_signal(signal.SIGINT)
    assert "profile" not in job.finish(128 + signal.SIGINT).out


def test_a_deadlocked_job_has_its_profile(lam):
    report = profile(lam, "deadlock", "--profile", "--deadlock=abort", status=125).err
    call = f"MPI_Recv at {place('deadlock')}"
    assert waited(report, "ranks 0-2", f"{call} for ranks 0-2, which were in {call}") > 0.4


def check_ring(data):
    """Each round has a message to the next rank, which arrives after it left."""
    messages = items(data["messages"], 6)
    assert sorted((sender, receiver, size, tag) for sender, receiver, _, _, size, tag in messages) \
        == sorted([(rank, (rank + 1) % 3, 800, 5) for rank in range(3)] * 4)
    assert all(-data["clockError"] <= delay < data["duration"] for _, _, _, delay, _, _ in messages)
    waits = [(waiting, awaited) for _, _, waiting, site, awaited in
             items(data["ranks"][0]["tracks"][0], 5)
             if data["sites"][site]["call"] == "MPI_Sendrecv"]
    assert len(waits) == 4 and sum(waiting for waiting, rank in waits if rank == 2) > 2e9 * DELAY


@pytest.mark.parametrize("flags", [[], ["--check"]], ids=["plain", "checked"])
def test_the_timeline_has_every_call_and_message(lam, flags):
    profile(lam, "ring", "--report", "a.html", *flags)
    data = page_data(lam.work / "a.html")
    assert data["windows"] is None and data["clockError"] == 0
    assert sum(len(rank["tracks"][0]) for rank in data["ranks"]) == 5 * data["calls"]
    check_ring(data)


def test_the_trace_has_the_same_events(lam):
    profile(lam, "ring", "--report", "a.html", "--trace", "a.json")
    data = page_data(lam.work / "a.html")
    events = json.loads((lam.work / "a.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert len([each for each in slices if each["name"] != "waiting"]) == data["calls"]
    assert {each["args"]["place"] for each in slices
            if each["name"] == "MPI_Allreduce"} == {place("allreduce")}
    assert sum(each["dur"] for each in slices if each["args"].get("for_rank") == 2) > 2e6 * DELAY
    for phase in "s", "f":
        ends = [event for event in events if event["ph"] == phase]
        assert sorted(end["id"] for end in ends) == list(range(1, 13))
        # A viewer ties each end of a flow to the slice around it.
        assert all(any(each["tid"] == end["tid"] and each["name"] == "MPI_Sendrecv" and
                       each["ts"] <= end["ts"] <= each["ts"] + each["dur"] for each in slices)
                   for end in ends)


def test_clocks_are_aligned_across_hosts(lam):
    hosts = lam.hosts(2)
    hosts.advance_clock(hosts[1], 100000)
    where = ["-H", f"{hosts[0].name}:2,{hosts[1].name}:1"]
    clocks = lam.run("mpirun", *where, "/usr/bin/python3", "-c",
                     "import time; print(time.monotonic())")
    assert max(map(float, clocks.lines)) - min(map(float, clocks.lines)) > 99000
    report = profile(lam, "ring", "--report", "a.html", *where).err
    data = page_data(lam.work / "a.html")
    assert 0 < data["clockError"] < 1e9 * DELAY and data["duration"] < 60e9
    check_ring(data)
    assert sum(seconds for _, seconds, why in causes(report) if why.endswith(SLOW)) > 2 * DELAY


@unsanitized("it measures memory")
def test_a_long_run_is_summarised_in_bounded_memory(lam):
    result = profile(lam, "many", "--report", "a.html", "--trace", "a.json",
                     "--timeline-events", 4000, repeats=250)
    assert int(result.out) < 1000  # All the calls would take 4,400 kB.
    assert re.search(r"It has \d+ of the 30\d{4} calls, in \d+ windows? of time", result.err)
    slow = f"for rank 2, which was computing after MPI_Comm_rank at {place('many_slow')}"
    assert sum(seconds for _, seconds, why in causes(result.err) if why.endswith(slow)) > 0.1
    data = page_data(lam.work / "a.html")
    assert data["windows"] and all(rank["samples"] for rank in data["ranks"])
    assert sum(site["calls"] for site in data["sites"] if site["call"] == "MPI_Sendrecv") == 750


def test_names_from_the_program_stay_text(lam):
    odd = "</script><!--\x1b[31m\udcff"
    result = lam.run("mpirun", "-np", 2, "--profile", "--report", "a.html", "--trace", "a.json",
                     IMBALANCE, "odd_name", odd)
    name = '<img src=x onerror=alert(1)><!--<script>&amp;\\".c:3'
    assert f"MPI_Barrier at {name} for rank 1" in result.err
    text = (lam.work / "a.html").read_text()
    assert "<img" not in text and "<!--" not in text and text.count("</script>") == 2
    data = page_data(lam.work / "a.html")
    assert name in [site["place"] for site in data["sites"]]
    assert "</script><!--\\x1b[31m\\xff" in data["command"]
    assert json.loads((lam.work / "a.json").read_text())["traceEvents"]


def test_each_program_of_a_job_has_its_own_page(lam):
    lam.run("mpirun", "-np", 2, "--report", "a.html", "sh", "-c", '"$0"; "$0"',
            program("examples/hello"))
    assert sorted(path.name for path in lam.work.glob("*.html")) == ["a.2.html", "a.html"]


@pytest.mark.parametrize("flags, message", [
    (["--report", "missing/a.html"], "missing/a.html: No such file"),
    (["--trace", "."], "Is a directory"),
    (["--report", "a", "--trace", "a"], "both name"),
    (["--report", "a", "-nw"], "leave out -nw"),
])
def test_a_file_that_cannot_be_written_is_refused_before_the_run(lam, flags, message):
    assert message in lam.refuse("mpirun", "-np", 1, *flags, "touch", "ran")
    assert not list(lam.work.iterdir())


def test_a_page_that_does_not_fit_fails_the_job(lam):
    assert "cannot write /dev/full: No space left" in lam.refuse(
        "mpirun", "-np", 1, "--report", "/dev/full", program("examples/hello"))
