"""A rank may be a script that runs one MPI program after another."""
import shutil

import pytest

from harness import ROOT, program
from harness.checkpoints import STOPPED, await_checkpoint

WAIT_FOR = "until [ -e {} ]; do sleep 0.01; done"


def words(script, *flags, ranks=2):
    """The command that runs a script, in which $P is the program."""
    return ["mpirun", "-x", f"P={program('one_of_several')}", *flags, "-np", ranks, "sh", "-ec",
            script]


def waits_for_the_next_round(lam):
    tasks = lam.run("mpitask").out
    return "Init" in tasks and "finalized" in tasks


@pytest.mark.parametrize("rpi", ["usysv", "sysv", "tcp"])
def test_each_program_has_the_whole_world_and_only_its_own_messages(lam, rpi):
    script = "for n in 1 2 3 4; do $P $n exchange; done"
    result = lam.run(*words(script, "-ssi", "rpi", rpi, ranks=3))
    assert (result.lines, result.err) == (["1:3", "2:3", "3:3", "4:3"], "")


def test_programs_follow_each_other_on_several_hosts(lam):
    lam.boot(lam.hosts(2).schema(cpus=2))
    result = lam.run(*words("for n in 1 2 3; do $P $n exchange publish spawn; done", ranks=4))
    assert result.lines == ["1:4", "2:4", "3:4"]


@pytest.mark.skipif(not shutil.which("mpicc.mpich"), reason="MPICH is not installed")
@pytest.mark.parametrize("flags", [[], ["--abi", "mpich"]], ids=["plain", "flag"])
def test_the_programs_may_be_of_either_abi(lam, flags):
    lam.run("mpicc.mpich", ROOT / "tests/programs/whose_mpi.c")
    result = lam.run(*words("$P 1 exchange; ./a.out; $P 2 exchange", *flags))
    assert sorted(line.split(" Lamina")[0] for line in result.lines) == [
        "0 of 2:", "1 of 2:", "1:2", "2:2"]


@pytest.mark.parametrize("rpi", ["usysv", "tcp"])
def test_a_program_waits_for_a_rank_that_is_still_in_the_last(lam, rpi):
    lam.boot()
    script = f'$P 1 exchange "after=[ $LAMRANK = 0 ] || {WAIT_FOR.format("go")}"; $P 2 exchange'
    job = lam.start(*words(script, "-ssi", "rpi", rpi))
    lam.until(lambda: waits_for_the_next_round(lam))
    assert "no deadlock" in lam.run("mpitask", "--why", status=None).out
    lam.write("go", "")
    assert job.finish().lines == ["1:2", "2:2"]


def test_programs_may_use_sessions(lam):
    assert lam.run(*words("$P session; $P session; $P 3 exchange")).lines == ["3:2"]


def test_one_rank_may_open_sessions_in_a_row_while_the_others_never_use_mpi(lam):
    script = "[ $LAMRANK = 1 ] || { $P session; $P session; echo done; }"
    assert lam.run(*words(script)).lines == ["done"]


def test_a_rank_that_is_a_program_ahead_of_the_others_ends_the_job(lam):
    script = "[ $LAMRANK = 1 ] || $P session; $P 1"
    assert "its next MPI program without calling MPI_Init" in lam.refuse(*words(script))


def test_a_server_takes_each_program_for_a_new_client(lam):
    lam.boot()
    server = lam.start(*words("$P 9 accept accept", ranks=1))
    lam.until(lambda: (lam.work / "port").is_symlink())
    assert lam.run(*words("$P 1 connect; $P 2 connect")).lines == ["1:2", "2:2"]
    assert server.finish().lines == ["9:1"]


def test_the_daemon_keeps_nothing_of_earlier_programs(lam):
    count = "ls /proc/$PPID/fd | wc -l; grep -c ' rw-s ' /proc/$PPID/maps; ipcs -ms | wc -l"
    script = f'for n in 1 2 3 4; do $P $n "during=({count}) >held$n"; done'
    lam.run(*words(script, "--deadlock=off", ranks=1))
    assert (lam.work / "held4").read_text() == (lam.work / "held1").read_text()


