/* The rules for a derived type's size and bounds. */
#pragma once

#include "libmpi/datatype/type.h"

/* Other MPIs depart from the standard's formula for the bounds, and their programs' data would move
 * if they got it. So each ABI names its rule in libmpi/abi/table.mk, which gives LAM_ABI_BOUNDS. */
enum lam_bounds_rule {
    LAM_BOUNDS_PAD_TYPE_MAP,
    LAM_BOUNDS_PAD_STRUCTS,
    LAM_BOUNDS_PAD_EACH_BLOCK,
};

/* Works out the sizes and bounds of a new type from its shape. It fails if one of them does not fit
 * in 64 bits, or if the tree is too deep. */
int lam_type_measure(struct lam_type *type);
