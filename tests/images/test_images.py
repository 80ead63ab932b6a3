"""A process with no MPI saves itself, and the restorer brings it back. See subject.h."""
import ctypes
import fcntl
import os
import platform
import shutil
import signal
import struct
import time
from pathlib import Path

import pytest

from harness import BUILD, program
from harness.sanitizers import unsanitized

pytestmark = [pytest.mark.skipif(platform.machine() != "x86_64", reason="images are of x86-64"),
              unsanitized("a sanitizer has state that no image holds")]

IS_ROOT = os.geteuid() == 0
NOBODY = 65534
REFUSED = 78
# Where the image has some of its fields. See liblam/image/format.h.
VERSION, PROCESSOR, MONOTONIC, VDSO, HEADER_END, PROCESS_END = 8, 72, 136, 192, 56, 808
DIRECTORY, COPIES, PROGRAM, AUXV_BYTES = 168, 176, 184, 288


class Subject:
    """Runs as a plain user, even if the tests do not."""

    def __init__(self, lam):
        self.lam = lam
        self.user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if IS_ROOT else {}
        for directory in lam.root, lam.work:
            directory.chmod(0o777)
        for built in program("tests/subject"), BUILD / "lib/lamina/restore":
            shutil.copy(built, lam.root)
        self.images = 0

    def start(self, scene="plain", before=(), **options):
        self.process = self.lam.start(*before, self.lam.root / "subject", scene, **self.user,
                                      **options)
        assert self.process.read_line() == "ready"

    def ask(self, *lines):
        for line in lines:
            self.process.write(line + "\n")
            answer = self.process.read_line()
        return answer

    def save(self):
        self.images += 1
        self.image = self.lam.work / f"image-{self.images}"
        verdict, _, rest = self.ask(f"save {self.image}").partition(" ")
        assert verdict == "saved", rest

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.finish(-signal.SIGKILL)

    def restore(self, *flags, before=(), **options):
        self.process = self.lam.start(*before, self.lam.root / "restore", *flags, self.image,
                                      cwd="/", **self.user, **options)
        assert self.process.read_line() == "restored"

    def refusal(self, *flags, before=()):
        result = self.lam.run(*before, self.lam.root / "restore", *flags, self.image,
                              status=REFUSED, **self.user)
        assert result.out == "" and result.err.count("\n") == 1
        return result.err

    def cycle(self, times=1):
        for _ in range(times):
            self.save()
            self.kill()
            self.restore()

    def finish(self):
        assert self.process.finish(input="finish\n").lines[-1] == "finished"

    def write(self, name, content):
        return self.lam.write(name, content, mode=0o666)

    def number_at(self, offset):
        return struct.unpack_from("Q", self.image.read_bytes(), offset)[0]

    def tables(self):
        """Where each of the image's regions, files, descriptors, details and bytes of text is."""
        tables, end = [], PROCESS_END
        counts = struct.unpack_from("5Q", self.image.read_bytes(), 16)
        for count, size in zip(counts, [56, 56, 64, 40, 1]):
            tables.append(range(end, end + count * size, size))
            end += count * size
        return tables

    def texts(self):
        """Where the image's texts start and end."""
        texts = self.tables()[-1]
        return texts.start, texts.stop

    def forge(self, offset, number):
        """Change the image as if another host had written it."""
        xxh64 = ctypes.CDLL("libxxhash.so.0").XXH64
        xxh64.restype = ctypes.c_uint64
        data = bytearray(self.image.read_bytes())
        struct.pack_into("Q", data, offset, number)
        for end in self.texts()[1], len(data) - 8:
            checksum = xxh64(bytes(data[:end]), ctypes.c_size_t(end), ctypes.c_uint64(0))
            struct.pack_into("Q", data, end, checksum)
        self.image.write_bytes(data)

    def cut_off(self):
        return {path.name: path.read_text() for path in self.lam.work.glob("cut-off/[!.]*")}


