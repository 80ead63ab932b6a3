/* Writes the image that a survey describes. */
#pragma once

#include "liblam/image/save/survey.h"

/* On failure no image is left. */
int lam_image_write(struct lam_survey *survey, struct lam_stored_seal *seal);
