/* The arena: a rank's part of the node's shared memory, from which upper layers allocate. A block
 * belongs to the rank that allocated it, and every process for which lam_process_shares_memory()
 * holds can use it, by its offset. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lam_engine;

/* Returns the offset of a zeroed, page-aligned block, or 0 if there is no room. A rank has a few
 * MiB, and less where the system limits shared memory. A movable rank has none. Pages cost
 * nothing until touched. */
uint64_t lam_arena_allocate(struct lam_engine *engine, size_t bytes);

bool lam_arena_is_half_full(struct lam_engine *engine);

/* No process may use a block after this. */
void lam_arena_free(struct lam_engine *engine, uint64_t offset, size_t bytes);

void *lam_arena_address(struct lam_engine *engine, uint64_t offset);

/* Frees every block. */
void lam_arena_close(struct lam_engine *engine);

/* Call this after a store that `process` may be waiting for. Unless that process sleeps, it costs
 * the load of a line that is in the cache. */
void lam_rpi_wake(struct lam_engine *engine, int process);
