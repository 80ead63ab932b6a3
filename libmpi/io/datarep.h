/* Data representations: how the types of memory are stored in a file. */
#pragma once

#include "libmpi/datatype/buffer.h"

struct lam_datarep;

/* NULL if there is none of that name. */
const struct lam_datarep *lam_datarep_find(const char *name);

const char *lam_datarep_name(const struct lam_datarep *datarep);

/* Whether a file holds the very bytes of memory, so that nothing needs converting. */
bool lam_datarep_is_native(const struct lam_datarep *datarep);

/* Gives a type, with a hold, whose size, bounds and pieces are those of `type` in the file. */
int lam_datarep_layout(const struct lam_datarep *datarep, struct lam_type *type,
                       struct lam_type **in_file);

/* Converts between a buffer and its packed form in the file. */
int lam_datarep_encode(const struct lam_datarep *datarep, struct lam_buffer data, void *packed);
int lam_datarep_decode(const struct lam_datarep *datarep, void *packed, struct lam_buffer room);