@pytest.fixture
def subject(lam):
    return Subject(lam)


SCENES = ["threads", "locks", "signals", "writes", "timers", "memory", "descriptors", "churn"]


@pytest.mark.parametrize("scene", SCENES)
def test_a_process_goes_on_after_it_has_been_saved(subject, scene):
    subject.start(scene)
    assert subject.ask("check") == "fit"
    subject.save()
    subject.save()
    subject.finish()


@pytest.mark.parametrize("scene", SCENES)
def test_a_restored_process_is_as_it_was_and_can_be_saved_again(subject, scene):
    subject.start(scene)
    subject.cycle(10 if scene == "churn" else 2)
    subject.finish()


@pytest.mark.parametrize("restores", [False, True])
def test_waits_neither_fail_nor_end_early_nor_start_over(subject, restores):
    subject.start("waits")
    # Each wait takes 0.4 s. One that started over each time would never end.
    while True:
        time.sleep(0.1)
        subject.process.write(f"save image-{subject.images}\n")
        subject.image = subject.lam.work / f"image-{subject.images}"
        subject.images += 1
        said = subject.process.read_until("saved ") + subject.process.read_line()
        if restores:
            subject.process.send_signal(signal.SIGKILL)
            said += subject.process.finish(-signal.SIGKILL).out
            subject.process = subject.lam.start(subject.lam.root / "restore", subject.image,
                                                **subject.user)
            said += subject.process.read_until("restored\n")
        assert "expected" not in said
        if "all have timed out" in said:
            break
    subject.finish()


def test_waits_go_on_after_the_process_has_been_suspended(subject, lam):
    subject.start("waits", env={"ONLY_RESTARTED_BY_KERNEL": 1})
    subject.process.read_until("all have timed out\n")
    subject.process.send_signal(signal.SIGSTOP)
    lam.until(lambda: ") T" in Path(f"/proc/{subject.process.pid}/stat").read_text())
    subject.process.send_signal(signal.SIGCONT)
    if platform.libc_ver()[1] < "2.41":  # From then on its code does not show which call it is.
        subject.cycle()
    subject.finish()


def test_the_caller_gets_what_it_left_out_and_what_the_restorer_was_given(subject):
    subject.start("left")
    subject.save()
    subject.kill()
    subject.write("greeting", "hello")
    greeting = subject.lam.work / "greeting"
    subject.restore(before=["bash", "-c", f'exec "$@" 3<{greeting} 40<{greeting}', "-"],
                    env={"GREETING": "hello"})
    subject.finish()


def test_an_image_is_small_and_private_and_shares_one_copy_of_each_file(subject, lam):
    subject.start("memory")
    subject.save()
    copies = {path: path.stat().st_mtime_ns for path in lam.work.glob("copies/*[0-9]")}
    # Of 2 GiB of zeros, a file of 20 MiB and 20 MiB of its own, it has only the last.
    assert 20 << 20 < subject.image.stat().st_size < 21 << 20
    assert sum(path.stat().st_size == 20 << 20 for path in copies) == 1
    assert all(path.stat().st_mode & 0o077 == 0
               for path in [subject.image, lam.work / "copies", *copies])
    subject.kill()
    subject.start("memory")
    subject.save()
    assert {path: path.stat().st_mtime_ns for path in lam.work.glob("copies/*[0-9]")} == copies
    subject.finish()


def test_a_restored_process_has_its_name_and_arguments(subject):
    subject.start()
    subject.cycle()
    assert Path(f"/proc/{subject.process.pid}/comm").read_text() == "subject\n"
    assert Path(f"/proc/{subject.process.pid}/cmdline").read_text().endswith("/subject\0plain\0")
    subject.finish()


def test_addresses_need_not_be_random(subject):
    subject.start("memory", before=["setarch", "-R"])
    subject.save()
    subject.kill()
    subject.restore(before=["setarch", "-R"])
    subject.finish()


# ---- Files


