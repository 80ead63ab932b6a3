/* Descriptors that pass from one process to another, or that a program closes on us. */
#pragma once

#include "liblam/util/error.h"

#include <stddef.h>

/* The descriptors above standard error that a child would inherit, in rising order. The caller
 * frees the array. */
int *lam_descriptors_inheritable(size_t *count);

/* Appends advice if errno suggests that the program has closed a descriptor of ours. */
void lam_descriptors_explain(struct lam_error *error);
