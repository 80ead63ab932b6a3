/* Finds out whether the data of an argument is in GPU memory. */
#pragma once

#include "libmpi/datatype/buffer.h"
#include "libmpi/datatype/program.h"
#include "libmpi/gpu/driver.h"

struct lam_gpu_bounds {
    uintptr_t low, high; /* All the data lies between these addresses. */
    uintptr_t base;      /* That of its first block, whose stream has so many bytes. */
    int64_t bytes;
};

/* All is zero at first. */
struct lam_gpu_survey {
    bool on_gpu, on_host;
    bool is_spread; /* Over several allocations that are no one array. */
    bool overruns;  /* Some data lies past the end of an allocation. */
    struct lam_gpu_bounds bounds;
    struct lam_gpu_allocation allocation; /* With `on_gpu`: one that was met, or overrun. */
};

/* Adds a block: the first `bytes` of a program's stream, which lie within `reach` of `base`. */
void lam_gpu_survey_add(struct lam_gpu_survey *survey, const struct lam_type_program *program,
                        const void *base, int64_t bytes, struct lam_range reach);

/* The same for a block that has a datatype. */
void lam_gpu_survey_buffer(struct lam_gpu_survey *survey, struct lam_buffer buffer);
