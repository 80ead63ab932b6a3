/* What the generated functions use. */
#ifndef LAM_FORTRAN_ENTRIES_H
#define LAM_FORTRAN_ENTRIES_H

#include "libmpifort/arrays.h"
#include "libmpifort/attributes.h"
#include "libmpifort/callbacks.h"
#include "libmpifort/sentinels.h"
#include "libmpifort/text.h"

#endif
