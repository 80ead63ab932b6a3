"""mpirun --ft: the survivors of a death carry on."""
import os
import re
import signal

import pytest

from harness import RPIS, program
from harness.daemons import daemon_pid

# Each of these runs on five ranks, of which so many are left at the end.
SCENARIOS = {
    "pending_transfers_fail": 4,
    "later_transfers_fail": 4,
    "last_words_arrive": 4,
    "a_torn_message_fails": 4,
    "wildcards_wait_for_acknowledgement": 4,
    "waitall_leaves_the_rest_pending": 4,
    "testall_never_waits": 4,
    "collectives_fail_everywhere": 4,
    "other_communicators_work": 4,
    "constructors_fail": 4,
    "a_death_in_one_group_fails_the_other": 4,
    "a_death_ends_the_wait_at_a_port": 4,
    "revoking_ends_every_wait": 5,
    "revoking_ends_every_collective_request": 5,
    "revoking_frees_the_sender_of_a_probed_message": 5,
    "revoking_ends_a_buffered_send_whose_communicator_is_gone": 5,
    "a_new_communicator_may_be_revoked_at_once": 5,
    "a_session_ends_before_a_send_to_it": 5,
    "revoking_reaches_a_communicator_not_yet_made": 5,
    "agreement_needs_acknowledgement_by_all": 3,
    "an_intercommunicator_agrees_and_shrinks": 4,
    "children_that_die_at_once_fail_the_spawn": 5,
    "a_contested_lock_never_fails_among_the_living": 5,
    "a_lock_breaks_at_its_holders_death": 4,
    "epochs_that_need_the_dead_fail": 4,
    "a_window_that_is_freed_after_a_death_keeps_no_memory": 4,
    "a_window_that_one_rank_has_freed_refuses_the_others": 4,
    "collective_file_calls_fail": 4,
    "revoking_ends_the_making_of_windows_and_files": 5,
    "what_only_some_ranks_have_made_is_revoked": 5,
    "finalize_with_fatal_errors": 4,
}


def command(scenario, *flags, ranks=5):
    return ["mpirun", "-np", ranks, "-ssi", "coll_shm_after", 0, *flags, program("survivors"),
            *scenario.split()]


def check_survivors(result, count):
    assert "failed:" not in result.err
    assert result.lines == ["survived"] * count, result.err


def survive(lam, scenario, count, *flags, ranks=5):
    result = lam.run(*command(scenario, "--ft", *flags, ranks=ranks))
    check_survivors(result, count)
    return result


@pytest.mark.parametrize("rpi", RPIS)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_on_one_node(lam, scenario, rpi):
    survive(lam, scenario, SCENARIOS[scenario], "-ssi", "rpi", rpi)


@pytest.mark.deadline(120)
def test_over_hosts(lam):
    lam.boot(lam.hosts(3).schema(cpus=2))
    for scenario, count in SCENARIOS.items():
        survive(lam, scenario, count)
    survive(lam, "collectives_fail_everywhere 1", 5, ranks=6)
    survive(lam, "a_second_recovery_is_like_the_first", 4, ranks=4)


@pytest.mark.parametrize("flags", [("-ssi", "coll", "basic"), ("-ssi", "coll", "tuned"), (),
                                   ("--check",)])
def test_each_module_of_collectives_fails_everywhere(lam, flags):
    result = lam.run(*command("collectives_fail_everywhere 1", "--ft", *flags, ranks=4),
                     status=None)
    check_survivors(result, 3)


def test_the_shared_file_pointer_dies_with_its_keeper(lam):
    survive(lam, "collective_file_calls_fail 0", 4)


@pytest.mark.parametrize("victim", [0, 1])
def test_a_rank_dies_while_the_kernel_copies(lam, victim):
    survive(lam, f"a_death_in_the_midst_of_long_messages {victim}", 1,
            "-ssi", "rpi_usysv_direct", 2, ranks=2)


def test_cells_that_were_lent_to_the_dead_come_back(lam):
    survive(lam, "cells_come_back", 4, "-ssi", "rpi_usysv_poolsize", 0)


@pytest.mark.parametrize("rpi", RPIS)
def test_a_second_recovery_is_like_the_first(lam, rpi):
    survive(lam, "a_second_recovery_is_like_the_first", 4, "-ssi", "rpi", rpi, ranks=4)


def test_a_server_outlives_a_client_that_ran_without_the_flag(lam):
    server = lam.start(*command("outlive_a_client", "--ft", ranks=3))
    lam.run(*command("connect_and_die", ranks=1), input=server.read_line().strip(), status=137)
    check_survivors(server.finish(), 3)


def test_revoking_and_agreeing_need_no_flag(lam):
    check_survivors(lam.run(*command("revoking_ends_every_wait")), 5)


