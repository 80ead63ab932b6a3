/* The slow way into and out of a call. */
#include "libmpi/core/call.h"

#include "libmpi/observer/observer.h"

LAM_THREAD_LOCAL struct lam_call *lam_call;

__attribute__((noinline)) bool lam_call_announce(struct lam_engine *engine)
{
    LAM_OBSERVE(call_entered, lam_call);
    lam_engine_switch(engine); /* The last observer may have left. */
    return true;
}

bool lam_call_enter_slowly(struct lam_engine *engine)
{
    lam_call_take_lock(engine);
    return LAM_UNLIKELY(lam_calls_are_observed()) && lam_call_announce(engine);
}

static __attribute__((noinline)) void leave_observed(const struct lam_call *call)
{
    LAM_OBSERVE(call_leaving, call);
    LAM_OBSERVE(call_over, );
    lam_engine_leave_slowly(&lam_engine);
}

void lam_call_leave_slowly(const struct lam_call *call)
{
    if (LAM_UNLIKELY(lam_calls_are_observed()))
        leave_observed(call);
    else if (!lam_engine_leave_plain())
        lam_engine_leave_slowly(&lam_engine);
}