@pytest.mark.parametrize("when", ["before it is saved", "after it is saved"])
def test_a_program_and_its_c_library_may_be_upgraded(subject, lam, when):
    libc = next(line.split()[2] for line in lam.run("ldd", lam.root / "subject").lines
                if "libc.so" in line)
    files = [Path(shutil.copy(libc, lam.work)), lam.root / "subject"]
    subject.start("locks", env={"LD_LIBRARY_PATH": lam.work})
    if when == "after it is saved":
        subject.save()
    for path in files:
        path.unlink()
        path.write_text("a later release")
    if when == "before it is saved":
        subject.save()
    subject.kill()
    subject.restore()
    subject.cycle()
    subject.finish()


@pytest.mark.parametrize("command", ["append-to", "update"])
def test_a_file_that_grew_is_cut_back_and_its_tail_is_kept(subject, lam, command):
    subject.start()
    subject.ask(f"{command} a log\\012", "write one,")
    subject.save()
    for tail in "two,", "zwei,":
        subject.ask(f"write {tail}")
        subject.kill()
        subject.restore()
    subject.ask("write three")
    subject.finish()
    assert (lam.work / "a log\\012").read_text() == "one,three"
    assert subject.cut_off() == {"a log\\012.from-4": "two,", "a log\\012.from-4.2": "zwei,"}


def test_processes_that_share_a_file_cut_it_back_once(lam):
    first, second = Subject(lam), Subject(lam)
    second.images = 100
    for each in first, second:
        each.start()
        each.ask("append-to log", "write a")
    for each in first, second:
        each.save()
    for each in first, second:
        each.ask("write b")
        each.kill()
    for each in first, second:
        each.process = lam.start(lam.root / "restore", each.image, **each.user)
    for each in first, second:
        assert each.process.read_line() == "restored"
    for each in first, second:
        each.ask("write c")
        each.finish()
    assert (lam.work / "log").read_text() == "aacc" and first.cut_off() == {"log.from-2": "bb"}


@pytest.mark.parametrize("content", ["One,two", "on", None])
def test_a_file_that_has_changed_before_its_end_refuses_the_restart(subject, lam, content):
    subject.start()
    subject.ask("append-to other", "write a", "append-to log", "write one,")
    subject.save()
    subject.kill()
    (lam.work / "log").unlink()
    if content:
        subject.write("log", content)
    (lam.work / "other").write_text("ab")
    assert f"{lam.work}/log, which it was writing" in subject.refusal()
    assert (lam.work / "other").read_text() == "ab" and not subject.cut_off()


@pytest.mark.parametrize("change", [["write XY"], ["map shared", "poke XY"]])
def test_a_file_that_is_written_in_place_is_put_back(subject, change):
    table = subject.write("table", "abcd")
    subject.start()
    subject.ask("update table", *change[:-1])
    subject.save()
    subject.ask(change[-1])
    subject.kill()
    subject.restore()
    assert table.read_text() == "abcd" and subject.cut_off() == {"table.from-0": "XYcd"}
    subject.ask(change[-1].replace("XY", "Z"))
    subject.finish()
    assert table.read_text() == "Zbcd"


def test_an_input_comes_back_at_its_offset_unless_it_has_changed(subject, lam):
    subject.write("input", "abcd")
    subject.start()
    assert subject.ask("open input", "read 2") == "ab"
    subject.save()
    subject.kill()
    subject.write("input", "abXd")
    assert f"{lam.work}/input, which it was reading, has changed" in subject.refusal()
    subject.write("input", "abcd")
    subject.restore()
    assert subject.ask("read 2") == "cd"
    subject.finish()


def test_a_damaged_copy_is_refused_when_it_is_needed(subject, lam):
    data = subject.write("data", "12345")
    subject.start()
    subject.ask("open data", "map private")
    subject.save()
    subject.kill()
    data.unlink()
    subject.restore()
    assert subject.ask("peek") == "12345"
    subject.kill()
    copy, = lam.work.glob("copies/*-5")
    copy.write_text("12346")
    assert f"{data} has changed, and its copy {copy} is damaged" in subject.refusal()


