/* Tells a temporary from the other arrays whose bounds start at 0. */
#include "libmpifort/f08/temporary.h"

#include <dlfcn.h>
#include <stdint.h>
#include <unwind.h>

/* The program or library that holds this code or static variable, or NULL. */
static void *file_of(const void *address)
{
    Dl_info place;
    return dladdr(address, &place) ? place.dli_fbase : NULL;
}

/* The stack frame of the procedure that has called this library. If that has no unwind tables, it
 * is taken to reach to the top of the stack: a refusal is better than a loss. */
struct caller_frame {
    void *library;
    uintptr_t low, high;
};

/* A context's CFA is its procedure's stack pointer, so the next one's is the top of that frame. */
static _Unwind_Reason_Code find_frame(struct _Unwind_Context *context, void *subject)
{
    struct caller_frame *frame = subject;
    if (frame->low) {
        frame->high = _Unwind_GetCFA(context);
        return _URC_END_OF_STACK;
    }
    if (file_of((void *)_Unwind_GetIP(context)) != frame->library)
        frame->low = _Unwind_GetCFA(context);
    return _URC_NO_REASON;
}

bool lam_fortran_is_temporary(const void *descriptor, const struct lam_fortran_layout *layout)
{
    if (file_of(layout->base))
        return false;
    /* A caller that only hands on an argument of assumed rank hands on its own caller's descriptor.
     * That array lasts until it returns, and it may wait for the request before then. */
    struct caller_frame caller = {.library = file_of(&"a constant of this library"),
                                  .high = UINTPTR_MAX};
    _Unwind_Backtrace(find_frame, &caller);
    return (uintptr_t)descriptor >= caller.low && (uintptr_t)descriptor < caller.high;
}
