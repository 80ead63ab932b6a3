/* Shared memory that the RPI lends to upper layers. A block belongs to the rank that borrowed it,
 * and every process for which lam_process_shares_memory() holds can use it, by its offset. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns the offset of a zeroed, page-aligned block, or 0 if there is no room. A rank has a few
 * MiB, and less where the system limits shared memory. Pages cost nothing until touched. */
uint64_t lam_arena_allocate(size_t bytes);

/* Gives a block back. No process may use it afterwards. */
void lam_arena_free(uint64_t offset, size_t bytes);

void *lam_arena_address(uint64_t offset);

/* Call this after a store that `process` may be waiting for. Unless that process sleeps, it costs
 * the load of a line that is in the cache. */
void lam_rpi_wake(int process);
