/* The slow way into and out of a call. */
#include "libmpi/core/call.h"

#include "libmpi/observer/observer.h"

LAM_THREAD_LOCAL struct lam_call *lam_call;

bool lam_call_enter_slowly(struct lam_engine *engine)
{
    lam_engine_enter(engine);
    if (LAM_LIKELY(!lam_calls_are_observed()))
        return false;
    LAM_OBSERVE(call_entered, lam_call);
    lam_engine_switch(engine); /* The last observer may have left. */
    return true;
}

void lam_call_leave_slowly(const struct lam_call *call)
{
    if (LAM_UNLIKELY(lam_calls_are_observed())) {
        LAM_OBSERVE(call_leaving, call);
        LAM_OBSERVE(call_over, );
    }
    lam_engine_leave_slowly(&lam_engine);
}
