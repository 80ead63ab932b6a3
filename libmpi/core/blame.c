/* Keeps each thread's blame. */
#include "libmpi/core/blame.h"

#include <assert.h>

LAM_THREAD_LOCAL struct lam_blame lam_blamed;

void lam_blame_set(struct lam_object *errhandler, enum lam_kind kind, uint32_t index,
                   struct lam_object *held)
{
    assert(errhandler->kind == LAM_KIND_ERRHANDLER && (!held || held->ops->is_freed));
    lam_object_hold(errhandler);
    lam_object_hold(held);
    lam_blame_forget();
    lam_blamed = (struct lam_blame){errhandler, kind, index, held};
}

void lam_blame_forget(void)
{
    lam_object_release(lam_blamed.errhandler);
    lam_object_release(lam_blamed.held);
    lam_blamed = (struct lam_blame){0};
}
