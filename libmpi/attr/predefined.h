/* The attributes that the library gives objects: those of the job, for which every communicator
 * answers, and those of a window. Their values last as long as the object. */
#pragma once

#include "libmpi/core/object.h"

/* The value of one of the job's, or NULL if `key` is not among them. */
int *lam_job_attribute(int key);

/* Whether `key` is one that the object has. If so, stores its value. */
bool lam_predefined_attribute(struct lam_object *owner, int key, void **value);
