/* What an image needs of the files that it does not hold: their checksums, and copies of some. */
#pragma once

#include "liblam/image/save/survey.h"

/* Syncs each file that the process may have written, so that every node sees its length. */
int lam_copies_sync_outputs(struct lam_survey *survey);

/* Fills in the files' checksums, and makes the copies that are missing. */
int lam_copies_make(struct lam_survey *survey);
