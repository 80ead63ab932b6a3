/* Queues the copies that move a part of a buffer's stream. All of this needs lam_gpu_mutex. */
#pragma once

#include "libmpi/gpu/buffer.h"

#include <pthread.h>

/* The file worker copies without the library's lock, so GPU memory has a lock of its own. */
extern pthread_mutex_t lam_gpu_mutex;

/* Some bytes of the stream of the items at `base`. */
struct lam_gpu_part {
    const struct lam_type_program *program; /* NULL if the stream is the memory itself. */
    uintptr_t base;
    int64_t position, bytes;
};

/* A part that is one span of memory has no program and no base: its position is its address. So all
 * parts of one array can be compared, whatever their bases were. */
struct lam_gpu_part lam_gpu_part_of(const struct lam_gpu_buffer *buffer, const void *base,
                                    uint64_t position, uint64_t bytes);

/* The address of the part's first byte. */
uintptr_t lam_gpu_part_start(const struct lam_gpu_part *part);

enum lam_gpu_reach { LAM_GPU_NOT_NEEDED, LAM_GPU_REACHED, LAM_GPU_LOST };

/* Unless the part is the host's, makes the buffer's `allocation` and `device` those of the part. If
 * that fails, it has called lam_gpu_fail(). */
enum lam_gpu_reach lam_gpu_reach(struct lam_gpu_buffer *buffer, const struct lam_gpu_part *part);

/* The pinned memory of a lane. It has lam_gpu_settings.piece_bytes, once a part has been reached.
 */
char *lam_gpu_area(int lane);

/* Queues a copy between a part that has just been reached and the bytes at `packed`, which are
 * pinned or on a device. Returns the driver's error. */
int lam_gpu_queue(const struct lam_gpu_buffer *buffer, int lane, const struct lam_gpu_part *part,
                  uintptr_t packed, bool writes_part);
