/* Showing the buffers of a collective to observers. The boundary cannot, since which of them matter
 * to a rank is known only once calls.c has checked them. */
#pragma once

#include "libmpi/coll/collective.h"
#include "libmpi/datatype/shown.h"

typedef void lam_buffer_visitor(const struct lam_shown_buffer *shown, void *context);

/* Visits the memory that a call of the program's may touch, perhaps block by block. An operand that
 * a reduction ignores comes too, with a null address, if its datatype may be one for MPI_BOTTOM. */
void lam_coll_visit_buffers(const struct lam_collective *call, lam_buffer_visitor *visit,
                            void *context);

/* Announces the buffers of a call, unless the library has made it for itself. */
void lam_coll_show_buffers(const struct lam_collective *call);
