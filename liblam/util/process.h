/* Other processes: starting them, watching them, and the signals that end them. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>
#include <sys/types.h>

enum { LAM_CHILD_NULL = -1 }; /* As a descriptor: /dev/null. */

/* What a child does not inherit. Zeros mean as in this process. */
struct lam_child {
    int input, output; /* The output takes standard error too. Both stay the caller's. */
    short flags;       /* POSIX_SPAWN_SETSID or POSIX_SPAWN_SETPGROUP */
    const char **environment;
};

/* Starts a command, which is looked for in PATH. Returns its pid, or -1 with errno set. */
pid_t lam_child_start(const char **words, struct lam_child child);

/* The same for a command of this installation, whose name is the first word. */
pid_t lam_child_start_ours(const char **words, struct lam_child child, struct lam_error *error);

/* Waits for a child, and returns the status that a shell would give it. */
int lam_child_wait(pid_t pid);

/* A descriptor that becomes readable when the process has ended; -1 before Linux 5.3. */
int lam_process_watch(pid_t pid);

/* The process that made the other end of a local socket, or -1 if it is another user's. */
pid_t lam_process_peer(int socket);

struct lam_process_state {
    char state; /* As ps shows it; 0 if the process is gone. */
    char name[16];
    pid_t parent;
    bool has_program;         /* False in the middle of an exec or an exit. */
    size_t environment_bytes; /* 0 if we may not look. */
    unsigned ignored_signals; /* Bit N - 1 stands for signal N. */
};

struct lam_process_state lam_process_examine(pid_t pid);

/* The children of its main thread, with a 0 after the last, for the caller to free(). */
pid_t *lam_process_children(pid_t pid);

/* Signals that ask for the end within this count as one, since timeout(1) sends two. */
enum { LAM_SIGNAL_ECHO_MS = 1000 };

/* "signal 11 (SIGSEGV, Segmentation fault)". */
struct lam_signal_text {
    char text[96];
};
struct lam_signal_text lam_signal_describe(int signal);

/* The signal that a word such as TERM, sigterm or 15 means, or 0. */
int lam_signal_named(const char *word);
