"""The source archive and the Debian package."""
import os
import shutil
import tarfile

import pytest

from harness import BUILD, ROOT
from harness.sanitizers import unsanitized

# The README's first steps, by someone who is not root and cannot see the source.
FIRST_STEPS = """set -e; cd "$HOME"
doc=$(laminfo$0 -parsable -path prefix | cut -d: -f3)/share/doc/lamina
lamboot$0
mpicc$0 "$doc/examples/heat.c" -o heat
mpirun$0 -np 4 ./heat
lamhalt$0
"""


def make(lam, *words, **options):
    return lam.run("make", "-C", ROOT, "--no-print-directory", "--old-file=all", f"BUILD={BUILD}",
                   *words, **options)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a clone")
def test_the_archive_holds_the_source_in_one_folder(lam):
    make(lam, "dist", "BUILD=" + str(lam.work))
    [archive] = lam.work.glob("lamina-*.tar.gz")
    with tarfile.open(archive) as files:
        top = archive.name.removesuffix(".tar.gz")
        assert {name.split("/")[0] for name in files.getnames()} == {top}
        assert files.getmember(f"{top}/make/install-tree").mode & 0o111


@pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="this is not Debian")
def test_no_package_is_made_if_its_dependencies_are_unknown(lam):
    lam.write("broken/dpkg-shlibdeps", "#!/bin/sh\nexit 1\n", 0o755)
    result = make(lam, "deb", status=2, env={"PATH": f"{lam.work}/broken:{lam.env['PATH']}"})
    assert "dpkg-dev" in result.err and "Built" not in result.out


def in_a_scratch_system(lam, script, *arguments):
    """Run a script whose changes to the system vanish, and in which the source is out of sight."""
    if os.geteuid() or lam.run("unshare", "--mount", "true", status=None).status:
        pytest.skip("cannot make a mount namespace")
    lam.write("first-steps", FIRST_STEPS)
    lam.root.chmod(0o755)
    for directory in lam.home, lam.tmp:
        shutil.chown(directory, "nobody")
    prologue = """set -e; mkdir layers; mount -t tmpfs none layers
        for top in usr etc var; do
            mkdir layers/$top layers/$top.work
            mount -t overlay none -o lowerdir=/$top,upperdir=layers/$top,workdir=layers/$top.work \\
                /$top || exit 77
        done
        for hidden in "$BUILD" "$SOURCE"; do mount -t tmpfs none "$hidden"; done
        as_user() { setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"; }
    """
    result = lam.run("unshare", "--mount", "sh", "-c", prologue + script, *arguments, status=None,
                     env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "BUILD": BUILD, "SOURCE": ROOT})
    if result.status == 77:
        pytest.skip("cannot mount overlays")
    assert result.status == 0, result.out + result.err
    return result.out


@unsanitized("it compiles with the system's own compiler")
def test_an_installation_needs_no_source_and_no_root(lam):
    make(lam, "install", f"PREFIX={lam.work}/prefix")
    out = in_a_scratch_system(
        lam, 'as_user env PATH="$PWD/prefix/bin:$PATH" sh -c "$(cat first-steps)" ""')
    assert "is up on 1 node" in out and "after 1000 steps" in out


@unsanitized("it compiles with the system's own compiler")
@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is not installed")
@pytest.mark.deadline(120)
def test_the_package_installs_beside_another_mpi_and_leaves_again(lam):
    package = shutil.move(make(lam, "deb").lines[-1].removeprefix("Built "), lam.work)
    shutil.copy(ROOT / "tests/programs/whose_mpi.c", lam.work)
    out = in_a_scratch_system(lam, """
        install /dev/null /usr/bin/mpirun.other
        update-alternatives --quiet --install /usr/bin/mpirun mpirun /usr/bin/mpirun.other 30
        before=$(readlink -f /usr/bin/mpirun)
        dpkg --no-triggers --install "$0"
        test "$(readlink -f /usr/bin/mpirun)" = "$before"
        as_user sh -c "$(cat first-steps)" .lamina
        test -s /usr/share/man/man1/mpirun.lamina.1
        pkg-config --libs lamina | grep -q /usr/lib/lamina/lib

        update-alternatives --quiet --set mpirun /usr/bin/mpirun.lamina
        mpiexec --version
        for theirs in /usr/bin/mpicc.openmpi /usr/bin/mpicc.mpich; do
            test -x $theirs || continue
            $theirs whose_mpi.c -o theirs
            mpirun -np 2 env ./theirs | grep '1 of 2: Lamina'
        done
        dpkg --no-triggers --purge lamina
        test "$(readlink -f /usr/bin/mpirun)" = "$before"
        test ! -e /usr/lib/lamina && test ! -e /etc/lamina
        """, package)
    assert "after 1000 steps" in out and "mpiexec (Lamina)" in out
