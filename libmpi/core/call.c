/* The slow way into and out of a call. A process's first call takes it too. */
#include "libmpi/core/call.h"

#include "libmpi/error/errhandler.h"
#include "libmpi/info/info.h"
#include "libmpi/inspect/check.h"
#include "libmpi/inspect/timing.h"
#include "libmpi/io/file.h"
#include "libmpi/op/op.h"

LAM_THREAD_LOCAL struct lam_call *lam_call;

/* Makes the predefined objects that exist before MPI_Init. */
static void prepare(void)
{
    static bool prepared;
    if (prepared)
        return;
    prepared = true;
    lam_objects_prepare();
    lam_type_prepare();
    lam_op_prepare();
    lam_group_prepare();
    lam_errhandler_prepare();
    lam_info_prepare();
    lam_message_prepare();
    lam_file_prepare();
}

void lam_call_enter_slowly(void)
{
    lam_engine_enter();
    prepare();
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
