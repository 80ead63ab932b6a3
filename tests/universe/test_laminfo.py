"""laminfo, and through it the SSI settings."""
import re

import pytest

from harness import BUILD, RPIS


def parameters(lam, *flags, **env):
    lines = lam.run("laminfo", "-parsable", "-param", "all", "all", *flags, env=env).lines
    return dict(line.split(":", 5)[4:] for line in lines)


def test_the_summary_lists_the_modules(lam):
    out = lam.run("laminfo").out
    assert all(f"SSI rpi: {rpi} " in out for rpi in RPIS) and "SSI coll: basic" in out
    assert lam.run("laminfo", "-path", "libdir", "-parsable").out == f"path:libdir:{BUILD}/lib\n"
    assert lam.run("laminfo", "-version", "lam", "full").out.split()[0] == "Lamina:"
    assert "rpi_tcp_short" in lam.run("laminfo", "-all").out


def test_param_selects_one_module(lam):
    lines = lam.run("laminfo", "-param", "rpi", "tcp", "-parsable",
                    "-ssi", "rpi_tcp_short", "64k").lines
    assert "ssi:rpi:tcp:param:rpi_tcp_short:65536" in lines
    assert all(line.startswith("ssi:rpi:tcp:") for line in lines)


def test_the_flag_beats_the_environment_which_beats_the_file(lam):
    lam.write("../home/.config/lamina/params.conf", "# mine\r\nrpi_tcp_short = 1k # small\r\n")
    variable = {"LAM_MPI_SSI_rpi_tcp_short": "2k"}
    assert parameters(lam)["rpi_tcp_short"] == "1024"
    assert parameters(lam, **variable)["rpi_tcp_short"] == "2048"
    assert parameters(lam, "-ssi", "rpi_tcp_short", "3k", **variable)["rpi_tcp_short"] == "3072"


def test_mpirun_hands_the_files_settings_to_the_ranks(lam):
    env = {"LAM_MPI_PARAM_FILE": lam.write("params", "rpi = tcp\n")}
    assert lam.run("mpirun", "-np", 1, "printenv", "LAM_MPI_SSI_rpi", env=env).out == "tcp\n"


@pytest.mark.parametrize("name, value, our_name, our_value", [
    ("rpi", "crtcp", "rpi", "tcp"),
    ("coll", "lam_basic", "coll", "basic"),
    ("boot", "rsh", "boot", "ssh"),
    ("boot_rsh_agent", "ssh -x", "boot_ssh_agent", "ssh -x"),
    ("rpi_sysv_shmpoolsize", "2m", "rpi_sysv_poolsize", "2097152"),
    ("coll_base_crossover", "7", "coll_basic_crossover", "7"),
])
def test_lams_names_stay_valid(lam, name, value, our_name, our_value):
    assert parameters(lam, **{f"LAM_MPI_SSI_{name}": value})[our_name] == our_value


@pytest.mark.parametrize("name, value, warnings", [
    ("rpi_sysv_maxalloc", 1, 1), ("coll_base_associative", 1, 1), ("boot_rsh_no_n", 1, 0)])
def test_a_name_with_no_counterpart_is_ignored(lam, name, value, warnings):
    assert lam.run("laminfo", "-ssi", name, value).err.count(name) == warnings


@pytest.mark.parametrize("words, message", [
    ("-ssi rpi_tpc_short 1", "did you mean rpi_tcp_short?"),
    ("-ssi RPI tcp", "did you mean rpi?"),
    ("-ssi nothing_like_it 1", "laminfo -param all all"),
    ("-ssi rpi udp", "sysv, tcp, usysv"),
    ("-ssi rpi_tcp_short big", "rpi_tcp_short: 'big' is not a whole number"),
    ("-ssi rpi_tcp_short -5", "outside the range"),
    ("-param rpi udp", "udp"),
    ("-param rpi", "-param"),
    ("-path nowhere", "nowhere"),
])
def test_a_mistake_is_refused_with_a_way_out(lam, words, message):
    assert message in lam.refuse("laminfo", *words.split())


@pytest.mark.parametrize("setting", [
    "rpi_tpc_short 1", "coll udp", "coll_basic_crossover -5", "boot_fanout 0", "nonesuch 1"])
def test_mpirun_refuses_a_setting_as_laminfo_does_and_starts_nothing(lam, setting):
    words = ["-ssi", *setting.split()]
    message = lam.refuse("mpirun", *words, "-np", 1, "touch", "ran")
    assert message.partition(": ")[2] == lam.refuse("laminfo", *words).partition(": ")[2]
    assert not (lam.work / "ran").exists()


def test_mpirun_warns_once_of_each_ignored_setting(lam):
    words = "-ssi rpi_sysv_maxalloc 1 -ssi boot_verbose 1 -np 2 true".split()
    said = lam.run("mpirun", *words).err
    assert said.count("rpi_sysv_maxalloc") == said.count("boot_verbose") == 1


def test_mpirun_checks_a_file_that_can_be_read_only_once(lam):
    script = "LAM_MPI_PARAM_FILE=<(echo rpi = udp) mpirun -np 1 true"
    assert "there is no rpi module 'udp'" in lam.refuse("bash", "-c", script)


def test_a_mistake_in_a_file_names_the_file(lam):
    env = {"LAM_MPI_PARAM_FILE": lam.write("params", "rpi = tcp\nrpi_verbose\n")}
    assert "params:2: expected NAME = VALUE" in lam.refuse("laminfo", env=env)


def test_a_file_may_have_quotes_and_the_blanks_of_a_web_page(lam):
    text = """rpi = "tcp"\nboot_fanout\u00a0=\u00a0'4'\nboot_ssh_agent = "/a b/ssh"\n"""
    values = parameters(lam, LAM_MPI_PARAM_FILE=lam.write("params", text))
    assert [values[name] for name in ("rpi", "boot_fanout", "boot_ssh_agent")] == [
        "tcp", "4", '"/a b/ssh"']


def test_a_file_of_too_many_settings_is_refused_at_once(lam):
    text = "".join(f"rpi_{number}=1\n" for number in range(200_000))
    env = {"LAM_MPI_PARAM_FILE": lam.write("params", text)}
    assert "params:1001: more than the limit" in lam.refuse("laminfo", env=env)


def test_mpirun_holds_no_code_of_the_mpi_library(lam):
    exported = lam.run("nm", "--extern-only", "--defined-only", BUILD / "obj/libmpi.a").out
    library = set(re.findall(r"\blam_\w+$", exported, re.MULTILINE))
    assert library and not library & set(lam.run("nm", BUILD / "bin/mpirun").out.split())
