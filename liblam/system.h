/* Small things that the runtime asks of the operating system. */
#ifndef LAM_SYSTEM_H
#define LAM_SYSTEM_H

#include <pthread.h>
#include <sched.h>
#include <stddef.h>
#include <stdint.h>

/* 64 unpredictable bits. */
uint64_t lam_random(void);

/* A monotonic clock. */
int64_t lam_clock_ms(void);
int64_t lam_clock_ns(void);

/* What this machine calls itself. No resolver is asked. */
const char *lam_host_name(void);

/* `path`, relative to the current directory, as a new string that starts with a slash. */
char *lam_path_absolute(const char *path);

/* The first executable file called `name` in the directories of PATH, as a new string, or NULL. */
char *lam_path_search(const char *name);

/* Removes a file, or a directory with all in it. */
void lam_path_remove(const char *path);

/* Reads a small file as a text, cut to fit. Returns its length, or -1 with errno set. */
long lam_file_read(const char *path, char *text, size_t room);

/* Writes all of `bytes`, or fails with errno set. */
int lam_write_all(int descriptor, const void *bytes, size_t length);

/* A descriptor that becomes readable when the process has ended; -1 before Linux 5.3. */
int lam_process_watch(pid_t pid);

struct lam_process_state {
    char state; /* As ps shows it; 0 if the process is gone. */
    pid_t parent;
};

struct lam_process_state lam_process_examine(pid_t pid);

/* Starts a thread that no signal reaches, or fails with errno set. */
int lam_thread_create(pthread_t *created, void *(*body)(void *));

/* Closes every descriptor from `first` on. */
void lam_descriptors_close_from(int first);

/* "signal 11 (SIGSEGV, Segmentation fault)". */
struct lam_signal_text {
    char text[96];
};
struct lam_signal_text lam_signal_describe(int signal);

/* How many of `cpus` this process can keep busy under its cgroup's quota. */
int lam_cpus_usable(const cpu_set_t *cpus);

#endif
