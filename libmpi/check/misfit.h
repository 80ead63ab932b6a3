/* Comparing the basic types of a buffer's datatype with the C or Fortran types of its storage.
 *
 * Two types fit if they have one size, and both or neither are floating-point. A complex number
 * counts as two reals. Datatypes of one byte fit anything, and so does storage that is raw. */
#pragma once

#include "libmpi/check/storage.h"
#include "libmpi/datatype/buffer.h"

struct lam_misfit {
    const struct lam_type *element; /* NULL if there is no misfit. */
    char path[128];                 /* What it lies on, such as "cell.mass". */
    const char *type_name;          /* Of that. */
    bool is_shifted;                /* The types fit, but start at different bytes. */
};

/* Looks at a sample of the elements that lie in the storage. Returns whether one does not fit. */
bool lam_misfit_find(struct lam_buffer buffer, const struct lam_storage *storage,
                     struct lam_misfit *misfit);
