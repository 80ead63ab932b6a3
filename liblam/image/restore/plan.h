/* The last steps replace all of the restorer's memory, so no C can take them. They are a list of
 * system calls, which a few instructions make from a place that neither process uses:
 *
 *     | this kernel's vdso, for the time being | instructions | stack | data | steps |
 */
#pragma once

#include "liblam/image/restore/restore.h"

/* What a step must return at least, if not a count. */
#define LAM_MUST_SUCCEED 0
#define LAM_MAY_FAIL INT64_MIN

struct lam_last_steps {
    uint64_t parking; /* For the vdso. It is the lowest address that the plan uses. */
    uint64_t start;   /* Of the instructions. */
    char *data;
    size_t data_bytes;
    struct lam_last_step *steps;
    size_t step_count;
    uint64_t excuse, excuse_bytes;
};

/* `place` is the start of a wide range that is free. */
void lam_plan_start(struct lam_last_steps *plan, uint64_t place);

/* Past all that the plan may come to use. */
uint64_t lam_plan_limit(const struct lam_last_steps *plan);

/* Returns the address that a copy of these bytes will have. */
uint64_t lam_plan_data(struct lam_last_steps *plan, const void *bytes, size_t length);

/* Sets what is printed if any of the following steps fails. */
void lam_plan_excuse(struct lam_last_steps *plan, const char *format, ...) LAM_PRINTF(2, 3);

/* LAM_PLAN(plan, least result, system call, its arguments...) */
#define LAM_PLAN(plan, least, ...) lam_plan_step(plan, least, (const uint64_t[7]){__VA_ARGS__})
void lam_plan_step(struct lam_last_steps *plan, int64_t least, const uint64_t call[7]);

/* Takes the steps, and calls the image's entry. Returns only if it cannot begin. */
int lam_plan_run(struct lam_last_steps *plan, struct lam_restore *restore, uint64_t handover);

/* Steps that move this kernel's vdso out of the way. They come before the memory is replaced. */
void lam_vdso_park(struct lam_last_steps *plan);

/* Steps that make the image's calls of its vdso work. */
int lam_vdso_replace(struct lam_last_steps *plan, struct lam_restore *restore);
