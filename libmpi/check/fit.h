/* Checks that buffers fit their counts and their datatypes. */
#pragma once

#include "libmpi/datatype/shown.h"
#include "libmpi/observer/observer.h"

extern struct lam_observer lam_fit_checker;

/* Reports a buffer of the current call that is too small, or is of another type. */
void lam_check_fit(const struct lam_shown_buffer *shown);
