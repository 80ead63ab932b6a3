/* Goes through the pages of a region that an image must hold. */
#pragma once

#include "liblam/image/save/survey.h"

typedef int lam_page_visitor(struct lam_survey *survey, const struct lam_image_region *region,
                             uint64_t address);

/* Stops when `visit` fails. */
int lam_pages_visit(struct lam_survey *survey, uint64_t region_index, lam_page_visitor *visit);
