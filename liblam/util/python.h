/* Reads the stack of a thread of CPython 3.8 to 3.15, in this process or in another.
 *
 * Python's own functions for that need the GIL. To wait for it inside an MPI call could deadlock a
 * correct program, and a process that has crashed or is stuck may never give it up. So this reads
 * the interpreter's structures, by a table of their layouts:
 *
 *   thread state -> innermost frame -> its caller -> ...
 *                        `-> code object -> file, function, and the line of each instruction */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What a process must tell of its interpreter. All is zero if it has none that can be read. */
struct lam_python {
    int32_t minor;       /* Of the version. */
    int32_t pid;         /* The reader sets it. 0 is the reader's own process. */
    uint64_t code_type;  /* The address of PyCode_Type. */
    uint64_t own_thread; /* The state of the thread that told, or 0 if it runs no Python. */
};

struct lam_python_frame {
    uint64_t address; /* 0 when no frame is left. */
    uint64_t code;
    int64_t position; /* Of the instruction, in bytes. */
};

struct lam_python_place {
    char file[1024], function[128]; /* In UTF-8, and not yet safe to print. */
    int line;
};

/* This process's interpreter, and this thread's state in it. It takes nanoseconds, and is safe in
 * a signal handler. */
struct lam_python lam_python_here(void);

/* If this process has an interpreter that is not running, an address in its file. Else NULL. */
const void *lam_python_ended(void);

/* As one word of a command line, and back. */
struct lam_python_word {
    char text[64];
};
struct lam_python_word lam_python_format(const struct lam_python *python);
bool lam_python_parse(const char *word, struct lam_python *python);

/* The state of the thread with this id, or 0. Before 3.11 only the main thread can be found. */
uint64_t lam_python_find_thread(const struct lam_python *python, pid_t thread_id);

/* In the reader's own process, the thread must be the reader's own too. */
struct lam_python_frame lam_python_innermost(const struct lam_python *python, uint64_t thread);
struct lam_python_frame lam_python_caller(const struct lam_python *python,
                                          struct lam_python_frame frame);

/* Tells the frame's instruction from any other, even from one whose memory it has inherited. */
uint64_t lam_python_identify(const struct lam_python *python, struct lam_python_frame frame);

/* Returns false for a frame that has no source line, as those that the interpreter adds. */
bool lam_python_locate(const struct lam_python *python, struct lam_python_frame frame,
                       struct lam_python_place *place);
