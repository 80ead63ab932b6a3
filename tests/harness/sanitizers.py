"""Runs the tests on a build with a sanitizer, which LAMINA_SANITIZER names.

Every process of a test writes its reports to one folder, so that none is lost with the standard
error of a daemon, or in the noise of a rank that was meant to fail. Any report fails the test.
"""
import os
import re
import shlex
import shutil

import pytest

SANITIZER = os.environ.get("LAMINA_SANITIZER")
SLOWDOWN = 5 if SANITIZER else 1

OPTIONS = {
    # The library reports a failed allocation itself, and lamd preloads it ahead of the sanitizer.
    "ASAN": "allocator_may_return_null=1 verify_asan_link_order=0",
    "UBSAN": "print_stacktrace=1",
    # By default a process with a live thread lingers for a second, and a forked one may start none.
    "TSAN": "allocator_may_return_null=1 atexit_sleep_ms=0 die_after_fork=0",
}
# Other libraries' leaks, by the function or file that allocates. Nothing of Lamina's belongs here.
FOREIGN_LEAKS = ["pmix_rte_init", "pmix_bfrops_base_value_load", "libfabric.so"]
HARMLESS = re.compile(r".*WARNING: \w+Sanitizer failed to allocate .*")


def unsanitized(reason, only=("address", "thread")):
    """The marker for a test that means nothing under a sanitizer."""
    return pytest.mark.skipif(SANITIZER in only, reason=f"not under a sanitizer: {reason}")


def environment(root):
    """The variables that send every process's reports to a new folder in `root`."""
    if not SANITIZER:
        return {}
    reports = root / "reports"
    reports.mkdir()
    reports.chmod(0o1777)  # Some tests become another user.
    (root / "foreign-leaks").write_text("".join(f"leak:{name}\n" for name in FOREIGN_LEAKS))
    return {"LSAN_OPTIONS": f"suppressions={root}/foreign-leaks print_suppressions=0",
            **{f"{name}_OPTIONS": f"{options} log_exe_name=1 log_path={reports}/{name}"
               for name, options in OPTIONS.items()}}


def compilers(root):
    """The folders to put first in PATH, so that what a test compiles can link with this build."""
    if not SANITIZER:
        return []
    folder = root / "compilers"
    folder.mkdir()
    for name in filter(shutil.which, ["cc", "gcc", "c++", "g++", "gfortran", "f95"]):
        (folder / name).write_text(
            f'#!/bin/sh\nPATH={shlex.quote(os.environ["PATH"])} '
            f'exec {name} -fsanitize={SANITIZER} "$@"\n')
        (folder / name).chmod(0o755)
    return [str(folder)]


def is_own_file(path):
    """ThreadSanitizer makes and removes a file as a process starts, and a kill can come between."""
    return SANITIZER == "thread" and path.name.startswith("tsan.rodata.")


def check_silent(root):
    texts = {path.name: HARMLESS.sub("", path.read_text(errors="replace"))
             for path in sorted(root.glob("reports/*"))}
    reports = [f"{name}:\n{text[:8000]}" for name, text in texts.items() if text.strip()]
    if reports:
        pytest.fail(f"{len(reports)} sanitizer reports\n" + "\n".join(reports[:8]), pytrace=False)
