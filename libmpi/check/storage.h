/* Storage: the variable or the block of the heap that an address of the program's lies in. */
#pragma once

#include "libmpi/check/variables.h"

#include <pthread.h>

struct lam_storage {
    const char *name; /* NULL for a block of the heap. */
    uintptr_t start;
    int64_t bytes;
    const struct lam_variable_part *parts; /* NULL if its type is not known. */
    size_t part_count;
};

/* Variables may share memory, and which of them the program means is not known. */
enum { LAM_MOST_STORAGES = 16 };

struct lam_storages {
    int count; /* 0 if nothing is known. Otherwise the first is the likeliest. */
    struct lam_storage items[LAM_MOST_STORAGES];
};

void lam_storage_find(uintptr_t address, struct lam_storages *found);

/* How many bytes from this address on belong to one block or variable, even to a local that the
 * call does not name. 0 if none is known there. */
int64_t lam_storage_bytes_from(uintptr_t address);

/* What tells later whether some memory is still the same block, or in the same frame. */
struct lam_lifetime {
    uintptr_t address;
    uint64_t serial; /* Of its block, or 0. */
    pthread_t thread;
    uintptr_t frame, returns_to; /* Of its frame, or 0. */
};

struct lam_lifetime lam_lifetime_of(const void *memory);

/* Returns NULL, or how the memory has surely ended: "was freed", say. */
const char *lam_lifetime_end(const struct lam_lifetime *lifetime);
