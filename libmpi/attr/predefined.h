/* The attributes that describe the job. Every communicator answers for them. */
#ifndef LAM_PREDEFINED_ATTRIBUTES_H
#define LAM_PREDEFINED_ATTRIBUTES_H

#include <stdbool.h>

/* Whether `key` is one of them. If so, stores the address of its value, which lasts. */
bool lam_predefined_attribute(int key, int **value);

#endif
