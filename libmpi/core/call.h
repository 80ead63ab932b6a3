/* The MPI call that a thread is in. A call holds one lock from its start to its return, except
 * while the thread waits or runs the program's code (callback.h). That is the library's lock or, in
 * a call that only moves a communicator's data, the lock of that one's engine. An inquiry, such as
 * MPI_Comm_rank, needs none and is no call in this sense. */
#pragma once

#include "libmpi/core/object.h"
#include "libmpi/engine/engine.h"
#include "libmpi/observer/site.h"

struct lam_about;

struct lam_call {
    const char *name;
    const void *caller;
    struct lam_call *outer;        /* The call that a signal handler interrupted to make this. */
    const struct lam_about *about; /* If set, what mpitask shows for any wait within the call. */
};

extern LAM_THREAD_LOCAL struct lam_call *lam_call;

/* Where the program made the call that this thread is in. */
static inline lam_site_id lam_call_site(const struct lam_call *call)
{
    return lam_site_capture(call->name, call->caller, call);
}

/* It needs no lock. */
static inline bool lam_calls_are_observed(void)
{
    return atomic_load_explicit(&lam_engine.lock.diverted, memory_order_relaxed);
}

/* Every call takes these ways while calls are observed, or several threads make them. The first
 * returns whether calls are observed. */
bool lam_call_enter_slowly(struct lam_engine *engine);
void lam_call_leave_slowly(const struct lam_call *call);

/* The two halves of lam_call_enter_slowly(). The second is for an observed call, and returns true.
 */
LAM_ALWAYS_INLINE void lam_call_take_lock(struct lam_engine *engine)
{
    if (lam_engine_is_owner(&lam_engine) || LAM_UNLIKELY(!lam_engine_enter_plain(engine)))
        lam_engine_enter(engine);
}

bool lam_call_announce(struct lam_engine *engine);

/* Returns whether that was all. If not, the caller goes on to lam_call_enter_slowly(). */
LAM_ALWAYS_INLINE bool lam_call_enter_quickly(struct lam_call *call, const char *name,
                                              const void *caller)
{
    *call = (struct lam_call){.name = name, .caller = caller, .outer = lam_call};
    lam_call = call;
    return LAM_UNLIKELY(call->outer) || LAM_LIKELY(lam_engine_enter_biased(&lam_engine));
}

static inline void lam_call_enter(struct lam_call *call, const char *name, const void *caller)
{
    if (!lam_call_enter_quickly(call, name, caller))
        lam_call_enter_slowly(&lam_engine);
}

LAM_ALWAYS_INLINE void lam_call_leave(const struct lam_call *call)
{
    lam_call = call->outer;
    if (LAM_UNLIKELY(call->outer))
        return;
    if (LAM_UNLIKELY(lam_engine.lock.leave_slowly))
        lam_call_leave_slowly(call);
    else
        lam_engine_leave_biased(&lam_engine);
}
