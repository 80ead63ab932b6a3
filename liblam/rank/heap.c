/* Allocates from the shared heap, first fit and by the page, and maps the heaps of peers. */
#include "liblam/rank/heap.h"

#include "liblam/rank/runtime.h"
#include "liblam/util/memory.h"
#include "liblam/util/segment.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

enum {
    /* Bounds the time that a search for room takes. */
    MOST_BLOCKS = 1024,
    /* The start of a gap keeps its pages, since the next block is likely to go there. */
    KEPT_BYTES = 32 << 20,
    MOST_PEERS = 1024,
};

struct heap_block {
    size_t start, end; /* Offsets. */
};

/* Guards the changes of all that follows, and is held across a fork. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    bool tried;
    _Atomic int64_t ticket; /* 0 unless it is shared. Whoever reads another sees the rest. */
    char *memory;           /* NULL if there is no heap. */
    size_t bytes;
    /* As much private memory, untouched except during a fork. So a fork cannot run out of it. */
    char *spare;
    size_t touched_end; /* No page from here on is in memory. */
    size_t count;
    struct heap_block blocks[MOST_BLOCKS]; /* In the order of their addresses. */
} heap;

/* A hash table with linear probing. Readers take no lock, so `ticket` is written last. */
static struct peer_heap {
    _Atomic int64_t ticket;
    char *memory; /* NULL if it could not be attached. */
} peers[MOST_PEERS];

static size_t round_up(size_t number, size_t power_of_two)
{
    return (number + power_of_two - 1) & -power_of_two;
}

/* A segment has a page behind its bytes, for its mark. The spare replaces that too. */
static size_t mapped_bytes(size_t bytes)
{
    return bytes + (size_t)getpagesize();
}

static void unmap_peers(void)
{
    for (struct peer_heap *peer = peers; peer < peers + MOST_PEERS; peer++) {
        if (peer->ticket == 0)
            continue;
        if (peer->memory)
            shmdt(peer->memory);
        peer->ticket = 0;
    }
}

static void fill_spare(void)
{
    for (size_t i = 0; heap.ticket != 0 && i < heap.count; i++) {
        struct heap_block block = heap.blocks[i];
        memcpy(heap.spare + block.start, heap.memory + block.start, block.end - block.start);
    }
}

static void switch_to_spare(void)
{
    unmap_peers();
    if (heap.ticket == 0)
        return;
    size_t bytes = mapped_bytes(heap.bytes);
    /* This replaces a map and adds none. To go on without it would corrupt a parent's memory. */
    if (mremap(heap.spare, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, heap.memory) == MAP_FAILED)
        abort();
    heap.ticket = 0;
}

/* The copy is made before the fork, since the parent goes on writing right after it. */
static void before_fork(void)
{
    pthread_mutex_lock(&lock);
    fill_spare();
}

static void after_fork_in_parent(void)
{
    if (heap.ticket != 0)
        madvise(heap.spare, heap.bytes, MADV_DONTNEED);
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void)
{
    switch_to_spare();
    pthread_mutex_unlock(&lock);
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* A fork takes glibc's lock and then ours, so the handlers are registered before ours is taken. */
static void lock_and_watch_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
}

