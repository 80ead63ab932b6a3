/* A strict stand-in for libcuda.so.1. Wherever CUDA's documentation leaves a choice, it takes the
 * one that is hardest on the caller, and what is undefined there aborts here.
 *
 * This header is what its files share. One lock covers everything. */
#pragma once

#include "tests/gpu/cuda.h"
#include "tests/gpu/mock/controls.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/types.h>

/* ---- context.c */

extern __attribute__((visibility("default"))) struct cuda_mock cuda_mock;

struct CUctx_st {
    unsigned long long id; /* 0 while it is not active. A primary one gets a new id each time. */
    CUdevice device;
    int retained;
    CUstream default_stream;
    CUcontext next;
};

enum needs { NEEDS_NOTHING, NEEDS_INIT, NEEDS_CONTEXT };

CUresult enter_driver(enum needs needs);
void leave_driver(const CUresult *unused);
CUcontext current_context(void);
bool is_device(CUdevice device);
unsigned long long new_id(void);
_Noreturn void misuse(const char *what);

#define REQUIRE(ok, error)  \
    do {                    \
        if (!(ok))          \
            return (error); \
    } while (0)

/* Starts each function of the API, and holds the lock until that returns. */
#define ENTER(needs)                                                               \
    __attribute__((cleanup(leave_driver))) CUresult entered = enter_driver(needs); \
    REQUIRE(entered == CUDA_SUCCESS, entered)

/* ---- regions.c */

enum kind { PLAIN, POOLED, RESERVED, IMPORTED, MANAGED, PINNED };

/* Where another process finds the data of a region. */
struct origin {
    pid_t pid;
    int file;
    size_t offset, bytes;
    unsigned long long id;
};

#define GRANULE_BYTES ((size_t)2 << 20)

struct granule {
    unsigned long long mapping; /* The buffer id, or 0 if nothing is mapped here. */
    bool accessible;
};

/* A range of addresses that the driver knows. */
struct region {
    enum kind kind;
    CUdeviceptr start;
    size_t bytes;
    char *data; /* For MANAGED and PINNED this is `start`. Otherwise `start` is PROT_NONE. */
    unsigned long long id;
    CUcontext context; /* NULL for POOLED and RESERVED. */
    CUdevice device;
    struct origin origin;
    struct store *store;      /* Of IMPORTED. */
    int opens;                /* Of IMPORTED. */
    struct granule *granules; /* Of RESERVED. */
};

/* Each of these three returns NULL if it cannot. */
struct region *region_allocate(enum kind kind, size_t bytes);
struct region *region_import(const struct origin *origin);
struct region *region_pin(void *start, size_t bytes);
void region_destroy(struct region *region);
void regions_destroy_of(CUcontext context);
struct region *region_overlapping(CUdeviceptr start, size_t bytes);
struct region *region_numbered(size_t index); /* NULL past the last. */
bool region_is_orphan(const struct region *region);
bool is_device_address(CUdeviceptr address);

/* ---- virtual.c */

/* Whether a copy may touch these bytes, which lie in a RESERVED region. */
bool granules_accessible(const struct region *region, CUdeviceptr start, size_t bytes);
struct granule *granule_at(const struct region *region, CUdeviceptr address);

/* ---- capture.c */

/* Whether a wait of this thread's is refused, which also spoils the capture. */
bool capture_forbids_waiting(void);

/* ---- streams.c */

struct side {
    const struct region *region; /* NULL for pageable memory. */
    char *data;
    size_t pitch;
};

struct copy {
    struct side to, from;
    size_t width, height;
    char *snapshot; /* What `from` points to, if the copy owns that. */
    bool breaks;
    unsigned long long number; /* Its place in the order of all work. */
    int queries;
    struct copy *next;
};

/* Checks a stream, and replaces NULL by the current context's default stream. */
CUresult stream_resolve(CUstream *stream);
void stream_append(CUstream stream, struct copy copy);
void stream_finish(CUstream stream);
void streams_destroy_of(CUcontext context);
bool streams_use(const struct region *region);
