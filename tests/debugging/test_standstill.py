"""Hangs with threads or polling loops: a proof where there is one, and careful words where not."""
import re
import signal

import pytest

from harness import program
from harness.reports import DEADLOCKED, PAIR, TIMED_OUT, check_source_lines
from harness.sanitizers import unsanitized

pytestmark = unsanitized("the sanitizer's thread might yet call MPI", only=["thread"])

STANDSTILLS = {
    "tight_test": [PAIR, "rank 0: polls MPI_Test from rank 1, tag 3, 1 MPI_INT, on MPI_COMM_WORLD",
                   "rank 1 sent tag 4 (1 MPI_INT), but rank 0 waits for tag 3"],
    "napping_probe": [PAIR, "rank 1: polls MPI_Iprobe from rank 0, tag 3, on MPI_COMM_WORLD"],
    "sleeper_multiple": [PAIR, "\n    and outside MPI: 1 thread asleep with no timeout"],
    "asleep_outside": ["rank 0: outside MPI, where every thread sleeps with no timeout",
                       "rank 1: MPI_Recv from rank 0"],
}


@pytest.mark.parametrize("hosts", [1, 2])
def test_a_standstill_is_reported_as_no_proof_and_the_job_goes_on(lam, hosts):
    lam.boot(lam.hosts(2).schema() if hosts == 2 else "localhost")

    def start(name):
        return lam.start("mpirun", "--standstill", 2, "-np", 2, program("standstills"), name)

    busy = [start(name) for name in ("busy_timer_multiple", "busy_probe", "busy_peer")]
    jobs = {name: start(name) for name in STANDSTILLS if hosts == 1 or name != "tight_test"}
    for name, job in jobs.items():
        report = job.read_until("where each thread is\n", job.child.stderr.fileno())
        assert re.match(r"mpirun: standstill: no message has moved for \d+ s, .* no proof", report)
        for words in STANDSTILLS[name]:
            assert words in report
        check_source_lines(report)
        if name != "sleeper_multiple":
            job.send_signal(signal.SIGINT)
            assert "standstill" not in job.finish(128 + signal.SIGINT).err
    why = lam.run("mpitask", "--why").out
    assert why.count("standstill: ") == 1 and why.count("no deadlock can be proved") == len(busy)
    for job in *busy, jobs["sleeper_multiple"]:
        job.send_signal(signal.SIGINT)
        assert "standstill" not in job.finish(128 + signal.SIGINT).err


# OpenBLAS's workers wait like this one, on a condition among the library's own variables.
POOL = """\
#include <pthread.h>
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wakeup = PTHREAD_COND_INITIALIZER;
static void *serve(void *unused) {
    pthread_mutex_lock(&lock);
    for (;;) pthread_cond_wait(&wakeup, &lock); }
void start_pool(void) { pthread_t worker; pthread_create(&worker, 0, serve, 0); }
"""

SOLVER = """\
#include <mpi.h>
void start_pool(void);
int main(void) { int level; MPI_Init_thread(0, 0, MPI_THREAD_MULTIPLE, &level); start_pool();
#pragma omp parallel num_threads(3)
#pragma omp single
    MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }
"""


def test_the_idle_workers_of_openblas_and_openmp_do_not_hinder_a_proof(lam):
    lam.write("pool.c", POOL)
    lam.write("solver.c", SOLVER)
    lam.run("cc", "-shared", "-fPIC", "pool.c", "-o", "libopenblas.so")
    (lam.work / "libblas.so").symlink_to("libopenblas.so")
    lam.run("mpicc", "-g", "-fopenmp", "solver.c", lam.work / "libblas.so", "-o", "solver")
    assert " at solver.c:6\n" in lam.run("mpirun", "-np", 1, "./solver", status=DEADLOCKED).err


def test_the_time_limit_shows_each_ranks_state_and_the_folded_stacks(lam):
    lam.boot()
    job = lam.start("mpirun", "--timeout", 2, "-np", 3, program("delays"), "late_for_barrier")
    report = job.read_until("its time limit of 2 s\n", job.child.stderr.fileno())
    job.finish(TIMED_OUT)
    assert re.search(r"\n  rank 0: running\n"
                     r"  ranks 1-2: MPI_Barrier on MPI_COMM_WORLD at delays\.c:\d+\n", report)
    assert re.search(r"ranks 1-2:\n  MPI_Barrier\n  late_for_barrier at delays\.c:\d+\n", report)
    assert "  await_test at scenario.h:" in report
