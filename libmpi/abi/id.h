/* How the library names a predefined object: by an id, such as LAM_ID_INT or LAM_ID_COMM_WORLD.
 *
 * An id is the object's index in the table of objects, and is the same in every ABI. The generator
 * writes `enum lam_id` with the values of the standard ABI's handles, so those need no conversion.
 * The library is compiled without MPI_INT and the other predefined handles, which in some ABIs are
 * addresses. It has only the null handles, for the program's variables and arrays. */
#pragma once

#include "api/ids.h"

/* Ids are below this, and the indices of all other objects are not. */
enum { LAM_FIRST_INDEX = 4096 };
