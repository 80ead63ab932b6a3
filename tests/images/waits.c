/* Scenes of system calls that are under way, and of timers. */
#include "tests/images/subject.h"

#include "liblam/util/system.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <unistd.h>

enum { WAIT_MS = 400, KINDS = 10 };

static struct timespec deadline(void)
{
    double end_s = now_s() + WAIT_MS / 1e3;
    return (struct timespec){(time_t)end_s, (long)((end_s - (double)(time_t)end_s) * 1e9)};
}

static bool times_out(long kind)
{
    struct timespec time = {0, WAIT_MS * 1000000L}, end = deadline();
    struct epoll_event event;
    sigset_t unsent;
    sigemptyset(&unsent);
    sigaddset(&unsent, SIGUSR1);
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    int word = 0;
    switch (kind) {
    case 0:
        return usleep(WAIT_MS * 1000) == 0;
    case 1:
        return nanosleep(&time, &time) == 0;
    case 2:
        return clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == 0;
    case 3:
        return poll(NULL, 0, WAIT_MS) == 0;
    case 4:
        return select(0, NULL, NULL, NULL, &(struct timeval){0, WAIT_MS * 1000L}) == 0;
    case 5:
        return ppoll(NULL, 0, &time, &unsent) == 0;
    case 6:
        return epoll_wait(epoll_create1(0), &event, 1, WAIT_MS) == 0;
    case 7:
        return sigtimedwait(&unsent, NULL, &time) == -1 && errno == EAGAIN;
    case 8:
        return sem_clockwait(&semaphore, CLOCK_MONOTONIC, &end) == -1 && errno == ETIMEDOUT;
    default:
        return syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &time) == -1 && errno == ETIMEDOUT;
    }
}

static atomic_int finished_kinds;

static void *wait_again_and_again(void *kind)
{
    for (bool is_first = true; !is_finishing; is_first = false) {
        double start_s = now_s();
        EXPECT(times_out((long)kind) && now_s() - start_s >= WAIT_MS / 1e3 - 1e-6);
        if (is_first && ++finished_kinds == KINDS)
            dprintf(STDOUT_FILENO, "all have timed out\n");
    }
    return NULL;
}

void scene_waits(void)
{
    pthread_t threads[KINDS];
    /* SIGSTOP itself makes some of the later kinds fail. */
    long kinds = getenv("ONLY_RESTARTED_BY_KERNEL") ? 6 : KINDS;
    for (long i = 0; i < KINDS; i++)
        threads[i] = start(wait_again_and_again, (void *)(i % kinds));
    stand_by();
    for (int kind = 0; kind < KINDS; kind++)
        join(threads[kind]);
}

enum { WORDS = 100000 };
static int words[WORDS], pipes[2][2];

static void *write_at_once(void *ends)
{
    struct iovec parts[] = {{words, 1000}, {(char *)words + 1000, sizeof words - 1000}};
    EXPECT((ends == pipes[0] ? write(pipes[0][1], words, sizeof words)
                             : writev(pipes[1][1], parts, 2)) == sizeof words);
    return NULL;
}

/* Each write fills its pipe and waits. */
void scene_writes(void)
{
    pthread_t writers[2];
    for (int i = 0; i < WORDS; i++)
        words[i] = i;
    for (int i = 0; i < 2; i++) {
        EXPECT(pipe(pipes[i]) == 0);
        writers[i] = start(write_at_once, pipes[i]);
        EXPECT(poll(&(struct pollfd){pipes[i][0], POLLIN, 0}, 1, -1) == 1);
    }
    stand_by();
    for (int i = 0; i < 2; i++) {
        FILE *stream = fdopen(pipes[i][0], "r");
        for (int expected = 0, word; expected < WORDS; expected++)
            EXPECT(fread(&word, sizeof word, 1, stream) == 1 && word == expected);
        join(writers[i]);
    }
}

static atomic_int ticks;

static void tick(union sigval value)
{
    ticks += value.sival_int;
}

void scene_timers(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    timer_t deleted, signalling, threaded, of_cpu;
    struct itimerspec often = {{0, 20000000}, {0, 20000000}}, late = {.it_value.tv_sec = 1000};
    struct sigevent by_signal = {.sigev_signo = SIGUSR1, .sigev_value.sival_int = 7};
    struct sigevent by_thread = {
        .sigev_notify = SIGEV_THREAD, .sigev_notify_function = tick, .sigev_value.sival_int = 1};
    clockid_t cpu_clock;
    pthread_getcpuclockid(pthread_self(), &cpu_clock);
    EXPECT(timer_create(CLOCK_MONOTONIC, NULL, &deleted) == 0 &&
           timer_create(CLOCK_MONOTONIC, &by_signal, &signalling) == 0 &&
           timer_create(CLOCK_REALTIME, &by_thread, &threaded) == 0 &&
           timer_create(cpu_clock, NULL, &of_cpu) == 0 && timer_delete(deleted) == 0);
    int descriptor = timerfd_create(CLOCK_MONOTONIC, 0);
    EXPECT(timer_settime(signalling, 0, &often, NULL) == 0 &&
           timer_settime(threaded, 0, &often, NULL) == 0 &&
           timer_settime(of_cpu, 0, &late, NULL) == 0 &&
           timerfd_settime(descriptor, 0, &often, NULL) == 0);
    alarm(1000);
    stand_by();
    unsigned left_s = alarm(0);
    EXPECT(left_s > 900 && left_s <= 1000);
    EXPECT(timer_gettime(of_cpu, &late) == 0 && late.it_value.tv_sec > 900);
    for (int i = 0; i < 3; i++) {
        siginfo_t info;
        uint64_t count;
        EXPECT(sigwaitinfo(&signals, &info) == SIGUSR1 && info.si_value.sival_int == 7);
        EXPECT(read(descriptor, &count, sizeof count) == sizeof count);
    }
    for (int before = ticks; ticks == before;)
        usleep(1000);
}

/* The kernel's idea of the clock must agree with the vdso's. */
void scene_clock(void)
{
    double before_s = now_s();
    uid_t user = getuid();
    stand_by();
    struct timespec end = deadline();
    EXPECT(now_s() >= before_s && getuid() == user);
    EXPECT(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == 0);
    struct timeval day;
    EXPECT(gettimeofday(&day, NULL) == 0 && day.tv_sec - time(NULL) <= 1);
}

static atomic_int sleepers[2];

static void *sleep_until(void *id)
{
    struct timespec end, day;
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    clock_gettime(CLOCK_REALTIME, &day);
    clock_gettime(CLOCK_MONOTONIC, &end);
    end.tv_sec += 2;
    *(atomic_int *)id = gettid();
    EXPECT(id == sleepers
               ? clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == 0
               : sem_clockwait(&semaphore, CLOCK_MONOTONIC, &end) == -1 && errno == ETIMEDOUT);
    clock_gettime(CLOCK_REALTIME, &end);
    EXPECT(end.tv_sec >= day.tv_sec + 2);
    return NULL;
}

static bool is_asleep(int task)
{
    char path[64], status[512];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", task);
    return lam_file_read(path, status, sizeof status) > 0 && strstr(status, ") S");
}

/* The wall clock shows how long they last. */
void scene_sleeps(void)
{
    pthread_t threads[] = {start(sleep_until, &sleepers[0]), start(sleep_until, &sleepers[1])};
    while (!is_asleep(sleepers[0]) || !is_asleep(sleepers[1]))
        usleep(1000);
    stand_by();
    join(threads[0]);
    join(threads[1]);
}
