"""Booting, listing and halting."""
import pytest

from harness import BUILD, ROOT, program
from harness.jobs import start_ring


@pytest.mark.parametrize("command", sorted(path.name for path in BUILD.glob("bin/*")))
def test_every_command_has_help_and_a_version(lam, command):
    assert command in lam.run(command, "--help").out
    assert "(Lamina) 0." in lam.run(command, "--version").out


def test_the_shipped_example_boots(lam):
    lam.run("lamboot", ROOT / "share/hostfile.example")
    assert lam.run("lamnodes").out == "n0\tlocalhost:4:origin,this_node\n"
    lam.run("lamhalt")
    assert lam.leftovers() == []


def test_the_hostfile_is_the_argument_or_lambhost_or_the_default(lam):
    lam.booted = True
    lam.write("two", "localhost:2")
    lam.write("three", "\ufeffLocalHost\tSlots = 3\r\n")
    for words, variable, cpus in ([], None, 1), ([], "two", 2), (["three"], "two", 3):
        lam.run("lamboot", *words, env={"LAMBHOST": variable})
        assert f":{cpus}:" in lam.run("lamnodes").out


def test_a_bad_hostfile_is_refused_and_the_old_universe_stays(lam):
    lam.boot()
    lam.write("bad", "localhost\nlocalhost cpu=three\n")
    assert "bad:2: the CPU count" in lam.refuse("lamboot", "bad")
    assert "absent" in lam.refuse("lamboot", "absent")
    assert "localhost:2" in lam.run("lamnodes").out


def test_lamboot_can_follow_lamhalt_at_once(lam):
    for _ in range(20):
        lam.boot()
        lam.run("lamhalt")
        assert lam.leftovers() == []


def test_lamboot_spares_a_universe_with_jobs(lam):
    lam.boot()
    job, _ = start_ring(lam, 2)
    message = lam.refuse("lamboot")
    assert "ring" in message and "lamhalt" in message
    job.finish()


def test_the_suffix_keeps_universes_apart(lam):
    other = {"LAM_MPI_SESSION_SUFFIX": "../another one"}
    lam.boot("localhost cpu=2")
    lam.boot("localhost cpu=5", env=other)
    assert len(lam.run("mpirun", "C", "echo", env=other).lines) == 5
    lam.run("lamhalt", env=other)
    assert len(lam.run("mpirun", "C", "echo").lines) == 2


def test_a_long_tmpdir_works(lam):
    deep = lam.work / ("long name " * 20)
    deep.mkdir()
    result = lam.run("mpirun", "-np", 2, program("examples/hello"), env={"TMPDIR": deep})
    assert len(result.lines) == 2 and list(deep.iterdir()) == []


@pytest.mark.parametrize("command", ["lamnodes", "lamhalt"])
def test_with_no_universe_commands_for_one_point_to_lamboot(lam, command):
    assert "Start one with lamboot" in lam.refuse(command)


@pytest.mark.parametrize("command", ["mpitask", "mpimsg", "lamcheckpoint"])
def test_with_no_universe_commands_for_jobs_speak_only_of_jobs(lam, command):
    message = lam.refuse(command)
    assert "no job of yours is running" in message and "lamboot" not in message


def test_two_hosts_boot_over_ssh(lam):
    hosts = lam.hosts("oak", "elm")
    lam.boot("oak cpu=2\nelm cpu=3 schedule=no\n")
    assert lam.run("lamnodes").lines == ["n0\toak:2:origin,this_node", "n1\telm:3:no_schedule"]
    assert lam.run("lamnodes", on=hosts[1]).lines == [
        "n0\toak:2:origin", "n1\telm:3:no_schedule,this_node"]
    assert lam.run("mpirun", "N", "h", "hostname", on=hosts[1]).out.count("elm") == 1
    assert lam.run("lamnodes", "C", "-n", "-c").lines == ["oak", "oak"]
    for host in hosts.hosts:
        assert [path.stat().st_mode & 0o777 for path in host.tmp.iterdir()] == [0o700]
    lam.run("lamhalt")
    lam.check_halted()


def test_the_demo_shows_each_rpi_and_the_stuck_job(lam):
    out = lam.run(ROOT / "examples/demo", BUILD).out
    assert out.count("256 x 256 cells") == 3 and "7701    WORLD" in out


@pytest.mark.parametrize("command", ["lamnodes C -n -c", "laminfo", "laminfo --help", "mpitask"])
def test_output_that_cannot_be_written_is_a_failure(lam, command):
    lam.boot()
    assert "No space" in lam.refuse("sh", "-c", f"{command} >/dev/full")