def test_copies_go_when_no_image_needs_them(subject, lam):
    subject.write("table", "abcde")
    subject.start()
    subject.ask("update table")
    subject.save()
    subject.ask("write X")
    subject.save()
    own = subject.write("copies/notes", "mine")
    subject.ask("prune absent")
    assert len(list(lam.work.glob("copies/*-5"))) == 2
    subject.ask("prune image-2")
    assert [copy.read_text() for copy in lam.work.glob("copies/*-5")] == ["Xbcde"] and own.exists()
    subject.finish()


def test_a_long_file_is_read_once_until_it_changes(subject, lam):
    def bytes_read_by_saving():
        counters = Path(f"/proc/{subject.process.pid}/io")
        before = int(counters.read_text().split()[1])
        subject.save()
        return int(counters.read_text().split()[1]) - before

    log = subject.write("log", bytes(16 << 20))
    subject.start()
    subject.ask("append-to log")
    lam.until(lambda: time.time() > log.stat().st_ctime + 2.1)
    assert bytes_read_by_saving() > 16 << 20 > bytes_read_by_saving()
    subject.kill()
    with log.open("r+") as file:
        file.write("x")
    assert "have changed" in subject.refusal()


def test_locks_stay_while_a_process_is_saved_and_come_back_with_it(subject, lam):
    def is_locked():
        with open(lam.work / "log", "a") as log:
            for lock in fcntl.lockf, fcntl.flock:
                with pytest.raises(BlockingIOError):
                    lock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True

    subject.start()
    subject.ask("append-to log", "lock", "write one")
    subject.save()
    subject.ask("write two")
    assert is_locked() and f"cannot lock {lam.work}/log" in subject.refusal()
    assert (lam.work / "log").read_text() == "onetwo"
    subject.kill()
    subject.restore()
    assert is_locked()
    subject.finish()


# ---- Refusals


@pytest.mark.parametrize("command, reason", [
    ("make socket", "descriptor 3 is a Unix socket"),
    ("make inotify", "descriptor 3 is the kernel's inotify"),
    ("make segment", "it has attached the System V segment"),
    ("make child", "it has a child process, subject (pid"),
    ("open /dev/ptmx", "descriptor 3 is the device /dev/ptmx"),
    ("open fifo", "descriptor 3 is the named pipe"),
])
def test_what_cannot_be_saved_is_named_and_the_process_goes_on(subject, lam, command, reason):
    os.mkfifo(lam.work / "fifo", 0o666)
    subject.start("locks")
    subject.ask(command)
    assert reason in subject.ask("check") and reason in subject.ask("save image")
    assert not (lam.work / "image").exists()
    if "descriptor" in reason:
        subject.ask("close")
        subject.save()
    subject.finish()


@pytest.mark.parametrize("mutex, reason", [
    (0, "recursive or error-checking mutex, with a timeout"), (2, "robust"), (3, "priority")])
def test_a_wait_that_hides_a_threads_id_is_named(subject, lam, mutex, reason):
    subject.start("locks", env={"AWAITED": mutex})
    lam.until(lambda: reason in subject.ask(f"save image-{time.monotonic()}"))
    subject.finish()


@pytest.mark.parametrize("doubt, reason", [
    ("data", "cannot be told from data"), ("shared", "holds a lock in shared memory")])
def test_what_may_be_a_lock_is_never_guessed_at(subject, doubt, reason):
    subject.start("doubts", env={"DOUBT": doubt})
    assert reason in subject.ask("save image")
    subject.finish()


def test_a_restored_process_dies_with_the_one_that_holds_its_threads(subject, lam):
    subject.start("locks", env={"LOSES_TRACER": 1})
    subject.save()
    subject.kill()
    lam.run(lam.root / "restore", subject.image, status=-signal.SIGKILL, **subject.user)


