"""A restart gives each message to the receive that the unbroken run does, or is refused."""
import shutil

import pytest

from harness import program
from harness.checkpoints import read_pids, stop

SETUP_RECEIVE = "would go to a receive that belongs to the program's set-up"
SETUP_SEND = "rank 0 has sent between MPIX_Checkpoint_restore and its first safe point"
OTHER_COMMUNICATOR = "would go to a receive that had another communicator"


def save(lam, words):
    copy = shutil.copy(program("pipeline"), lam.work)
    job = lam.start("mpirun", "-np", 2, "--checkpoint-dir", "saved", copy, *words.split())
    read_pids(job, 2)
    stop(lam, job)


def change_build_id(lam):
    path = lam.work / "pipeline"
    image = bytearray(path.read_bytes())
    image[image.index(b"\x03\0\0\0GNU\0") + 8] ^= 1
    path.unlink()
    path.write_bytes(image)
    path.chmod(0o755)


@pytest.mark.parametrize("words", [
    "", "bottom", "bottom matched", "set-up fresh-only", "set-up fresh-only bottom",
    "set-up own-tag", "set-up own-tag bottom", "two", "two looped bottom",
    "two looped alternating", "probing"])
def test_a_sound_program_restarts_in_this_build_and_in_another(lam, words):
    save(lam, words)
    assert lam.run("lamrestart", "saved").lines == ["right"]
    change_build_id(lam)
    assert lam.run("lamrestart", "saved").lines == ["right"]


@pytest.mark.parametrize("words, reason", [
    ("set-up", SETUP_RECEIVE),
    ("set-up saved wild", SETUP_RECEIVE),
    ("set-up bottom matched", SETUP_RECEIVE),
    ("set-up restart-only", SETUP_SEND),
    ("primed-again", SETUP_SEND),
    ("primed-again bottom", SETUP_SEND),
    ("two swapped", OTHER_COMMUNICATOR),
    ("two swapped bottom", OTHER_COMMUNICATOR),
    ("two swapped looped", "has changed places with another"),
])
def test_a_restart_that_would_go_wrong_is_refused(lam, words, reason):
    save(lam, words)
    assert reason in lam.refuse("lamrestart", "saved")
    assert lam.run("lamrestart", "-ssi", "cr_verify", 0, "saved").lines == ["wrong"]


@pytest.mark.parametrize("words", ["set-up", "primed-again"])
def test_a_set_up_message_is_noticed_in_another_build(lam, words):
    save(lam, words)
    change_build_id(lam)
    assert SETUP_SEND in lam.refuse("lamrestart", "saved")


def test_a_communicator_that_the_restart_skips_is_noticed(lam):
    save(lam, "two skipped")
    assert "world/2 has nowhere to go" in lam.refuse("lamrestart", "saved")


@pytest.mark.parametrize("change, reason", [("longer", "sent again with another length"),
                                            ("retagged", "has not been sent again")])
def test_a_message_that_was_probed_must_be_sent_again_as_it_was(lam, change, reason):
    save(lam, "probing " + change)
    said = lam.refuse("lamrestart", "saved")
    assert "was probed before the checkpoint" in said and reason in said
