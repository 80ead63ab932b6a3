/* Scenes of threads, with their registers, their locks and their signals. */
#include "tests/images/subject.h"

#include <errno.h>
#include <fenv.h>
#include <link.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

static pthread_barrier_t barrier;

static void meet(void)
{
    pthread_barrier_wait(&barrier);
}

/* Keeps a number in the upper half of a vector register, where only XSAVE sees it. */
static void *hold_registers(void *number)
{
    const uint64_t all = UINT64_MAX;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    pthread_setname_np(pthread_self(), "holder");
    fesetround(FE_UPWARD);
    uint64_t before[4] = {1, 2, 3, (uintptr_t)number}, after[4] = {0};
    meet();
    errno = EDOM;
    if (__builtin_cpu_supports("avx"))
        __asm__ volatile("vmovdqu %1, %%ymm9\n"
                         "1: pause\n"
                         "cmpb $0, %2\n"
                         "je 1b\n"
                         "vmovdqu %%ymm9, %0"
                         : "=m"(after)
                         : "m"(before), "m"(is_finishing)
                         : "xmm9", "cc");
    EXPECT(!__builtin_cpu_supports("avx") || memcmp(before, after, sizeof after) == 0);
    EXPECT(errno == EDOM && fegetround() == FE_UPWARD);
    char name[16];
    EXPECT(pthread_getname_np(pthread_self(), name, sizeof name) == 0 &&
           strcmp(name, "holder") == 0);
    return NULL;
}

/* It is in the vdso most of the time. */
static void *read_clock(void *unused)
{
    meet();
    for (double last_s = 0; !is_finishing;) {
        double this_s = now_s();
        EXPECT(this_s >= last_s);
        last_s = this_s;
    }
    return unused;
}

/* sched_getcpu() reads what the kernel writes through rseq. */
static void check_cpus(void)
{
    cpu_set_t all, one;
    EXPECT(sched_getaffinity(0, sizeof all, &all) == 0);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        if (CPU_ISSET(cpu, &all))
            EXPECT(pthread_setaffinity_np(pthread_self(), sizeof one, &one) == 0 &&
                   sched_getcpu() == cpu);
    }
}

void scene_threads(void)
{
    umask(027);
    EXPECT(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0);
    pthread_barrier_init(&barrier, NULL, 4);
    pthread_t threads[] = {start(hold_registers, (void *)11), start(hold_registers, (void *)12),
                           start(read_clock, NULL)};
    meet();
    stand_by();
    for (int i = 0; i < 3; i++)
        join(threads[i]);
    EXPECT(umask(0) == 027);
    EXPECT(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0);
    check_cpus();
}

enum { MUTEXES = 4 };
static pthread_mutex_t mutexes[MUTEXES];
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

/* Its caller holds a lock of the dynamic loader's. */
static int meet_twice(struct dl_phdr_info *library, size_t bytes, void *unused)
{
    (void)library, (void)bytes, (void)unused;
    meet();
    meet();
    return 1;
}

static int stop_at_once(struct dl_phdr_info *library, size_t bytes, void *unused)
{
    (void)library, (void)bytes, (void)unused;
    return 1;
}

static void *hold_locks(void *unused)
{
    for (int i = 0; i < MUTEXES; i++)
        EXPECT(pthread_mutex_lock(&mutexes[i]) == 0);
    EXPECT(pthread_mutex_lock(&mutexes[0]) == 0 && pthread_rwlock_wrlock(&rwlock) == 0);
    mtx_t standard;
    EXPECT(mtx_init(&standard, mtx_recursive) == thrd_success &&
           mtx_trylock(&standard) == thrd_success);
    /* Data that happens to have the id stays as it is. */
    pid_t id = gettid();
    _Alignas(8) volatile int bystanders[][10] = {{1, 1, id, 1, 1, 0, 0, 0, 0, 7},
                                                 {id, 1, id, 1, 16, 0, 0, 0, 0, 0},
                                                 {id, 1, id, 1, 32, 0, 5, 6, 7, 8},
                                                 {id, 0, 0, 0, 33},
                                                 {1, 0, id, 0, 1}};
    dl_iterate_phdr(meet_twice, NULL);
    EXPECT(mtx_unlock(&standard) == thrd_success);
    for (int i = 0; i < 5; i++)
        EXPECT(bystanders[i][i == 3 ? 0 : 2] == id);
    EXPECT(pthread_mutex_trylock(&mutexes[0]) == 0 && pthread_mutex_lock(&mutexes[1]) == EDEADLK);
    EXPECT(pthread_mutex_unlock(&mutexes[0]) == 0 && pthread_mutex_unlock(&mutexes[0]) == 0);
    for (int i = 0; i < MUTEXES; i++)
        EXPECT(pthread_mutex_unlock(&mutexes[i]) == 0);
    EXPECT(pthread_rwlock_unlock(&rwlock) == 0);
    return unused;
}

static void *await_mutex(void *mutex)
{
    EXPECT(pthread_mutex_lock(mutex) == 0 && pthread_mutex_unlock(mutex) == 0);
    return NULL;
}

static void *await_rwlock(void *unused)
{
    EXPECT(pthread_rwlock_wrlock(&rwlock) == 0 && pthread_rwlock_unlock(&rwlock) == 0);
    return unused;
}

static void *await_mutex_for_long(void *mutex)
{
    struct timespec end = {.tv_sec = time(NULL) + 1000};
    EXPECT(pthread_mutex_timedlock(mutex, &end) == 0 && pthread_mutex_unlock(mutex) == 0);
    return NULL;
}

