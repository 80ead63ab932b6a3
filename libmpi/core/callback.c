/* Out of the library for a callback, and back in. */
#include "libmpi/core/callback.h"

#include "libmpi/observer/observer.h"

void lam_callback_begin(struct lam_callback *callback)
{
    if (lam_call)
        LAM_OBSERVE(call_paused, lam_call);
    *callback = (struct lam_callback){lam_call, lam_blamed, lam_this_thread.mutex_of};
    if (!callback->engine)
        callback->engine = &lam_engine;
    lam_blamed = (struct lam_blame){0};
    lam_call = NULL;
    lam_engine_leave(callback->engine);
}

void lam_callback_end(const struct lam_callback *callback)
{
    lam_call = callback->call;
    lam_engine_reenter(callback->engine);
    if (LAM_UNLIKELY(lam_blamed.errhandler)) {
        lam_library_enter();
        lam_blame_forget();
        lam_engine_switch(callback->engine);
    }
    lam_blamed = callback->blame;
    if (lam_call)
        LAM_OBSERVE(call_resumed, lam_call);
}