@pytest.mark.parametrize("leaving, status", [("exit 0", 1), ("exit 5", 5)])
def test_a_rank_that_skips_a_program_ends_the_job(lam, leaving, status):
    result = lam.run(*words(f"$P 1; [ $LAMRANK = 0 ] || {leaving}; $P 2 exchange"), status=status)
    assert "rank 1" in result.err
    assert ("further MPI program" if status == 1 else "status 5") in result.err


def test_a_program_that_dies_ends_the_job_though_the_script_goes_on(lam):
    result = lam.run(*words("$P 1 die exchange || true; $P 2"), status=1)
    assert "rank 1" in result.err and "MPI_Finalize" in result.err and "2:" not in result.out


def test_the_status_is_the_scripts(lam):
    assert lam.run(*words("$P 1; $P 2; exit 7"), status=7).lines == ["1:2", "2:2"]


def test_a_deadlock_in_a_later_program_is_reported(lam):
    error = lam.run(*words("$P 1 exchange; $P 22 hang"), status=125).err
    assert "deadlock" in error and "22" in error


def test_each_program_has_its_own_profile(lam):
    assert lam.run(*words("$P 1; $P 2", "--profile")).err.count("profile of 2 ranks") == 2


@pytest.mark.parametrize("script, lines", [
    ("$P 1 die shrink; $P 2 shrink", ["1:2", "2:2"]),
    ("$P 1 exchange; [ $LAMRANK != 2 ] || exit 0; $P 2 shrink", ["1:3", "2:2"]),
    ("$P 1 die shrink || true; $P 2 shrink", ["1:2", "2:2"]),
    ("$P 1 exchange; $P 2 die shrink", ["1:3", "2:2"])],
    ids=["before", "between", "script goes on", "during"])
def test_under_ft_later_programs_know_who_is_gone(lam, script, lines):
    assert lam.run(*words(script, "--ft", ranks=3)).lines == lines


def test_only_the_first_program_is_checkpointed(lam):
    lam.boot()
    job = lam.start(*words(f"$P 1; $P 2 'during=touch in$LAMRANK; {WAIT_FOR.format('go')}'",
                           "--checkpoint-dir", "saved"))
    lam.until(lambda: len(list(lam.work.glob("in?"))) == 2)
    assert "only the first" in lam.refuse("lamcheckpoint")
    lam.write("go", "")
    job.finish()


def test_a_program_that_a_rank_starts_while_in_mpi_is_a_singleton(lam):
    result = lam.run(*words("$P 1 'during=$P 8' exchange; $P 2 exchange"))
    assert (sorted(result.lines), result.err) == (["1:2", "2:2", "8:1", "8:1"], "")


def test_one_rank_may_run_a_program_under_an_mpirun_of_its_own(lam):
    script = "[ $LAMRANK = 1 ] || mpirun -np 1 $P 8; $P 1 exchange"
    assert lam.run(*words(script)).lines == ["8:1", "1:2"]


def test_a_program_that_has_finalized_may_start_the_next_but_cannot_then_go_on(lam):
    assert lam.run(*words("$P 1 'after=$P 2 exchange'")).lines == ["1:2", "2:2"]
    assert "has taken" in lam.refuse(*words("$P 1 'after=$P 2' reopen"))


def test_a_restart_gives_the_checkpoint_to_the_first_program_alone(lam):
    heat = program("examples/heat")
    script = f'{heat} 200 "$STEPS"; {heat} 32 10'
    job = lam.start(*words(script, "--checkpoint-dir", "saved", "--checkpoint-every", 0.02),
                    env={"STEPS": 10 ** 9})
    await_checkpoint(lam)
    lam.run("lamcheckpoint", "--stop")
    job.finish(STOPPED)
    resumed = lam.run("lamrestart", "saved", env={"STEPS": 1})
    assert resumed.out.endswith(lam.run("mpirun", "-np", 2, heat, 32, 10).out)
