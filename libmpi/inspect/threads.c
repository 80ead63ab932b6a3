/* Reads each thread's system call and status in /proc, which disturbs none of them. */
#include "libmpi/inspect/threads.h"

#include "liblam/util/checksum.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"
#include "liblam/util/thread.h"
#include "libmpi/observer/frames.h"

#include <dirent.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The words of /proc/PID/task/TID/syscall. */
enum { NUMBER, FIRST_ARGUMENT, OPERATION, PROGRAM_COUNTER = 8, WORDS };

/* The calls that sleep until something happens. Reading and waiting for a child are left out: a
 * thread does those while another process works for it. */
static const struct {
    long number;
    int timeout; /* Which argument that is, from 1. 0 if there is none. */
    enum { POINTER, MILLISECONDS } form;
} sleeping_calls[] = {
    {SYS_futex, 4, POINTER},           {SYS_ppoll, 3, POINTER},
    {SYS_pselect6, 5, POINTER},        {SYS_epoll_pwait, 4, MILLISECONDS},
    {SYS_rt_sigtimedwait, 3, POINTER}, {SYS_rt_sigsuspend, 0, POINTER},
#ifdef SYS_poll
    {SYS_poll, 3, MILLISECONDS},       {SYS_epoll_wait, 4, MILLISECONDS},
    {SYS_select, 5, POINTER},          {SYS_pause, 0, POINTER},
#endif
};

static bool read_file(pid_t thread, const char *name, char *text, size_t room)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", thread, name);
    return lam_file_read(path, text, room) > 0;
}

/* Returns false if the thread is in no system call. */
static bool read_call(pid_t thread, unsigned long words[WORDS])
{
    char text[256], *at = text, *end;
    if (!read_file(thread, "syscall", text, sizeof text))
        return false;
    for (int i = 0; i < WORDS; i++, at = end) {
        words[i] = strtoul(at, &end, 0);
        if (end == at)
            return false;
    }
    return true;
}

static bool sleeps_without_timeout(const unsigned long words[WORDS])
{
    int operation = (int)words[OPERATION] & FUTEX_CMD_MASK;
    if (words[NUMBER] == SYS_futex && operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
        return false;
    for (size_t i = 0; i < LAM_LENGTH(sleeping_calls); i++) {
        int timeout = sleeping_calls[i].timeout;
        if (words[NUMBER] == (unsigned long)sleeping_calls[i].number)
            return timeout == 0 || (sleeping_calls[i].form == POINTER ? words[timeout] == 0
                                                                      : (int)words[timeout] < 0);
    }
    return false;
}

/* conda loads OpenBLAS through links with other names. */
static bool is_in_library(unsigned long address, const char *pattern)
{
    char path[PATH_MAX];
    struct lam_loaded_file file = lam_file_holding((const void *)address);
    return file.sort == LAM_FILE_LIBRARY &&
           lam_text_matches(basename(realpath(file.path, path) ? path : file.path), pattern);
}

/* OpenBLAS's workers wait on its own variables, and GCC's OpenMP makes the system call itself. */
static bool is_idle_worker(const unsigned long words[WORDS])
{
    return words[NUMBER] == SYS_futex &&
           (is_in_library(words[FIRST_ARGUMENT], "lib?(scipy_)openblas*") ||
            is_in_library(words[PROGRAM_COUNTER], "libgomp[.-]*"));
}

/* The count of switches is read after the call. So if two readings agree, the thread has slept
 * throughout: had it woken, it would be running or have switched once more. */
static void count_thread(struct lam_thread_census *census, pid_t thread)
{
    unsigned long words[WORDS];
    char status[8192];
    bool sleeps = read_call(thread, words) && sleeps_without_timeout(words);
    if (!read_file(thread, "status", status, sizeof status))
        *status = '\0';
    if (lam_text_after(status, "Name:\t" LAM_THREAD_NAME "\n") || strstr(status, "\nState:\tZ"))
        return;
    const char *switches = strstr(status, "\nvoluntary_ctxt_switches:");
    if (!sleeps || !switches) {
        census->any_runs = true;
        return;
    }
    census->history += XXH64(switches, strcspn(switches + 1, "\n") + 1, (uint64_t)thread);
    census->sleepers += !is_idle_worker(words);
    census->main_is_blocked |= thread == getpid() && words[NUMBER] == SYS_futex;
}

struct lam_thread_census lam_threads_take_census(const pid_t *left_out, size_t count)
{
    DIR *tasks = opendir("/proc/self/task");
    struct lam_thread_census census = {.any_runs = !tasks};
    size_t found = 0;
    for (const struct dirent *task; !census.any_runs && (task = readdir(tasks));) {
        pid_t thread = (pid_t)strtol(task->d_name, NULL, 10);
        size_t at = 0;
        while (at < count && left_out[at] != thread)
            at++;
        found += at < count;
        if (thread > 0 && at == count)
            count_thread(&census, thread);
    }
    if (tasks)
        closedir(tasks);
    census.any_runs |= found < count;
    return census;
}
