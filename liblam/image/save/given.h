/* The descriptors that the process was given at its start. See `given` in liblam/image/image.h. */
#pragma once

#include "liblam/image/save/survey.h"

/* Comes before a survey of the descriptors. */
void lam_given_begin(void);

/* Returns 1 if the descriptor is one of these and needs no saving, and has then filled in the
 * entry. Returns 0 if it is to be saved like any other, and -1 if it cannot be. */
int lam_given_classify(struct lam_survey *survey, struct lam_image_open *entry,
                       const struct stat *status);

/* In the restored process, puts the restorer's descriptors in their place. Returns a list of those
 * that are lost. */
const char *lam_given_replace(const struct lam_image_handover *handover);

/* A list of the files whose offset may have mattered to other processes that inherited them. */
const char *lam_given_parted(void);
