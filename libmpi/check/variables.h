/* The program's variables, as lamtrace describes them (liblam/protocol/variables.h). It is asked
 * once for each call site and each static variable, and its answers are kept for good. */
#pragma once

#include "liblam/protocol/variables.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Parts lie in an array, in which each is followed by its own. */
struct lam_variable_part {
    enum lam_part_sort sort;
    int depth;
    int64_t offset, bytes;
    const char *name, *type_name;
};

struct lam_variable_place {
    enum lam_place_base base;
    int64_t offset;
};

struct lam_variable {
    struct lam_variable_place place;
    unsigned flags;
    int bound_count;
    struct lam_variable_place bounds[LAM_MOST_BOUNDS];
    struct lam_variable_part *parts; /* The first is the whole. */
    size_t part_count;
};

struct lam_variables {
    uintptr_t file_base;
    bool is_ours; /* The file is one of Lamina's libraries, whose variables are not listed. */
    struct lam_variable *items;
    size_t count;
};

/* Those of the function with the call that returns to this address. */
const struct lam_variables *lam_variables_of_frame(uintptr_t return_address);

/* The static variable or the gap that holds this address, or NULL if no file does. */
const struct lam_variables *lam_variables_at(uintptr_t address);
