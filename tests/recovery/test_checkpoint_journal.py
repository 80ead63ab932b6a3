"""A restart takes the job's files back to the cut, or is refused."""
import contextlib
import fcntl
import os
import shutil
import signal
import stat
import struct
import sys
import textwrap
from pathlib import Path

import pytest

from harness import BUILD
from harness.images import needs_images, tasks_of

pytestmark = needs_images
LARGE = 5 << 20  # Such a file gets no checksum when it is renamed or deleted.
ALLOW = ["-ssi", "cr_any_files", 1]


class Job:
    """Ranks of obedient.py, which work in `folder`."""

    def __init__(self, lam, *flags, ranks=1, folder=None, before=()):
        self.lam, self.ranks, self.count = lam, ranks, 0
        self.folder = folder or lam.work / "job"
        self.folder.mkdir(exist_ok=True)
        self.orders = lam.write("orders", "")
        self.process = lam.start(
            "mpirun", "-np", ranks, "--checkpoint-dir", "saved", "-ssi", "cr", "image", *flags,
            *before, sys.executable, "-BS", Path(__file__).with_name("obedient.py"),
            BUILD / "lib/libmpi_abi.so.1", self.orders)
        self.do(f"os.chdir({str(self.folder)!r})")

    def order(self, text):
        self.lam.write("orders.new", text).rename(self.orders)

    def do(self, text):
        self.count += 1
        self.order(f"{textwrap.dedent(text)}\n# {self.count}")
        for _ in range(self.ranks):
            assert self.process.read_line() == "done"

    def save(self):
        self.lam.run("lamcheckpoint")
        return self.files()

    def kill(self):
        os.kill(tasks_of(self.lam)[0]["pid"], signal.SIGKILL)
        self.order("")
        return self.process.finish(None).err

    def restart(self, *flags):
        self.process = self.lam.start("lamrestart", *flags, "saved")
        self.do("pass")

    def refusal(self, *flags):
        return self.lam.refuse("lamrestart", *flags, "saved")

    def files(self):
        def describe(path):
            mode = path.lstat().st_mode
            return mode, (path.read_bytes() if stat.S_ISREG(mode) else
                          os.readlink(path) if stat.S_ISLNK(mode) else None)

        return {str(path.relative_to(self.folder)): describe(path)
                for path in self.folder.rglob("*")}

    def cut_off(self, name):
        return sorted(path.read_bytes() for path in (self.lam.work / "saved/cut-off").rglob(name))


@pytest.fixture(params=["beside the store", "on another disk"])
def folder(request, lam):
    if request.param == "beside the store":
        yield lam.work / "job"
    else:
        elsewhere = Path("/dev/shm") / f"lamina-test-{os.getpid()}"
        yield elsewhere
        shutil.rmtree(elsewhere)


BEFORE = f"""
    for name in ("counter log fortran.log restart md.log scratch table moved linked locked swapped "
                 "other by-child shortened same-length").split():
        Path(name).write_text("old " + name)
    for name in "large-moved", "large-deleted", "large-emptied", "large-grown":
        Path(name).write_bytes(name.encode().ljust({LARGE}))
    for name in "tree", "doomed", "now-a-link":
        os.makedirs(name + "/inner")
        Path(name, "inner/leaf").write_text(name)
    Path("empty").touch()
    os.link("table", "table's twin")
    os.symlink("restart", "latest")
    os.symlink("not yet", "dangling")
    os.mkfifo("pipe")
    half_written, rotated, emptied = (open(name, "w", buffering=1)
                                      for name in ("dump.tmp", "rotated", "emptied"))
    for file in half_written, rotated, emptied:
        print("start", file=file)
"""