/* AWAITED may name a further mutex to wait for. */
void scene_locks(void)
{
    for (int i = 0; i < MUTEXES; i++) {
        pthread_mutexattr_t kind;
        pthread_mutexattr_init(&kind);
        pthread_mutexattr_settype(&kind,
                                  i == 0 ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_ERRORCHECK);
        pthread_mutexattr_setrobust(&kind, i == 2 ? PTHREAD_MUTEX_ROBUST : PTHREAD_MUTEX_STALLED);
        pthread_mutexattr_setprotocol(&kind, i == 3 ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
        EXPECT(pthread_mutex_init(&mutexes[i], &kind) == 0);
    }
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t holder = start(hold_locks, NULL);
    meet();
    const char *awaited = getenv("AWAITED");
    pthread_t waiters[] = {
        start(await_mutex, &mutexes[0]), start(await_mutex, &mutexes[1]), start(await_rwlock, NULL),
        awaited ? start(await_mutex_for_long, &mutexes[atoi(awaited)]) : start(await_rwlock, NULL)};
    stand_by();
    meet();
    join(holder);
    for (int i = 0; i < 4; i++)
        join(waiters[i]);
    EXPECT(dl_iterate_phdr(stop_at_once, NULL) == 1);
}

/* DOUBT is "data", which is just like a held mutex, or "shared", for one in shared memory. */
void scene_doubts(void)
{
    const char *doubt = getenv("DOUBT");
    bool is_data = doubt && strcmp(doubt, "data") == 0;
    pthread_mutex_t *mutex = mmap(NULL, sizeof *mutex, PROT_READ | PROT_WRITE,
                                  MAP_ANONYMOUS | (is_data ? MAP_PRIVATE : MAP_SHARED), -1, 0);
    *mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    for (size_t i = 0; is_data && i < 10; i++)
        ((int *)mutex)[i] = i == 2 ? gettid() : i < 5;
    EXPECT(is_data || pthread_mutex_lock(mutex) == 0);
    stand_by();
    EXPECT(pthread_mutex_unlock(mutex) == 0);
}

static char signal_stack[1 << 16];
static _Thread_local volatile sig_atomic_t taken, taken_on_signal_stack;

static void take(int signal)
{
    char here;
    taken = signal;
    taken_on_signal_stack = (uintptr_t)&here - (uintptr_t)signal_stack < sizeof signal_stack;
}

static void *await_signal(void *unused)
{
    sigset_t before, second;
    sigemptyset(&second);
    sigaddset(&second, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &second, &before);
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    meet();
    EXPECT(sigsuspend(&before) == -1 && taken == SIGUSR2 && taken_on_signal_stack);
    pthread_sigmask(SIG_BLOCK, NULL, &before);
    EXPECT(sigismember(&before, SIGUSR2));
    return unused;
}

static void *await_cancellation(void *unused)
{
    sleep(1000);
    EXPECT(false);
    return unused;
}

void scene_signals(void)
{
    sigset_t queued;
    sigemptyset(&queued);
    sigaddset(&queued, SIGRTMIN);
    sigaddset(&queued, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &queued, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = take, .sa_flags = SA_ONSTACK}, NULL);
    signal(SIGHUP, SIG_IGN);
    for (int i = 1; i <= 2; i++)
        sigqueue(getpid(), SIGRTMIN, (union sigval){i});
    raise(SIGUSR1);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread = start(await_signal, NULL), sleeper = start(await_cancellation, NULL);
    meet();
    stand_by();
    EXPECT(pthread_kill(thread, SIGUSR2) == 0 && pthread_cancel(sleeper) == 0);
    join(thread);
    join(sleeper);
    EXPECT(raise(SIGHUP) == 0 && raise(SIGUSR2) == 0 && taken == SIGUSR2 && !taken_on_signal_stack);
    siginfo_t info;
    struct timespec no_time = {0};
    EXPECT(sigtimedwait(&queued, &info, &no_time) == SIGUSR1);
    for (int i = 1; i <= 2; i++)
        EXPECT(sigtimedwait(&queued, &info, &no_time) == SIGRTMIN && info.si_value.sival_int == i);
    EXPECT(sigtimedwait(&queued, &info, &no_time) == -1);
}

static pthread_mutex_t contended = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void *work_briefly(void *count)
{
    for (int i = 0; i < 200; i++) {
        EXPECT(pthread_mutex_lock(&contended) == 0 && pthread_mutex_lock(&contended) == 0);
        ++*(long *)count;
        EXPECT(pthread_mutex_unlock(&contended) == 0 && pthread_mutex_unlock(&contended) == 0);
        EXPECT(pthread_rwlock_wrlock(&rwlock) == 0 && pthread_rwlock_unlock(&rwlock) == 0);
        void *volatile room = malloc((size_t)i << 10);
        free(room);
    }
    taken = 0;
    EXPECT(raise(SIGUSR2) == 0 && taken == SIGUSR2);
    return NULL;
}

static void *churn(void *unused)
{
    for (long count = 0, rounds = 1; !is_finishing; rounds++) {
        pthread_t first = start(work_briefly, &count), second = start(work_briefly, &count);
        join(first);
        join(second);
        EXPECT(count == rounds * 400);
    }
    return unused;
}

/* Threads start, lock, signal themselves and end, all the time. */
void scene_churn(void)
{
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = take}, NULL);
    pthread_t thread = start(churn, NULL);
    stand_by();
    join(thread);
}
