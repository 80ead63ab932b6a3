"""What images need of the daemon that starts the ranks."""
import os
import platform
import shutil
import signal

import pytest

from harness import BUILD, ROOT, program
from harness.checkpoints import STOPPED
from harness.images import await_steps, command, finish, restart, start, stop, tasks_of
from harness.sanitizers import unsanitized

pytestmark = [pytest.mark.skipif(platform.machine() != "x86_64", reason="images are of x86-64"),
              unsanitized("a sanitizer has state that no image holds")]

OLDER_HOST = ["unshare", "--time", "--fork", "--monotonic=9999999", "--boottime=9999999"]
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.fixture
def older_host(lam):
    if lam.run(*OLDER_HOST, "true", status=None).status != 0:
        pytest.skip("only root can make a time namespace")
    return OLDER_HOST


def test_a_log_that_is_closed_after_each_step_has_each_step_once(lam):
    job = start(lam, "messages", env={"REOPENED": "log"})
    await_steps(lam, job)
    lam.run("lamcheckpoint")
    await_steps(lam, job)
    os.kill(tasks_of(lam)[0]["pid"], signal.SIGKILL)
    job.finish(128 + signal.SIGKILL)
    job = lam.start("lamrestart", "saved")
    finish(lam, job)
    assert (lam.work / "log").read_text() == (lam.work / "steps").read_text()


def test_a_plain_users_job_goes_on_after_a_reboot(lam, older_host):
    """Each rank then has a user namespace of its own, and cannot read the others' memory."""
    lam.run(ROOT / "make/install-tree", BUILD, "site")
    shutil.copy(program("unaware"), lam.work)
    lam.env.update(PATH=f"{lam.work}/site/bin:/usr/bin:/bin", LD_LIBRARY_PATH=lam.work / "site/lib")
    for directory in lam.root, lam.work, lam.tmp:
        directory.chmod(0o1777)
    scenarios = "messages,offers,collectives,windows,shared"
    job = lam.start(*older_host, *NOBODY, *command(scenarios)[:-2], "./unaware", scenarios)
    job.read_until("running\n")
    for _ in range(2):
        lam.run(*NOBODY, "lamcheckpoint", "--stop")
        job.finish(STOPPED)
        job = lam.start(*NOBODY, "lamrestart", "saved")
        await_steps(lam, job)
    finish(lam, job)


def test_a_restart_may_let_the_clock_go_back(lam, older_host):
    job = lam.start(*older_host, *command("messages,collectives,windows"), env={"ANY_CLOCK": 1})
    job.read_until("running\n")
    stop(lam, job)
    job = restart(lam, "-ssi", "cr_any_clock", 1)
    own = os.readlink("/proc/self/ns/time")
    assert {os.readlink(f"/proc/{task['pid']}/ns/time") for task in tasks_of(lam)} == {own}
    finish(lam, job)
