/* The outputs that are not open just now. See liblam/image/appended.h. */
#pragma once

#include "liblam/image/save/survey.h"

/* Looks for the preloaded library. It takes the dynamic loader's lock. */
void lam_closed_init(void);

/* Adds them to the survey, after all that is open. */
int lam_closed_survey(struct lam_survey *survey);

/* Says whether the files that are opened from now on are ours, and not the program's. */
void lam_closed_pause(bool is_paused);
