/* Descriptors that pass from one process to another. */
#pragma once

#include <stddef.h>

/* The descriptors above standard error that a child would inherit, in rising order. The caller
 * frees the array. */
int *lam_descriptors_inheritable(size_t *count);
