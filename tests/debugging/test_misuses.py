"""mpirun --check: collectives, pending buffers, partitions, threads and leaks."""
import re
import signal

import pytest

from harness import program
from harness.reports import check_source_lines
from harness.sanitizers import unsanitized

# The scenario of tests/programs/misuses.c, and its first finding.
COLLECTIVES = {
    "gatherv_count": "rank 2 sends 1 MPI_INT, but rank 1 expects 2 MPI_INT",
    "scatterv_type": "rank 1 sends 1 MPI_INT, but rank 3 expects 1 MPI_FLOAT",
    "allgather_own_type": "rank 0 sends 1 MPI_INT, but rank 0 expects 1 MPI_FLOAT",
    "allgatherv_count": "rank 1 sends 1 MPI_INT, but rank 2 expects 2 MPI_INT",
    "alltoallw_type": "rank 2 sends 1 MPI_INT, but rank 3 expects 1 MPI_FLOAT",
    "reduce_scatter_counts": "[1, 1, 1, 1] on rank 0, but [1, 1, 2, 0] on rank 3",
    "in_place_on_one": "a buffer on rank 0, but MPI_IN_PLACE on rank 2",
    "neighbor_count": "rank 2 sends 1 MPI_INT, but rank 1 expects 2 MPI_INT",
    "inter_type": "on halves differ: rank 3 sends 1 MPI_INT, but rank 1 expects 1 MPI_FLOAT",
    "merge_high": "high of MPI_Intercomm_merge on halves differ: false on rank 2, but true",
    "dup_or_split": "rank 0 calls MPI_Comm_dup, but rank 3 calls MPI_Comm_split",
    "create_group": "[3, 2] on rank 2, but [3] on rank 3",
    "cart_dims": "the values of dims of MPI_Cart_create on MPI_COMM_WORLD differ: [4, 1] on rank 0",
    "one_way_edge": "rank 1 gives more edges to rank 2 than that gives from it",
    "fence_or_free": "rank 0 calls MPI_Win_fence, but rank 3 calls MPI_Win_free",
    "view_datarep": "on data differ: native on rank 0, but external32 on rank 2",
    "read_or_write": "rank 0 calls MPI_File_write_all, but rank 1 calls MPI_File_read_all",
}
OTHERS = {
    "sendrecv_overlap": ": sendbuf and recvbuf of MPI_Sendrecv",
    "receives_overlap": "buf of MPI_Irecv, which is still pending, and buf of MPI_Irecv",
    "collective_overlaps": "of MPI_Isend, which is still pending, and recvbuf of MPI_Allgather",
    "blocks_overlap": "parts of recvbuf of MPI_Gatherv overlap on rank 0",
    "send_changed": "changed buf of MPI_Send_init while that was pending",
    "send_freed": "freed buf of MPI_Isend while that was pending",
    "room_changed": "changed buf of MPI_Irecv",
    "operand_changed": "changed sendbuf of MPI_Iallreduce",
    "split_changed": "changed buf of MPI_File_write_all_begin",
    "replace_type": "rank 0 sent 1 MPI_INT with tag 0 on MPI_COMM_WORLD, but rank 1 received",
    "freed_receive_type": "received them as 1 MPI_FLOAT",
    "message_on_old_communicator": "a message was never received",
    "partitions_size": "expects 9 MPI_INT",
    "partitions_type": "expects 8 MPI_FLOAT",
    "partition_changed": "changed a partition of MPI_Psend_init",
    "partition_not_ready": "waits for a partitioned send whose partition 1 is not ready",
    "partitions_freed": "frees a partitioned request that is active",
    "other_thread": "calls MPI_Comm_rank from a thread that did not initialize MPI, but its thread "
                    "level is MPI_THREAD_FUNNELED",
    "at_once serialized": "at once, but its thread level is MPI_THREAD_SERIALIZED",
}
CORRECT = ["correct_collectives", "correct_buffers", "correct_freed_receives", "correct_partitions",
           "correct_spare_room", "correct_funneled", "other_thread serialized", "at_once multiple",
           "correct_cancelled_sends", "correct_communicators"]


