/* mpirun --check. Ranks tell each other what they meant, in a lane of its own, and tell mpirun
 * where that differs. Call the hooks only if `lam_checking` is set. */
#pragma once

#include "libmpi/core/call.h"
#include "libmpi/p2p/request.h"

struct lam_collective;

extern bool lam_checking __attribute__((visibility("hidden")));

#pragma GCC visibility push(hidden)

/* As the library opens. */
void lam_check_open(void);

/* Around an outermost call. They note where each request was made. */
void lam_check_enter(void);
void lam_check_leave(const struct lam_call *call);

/* Comes when a communicator gets its context. */
void lam_check_context(uint64_t context) __attribute__((cold));

/* Comes right before the message is sent. */
void lam_check_send(int64_t count, const struct lam_type *type, struct lam_route to,
                    const struct lam_comm *comm) __attribute__((cold));

/* Comes when a receive is done. `request` is NULL in a blocking call. */
void lam_check_receive(const struct lam_transfer *receive, const struct lam_type *type,
                       const struct lam_comm *comm, const struct lam_request *request)
    __attribute__((cold));

/* Comes before a collective's steps. A blocking one waits here for rank 0. */
void lam_check_collective(const struct lam_collective *call, int tag, bool blocking)
    __attribute__((cold));

/* Reports the requests and the messages that are left. */
void lam_check_leftovers(void);

#pragma GCC visibility pop

/* Returns the flags for a send that the program asks for. */
static inline uint8_t lam_check_flags(struct lam_buffer data, struct lam_route to,
                                      const struct lam_comm *comm, uint8_t flags)
{
    if (LAM_LIKELY(!lam_checking))
        return flags;
    lam_check_send(data.count, data.type, to, comm);
    return LAM_FRAME_SYNCHRONOUS;
}
