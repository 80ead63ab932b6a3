/* Turns a datatype's program into the driver's copies. */
#include "libmpi/gpu/copy.h"

#include "libmpi/datatype/cursor.h"
#include "libmpi/gpu/failure.h"

#include <sys/mman.h>

pthread_mutex_t lam_gpu_mutex = PTHREAD_MUTEX_INITIALIZER;

static char *areas;
static size_t area_bytes;

struct lam_gpu_part lam_gpu_part_of(const struct lam_gpu_buffer *buffer, const void *base,
                                    uint64_t position, uint64_t bytes)
{
    struct lam_gpu_part part = {buffer->program, (uintptr_t)base, (int64_t)position,
                                (int64_t)bytes};
    if (!lam_program_is_dense(part.program))
        return part;
    return (struct lam_gpu_part){NULL, 0, (int64_t)lam_gpu_part_start(&part), part.bytes};
}

uintptr_t lam_gpu_part_start(const struct lam_gpu_part *part)
{
    return part->base + (uintptr_t)lam_program_rows(part->program, part->position, 1).offset;
}

char *lam_gpu_area(int lane)
{
    return areas + (size_t)lane * area_bytes;
}

static const char *open_device(struct lam_gpu_buffer *buffer)
{
    if (!areas) {
        area_bytes = (size_t)lam_gpu_settings.piece_bytes;
        void *memory = mmap(NULL, LAM_GPU_LANES * area_bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            return "there is no memory to stage it in";
        areas = memory;
    }
    int error =
        lam_gpu->open(&buffer->allocation, areas, LAM_GPU_LANES * area_bytes, &buffer->device);
    return error ? lam_gpu->explain(error) : NULL;
}

enum lam_gpu_reach lam_gpu_reach(struct lam_gpu_buffer *buffer, const struct lam_gpu_part *part)
{
    uintptr_t address = lam_gpu_part_start(part);
    const char *failure = NULL;
    struct lam_gpu_allocation found;
    if (!lam_gpu_allocation_has(&buffer->allocation, address)) {
        if (lam_gpu_find(address, &found)) {
            buffer->allocation = found;
            buffer->device = NULL;
        } else if (!buffer->overruns && !(buffer->is_mixed && part->program)) {
            return LAM_GPU_NOT_NEEDED;
        }
    }
    if (buffer->overruns)
        failure = "it runs past the end of its allocation";
    else if (!buffer->device)
        failure = open_device(buffer);
    if (failure)
        lam_gpu_fail(buffer, address, failure);
    return failure ? LAM_GPU_LOST : LAM_GPU_REACHED;
}

/* Cuts rows that start at `first` down to what the driver takes in one copy: bytes that lie in one
 * allocation, in rising order. It tells the host's pieces of a mixed buffer apart by itself. */
static struct lam_rows for_one_copy(const struct lam_gpu_buffer *buffer, struct lam_rows rows,
                                    uintptr_t first)
{
    struct lam_gpu_allocation home = buffer->allocation;
    if (!lam_gpu_allocation_has(&home, first) && !lam_gpu_find(first, &home))
        home.end = first + (uintptr_t)rows.bytes;
    int64_t room = (int64_t)(home.end - first);
    bool go_together = rows.bytes < room && rows.bytes <= rows.stride && rows.stride <= INT32_MAX;
    rows.count = go_together ? LAM_MIN(rows.count, (room - rows.bytes) / rows.stride + 1) : 1;
    rows.bytes = LAM_MIN(rows.bytes, room);
    return rows;
}

int lam_gpu_queue(const struct lam_gpu_buffer *buffer, int lane, const struct lam_gpu_part *part,
                  uintptr_t packed, bool writes_part)
{
    int error = 0;
    for (int64_t done = 0; done < part->bytes && !error;) {
        struct lam_rows rows =
            lam_program_rows(part->program, part->position + done, part->bytes - done);
        uintptr_t first = part->base + (uintptr_t)rows.offset, stream = packed + (uintptr_t)done;
        rows = for_one_copy(buffer, rows, first);
        size_t bytes = (size_t)rows.bytes, count = (size_t)rows.count, stride = (size_t)rows.stride;
        struct lam_gpu_rows copy = {stream, first, bytes, count, bytes, stride};
        if (writes_part)
            copy = (struct lam_gpu_rows){first, stream, bytes, count, stride, bytes};
        error = lam_gpu->copy(buffer->device, lane, &copy);
        done += rows.count * rows.bytes;
    }
    return error;
}