def start(lam, scenario, *flags):
    return lam.start("mpirun", *flags, "-np", 4, program("misuses"), *scenario.split())


def check_findings(lam, findings):
    jobs = {name: start(lam, name, "--check") for name in findings}
    for name, job in jobs.items():
        result = job.finish(None)
        first = re.match(r"mpirun: check: .*\n(  rank .*\n)+", result.err)
        assert result.status != 0 and first and findings[name] in first[0], (name, result.err)
        check_source_lines(first[0])


@pytest.mark.parametrize("hosts", [1, 2])
def test_arguments_of_collectives_are_compared(lam, hosts):
    lam.boot(lam.hosts(2).schema(cpus=2) if hosts == 2 else "localhost")
    check_findings(lam, COLLECTIVES)


@unsanitized("it finds the overlapping buffers first", only=["address"])
def test_buffers_partitions_and_threads_are_checked(lam):
    lam.boot()
    check_findings(lam, OTHERS)


@pytest.mark.parametrize("scenario, finding", [
    ("two_barriers", "are in MPI_Barrier and MPI_Barrier on MPI_COMM_WORLD at once"),
    ("two_waits", "wait for or test one request at once")])
def test_threads_must_not_share_a_collective_or_a_request(lam, scenario, finding):
    job = lam.start("sh", "-c", 'exec "$@" 2>&1', "sh", "mpirun", "--check", "--deadlock=off",
                    "-np", 2, program("misuses"), scenario, "multiple")
    assert job.read_line().strip() == f"mpirun: check: two threads of rank 1 {finding}"
    job.send_signal(signal.SIGTERM)
    job.finish(None)


def test_a_spawned_job_is_compared_with_its_parents(lam):
    report = start(lam, "child_type", "--check").finish(1).err
    assert "rank 0 sent 1 MPI_FLOAT with tag 0" in report and "the data of MPI_Allreduce" in report
    assert report.endswith("--check found 2 mistakes\n")
    check_source_lines(report)


@pytest.mark.parametrize("scenario", CORRECT)
def test_what_only_looks_like_a_mistake_is_not_reported(lam, scenario):
    assert start(lam, scenario, "--check").finish().err == ""


@pytest.mark.parametrize("scenario", ["root_ahead", "root_completes_ahead"])
def test_no_rank_gets_through_a_collective_before_all_have_come(lam, scenario):
    assert start(lam, scenario).finish().err == ""
    assert "deadlock: 4 of 4 ranks" in start(lam, scenario, "--check").finish(125).err


def test_leaks_are_listed_once_with_their_lines_and_leave_the_status(lam):
    report = start(lam, "leaks", "--check").finish(0).err
    assert sorted(re.findall(r"leak: rank \d never (.*)\n  rank \d: (\w+) at", report)) == [
        ("closed 1 file", "MPI_File_open"),
        ("closed 2 ports", "MPI_Open_port"),
        ("freed 1 attribute key", "MPI_Comm_create_keyval"),
        ("freed 1 communicator", "MPI_Comm_dup"),
        ("freed 1 error handler", "MPI_Comm_create_errhandler"),
        ("freed 1 group", "MPI_Comm_group"),
        ("freed 1 info object", "MPI_Info_create"),
        ("freed 1 operation", "MPI_Op_create"),
        ("freed 1 persistent request", "MPI_Recv_init"),
        ("freed 1 window", "MPI_Win_create_dynamic"),
        ("freed 2 memory blocks", "MPI_Alloc_mem"),
        ("freed 3 datatypes", "MPI_Type_vector"),
        ("received 1 matched message", "MPI_Mprobe"),
    ]
    check_source_lines(report)


def test_a_session_that_is_left_open_is_listed_with_its_line(lam):
    report = start(lam, "open_session", "--check").finish(1).err
    assert re.findall(r"leak: rank \d never (.*)\n  rank \d: (\w+) at", report) == [
        ("finalized 1 session", "MPI_Session_init")]
    check_source_lines(report)