def test_a_pipe_from_another_process_is_named(subject):
    ends = os.pipe()
    subject.start(pass_fds=ends[:1])
    assert subject.ask("check") == f"refused: descriptor {ends[0]} is a pipe from another process"
    subject.finish()
    for end in ends:
        os.close(end)


def test_a_disk_that_fills_fails_only_the_image(subject, lam):
    subject.start("memory")
    subject.save()
    lam.run("prlimit", "--pid", subject.process.pid, "--fsize=1000000", **subject.user)
    assert subject.ask("save image") == "refused: cannot write image: File too large"
    assert not (lam.work / "image").exists()
    subject.finish()


def test_damage_anywhere_is_refused_and_changes_nothing(subject, lam):
    subject.start("descriptors")
    subject.ask(f"append-to {lam.work}/log")
    subject.save()
    subject.ask("write later")
    subject.kill()
    whole, first_chunk = subject.image.read_bytes(), subject.texts()[1] + 8
    for offset in [0, *range(16, HEADER_END, 5), 100, *range(first_chunk - 8, first_chunk + 32, 3),
                   len(whole) // 2, len(whole) - 1]:
        subject.image.write_bytes(whole[:offset] + bytes([whole[offset] ^ 1]) + whole[offset + 1:])
        assert "damaged" in subject.refusal(), offset
    for length in 0, 20, 1000, first_chunk, len(whole) - 1:
        subject.image.write_bytes(whole[:length])
        assert "truncated" in subject.refusal()
    subject.image.write_bytes(whole)
    subject.forge(VERSION, 2)
    assert "has format version 2, but this release reads version 1" in subject.refusal()
    assert (lam.work / "log").read_text() == "later"


def test_a_reference_that_leads_nowhere_is_refused_though_the_checksums_are_right(subject):
    subject.start("descriptors")
    subject.save()
    subject.kill()
    whole = subject.image.read_bytes()
    regions, files, descriptors, details, texts = subject.tables()
    of_kind = {struct.unpack_from("Q", whole, at + 8)[0]: at for at in descriptors}
    stream, duplicate, file = (of_kind[kind] + 24 for kind in (1, 2, 3))
    vdso = texts.start + subject.number_at(VDSO)
    for offset, number, part in [
            (DIRECTORY, len(texts), "process"), (COPIES, 1 << 50, "process"),
            (PROGRAM, len(files), "process"), (AUXV_BYTES, 513, "process"),
            (texts.stop - 8, 1 << 63, "texts"),
            (VDSO, len(texts) - 8, "regions"), (vdso + 40, 1 << 50, "regions"),
            (regions[0] + 8, 0, "regions"), (regions[0] + 40, len(files), "regions"),
            (files[0], 5, "files"), (files[-1] + 16, len(texts), "files"),
            (descriptors[1], 0, "descriptors"), (stream, 3, "descriptors"),
            (duplicate, 9999, "descriptors"), (file, len(files), "descriptors"),
            (details[0], 9999, "details")]:
        subject.image.write_bytes(whole)
        subject.forge(offset, number)
        assert f"{subject.image} is damaged in its {part}" in subject.refusal(), offset


# ---- Another host


def test_a_processor_that_lacks_an_instruction_is_refused(subject):
    subject.start()
    subject.save()
    subject.kill()
    registers = subject.number_at(PROCESSOR + 56)
    subject.forge(PROCESSOR + 56, registers ^ 0xe0)
    assert "registers, and this has" in subject.refusal()
    subject.forge(PROCESSOR + 48, 1 << 11)  # No processor has had XOP since 2015.
    assert subject.refusal().endswith("instructions that this one lacks: xop\n")


def test_another_kernels_vdso_serves_the_old_ones_callers(subject):
    subject.start("threads")
    for _ in range(2):
        subject.save()
        subject.kill()
        unused = subject.texts()[0] + subject.number_at(VDSO) + 8  # Padding of the ELF header.
        subject.forge(unused, subject.number_at(unused) + (1 << 32))
        subject.restore()
        assert "/memfd:vdso" in Path(f"/proc/{subject.process.pid}/maps").read_text()
    subject.finish()


@pytest.mark.parametrize("is_plain_user", [True, False])
def test_the_monotonic_clock_does_not_go_back(subject, lam, is_plain_user):
    if not is_plain_user:
        subject.user = {}
    own_user = ["--map-current-user"] if is_plain_user or not IS_ROOT else []
    older_host = ["unshare", *own_user, "--time", "--monotonic=9999999", "--boottime=9999999"]
    if lam.run(*older_host, "true", status=None, **subject.user).status != 0:
        pytest.skip("this user can have no time namespace")
    # Only since Linux 6.1 does a process enter its time namespace without a fork.
    subject.start("clock", before=older_host)
    if subject.save() or subject.number_at(MONOTONIC) < 9999999e9:
        subject.kill()
        pytest.skip("this kernel keeps a process in its time namespace")
    subject.kill()
    subject.restore()
    subject.cycle()
    subject.finish()


@pytest.mark.parametrize("offsets, flags", [((0, 9999999), []), ((9999999, 0), ["--any-clock"])])
def test_a_sleep_until_a_time_keeps_its_length_when_the_clock_jumps(subject, lam, offsets, flags):
    old, new = (["unshare", "--map-current-user", "--time", f"--monotonic={offset}"]
                for offset in offsets)
    if lam.run(*old, "true", status=None, **subject.user).status != 0:
        pytest.skip("this user can have no time namespace")
    subject.start("sleeps", before=old)
    subject.save()
    subject.kill()
    subject.restore(*flags, before=new)
    subject.finish()


def test_a_clock_that_must_go_back_is_refused_unless_that_is_allowed(subject, lam):
    strict_host = ["unshare", "--map-root-user", "sh", "-c",
                   'echo 0 >/proc/sys/user/max_time_namespaces && exec "$@"', "-"]
    if lam.run(*strict_host, "true", status=None, **subject.user).status != 0:
        pytest.skip("this user can have no user namespace")
    subject.start()
    subject.save()
    subject.kill()
    subject.forge(MONOTONIC, subject.number_at(MONOTONIC) + 10 ** 15)
    assert "its monotonic clock would go back by" in subject.refusal(before=strict_host)
    subject.restore("--any-clock", before=strict_host)
    subject.finish()


# ---- The format


def test_version_1_is_restored(subject, lam):
    """The image is made from the manual. Its code prints the restorer's first variable."""
    none, start = 2 ** 64 - 1, 0x10000000
    code = bytes.fromhex(
        "488b07 488b4008 488b30"  # rsi = arrival->handover->environment[0]
        "b801000000 bf01000000 ba03000000 0f05"  # write(1, rsi, 3)
        "b8e7000000 31ff 0f05").ljust(4096, b"\0")  # exit_group(0)

    def numbers(*values):
        return struct.pack(f"{len(values)}Q", *values)

    subject.start()
    subject.save()
    subject.finish()
    processor = subject.image.read_bytes()[PROCESSOR:MONOTONIC]
    subject.image.write_bytes(
        b"LAMINAIM" + numbers(1, 1, 0, 1, 0, 8, start, 0) + processor
        + numbers(0, 0, 0, 0, 0, 0, none, 0, start, *[start + 4096] * 10, *[0] * 65)
        + numbers(start, start + 4096, 0, 5, 0, none, 0) + numbers(1, 1, 1, 1, 0, 0, 0, 0)
        + b"/".ljust(8, b"\0") + numbers(0, none, start, 4096) + code + numbers(0, 0, 0, 0))
    subject.forge(VERSION, 1)
    assert lam.run("env", "-i", "A=1", lam.root / "restore", subject.image).out == "A=1"