static void create(size_t bytes)
{
    heap.tried = true;
    if (2 * bytes > lam_segment_budget())
        return;
    char *spare = mmap(NULL, mapped_bytes(bytes), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (spare == MAP_FAILED)
        return;
    int64_t ticket;
    struct lam_error ignored;
    heap.memory = lam_runtime_create_segment(bytes, &ticket, &ignored);
    if (!heap.memory) {
        munmap(spare, mapped_bytes(bytes));
        return;
    }
    heap.spare = spare;
    heap.bytes = bytes;
    heap.ticket = ticket;
}

/* The gap before the block at `index`, or after the last. */
static struct heap_block gap_before(size_t index)
{
    return (struct heap_block){index > 0 ? heap.blocks[index - 1].end : 0,
                               index < heap.count ? heap.blocks[index].start : heap.bytes};
}

static void *take_first_fit(size_t bytes, size_t alignment)
{
    uintptr_t base = (uintptr_t)heap.memory;
    for (size_t index = 0; index <= heap.count; index++) {
        struct heap_block gap = gap_before(index), *block = &heap.blocks[index];
        size_t start = round_up(base + gap.start, alignment) - base;
        if (start + bytes > gap.end)
            continue;
        memmove(block + 1, block, (heap.count++ - index) * sizeof *block);
        *block = (struct heap_block){start, start + bytes};
        heap.touched_end = LAM_MAX(heap.touched_end, block->end);
        return heap.memory + start;
    }
    return NULL;
}

void *lam_heap_allocate(size_t bytes, size_t alignment, size_t heap_bytes)
{
    if (bytes == 0 || bytes > heap_bytes || alignment > heap_bytes)
        return NULL;
    size_t page_bytes = (size_t)getpagesize();
    lock_and_watch_forks();
    if (!heap.tried)
        create(round_up(heap_bytes, page_bytes));
    void *block = heap.ticket != 0 && heap.count < MOST_BLOCKS
                      ? take_first_fit(round_up(bytes, page_bytes), alignment)
                      : NULL;
    pthread_mutex_unlock(&lock);
    return block;
}

/* Gives the system those pages of a gap that the freed block has pushed past KEPT_BYTES. */
static void release_pages(struct heap_block gap, struct heap_block freed)
{
    size_t start = LAM_MAX(gap.start + KEPT_BYTES, freed.start);
    size_t end = LAM_MIN(LAM_MIN(gap.end, freed.end + KEPT_BYTES), heap.touched_end);
    if (start < end)
        madvise(heap.memory + start, end - start, heap.ticket != 0 ? MADV_REMOVE : MADV_DONTNEED);
    if (gap.end == heap.bytes)
        heap.touched_end = LAM_MIN(heap.touched_end, gap.start + KEPT_BYTES);
}

static enum lam_heap_release free_at(size_t offset)
{
    for (size_t index = 0; index < heap.count; index++) {
        struct heap_block *block = &heap.blocks[index], freed = *block;
        if (freed.start != offset)
            continue;
        memmove(block, block + 1, (--heap.count - index) * sizeof *block);
        release_pages(gap_before(index), freed);
        return LAM_HEAP_FREED;
    }
    return LAM_HEAP_NO_BLOCK;
}

enum lam_heap_release lam_heap_free(void *block)
{
    pthread_mutex_lock(&lock);
    size_t offset = (uintptr_t)block - (uintptr_t)heap.memory;
    enum lam_heap_release result = offset < heap.bytes ? free_at(offset) : LAM_HEAP_FOREIGN;
    pthread_mutex_unlock(&lock);
    return result;
}

static bool holds(const struct lam_heap_name *name, uint64_t address, uint64_t bytes)
{
    uint64_t offset = address - name->address;
    return offset < name->bytes && bytes <= name->bytes - offset;
}

struct lam_heap_name lam_heap_holding(const void *base, uint64_t bytes)
{
    int64_t ticket = heap.ticket;
    if (ticket == 0)
        return (struct lam_heap_name){0};
    struct lam_heap_name name = {ticket, (uintptr_t)heap.memory, heap.bytes};
    return holds(&name, (uintptr_t)base, bytes) ? name : (struct lam_heap_name){0};
}

/* Returns the ticket's entry, or else a free one, or else NULL. */
static struct peer_heap *find_peer(int64_t ticket)
{
    for (uint64_t probe = 0; probe < MOST_PEERS; probe++) {
        struct peer_heap *peer = &peers[((uint64_t)ticket + probe) % MOST_PEERS];
        int64_t found = peer->ticket;
        if (found == ticket || found == 0)
            return peer;
    }
    return NULL;
}

static char *attach(const struct lam_heap_name *name)
{
    lock_and_watch_forks();
    struct peer_heap *peer = find_peer(name->ticket);
    if (peer && peer->ticket == 0) {
        struct lam_error ignored;
        peer->memory = name->bytes <= lam_segment_budget()
                           ? lam_segment_attach(name->ticket, name->bytes, &ignored)
                           : NULL;
        if (peer->memory)
            madvise(peer->memory, name->bytes, MADV_DONTDUMP);
        peer->ticket = name->ticket;
    }
    char *memory = peer ? peer->memory : NULL;
    pthread_mutex_unlock(&lock);
    return memory;
}

void *lam_heap_reach(const struct lam_heap_name *name, uint64_t address, uint64_t bytes)
{
    const struct peer_heap *peer = holds(name, address, bytes) ? find_peer(name->ticket) : NULL;
    if (!peer)
        return NULL;
    char *memory = peer->ticket == name->ticket ? peer->memory : attach(name);
    return memory ? memory + (address - name->address) : NULL;
}
