/* The pipeline between GPU memory and the host's. It is a cache of a few pieces in pinned memory,
 * one for each lane, which all operations share.
 *
 *     A read    copies what is asked for, and starts on the next piece of the same argument, which
 *               is then on its way while a transport sends this one.
 *     A write   collects a piece, starts its copy, and does not wait for that.
 *
 * Reads and writes of the library see each other. The program sees a write after lam_gpu_settle(),
 * which ends every MPI call. Any thread may call these. */
#pragma once

#include "libmpi/gpu/copy.h"

/* The functions of a buffer's layout. */
void lam_gpu_pack(const struct lam_layout *layout, const void *base, uint64_t offset, void *to,
                  size_t bytes);
void lam_gpu_unpack(const struct lam_layout *layout, void *base, uint64_t offset, const void *from,
                    size_t bytes);

/* Waits for the copies of one buffer or, with NULL, for all. */
void lam_gpu_settle(const struct lam_gpu_buffer *buffer);

/* Forgets what has been read ahead, since the program may have changed it. */
void lam_gpu_forget_reads(void);

/* These two are for a copy that bypasses the cache, and need lam_gpu_mutex. */

/* Makes the memory of a part up to date, and keeps none of it if it is to be written. */
void lam_gpu_make_way(const struct lam_gpu_buffer *buffer, const struct lam_gpu_part *part,
                      bool writes);

/* Returns a lane that is idle, and stays so until the lock is given up. */
int lam_gpu_idle_lane(void);