AFTER = """
    import shutil, tempfile
    def write(name, mode, text="new", at=None):
        with open(name, mode) as file:
            if at is not None:
                file.seek(*at)
            file.write(text)
    write("counter", "w", "1+" + Path("counter").read_text())
    write("same-length", "w", "NEW same-length")
    write("log", "a")
    write("fortran.log", "r+", at=(0, 2))
    write("large-grown", "r+", at=(0, 2))
    write("table", "r+")
    write("empty", "a")
    write("restart.tmp", "x")
    os.rename("restart.tmp", "restart")
    os.rename("md.log", "#md.log.1#")
    write("md.log", "w")
    os.unlink("scratch")
    os.unlink("pipe")
    os.unlink("large-deleted")
    write("large-emptied", "w")
    for name in "moved", "large-moved":
        os.rename(name, name + "\\n2")
        write(name + "\\n2", "a")
        write(name + "\\n2", "w")
    os.link("linked", "second name")
    write("second name", "w")
    os.chmod("locked", 0o400)
    os.truncate("shortened", 3)
    assert c.renameat2(-100, b"swapped", -100, b"other", 2) == 0
    os.unlink("latest")
    os.symlink("counter", "latest")
    write("dangling", "w")
    os.mkdir("step-1.tmp")
    write("step-1.tmp/../step-1.tmp/field", "x")
    os.rename("step-1.tmp/", "step-1")
    os.rename("tree", "tree.old")
    write("tree.old/inner/leaf", "w")
    shutil.rmtree("doomed")
    shutil.rmtree("now-a-link")
    os.symlink("tree.old", "now-a-link")
    tempfile.mkstemp(dir=".")
    assert os.system("mv by-child by-mv && echo new >by-shell && cp log by-cp") == 0
    print("end", file=half_written)
    os.rename("dump.tmp", "dump")
    os.rename("rotated", "rotated.1")
    print("more", file=rotated)
    emptied.truncate(0)
"""


def test_each_kind_of_change_is_undone_in_each_restart(lam, folder):
    job = Job(lam, folder=folder)
    job.do(BEFORE)
    at_cut = job.save()
    for _ in range(2):
        job.do(AFTER)
        job.kill()
        job.restart()
        assert job.files() == at_cut
    assert (folder / "table").samefile(folder / "table's twin")
    assert job.cut_off("counter") == [b"1+old counter"] * 2
    assert job.cut_off("log.from-7") == job.cut_off("field") == [b"new"] * 2
    assert "are back as they were. What came later is in" in job.kill()


CALLS = """
    here, write = -100, os.O_WRONLY | os.O_TRUNC
    for function in c.fopen, c.fopen64:
        function.restype = ctypes.c_void_p
    def stream():
        return ctypes.c_void_p(c.fopen(b"/dev/null", b"r"))
    def template(name, suffix=b""):
        return ctypes.create_string_buffer(name + b"XXXXXX" + suffix)
    calls = {
        "open open64 __open_2 __open64_2": lambda name: (name, write),
        "openat openat64 __openat_2 __openat64_2": lambda name: (here, name, write),
        "creat creat64 truncate truncate64 chmod": lambda name: (name, 0),
        "fchmodat": lambda name: (here, name, 0o400, 0),
        "fopen fopen64": lambda name: (name, b"w"),
        "freopen freopen64": lambda name: (name, b"w", stream()),
        "ftruncate ftruncate64": lambda name: (os.open(name, os.O_WRONLY | os.O_APPEND), 0),
        "unlink remove": lambda name: (name,),
        "unlinkat": lambda name: (here, name, 0),
        "rmdir": lambda name: (b"directory",),
        "rename link symlink": lambda name: (name, name + b".new"),
        "symlinkat": lambda name: (name, here, name + b".new"),
        "renameat renameat2 linkat": lambda name: (here, name, here, name + b".new", 0),
        "mkdir mkfifo": lambda name: (name + b".new", 0o700),
        "mkdirat mkfifoat": lambda name: (here, name + b".new", 0o700),
        "mkstemp mkstemp64 mkostemp mkostemp64 mkdtemp": lambda name: (template(name), 0),
        "mkstemps mkstemps64 mkostemps mkostemps64": lambda name: (template(name, b".x"), 2, 0),
    }
    calls = {name: arguments for names, arguments in calls.items() for name in names.split()}
    for name in calls:
        Path(name).write_text(name)
    os.mkdir("directory")
"""


def test_each_function_of_the_c_library_is_seen(lam):
    job = Job(lam)
    job.do(CALLS)
    at_cut = job.save()
    job.do("""
        def state():
            return {name: os.lstat(name)[:7] for name in os.listdir()}
        for name, arguments in calls.items():
            before = state()
            getattr(c, name)(*arguments(name.encode()))
            assert state() != before, name
    """)
    job.kill()
    job.restart()
    assert job.files() == at_cut
    job.kill()


