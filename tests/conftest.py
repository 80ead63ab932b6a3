"""The fixtures that every test can ask for."""
import signal

import pytest

from harness import Sandbox, leftovers, sanitizers

DEFAULT_SECONDS = 60


def pytest_configure():
    """Under nohup or in the background, commands would inherit ignored signals. They inherit no
    handler."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_report_header():
    if not leftovers.isolate_ipc():
        return "No privilege for IPC namespaces: leftover segments and semaphores go unnoticed."
    return None


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item):
    """A test that passes must also leave nothing behind, and give no sanitizer cause to report."""
    body = item.runtest

    def body_then_check():
        lam = item.funcargs["lam"]
        try:
            body()
            lam.check_clean()
        finally:
            sanitizers.check_silent(lam.root)

    if "lam" in item.fixturenames:
        item.runtest = body_then_check
    yield


@pytest.fixture
def lam(request):
    marker = request.node.get_closest_marker("deadline")
    sandbox = Sandbox(marker.args[0] if marker else DEFAULT_SECONDS)
    yield sandbox
    sandbox.destroy()
