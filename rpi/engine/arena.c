/* Hands out this rank's part of the shared segment, first fit, by the page. */
#include "rpi/engine/arena.h"

#include "rpi/engine/engine.h"
#include "rpi/engine/process.h"

#include <string.h>

enum { PAGE_BYTES = 4096 };

enum page { UNTOUCHED, LENT, RETURNED };

static char *segment;
static uint64_t first_offset;
static size_t page_count;
static uint8_t *pages; /* enum page */

static void find_memory(void)
{
    size_t bytes;
    segment = lam_modules.near->shared->memory(&first_offset, &bytes);
    page_count = bytes / PAGE_BYTES;
    pages = lam_allocate(page_count, sizeof *pages);
}

static size_t pages_for(size_t bytes)
{
    return bytes / PAGE_BYTES + (bytes % PAGE_BYTES != 0);
}

static uint64_t lend(size_t first, size_t count)
{
    for (size_t page = first; page < first + count; page++) {
        if (pages[page] == RETURNED)
            memset(segment + first_offset + page * PAGE_BYTES, 0, PAGE_BYTES);
        pages[page] = LENT;
    }
    return first_offset + first * PAGE_BYTES;
}

uint64_t lam_arena_allocate(size_t bytes)
{
    if (!lam_modules.near)
        return 0;
    if (!segment)
        find_memory();
    size_t wanted = LAM_MAX(1, pages_for(bytes)), run = 0;
    for (size_t page = 0; page < page_count; page++) {
        run = pages[page] == LENT ? 0 : run + 1;
        if (run == wanted)
            return lend(page + 1 - wanted, wanted);
    }
    return 0;
}

void lam_arena_free(uint64_t offset, size_t bytes)
{
    memset(&pages[(offset - first_offset) / PAGE_BYTES], RETURNED, LAM_MAX(1, pages_for(bytes)));
}

void *lam_arena_address(uint64_t offset)
{
    if (LAM_UNLIKELY(!segment))
        find_memory();
    return segment + offset;
}

void lam_rpi_wake(int process)
{
    lam_modules.near->shared->wake(lam_runtime_local_rank_of(process));
}