def test_an_output_whose_header_is_rewritten_is_put_back(lam):
    job = Job(lam)
    job.do("""
        c.fopen.restype = ctypes.c_void_p
        start = (ctypes.c_long * 2)()
        backs = {"fseek": (start[0], 0), "fseeko": (ctypes.c_long(-5), 1), "rewind": (),
                 "fseeko64": (ctypes.c_long(-5), 2), "fsetpos": (start,), "fsetpos64": (start,)}
        streams = {name: ctypes.c_void_p(c.fopen(name.encode(), b"w")) for name in backs}
        for stream in streams.values():
            c.fputs(b"0 one", stream), c.fflush(stream)
        seeker, writer, grower = (open(name, "wb", 0) for name in ("lseek", "pwrite", "grows"))
        for file in seeker, writer, grower:
            file.write(b"0 one")
    """)
    at_cut = job.save()
    for _ in range(2):
        job.do("""
            for name, stream in streams.items():
                getattr(c, name)(stream, *backs[name]), c.fputs(b"1", stream), c.fflush(stream)
            seeker.seek(0), seeker.write(b"1"), os.pwrite(writer.fileno(), b"1", 0)
            grower.write(b"0 two"), grower.seek(5), grower.write(b"1")
        """)
        assert {text for _, text in job.files().values()} == {b"1 one", b"0 one1 two"}
        inode = (job.folder / "grows").stat().st_ino
        assert not list(lam.work.glob(f"saved/lamina-undo/*/{inode:x}.*"))
        job.kill()
        job.restart()
        assert job.files() == at_cut
    job.kill()


def test_ranks_that_change_one_file_have_it_copied_once(lam):
    job = Job(lam, ranks=4)
    for name in "shared", "deleted", "log":
        (job.folder / name).write_bytes(b"o" * LARGE)
    at_cut = job.save()
    job.do("""
        world, no_info, read_write, byte = map(ctypes.c_long, (0x101, 0x130, 32, 0x247))
        file = ctypes.c_void_p()
        assert mpi.MPI_File_open(world, b"shared", read_write, no_info, ctypes.byref(file)) == 0
        assert mpi.MPI_File_write_at(file, ctypes.c_long(rank), b"n", 1, byte, ctypes.c_long()) == 0
        assert rank > 0 or mpi.MPI_File_delete(b"deleted", no_info) == 0
        with open("log", "a") as log:
            print(rank, file=log)
        Path(f"dump-{rank}").write_bytes(bytes(1 << 20))
        Path(f"dump-{rank}").write_bytes(bytes(1 << 20))
    """)
    assert (job.folder / "shared").read_bytes()[:5] == b"nnnno"
    # What is only appended to, deleted, or made since the cut costs no copy.
    assert [path.stat().st_size for path in lam.work.glob("saved/lamina-undo/*/*.copy")] == [LARGE]
    job.kill()
    job.restart()
    assert job.files() == at_cut
    job.kill()


def test_a_cut_between_any_two_changes_is_exact(lam):
    job = Job(lam)
    job.do("""
        import threading
        def count(name, step=0):
            while True:
                assert sorted(Path().glob(name + "*")) == [Path(f"{name}{step}")]
                assert Path(f"{name}{step}").read_text() == str(step)
                os.rename(f"{name}{step}", f"{name}{step + 1}")
                step += 1
                steps[name] = step
                Path(f"{name}{step}").write_text(str(step))
        steps = dict.fromkeys("ab", 0)
        threads = [threading.Thread(target=count, args=name) for name in steps]
        for name, thread in zip(steps, threads):
            Path(name + "0").write_text("0")
            thread.start()
        def go_on():
            goals = {name: step + 3 for name, step in steps.items()}
            while any(steps[name] < goal for name, goal in goals.items()):
                threads[0].join(0.002)
                assert all(thread.is_alive() for thread in threads)
    """)
    for _ in range(2):
        lam.run("lamcheckpoint")
        job.do("go_on()")
        job.kill()
        job.restart()
        job.do("go_on()")
    job.kill()


