/* The tracker: a library that ranks preload under --check, which knows every block of the heap. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LAM_TRACKER_FILE "lamina-tracker.so"

struct lam_heap_block {
    uintptr_t start, bytes; /* As many bytes as were asked for. */
    uint64_t serial;        /* No other block of the process has had it. */
};

/* Finds the live block that holds an address. The MPI library gets this function from dlsym(). */
typedef bool lam_tracker_finder(uintptr_t address, struct lam_heap_block *block);
#define LAM_TRACKER_FINDER "lam_tracker_find"
