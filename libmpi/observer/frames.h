/* This thread's frames of compiled code, and the files that they belong to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { LAM_MOST_FRAMES = 64 };

struct lam_stack_frame {
    const void *return_address;
    const void *const *slot; /* Where the stack holds it. NULL if that is not known. */
};

/* Fills in the frames, innermost first, and returns their count. It takes microseconds. */
int lam_frames_unwind(struct lam_stack_frame frames[LAM_MOST_FRAMES]);

enum lam_file_sort { LAM_FILE_NONE, LAM_FILE_PROGRAM, LAM_FILE_LIBRARY, LAM_FILE_OURS };

/* The executable or the shared library that holds an address. */
struct lam_loaded_file {
    enum lam_file_sort sort;
    const char *path;
    uintptr_t base; /* What was added to the file's own addresses. */
    const void *segments;
    int segment_count;
};

struct lam_loaded_file lam_file_holding(const void *address);
