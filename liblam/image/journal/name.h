/* The one name under which the journal knows a file, however a program spells it. */
#pragma once

#include "liblam/image/journal/journal.h"

struct lam_file_name {
    bool is_local;       /* On a disk that other hosts do not see. */
    dev_t device;        /* Its directory's. */
    char path[PATH_MAX]; /* Absolute, and through no symbolic link. */
};

/* Returns 1 if there is such a name, and 0 if a call with this path will fail or changes no file of
 * the job's. Fails with errno set. */
int lam_file_name_find(struct lam_file_name *name, const struct lam_journal *journal, int directory,
                       const char *path, bool follows);
