/* Walks this thread's stack. */
#include "libmpi/check/stack.h"

#include "liblam/protocol/variables.h"
#include "libmpi/observer/unwinder.h"

#include <pthread.h>

bool lam_stack_holds(uintptr_t address)
{
    static _Thread_local void *start;
    static _Thread_local size_t bytes;
    pthread_attr_t attributes;
    if (!start && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &start, &bytes);
        pthread_attr_destroy(&attributes);
    }
    return address - (uintptr_t)start < bytes;
}

struct stack_search {
    const struct lam_unwinder *unwinder;
    bool (*accept)(const struct lam_live_frame *frame, void *context);
    void *context;
    struct lam_live_frame frame; /* The latest, whose end only the next one tells. */
    bool found;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *state, void *argument)
{
    struct stack_search *search = argument;
    struct lam_live_frame *frame = &search->frame;
    frame->high = search->unwinder->stack_pointer(state);
    frame->returns_to = search->unwinder->address(state);
    search->found = frame->low && search->accept(frame, search->context);
    if (search->found || !frame->returns_to)
        return _URC_END_OF_STACK;
    frame->resumes_at = frame->returns_to;
    frame->low = frame->high;
    frame->frame_pointer =
        LAM_FRAME_POINTER < 0 ? 0 : search->unwinder->read_register(state, LAM_FRAME_POINTER);
    return _URC_NO_REASON;
}

bool lam_stack_search(bool (*accept)(const struct lam_live_frame *frame, void *context),
                      void *context)
{
    struct stack_search search = {lam_unwinder(), accept, .context = context};
    if (search.unwinder->walk)
        search.unwinder->walk(visit, &search);
    return search.found;
}
