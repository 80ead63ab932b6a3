/* Descriptors that pass from one process to another, or that a program closes on us. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* The descriptors above standard error that a child would inherit, in rising order. The caller
 * frees the array. */
int *lam_descriptors_inheritable(size_t *count);

/* Closes all that a child would inherit. */
void lam_descriptors_close_inheritable(void);

/* Appends advice if errno suggests that the program has closed a descriptor of ours. */
void lam_descriptors_explain(struct lam_error *error);

/* A descriptor with which a process is started, and which file, pipe, socket or terminal it is. */
struct lam_given_descriptor {
    int32_t number;
    bool is_jobs_file; /* If not, it leads to whoever has started the job. */
    uint64_t device, inode;
};

enum { LAM_MOST_GIVEN = 64 };

static inline bool lam_descriptor_is(const struct lam_given_descriptor *given,
                                     const struct stat *status)
{
    return given->inode == status->st_ino && given->device == status->st_dev;
}

/* Adds `descriptor` to the list, as `number`, if it is such a thing and the list has room. */
void lam_descriptors_give(struct lam_given_descriptor list[LAM_MOST_GIVEN], size_t *count,
                          int descriptor, int number);
