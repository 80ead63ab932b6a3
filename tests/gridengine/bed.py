"""A real Grid Engine on a test's hosts. Its daemons run inside them, on files of their own."""
import re
import shlex
import subprocess
import time

from cluster import PATH
from harness import BUILD

UNPACKED = BUILD / "gridengine"
PROGRAMS = UNPACKED / "usr/lib/gridengine"
SHARED = UNPACKED / "usr/share/gridengine"

BOOTSTRAP = """\
admin_user none
default_domain none
ignore_fqdn true
spooling_method classic
spooling_lib libspoolc
spooling_params {root}/default/common;{root}/qmaster
binary_path {root}/bin
qmaster_spool_dir {root}/qmaster
security_mode none
listener_threads 2
worker_threads 2
scheduler_threads 1
"""

ENVIRONMENT = """\
pe_name {name}
slots 99
user_lists NONE
xuser_lists NONE
start_proc_args NONE
stop_proc_args NONE
allocation_rule $round_robin
control_slaves {tight}
job_is_first_task TRUE
urgency_slots min
accounting_summary FALSE
qsort_args NONE
"""


def amend(text, **values):
    """Change some of a file's lines, which hold a name and a value."""
    for name, value in values.items():
        text, count = re.subn(rf"^{name}\s.*", f"{name} {value}", text, flags=re.MULTILINE)
        assert count == 1, name
    return text


class GridEngine:
    """Its parallel environments are `tight`, which allows qrsh -inherit, and `loose`."""

    def __init__(self, lam, root):
        self.lam = lam
        self.root = root
        self.hosts = lam.cluster.hosts
        self.daemons = []
        self.env = {"SGE_ROOT": str(root), "SGE_CELL": "default", "SGE_QMASTER_PORT": "6444",
                    "SGE_EXECD_PORT": "6445"}
        lam.env.update(self.env)
        for part in (UNPACKED / "root").iterdir():
            (root / part.name).symlink_to(part)
        for part in "default/common", "qmaster/job_scripts", "execd":
            (root / part).mkdir(parents=True)
        (root / "default/common/bootstrap").write_text(BOOTSTRAP.format(root=root))
        (root / "default/common/act_qmaster").write_text(f"{self.hosts[0].name}\n")
        # Grid Engine refuses a host whose name stands for a loopback address.
        for host in self.hosts:
            names = host.directory / "hosts"
            names.write_text(names.read_text().replace("127.0.1.1", host.address))

    def run(self, name, *words, **options):
        return self.lam.run(PROGRAMS / name, *words, **options)

    def load(self, flag, text):
        self.run("qconf", flag, self.lam.write("object", text))

    def serve(self, host, name):
        self.daemons.append(subprocess.Popen(
            [*host.space.enter(), PROGRAMS / name], cwd=self.root,
            env={"PATH": PATH, "SGE_ND": "1", **self.env},
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))

    def make_spool(self):
        # Debian's build looks for its spooling library in /usr/lib/gridengine alone.
        layers = shlex.quote(f"lowerdir={UNPACKED}/usr/lib:/usr/lib")
        self.hosts[0].space.shell(f"mount -t overlay -o {layers} overlay /usr/lib")
        settings = amend((SHARED / "default-configuration").read_text(), min_uid=0, min_gid=0,
                         execd_spool_dir=self.root / "execd", mailer="/bin/true",
                         load_report_time="00:00:01", login_shells="none")
        libraries = {"LD_LIBRARY_PATH": PROGRAMS}
        self.run("spoolinit", "classic", "libspoolc",
                 f"{self.root}/default/common;{self.root}/qmaster", "init", env=libraries)
        for kind, source in [("configuration", self.lam.write("object", settings)),
                             ("complexes", SHARED / "util/resources/centry"),
                             ("usersets", SHARED / "util/resources/usersets"),
                             ("managers", "root")]:
            self.run("spooldefaults.bin", kind, source, env=libraries)

    def start(self, slots):
        self.make_spool()
        self.serve(self.hosts[0], "sge_qmaster")
        self.lam.until(lambda: self.run("qconf", "-sh", status=None).status == 0, "sge_qmaster")
        names = [host.name for host in self.hosts]
        self.run("qconf", "-ah", ",".join(names[1:]))
        self.run("qconf", "-as", names[0])
        self.load("-Msconf", amend(self.run("qconf", "-ssconf").out, schedule_interval="0:0:1",
                                   job_load_adjustments="NONE"))
        for name, tight in ("tight", "TRUE"), ("loose", "FALSE"):
            self.load("-Ap", ENVIRONMENT.format(name=name, tight=tight))
        self.load("-Aq", amend(
            self.run("qconf", "-sq").out, qname="all.q", hostlist=" ".join(names), slots=slots,
            pe_list="tight loose", load_thresholds="NONE", shell="/bin/sh",
            tmpdir="/tmp" + "".join(f",[{host.name}={host.tmp}]" for host in self.hosts)))
        for host in self.hosts:
            self.serve(host, "sge_execd")
        self.lam.until(lambda: len(self.run("qselect", "-qs", "u", status=None).lines) == 0,
                       "Grid Engine's hosts")

    def stop(self):
        for daemon in self.daemons:
            daemon.kill()
            daemon.wait()

    def submit(self, script, *flags):
        """Submit a shell script, and return the job's id. It finds qrsh only by its variables."""
        # This build gives tasks a TMPDIR, but the script only its twin, TMP.
        path = self.lam.write("job", f"#!/bin/sh\nset -e\nPATH={BUILD}/bin:{PATH}\n"
                                     f"export TMPDIR=$TMP\n{script}\necho finished\n")
        passed = ",".join([*self.lam.marks, "LAM_MPI_DEADLOCK"])
        return self.run("qsub", "-terse", "-cwd", "-j", "y", "-o", "$JOB_ID.out", "-v", passed,
                        *flags, path).out.strip().partition(".")[0]

    def output(self, job):
        path = self.lam.work / f"{job}.out"
        return path.read_text() if path.exists() else ""

    def has_ended(self, job):
        time.sleep(0.1)  # Grid Engine moves in seconds, and each qstat takes a share of the CPUs.
        return self.run("qstat", "-j", job, status=None).status != 0

    def await_ranks(self, job, count):
        """Wait until that many ranks of `launched hold` run."""
        self.lam.until(lambda: self.output(job).count("pid ") == count or self.has_ended(job))
        assert self.output(job).count("pid ") == count, self.output(job)

    def finish(self, job, scripts=1):
        """Wait until the job has ended, check how many scripts succeeded, and return the rest."""
        self.lam.until(lambda: self.has_ended(job), "the job's end")
        lines = self.output(job).splitlines()
        assert lines.count("finished") == scripts, self.output(job)
        return [line for line in lines if line != "finished"]
