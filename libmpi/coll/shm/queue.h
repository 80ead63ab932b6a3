/* Nonblocking and persistent collectives in shared memory.
 *
 * A queue is a team, with the calls that have been started on it. They run one after another, from
 * the polls of the engine, and so also while the program computes. All ranks start a communicator's
 * nonblocking calls in the same order, so those can share a queue. Persistent ones may be started
 * in any order, so each has its own.
 *
 * A call opens the memory that it lacks when its turn comes, by messages and without waiting. If
 * the ranks find none, each passes the call on to the modules that use messages. */
#pragma once

#include "libmpi/coll/shm/run.h"

struct lam_coll_shm_queue;

/* The arguments are those of its team. */
struct lam_coll_shm_queue *lam_coll_shm_queue_create(struct lam_comm *comm, uint64_t id,
                                                     int64_t piece_bytes);

/* All its requests have been destroyed. */
void lam_coll_shm_queue_destroy(struct lam_coll_shm_queue *queue);

/* As a module's take_later(). A persistent request becomes the owner of its queue. */
struct lam_request *lam_coll_shm_request(struct lam_coll_shm_queue *queue,
                                         struct lam_coll_shm_plan plan,
                                         const struct lam_coll_later *later);
