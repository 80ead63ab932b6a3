/* The slow way into and out of a call. */
#include "libmpi/core/call.h"

#include "libmpi/observer/observer.h"

LAM_THREAD_LOCAL struct lam_call *lam_call;

void lam_call_enter_slowly(void)
{
    lam_engine_enter(&lam_engine);
    LAM_OBSERVE(call_entered, lam_call);
}

void lam_call_leave_slowly(const struct lam_call *call)
{
    LAM_OBSERVE(call_leaving, call);
    LAM_OBSERVE(call_over, );
    lam_engine_leave_slowly(&lam_engine);
}
