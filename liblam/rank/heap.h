/* The shared heap: memory of this process that the node's other ranks can map, so that a copy to or
 * from it needs no kernel and no cell. MPI_Alloc_mem allocates from it.
 *
 * It is one System V segment, made at the first allocation. A peer attaches all of it, once, when
 * it first needs any. So it takes no descriptor, and a map for each peer at most.
 *
 * A child of fork() gets a private copy of the blocks that are in use. The heap is small enough for
 * that to be cheap: what does not fit is left to malloc(). Any thread may make these calls. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a peer must know to map a heap. It is plain bytes, and all zero for no heap. */
struct lam_heap_name {
    int64_t ticket;          /* Of the segment. */
    uint64_t address, bytes; /* In its owner. */
};

/* Returns NULL if the caller is to use private memory instead. The first call that gets so far
 * makes a heap of `heap_bytes`. `alignment` is a power of two. */
void *lam_heap_allocate(size_t bytes, size_t alignment, size_t heap_bytes);

enum lam_heap_release { LAM_HEAP_FREED, LAM_HEAP_FOREIGN, LAM_HEAP_NO_BLOCK };

/* An address outside the heap is foreign. One inside, where no block starts, changes nothing. */
enum lam_heap_release lam_heap_free(void *block);

/* The name of this process's heap if all these bytes lie in it, and otherwise no name. It takes no
 * lock. */
struct lam_heap_name lam_heap_holding(const void *base, uint64_t bytes);

/* Where some bytes at an `address` of another process are in this one, or NULL if they are not in
 * the named heap, or if that cannot be mapped. A heap stays mapped, or unmapped, for good. Only the
 * first call for it takes a lock. */
void *lam_heap_reach(const struct lam_heap_name *name, uint64_t address, uint64_t bytes);