def test_an_accumulate_goes_on_after_one_was_torn(lam):
    survive(lam, "an_accumulate_goes_on_after_one_was_torn", 2, ranks=3)


def test_agreeing_needs_one_mpirun(lam):
    check_survivors(lam.run(program("survivors"), "agreeing_needs_one_mpirun"), 2)


def test_mpichs_flag_works_and_each_death_is_reported(lam):
    result = lam.run(*command("agreement_needs_acknowledgement_by_all", "-disable-auto-cleanup"))
    report = r"^mpirun: rank (\d) on n0 .*survivors \(pid \d+\) was killed by signal 9"
    assert re.findall(report, result.err, re.MULTILINE) == ["4", "0"]


@pytest.mark.parametrize("scenario, status, words", [
    ("receive_with_fatal_errors", 101, "MPI_Recv: rank 4 has died (MPIX_ERR_PROC_FAILED)"),
    ("abort_after_a_death", 7, "MPI_Abort was called"),
    ("all_exit", 3, "no rank survived"),
    ("deadlock_after_a_death", 125, "deadlock: 4 of 5 ranks"),
    ("shrink_without_revoking", 125, "MPIX_Comm_shrink"),
])
def test_what_still_ends_the_job(lam, scenario, status, words):
    result = lam.run(*command(scenario, "--ft"), status=status)
    assert words in result.err and "survived" not in result.out


def test_ranks_that_a_revocation_may_free_are_in_no_deadlock(lam):
    lam.boot()
    job = lam.start(*command("revoke_late", "--ft"))
    lam.until(lambda: len(re.findall(r" Recv +\S+ +0 ", lam.run("mpitask").out)) == 3)
    assert "never proceed" not in lam.run("mpitask", "--why", status=None).out
    check_survivors(job.finish(), 4)


@pytest.mark.parametrize("script, status", [
    ('[ "$LAMRANK" = 4 ] && exit 0; exec "$@"', 0),
    ('[ "$LAMRANK" = 4 ] && kill -9 $$; exec "$@"', 0),
    ('"$@" || exec sleep 1000', 0),
    ('"$@" && exit 5', 5),
], ids=["no_init", "killed_early", "wrapper_lingers", "survivors_fail"])
def test_ranks_that_end_around_mpi(lam, script, status):
    result = lam.run("mpirun", "--ft", "-np", 5, "sh", "-c", script, "sh", program("survivors"),
                     "later_transfers_fail", status=status)
    check_survivors(result, 4)
    assert "rank 4 on n0" in result.err


@pytest.mark.parametrize("fault", ["daemon", "network"])
def test_a_job_outlives_a_node(lam, fault):
    hosts = lam.hosts(3)
    lam.boot(hosts.schema(cpus=2), "-ssi", "boot_patience", 2)
    job = lam.start(*command("outlive_the_test", "--ft", ranks=6))
    job.read_until("ready\n")
    if fault == "daemon":
        os.kill(daemon_pid(hosts[1].tmp), signal.SIGKILL)
    else:
        hosts.partition(hosts[1])
    result = job.finish()
    check_survivors(result, 4)
    assert re.findall(r"rank (\d) was lost with node n1", result.err) == ["2", "3"]
    if fault == "network":
        lam.until(lambda: not lam.processes("survivors"), "the ranks that were cut off to end")
        os.kill(daemon_pid(hosts[1].tmp), signal.SIGKILL)


def test_a_deadlock_is_found_after_the_loss_of_a_node(lam):
    hosts = lam.hosts(2)
    lam.boot(hosts.schema(cpus=2))
    job = lam.start(*command("outlive_the_test_and_deadlock", "--ft", ranks=4))
    job.read_until("ready\n")
    os.kill(daemon_pid(hosts[1].tmp), signal.SIGKILL)
    assert "deadlock: 2 of 4 ranks" in job.finish(125).err


def test_a_job_does_not_outlive_the_node_of_mpirun(lam):
    hosts = lam.hosts(2)
    lam.boot(hosts.schema(cpus=2))
    job = lam.start(*command("outlive_the_test", "--ft", ranks=4), on=hosts[1])
    job.read_until("ready\n")
    os.kill(daemon_pid(hosts[1].tmp), signal.SIGKILL)
    assert "survived" not in job.finish(1).out
    lam.until(lambda: not lam.processes("survivors"), "the ranks to end")


def test_the_example_gets_the_same_answer_after_deaths(lam):
    unbroken, broken = (lam.run("mpirun", "--ft", "-np", 4, program("examples/survive"), *deaths)
                        for deaths in ([], [0, 2]))
    assert unbroken.lines[-1] == "4 ranks counted 9592 primes below 100000"
    assert broken.lines[-1] == "2 ranks counted 9592 primes below 100000"
