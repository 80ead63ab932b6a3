"""A checkpoint is complete or absent, and a bad one is refused with the reason."""
import ctypes
import os
import resource
import shutil
import signal

import pytest

from harness import ROOT, program
from harness.checkpoints import listing, read_pids, resume, start, stop


@pytest.fixture
def saved(lam):
    """Checkpoints 2 and 3 of a job that has been stopped."""
    job = start(lam, "sizes")
    lam.run("lamcheckpoint")
    lam.run("lamcheckpoint")
    stop(lam, job)
    assert listing(lam) == ["checkpoint-2", "checkpoint-3"]
    return lam.work / "saved"


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 2
    path.write_bytes(data)


def test_a_bad_checkpoint_gives_way_to_the_one_before(lam, saved):
    latest, intact = saved / "checkpoint-3", lam.work / "intact"
    shutil.copytree(latest, intact)
    for name, damage, reason in [
        ("rank-0", lambda path: flip(path, 5000), "is damaged or truncated: its checksum is wrong"),
        ("rank-1", lambda path: flip(path, 32), "is damaged or truncated: its checksum is wrong"),
        ("rank-1", lambda path: flip(path, 23), "is damaged or truncated: its checksum is wrong"),
        ("rank-0", lambda path: flip(path, 0), "is damaged: it does not start as"),
        ("rank-0", lambda path: os.truncate(path, 100), "is truncated: it has 100 bytes"),
        ("rank-1", os.unlink, ": No such file"),
        ("rank-1", lambda path: shutil.copy(saved / "checkpoint-2/rank-1", path),
         "is damaged, or belongs to another checkpoint"),
        ("manifest", lambda path: flip(path, 9), "has format version 516"),
        ("manifest", lambda path: flip(path, 40), "is damaged or truncated"),
        ("manifest", lambda path: os.truncate(path, 90), "is damaged or truncated"),
        ("manifest", lambda path: os.truncate(path, 0), "is truncated"),
    ]:
        damage(latest / name)
        said = resume(lam)
        assert f"{latest / name}{reason if reason[0] == ':' else ' ' + reason}" in said
        assert said.endswith(f"restarting from {saved}/checkpoint-2\n")
        shutil.copy(intact / name, latest)


def patch(path, offset, number):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(number.to_bytes(8, "little"))


def stretch(checkpoint, size):
    """Make rank 1's file sparse and huge, with a manifest that agrees."""
    path, manifest = checkpoint / "rank-1", checkpoint / "manifest"
    patch(path, size - 8, int.from_bytes(path.read_bytes()[-8:], "little"))
    patch(manifest, manifest.stat().st_size - 32, size)
    fields = manifest.read_bytes()[:-8]
    xxh64 = ctypes.CDLL("libxxhash.so.0").XXH64
    xxh64.restype = ctypes.c_uint64
    patch(manifest, len(fields), xxh64(fields, ctypes.c_size_t(len(fields)), ctypes.c_uint64(0)))


