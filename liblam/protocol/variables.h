/* How lamtrace tells a rank of the program's variables. Each has these lines:
 *
 *     variable BASE OFFSET FLAGS
 *     bound BASE OFFSET                            for each dimension that is set at run time
 *     part DEPTH SORT OFFSET BYTES NAME<tab>TYPE   the whole first, and each part before its own
 *
 * A place is an offset from a base. A bound is the 64-bit number at its place, and one more than
 * that multiplies the bytes of the whole. A part's offset counts from the part that it is in. */
#pragma once

enum lam_place_base {
    LAM_BASE_FILE,          /* Where the executable or library is loaded. */
    LAM_BASE_FRAME,         /* DWARF's canonical frame address. */
    LAM_BASE_FRAME_POINTER, /* The register. */
    LAM_PLACE_BASES,
};

enum lam_variable_flag {
    LAM_VARIABLE_IN_SCOPE = 1, /* Otherwise its memory may serve something else for now. */
    LAM_VARIABLE_INDIRECT = 2, /* The place holds its address. */
    /* It is a Fortran allocatable array. Its bytes are those of one element. */
    LAM_VARIABLE_ALLOCATABLE = 4,
    /* It is a Fortran array. Old programs hand these on as work space for any type. */
    LAM_VARIABLE_WORK_SPACE = 8,
    LAM_VARIABLE_GAP = 16, /* It stands for a stretch of the file that has no variable. */
};

enum { LAM_MOST_BOUNDS = 4 };

enum lam_part_sort {
    LAM_PART_RAW, /* It may hold anything, as a union or an array of char does. */
    LAM_PART_INTEGER,
    LAM_PART_REAL,
    LAM_PART_COMPLEX,
    LAM_PART_ARRAY, /* Its one part is its first element. */
    LAM_PART_STRUCT,
};

/* DWARF's number for the frame pointer. */
#if defined(__x86_64__)
enum { LAM_FRAME_POINTER = 6 };
#elif defined(__aarch64__)
enum { LAM_FRAME_POINTER = 29 };
#else
enum { LAM_FRAME_POINTER = -1 };
#endif
