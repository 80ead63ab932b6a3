/* Buffered sends, and the buffers attached for them. A pool is NULL while nothing is attached. */
#pragma once

#include "libmpi/p2p/request.h"

struct lam_bsend_pool;

/* `memory` may be MPI_BUFFER_AUTOMATIC. */
int lam_bsend_attach(struct lam_bsend_pool **pool, void *memory, int64_t bytes);

/* Waits until the pool's messages have left, and returns what was attached. */
int lam_bsend_detach(struct lam_bsend_pool **pool, void **memory, int64_t *bytes);

/* The same for an owner that is going away, whether or not anything is attached. */
void lam_bsend_drop(struct lam_bsend_pool **pool);

/* Wait, or make a request that waits, for the messages now in the pool. */
int lam_bsend_flush(struct lam_bsend_pool *pool);
int lam_bsend_iflush(struct lam_bsend_pool *pool, struct lam_request **request);

/* Copies the data into the pool of the communicator, its session or the process, and sends it.
 * `receipt` becomes a transfer that has succeeded, by which the message can be cancelled. */
int lam_bsend_start(struct lam_buffer data, struct lam_route to, const struct lam_comm *comm,
                    struct lam_transfer *receipt);

/* The process's own pool. */
extern struct lam_bsend_pool *lam_bsend_process_pool;
