"""lamconda. The shells here do what conda does: they source the environment's scripts."""
import shutil

import pytest

from harness import BUILD


def install_their_mpi(lam, version):
    for command in "mpirun", "mpiexec", "mpicc":
        (lam.work / "my env/bin" / command).unlink(missing_ok=True)
        lam.write(f"my env/bin/{command}", f"#!/bin/sh\necho their {command} {version}", 0o755)


@pytest.fixture
def prefix(lam):
    lam.write("my env/conda-meta/history", "")
    install_their_mpi(lam, 1)
    return lam.work / "my env"


def files(prefix):
    return {path: path.is_symlink() or path.read_bytes() for path in prefix.rglob("*")
            if path.is_symlink() or not path.is_dir()}


def test_an_environment_gets_our_launchers_and_keeps_its_wrappers(lam, prefix):
    lam.run("lamconda", env={"CONDA_PREFIX": prefix})
    assert "Lamina" in lam.run(prefix / "bin/mpiexec", "--version").out
    assert lam.run(prefix / "bin/mpirun", "-np", 2, "echo", "up").lines == ["up"] * 2
    assert lam.run(prefix / "bin/mpicc").lines == ["their mpicc 1"]
    assert lam.run(prefix / "bin/mpirun.conda").lines == ["their mpirun 1"]


@pytest.mark.parametrize("shell, suffix", [("bash", "sh"), ("fish", "fish"), ("tcsh", "csh")])
def test_activation_after_an_update_keeps_our_launcher(lam, prefix, shell, suffix):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    lam.run("lamconda", prefix)
    install_their_mpi(lam, 2)
    script = f"source '{prefix}/etc/conda/activate.d/lamina.{suffix}'\nmpirun --version\n"
    result = lam.run(shell, lam.write("script", script),
                     env={"CONDA_PREFIX": prefix, "PATH": f"{prefix}/bin:/usr/bin:/bin"})
    assert "Lamina" in result.lines[0] and not result.err
    lam.run("lamconda", "--undo", prefix)
    assert lam.run(prefix / "bin/mpirun").lines == ["their mpirun 2"]


def test_it_can_be_repeated_after_lamina_has_moved_and_be_undone(lam, prefix):
    before = files(prefix)
    (lam.work / "site/bin").mkdir(parents=True)
    lam.run(shutil.copy(BUILD / "bin/lamconda", lam.work / "site/bin"), prefix)
    shutil.rmtree(lam.work / "site")
    lam.run("lamconda", "my env")
    assert "Lamina" in lam.run(prefix / "bin/mpirun", "--version").out
    for _ in range(2):
        lam.run("lamconda", "--undo", prefix)
    assert files(prefix) == before


def test_an_environment_that_holds_lamina_is_left_alone(lam, prefix):
    command = shutil.copy(BUILD / "bin/lamconda", prefix / "bin")
    before = files(prefix)
    assert "nothing to do" in lam.refuse(command, prefix) and files(prefix) == before


def test_anything_but_an_environment_is_refused(lam):
    assert "no conda environment is active" in lam.refuse("lamconda", env={"CONDA_PREFIX": None})
    for folder in ".", "absent":
        assert "not the folder of a conda environment" in lam.refuse("lamconda", folder)
    assert not list(lam.work.iterdir())
