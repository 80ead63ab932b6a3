/* The external32 representation: big-endian, unpadded, and with the sizes that the standard lists.
 * The items of a buffer take count * type->external_size bytes in it. */
#pragma once

#include "libmpi/datatype/buffer.h"

/* Fails with MPI_ERR_CONVERSION at a value that its narrower external form cannot hold. */
int lam_external_encode(struct lam_buffer data, void *to);

void lam_external_decode(const void *from, struct lam_buffer room);
