"""Man pages and completion."""
import shutil

import pytest

from harness import BUILD

COMPLETIONS = BUILD / "share/bash-completion/completions"


@pytest.mark.skipif(not shutil.which("help2man"), reason="help2man is not installed")
def test_every_command_has_a_page(lam):
    for command in (BUILD / "bin").iterdir():
        page = (BUILD / f"share/man/man1/{command.name}.1").read_text()
        assert f"\n{command.resolve().name} \\- " in page and ".SH SYNOPSIS" in page, command


@pytest.mark.skipif(not (shutil.which("help2man") and shutil.which("man")), reason="no man")
def test_man_finds_the_pages_through_path(lam):
    result = lam.run("man", "--warnings", "mpiexec", env={"MANPATH": None})
    assert "Lamina" in result.out and "--timeout SECONDS" in result.out and not result.err


def complete(lam, *words):
    script = """shopt -s extglob; . "$0/$1"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                function=$(complete -p "$1" | sed 's/.*-F //; s/ .*//')
                $function "$1" "${@: -1}" "${@: -2:1}"; printf '%s\\n' "${COMPREPLY[@]}" """
    return set(lam.run("bash", "-c", script, COMPLETIONS, *words).out.split())


@pytest.mark.parametrize("words, expected", [
    (["mpirun", "--ti"], {"--timeline-events", "--timeout", "--timestamp-output"}),
    (["mpiexec", "--tag"], {"--tag-output"}),
    (["lamhalt", "-"], {"-i", "-v", "-h", "--help", "--version"}),
    (["mpirun", "-ssi", "boot_f"], {"boot_fanout"}),
    (["mpirun", "-ssi", "rpi", "us"], {"usysv"}),
    (["mpirun", "-np", "2", "./"], set()),  # bash goes on to file names.
])
def test_completion(lam, words, expected):
    assert complete(lam, *words) == expected


def test_completion_knows_the_nodes(lam):
    assert complete(lam, "tping", "n") == set()
    lam.boot()
    assert complete(lam, "tping", "n") == {"n0"}
