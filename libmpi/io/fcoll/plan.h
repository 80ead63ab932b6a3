/* A plan: some of one rank's pieces of a domain, in order. Evenly spaced pieces make one run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LAM_PLAN_RUNS = 200 };

struct lam_plan_run {
    uint32_t start;  /* In the plan's data. */
    uint32_t offset; /* In the domain. */
    uint32_t piece_bytes, stride, count;
};

struct lam_plan {
    uint32_t number;  /* Counts the client's plans. */
    uint32_t is_last; /* Of this client, for this domain. */
    uint32_t bytes, run_count;
    struct lam_plan_run runs[LAM_PLAN_RUNS];
};

static inline size_t lam_plan_bytes(const struct lam_plan *plan)
{
    return offsetof(struct lam_plan, runs) + plan->run_count * sizeof *plan->runs;
}

/* Adds a piece that lies after the others. Returns false if the plan is full. */
bool lam_plan_add(struct lam_plan *plan, uint32_t offset, uint32_t bytes);

/* Copies the bytes [start, start + count) of the plan's data between `packed` and the domain. */
void lam_plan_copy(const struct lam_plan *plan, char *domain, bool into_domain, uint32_t start,
                   char *packed, size_t count);

/* How much of the plan's data lies in the domain's first `valid_bytes`. */
uint32_t lam_plan_bytes_within(const struct lam_plan *plan, uint32_t valid_bytes);

/* Sets a bit for each byte of the domain that the plan names. */
void lam_plan_mark(const struct lam_plan *plan, uint64_t *bits);

/* The first bit from `from` on that has this value, or `end`. */
size_t lam_bits_find(const uint64_t *bits, bool value, size_t from, size_t end);