def test_the_checkpoint_before_has_its_own_files_and_leaves_the_latest_whole(lam):
    job = Job(lam)
    step = """
        step = globals().get("step", 0) + 1
        Path("state").write_text(str(step))
        Path(f"dump-{step}").write_text("dump")
        with open("log", "a") as log:
            print(step, file=log)
        os.rename(f"moved-{step - 1}", f"moved-{step}")
        if step == 3:
            with open("dump-1", "a") as dump:
                dump.write("more")
        if step == 4:
            os.unlink("dump-1")
    """
    states = []
    (job.folder / "moved-0").write_text("moved")
    for _ in range(3):
        job.do(step)
        states.append(job.save())
    job.do(step)
    job.kill()
    assert sorted(path.name for path in lam.work.glob("saved/lamina-undo/[0-9]*")) == ["2", "3"]
    manifest = lam.work / "saved/checkpoint-3/manifest"
    sound = manifest.read_bytes()
    for text, state in [(b"damaged", states[1]), (sound, states[2])] * 2:
        manifest.write_bytes(text)
        job.restart()
        assert job.files() == state
        job.do("Path(f'moved-{step}').write_text('overwritten')")
        job.kill()


def test_a_restart_from_the_beginning_has_the_files_of_the_beginning(lam):
    job = Job(lam, "--restarts", 2)
    (job.folder / "counter").write_text("1")
    at_start = job.files()
    for _ in range(2):
        job.do("Path('counter').write_text('2'); os.mkdir('results')")
        job.order("")
        os.kill(tasks_of(lam)[0]["pid"], signal.SIGKILL)
        job.do(f"os.chdir({str(job.folder)!r})")
        assert job.files() == at_start
    assert job.kill().count("restarting from the beginning") == 2


def test_a_restart_that_stops_half_way_can_be_begun_again(lam):
    job = Job(lam)
    job.do(BEFORE)
    at_cut = job.save()
    job.do(AFTER)
    job.kill()
    (job.folder / "large-emptied").write_bytes(b"n" * (2 << 20))
    # The limit kills it in the middle of a copy: first into cut-off, and then back.
    for limit in 1 << 20, 3 << 20:
        lam.run("prlimit", f"--fsize={limit}", "lamrestart", "saved", status=-signal.SIGXFSZ)
        assert job.files() != at_cut
    job.restart()
    assert job.files() == at_cut and b"n" * (2 << 20) in job.cut_off("large-emptied")
    job.kill()


@pytest.mark.parametrize("change, by_user, reason", [
    ("open('file', 'a').write('+')", "echo My own >file", "the first 9 bytes of {}/file have"),
    ("open('file', 'a').write('+')", "rm file", "{}/file had 9 bytes at the checkpoint and is"),
    ("open('file', 'w').write('+')", "true", "the first 9 bytes of {}/file have changed"),
    ("os.mkdir('made')", "echo mine >made/plot",
     "the job made the directory {}/made after the checkpoint, and something else has put plot"),
], ids=["edited", "deleted", "too-large", "directory"])
def test_what_cannot_be_undone_is_refused_by_name(lam, change, by_user, reason):
    job = Job(lam, "-ssi", "cr_copy_limit", 8)
    (job.folder / "file").write_text("123456789")
    job.save()
    job.do(f"{change}; Path('new').touch()")
    said = job.kill()
    if by_user == "true":
        if [path.stat().st_size for path in lam.work.glob("saved/lamina-undo/*/*.copy")] == [9]:
            pytest.skip("this file system clones files, whatever their size")
        assert f"{job.folder}/file is larger than cr_copy_limit" in said
    lam.run("sh", "-c", by_user, cwd=job.folder)
    files, reason = job.files(), reason.format(job.folder)
    said = job.refusal()
    assert reason in said and "-ssi cr_any_files 1" in said and job.files() == files
    job.restart(*ALLOW)
    del files["new"]
    assert job.files() == files and reason in job.kill()


def test_what_others_write_stays_or_is_kept(lam):
    job = Job(lam)
    (job.folder / "state").write_text("old")
    job.save()
    job.do("""
        Path("state").write_text("new")
        Path("dump").write_text("new")
        assert c.unlink(b"stop") == c.open(b"stop", os.O_RDWR) == c.rename(b"stop", b"go") == -1
    """)
    job.kill()
    for name in "state", "dump", "stop", "go":
        (job.folder / name).write_text("mine")
    job.restart()
    assert {name: text for name, (_, text) in job.files().items()} == {
        "state": b"old", "stop": b"mine", "go": b"mine"}
    assert job.cut_off("state") == job.cut_off("dump") == [b"mine"]
    job.kill()


def test_a_lock_outlasts_the_journals_look_at_its_file(lam):
    job = Job(lam)
    (job.folder / "table").write_text("old")
    job.save()
    job.do("""
        reader = os.open("table", os.O_RDONLY)
        import fcntl
        fcntl.lockf(reader, fcntl.LOCK_SH)
        writer = os.open("table", os.O_RDWR)
        assert "POSIX" in Path(f"/proc/self/fdinfo/{reader}").read_text()
    """)
    job.kill()


