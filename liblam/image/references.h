/* The offsets, indices and numbers by which the parts of a description refer to each other. */
#pragma once

#include "liblam/image/description.h"

/* Fails if one leads nowhere. A checksum shows only that the image is as its writer left it. */
int lam_references_check(const struct lam_description *image, struct lam_error *error);

/* The descriptor with this number, or NULL. */
const struct lam_image_open *lam_references_find_open(const struct lam_description *image,
                                                      uint64_t number);
