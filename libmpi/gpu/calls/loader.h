/* Notices that the program has loaded a GPU's driver, which it may do at any time.
 *
 * The dynamic loader keeps a list of the process's libraries, and adds each new one at the end. So
 * one load of a pointer tells that nothing is new: the link after the last library is still NULL.
 * That library must not go away, and to hold one of the program's would keep dlclose() from
 * unloading it. So the last is a *bookmark*: an empty library of our own, which is loaded again
 * whenever others have come behind it. */
#pragma once

#include "libmpi/core/call.h"

/* Where that link is. Reading it needs the lock of any engine. */
extern void *const *lam_last_link __attribute__((visibility("hidden")));

LAM_ALWAYS_INLINE bool lam_libraries_are_known(void)
{
    return !__atomic_load_n(lam_last_link, __ATOMIC_RELAXED);
}

/* Looks for a driver among the new libraries. Once there is one, all calls are observed, and all
 * libraries count as known. It gives up the lock meanwhile, and returns with the library's. */
void lam_libraries_review(void);

/* In place of lam_call_enter_slowly(), for a call that has a buffer. The thread may have entered
 * quickly, and then found new libraries. */
bool lam_call_enter_with_buffer(struct lam_engine *engine);