def test_a_rank_without_the_library_can_only_be_resumed_from_a_stop(lam):
    job = Job(lam, before=["env", "-u", "LD_PRELOAD"])
    lam.run("lamcheckpoint", "--stop")
    job.process.finish(None)
    job.restart()
    assert "Until the next checkpoint, a restart cannot" in job.kill()
    assert "a rank runs without lib/lamina/image.so in LD_PRELOAD" in job.refusal()


def test_a_full_disk_marks_the_checkpoint_and_the_job_goes_on(lam):
    host, = lam.hosts(1)
    (lam.work / "saved").mkdir()
    host.space.shell(f"mount -t tmpfs -o size=200m,nr_inodes=200 full {lam.work}/saved")
    job = Job(lam)
    job.save()
    job.do("for number in range(200): Path(f'dump-{number}').touch()")
    assert job.kill().count("could not be entered in the journal: No space left on device") == 1
    host.space.shell(f"mount -o remount,nr_inodes=1000 {lam.work}/saved")
    assert f"a change of {job.folder}/dump-" in job.refusal()
    assert len(job.files()) == 200


def test_a_file_on_a_hosts_own_disk_is_put_back_there_or_refused(lam):
    hosts = lam.hosts(2)
    (lam.work / "job").mkdir()
    for host in hosts:
        host.space.shell(f"mount -t tmpfs own {lam.work}/job")
    lam.boot(hosts.schema(cpus=4))
    job = Job(lam, "-host", "node0:1,node1:2", ranks=3)
    job.do("Path('state').write_text('old ' + os.uname().nodename); log = open('log', 'ab', 0)")
    job.save()
    job.do("Path('state').write_text('new'); Path('dump').touch(); log.write(b'new')")
    job.kill()
    assert f"{job.folder}/state after the checkpoint, on the own disk of node1" in job.refusal(
        "-host", "node0:3")
    job.restart("-host", "node0:1,node1:2")
    job.do("""
        assert {path.name: path.read_text() for path in Path().iterdir()} == {
            "state": "old " + os.uname().nodename, "log": ""}
    """)
    job.kill()


def is_only_in_memory(path):
    """Whether the file's first extent has no place on the disk yet."""
    fiemap, delayed = 0xC020660B, 4
    request = bytearray(struct.pack("QQIIII56x", 0, 1 << 30, 0, 0, 1, 0))
    with open(path, "rb") as file, contextlib.suppress(OSError):
        fcntl.ioctl(file, fiemap, request)
    return struct.unpack_from("I", request, 72)[0] & delayed


@pytest.mark.parametrize("others", [0, 100])
def test_closed_files_reach_the_disk_before_the_checkpoint(lam, others):
    job = Job(lam)
    job.do(f"""
        for number in range({others}):
            Path(str(number)).touch()
        with open("dump.tmp", "xb") as dump:
            dump.write(bytes(1 << 16))
        os.rename("dump.tmp", "dump")
        with open("log", "ab") as log:
            log.write(bytes(1 << 16))
    """)
    if not is_only_in_memory(job.folder / "log"):
        pytest.skip("this file system does not show what it has yet to write")
    job.save()
    assert not is_only_in_memory(job.folder / "dump") and not is_only_in_memory(job.folder / "log")
    job.kill()


def test_a_file_that_is_one_hosts_own_and_also_shared_is_refused(lam):
    hosts = lam.hosts(2)
    (lam.work / "job").mkdir()
    hosts[1].space.shell(f"mount -t tmpfs own {lam.work}/job")
    lam.boot(hosts.schema(cpus=4))
    job = Job(lam, "-host", "node0:1,node1:1", ranks=2)
    job.do("Path('state').write_text(str(rank))")
    job.save()
    job.do("Path('state').write_text('new')")
    job.kill()
    assert "state after the checkpoint both on the own disk of node1 and" in job.refusal()


