/* The library that a rank gets in LD_PRELOAD under --check. It passes each call of the allocator on
 * to the next library that has one, and keeps a search tree of the live blocks.
 *
 * A block is entered after it is allocated and removed before it is freed, so the tree may lack a
 * block, but holds none that is gone. */
#include "liblam/protocol/tracker.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))

static struct {
    void *(*malloc)(size_t bytes);
    void *(*calloc)(size_t count, size_t bytes);
    void *(*realloc)(void *memory, size_t bytes);
    void *(*aligned_alloc)(size_t alignment, size_t bytes);
    void *(*memalign)(size_t alignment, size_t bytes);
    int (*posix_memalign)(void **memory, size_t alignment, size_t bytes);
    size_t (*malloc_usable_size)(void *memory);
    void (*free)(void *memory);
} next;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *tree;
static bool tracks;

/* Set while this thread has the mutex. The tree's own nodes are allocated then, and not tracked. */
static _Thread_local bool busy __attribute__((tls_model("initial-exec")));

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern void __sanitizer_set_report_path(const char *path) __attribute__((weak));

#define RESOLVE(name) (next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name))

/* The first call comes before any thread starts. dlsym() may allocate, and bears a failure. */
static bool is_ready(void)
{
    static bool resolving;
    if (!next.free && !resolving) {
        resolving = true;
        RESOLVE(malloc), RESOLVE(calloc), RESOLVE(realloc), RESOLVE(aligned_alloc);
        RESOLVE(memalign), RESOLVE(posix_memalign), RESOLVE(malloc_usable_size), RESOLVE(free);
    }
    return next.free;
}

static void lock(void)
{
    busy = true;
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
    busy = false;
}

/* A sanitizer watches the heap itself, and would take the tree's pointers for uses of leaks. */
__attribute__((constructor)) static void start(void)
{
    tracks = is_ready() && !__sanitizer_set_report_path && !pthread_atfork(lock, unlock, unlock);
}

/* Blocks that overlap are equal. An empty one takes up a byte. */
static int compare(const void *left, const void *right)
{
    const struct lam_heap_block *a = left, *b = right;
    if (a->start < b->start)
        return b->start - a->start < a->bytes ? 0 : -1;
    return a->start == b->start || a->start - b->start < b->bytes ? 0 : 1;
}

static struct lam_heap_block *find(uintptr_t address)
{
    struct lam_heap_block **found =
        tfind(&(struct lam_heap_block){.start = address}, &tree, compare);
    return found ? *found : NULL;
}

static void insert(struct lam_heap_block wanted)
{
    static uint64_t serial;
    struct lam_heap_block *block = next.malloc(sizeof *block), **place;
    if (!block)
        return;
    *block = wanted;
    block->serial = wanted.serial ? wanted.serial : ++serial;
    /* A block in the way has been freed through a function that only its allocator has. */
    while ((place = tsearch(block, &tree, compare)) && *place != block) {
        struct lam_heap_block *stale = *place;
        tdelete(stale, &tree, compare);
        next.free(stale);
    }
    if (!place)
        next.free(block);
}

/* A serial of 0 stands for a new one. */
static void *remember(void *memory, size_t bytes, uint64_t serial)
{
    if (memory && tracks && !busy) {
        lock();
        insert((struct lam_heap_block){(uintptr_t)memory, bytes, serial});
        unlock();
    }
    return memory;
}

/* Returns the block as it was, or zeros. */
static struct lam_heap_block forget(void *memory)
{
    struct lam_heap_block old = {0};
    if (!memory || !tracks || busy)
        return old;
    lock();
    struct lam_heap_block *block = find((uintptr_t)memory);
    if (block && block->start == (uintptr_t)memory) {
        old = *block;
        tdelete(block, &tree, compare);
        next.free(block);
    }
    unlock();
    return old;
}

EXPORT lam_tracker_finder lam_tracker_find;

bool lam_tracker_find(uintptr_t address, struct lam_heap_block *block)
{
    lock();
    const struct lam_heap_block *found = find(address);
    if (found)
        *block = *found;
    unlock();
    return found;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* Beside a sanitizer, the three that the dynamic loader uses end in a tail call. The leak checker
 * passes over the loader's blocks only if it sees that as their caller. */

EXPORT void *malloc(size_t bytes)
{
    if (!is_ready())
        return NULL;
    return tracks ? remember(next.malloc(bytes), bytes, 0) : next.malloc(bytes);
}

EXPORT void *calloc(size_t count, size_t bytes)
{
    if (!is_ready())
        return NULL;
    return tracks ? remember(next.calloc(count, bytes), count * bytes, 0)
                  : next.calloc(count, bytes);
}

EXPORT void *aligned_alloc(size_t alignment, size_t bytes)
{
    return is_ready() ? remember(next.aligned_alloc(alignment, bytes), bytes, 0) : NULL;
}

EXPORT void *memalign(size_t alignment, size_t bytes)
{
    return is_ready() ? remember(next.memalign(alignment, bytes), bytes, 0) : NULL;
}

EXPORT int posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    is_ready();
    int failure = next.posix_memalign(memory, alignment, bytes);
    if (!failure)
        remember(*memory, bytes, 0);
    return failure;
}

EXPORT void *realloc(void *memory, size_t bytes)
{
    if (!is_ready())
        return NULL;
    if (!tracks)
        return next.realloc(memory, bytes);
    struct lam_heap_block old = forget(memory);
    void *moved = next.realloc(memory, bytes);
    if (!moved && bytes > 0 && old.serial)
        remember(memory, old.bytes, old.serial);
    return remember(moved, bytes, (uintptr_t)moved == old.start ? old.serial : 0);
}

/* A program that asks may use the whole block. */
EXPORT size_t malloc_usable_size(void *memory)
{
    size_t bytes = is_ready() ? next.malloc_usable_size(memory) : 0;
    uint64_t serial = forget(memory).serial;
    if (serial)
        remember(memory, bytes, serial);
    return bytes;
}

EXPORT void free(void *memory)
{
    forget(memory);
    if (is_ready())
        next.free(memory);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