def test_damage_is_found_without_reading_a_huge_file(lam, saved):
    """Reading any of these to its end would miss the deadline."""
    latest, intact, huge = saved / "checkpoint-3", lam.work / "intact", 1 << 40
    shutil.copytree(latest, intact)
    image = (latest / "rank-1").read_bytes()
    region_size = image.index(b"state") + len("state")
    # Rank 0 has the late messages. A length follows the communicator and three numbers.
    message_size = (latest / "rank-0").read_bytes().index(b"world") + len("world") + 24

    def damage_length(offset, source="rank-1"):
        shutil.copy(intact / source, latest / "rank-1")
        patch(latest / "rank-1", offset, huge // 2)
        with (latest / "rank-1").open("ab") as file:
            file.write(image[-8:])
        stretch(latest, huge)

    def make_pipe(name):
        (latest / name).unlink()
        os.mkfifo(latest / name)

    for damage, reason in [
        (lambda: os.truncate(latest / "manifest", huge), "manifest is damaged: it has"),
        (lambda: os.truncate(latest / "rank-1", huge), "rank-1 is too long"),
        (lambda: patch(latest / "manifest", 24, huge), "manifest is damaged"),
        (lambda: make_pipe("manifest"), "manifest is truncated"),
        (lambda: make_pipe("rank-0"), "rank-0 is truncated"),
        (lambda: stretch(latest, huge), "rank-1 is damaged at byte"),
        (lambda: damage_length(16), "rank-1 is damaged at byte 32"),
        (lambda: damage_length(region_size), f"rank-1 is damaged at byte {region_size + 16}"),
        (lambda: damage_length(message_size, "rank-0"),
         f"rank-1 is damaged at byte {message_size + 16}"),
    ]:
        damage()
        said = resume(lam)
        assert reason in said and said.endswith(f"restarting from {saved}/checkpoint-2\n")
        shutil.rmtree(latest)
        shutil.copytree(intact, latest)


def test_a_job_leaves_alone_a_directory_in_which_another_has_committed(lam, saved):
    """That happens where a file system keeps its locks to one machine."""
    theirs = saved.rename(lam.work / "theirs")
    job = start(lam, "sizes")
    for name in ["checkpoint-2", "checkpoint-3"]:
        (theirs / name).rename(saved / name)
    assert "another job is using the checkpoint directory" in lam.refuse("lamcheckpoint", "--stop")
    os.kill(job.pids[0], signal.SIGKILL)
    job.finish(128 + signal.SIGKILL)
    assert listing(lam) == ["checkpoint-2", "checkpoint-3"]


def test_the_last_good_checkpoint_is_the_one_that_is_kept(lam, saved):
    (saved / "checkpoint-3/manifest").unlink()
    lam.write("saved/partial-9/rank-0", "LAMINACR, as a killed job has left it")
    lam.write("saved/partial-9/rank-1", "")
    job = lam.start("lamrestart", "saved", env={"ENDLESS": 1})
    read_pids(job, 2, "restored")
    stop(lam, job)
    assert listing(lam) == ["checkpoint-2", "checkpoint-4"]


def test_what_the_user_keeps_in_the_directory_is_never_removed(lam):
    files = [lam.write(f"saved/{name}", "mine") for name in ["partial-1", "partial-2/rank-0"]]
    lam.refuse("lamrestart", "saved")
    job = start(lam, "sizes")
    lam.run("lamcheckpoint")
    files += [lam.write(f"saved/{name}", "mine")
              for name in ["checkpoint-1/notes", "checkpoint-2/weights"]]
    lam.run("lamcheckpoint")
    lam.run("lamcheckpoint")
    stop(lam, job)
    assert all(path.read_text() == "mine" for path in files)
    assert listing(lam) == [*(f"checkpoint-{n}" for n in [1, 2, 4, 5]), "partial-1", "partial-2"]
    resume(lam)


def test_a_program_with_other_regions_is_refused(lam, saved):
    for change, reason in [("longer", '"extra" has 2 bytes, but 1 were saved'),
                           ("more", 'no region "rank" was saved'),
                           ("fewer", '"extra" was saved, but the program has not restored it')]:
        said = lam.refuse("lamrestart", "saved", env={"REGIONS": change})
        assert said.count(reason) == 2 and "there is no good checkpoint" in said
    resume(lam)


def start_growing(lam, **options):
    job = lam.start("mpirun", "-np", 1, "--checkpoint-dir", "saved", program("growing"), **options)
    return job, read_pids(job, 1)[0]


def test_a_region_may_be_restored_once_its_length_has_been(lam):
    stop(lam, start_growing(lam)[0])
    resume(lam)


def test_a_limit_on_files_fails_the_checkpoint_and_not_the_job(lam):
    job, pid = start_growing(lam)
    lam.run("lamcheckpoint")
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    assert "File too large" in lam.refuse("lamcheckpoint", "--stop")
    assert listing(lam) == ["checkpoint-1"]
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    stop(lam, job)
    resume(lam)


def test_a_full_disk_fails_the_checkpoint_and_not_the_job(lam):
    [host] = lam.hosts(1).hosts
    (lam.work / "saved").mkdir()
    host.space.shell(f"mount -t tmpfs -o size=8m tmpfs {lam.work}/saved")
    job, pid = start_growing(lam)
    lam.run("lamcheckpoint")
    assert "No space left on device" in lam.refuse("lamcheckpoint")
    assert lam.run("ls", lam.work / "saved").lines == ["checkpoint-1"]
    os.kill(pid, signal.SIGKILL)
    assert "no checkpoint was taken, and the job goes on" in job.finish(128 + signal.SIGKILL).err
    resume(lam)


@pytest.mark.parametrize("sample", sorted(path.name for path in (ROOT / "tests/stored").iterdir()))
def test_what_an_earlier_release_has_stored_still_opens(lam, sample):
    """Never make a sample again: a new version of the format gets one of its own."""
    shutil.copytree(ROOT / "tests/stored" / sample, lam.work / "saved")
    shutil.copy(program("stored_sample"), lam.work)
    resume(lam)
