/* The start of a restored process. The restorer has brought back its memory and its descriptors,
 * and this, the image's own code, does the rest. */
#pragma once

#include "liblam/image/format.h"

#include <ucontext.h>

/* Where the thread that saved the process goes on. */
extern ucontext_t lam_arrival_context;

/* What the restorer has passed, or NULL if the process is the original. */
extern const struct lam_image_arrival *lam_arrival;

/* The image's entry. It makes the threads again, and sends one to lam_arrival_context. */
_Noreturn void lam_arrival_enter(const struct lam_image_arrival *arrival);

/* That one then calls this, which leaves the others stopped as they were. On failure it exits as
 * the restorer would. */
void lam_arrival_finish(void);
