/* Ends the job from within the library. */
#include "libmpi/core/abort.h"

#include "libmpi/core/streams.h"
#include "libmpi/engine/engine.h"

void lam_abort_job(int code, const char *reason)
{
    lam_save_streams();
    lam_runtime_abort(code, reason);
}