def test_no_file_gains_a_hard_link_which_gzip_would_refuse(lam):
    job = Job(lam)
    job.do(f"""
        os.mkdir("step")
        for name in "packed", "rotated", "moved", "twice", "step/field":
            Path(name).write_bytes(name.encode().ljust({LARGE}))
    """)
    at_cut = job.save()
    for _ in range(2):
        job.do("""
            for name in "rotated", "moved", "twice", "step":
                os.rename(name, name + ".1")
            os.rename("twice.1", "twice.2")
            assert os.system("gzip -1 packed rotated.1 step.1/field") == 0
        """)
        assert {path.stat().st_nlink for path in job.folder.glob("*") if path.is_file()} == {1}
        job.kill()
        job.restart()
        assert job.files() == at_cut
        assert {path.stat().st_nlink for path in job.folder.rglob("*") if path.is_file()} == {1}
    job.kill()


def test_a_later_job_leaves_alone_what_was_cut_off_for_an_earlier_one(lam):
    for text in "first", "second":
        lam.run("mpirun", "-np", 1, "--checkpoint-dir", "saved", "--restarts", 1, "sh", "-c",
                f"echo {text} >result; kill -9 $$", status=None)
        (lam.work / "result").unlink()
    assert sorted(path.read_text() for path in (lam.work / "saved/cut-off").rglob("result")) == [
        "first\n", "second\n"]


def test_the_users_own_files_in_the_directory_stay(lam):
    (lam.work / "saved/undo/1").mkdir(parents=True)
    mine = [lam.write(f"saved/{name}", "mine") for name in ("undo/1/a", "undo/current", "finished")]
    job = Job(lam)
    for _ in range(3):
        job.save()
    job.kill()
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_a_copy_of_the_checkpoints_leaves_the_running_jobs_files_alone(lam):
    job = Job(lam)
    job.do("log = open('log', 'wb', 0)")
    job.save()
    lam.run("cp", "-a", "saved", "backup")
    job.do("log.write(b'later')")
    assert f"is using {lam.work}/saved" in lam.refuse("lamrestart", "backup")
    assert (job.folder / "log").read_text() == "later"
    job.kill()


SMALL_STACK = """
    #include <fcntl.h>
    #include <signal.h>
    #include <stdio.h>
    #include <sys/mman.h>
    static void report(int signal) { creat("report", 0600), rename("report", "old"); }
    int main(void) {
        enum { GUARD = 1 << 20, ROOM = 2048 };
        long bytes = sysconf(_SC_MINSIGSTKSZ) + ROOM;
        char *memory = mmap(0, GUARD + bytes, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(memory, GUARD, PROT_NONE);
        sigaltstack(&(stack_t){.ss_sp = memory + GUARD, .ss_size = bytes}, 0);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = report, .sa_flags = SA_ONSTACK}, 0);
        return raise(SIGUSR1);
    }
"""


def test_a_handler_on_a_small_stack_can_change_files(lam):
    lam.write("handler.c", SMALL_STACK)
    lam.run("cc", "-D_GNU_SOURCE", "-Wl,-z,now", "handler.c", "-o", "handler")
    lam.write("old", "old")
    lam.run("mpirun", "-np", 1, "--checkpoint-dir", "saved", "--restarts", 1, "./handler")
    assert (lam.work / "old").read_text() == ""


LOCKED_WRITES = """
    #include <pthread.h>
    #include <stdio.h>
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int count;
    static void *work(void *name) {
        pthread_mutex_lock(&lock), count++, fclose(fopen(name, "w")), pthread_mutex_unlock(&lock);
        return 0;
    }
    int main(void) {
        pthread_t thread;
        pthread_create(&thread, 0, work, "one"), work("two"), pthread_join(thread, 0);
    }
"""


@pytest.mark.parametrize("flag, tool", [("-fsanitize=thread", "setarch -R"), ("-g", "valgrind -q")])
def test_the_journal_disturbs_no_debugging_tool(lam, flag, tool):
    lam.write("writes.c", LOCKED_WRITES)
    built = lam.run("cc", flag, "-pthread", "writes.c", "-o", "writes", status=None)
    if built.status or lam.run("env", *tool.split(), "./writes", status=None).status:
        pytest.skip(f"{flag} and {tool} do not work here")
    for name in "one", "two":
        lam.write(name, "old")
    lam.run("mpirun", "-np", 1, "--checkpoint-dir", "saved", "--restarts", 1, "-ssi", "cr", "image",
            *tool.split(), "./writes", env={"TSAN_OPTIONS": "halt_on_error=1"})
    assert (lam.work / "one").read_text() == (lam.work / "two").read_text() == ""
