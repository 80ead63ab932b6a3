/* The shared file pointer, which counts etypes. It is a window on rank 0's memory, so it needs no
 * file beside the user's, and no lock. */
#pragma once

#include "libmpi/io/file.h"

/* These two are collective. The pointer starts where rank 0's own does. */
int lam_shared_pointer_create(struct lam_file *file);
int lam_shared_pointer_destroy(struct lam_file *file);

/* Adds to the pointer, and gives its value before. */
int lam_shared_pointer_advance(struct lam_file *file, int64_t etypes, int64_t *before);

/* The same for all ranks together, as if they did it one after the other. */
int lam_shared_pointer_advance_in_order(struct lam_file *file, int64_t etypes, int64_t *before);

/* Collective. Gives every rank the value that all earlier accesses have left. */
int lam_shared_pointer_read_together(struct lam_file *file, int64_t *value);

/* Collective, for ranks that have just met. Adds rank 0's `etypes` to the pointer, and gives every
 * rank its value before. */
int lam_shared_pointer_advance_together(struct lam_file *file, int64_t etypes, int64_t *before);
