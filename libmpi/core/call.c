/* The slow way into and out of a call. */
#include "libmpi/core/call.h"

#include "libmpi/inspect/check.h"
#include "libmpi/inspect/timing.h"

LAM_THREAD_LOCAL struct lam_call *lam_call;

void lam_call_enter_slowly(void)
{
    lam_engine_enter();
    if (lam_checking)
        lam_check_enter();
    lam_timing_enter();
}

void lam_call_leave_slowly(const struct lam_call *call)
{
    lam_timing_leave(call->name);
    if (lam_checking)
        lam_check_leave(call);
    lam_engine_leave_slowly();
}
