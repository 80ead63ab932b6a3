/* The frames of this thread's stack. A search takes about a microsecond for each frame. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct lam_live_frame {
    uintptr_t resumes_at; /* The return address of the call that its function is in. */
    uintptr_t returns_to; /* Its function's own. */
    uintptr_t low, high;  /* Its memory. `high` is DWARF's canonical frame address. */
    uintptr_t frame_pointer;
};

/* Whether the address is anywhere in this thread's stack, in use or not. */
bool lam_stack_holds(uintptr_t address);

/* Offers the frames to `accept`, from the innermost on. Returns whether it has accepted one. */
bool lam_stack_search(bool (*accept)(const struct lam_live_frame *frame, void *context),
                      void *context);
