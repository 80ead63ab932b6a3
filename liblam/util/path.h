/* Paths, and the files that they name. Each path that is returned is the caller's to free. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>

/* `path` as seen from `directory`. It stays as it is if it is absolute, or if the directory is NULL
 * or empty. */
char *lam_path_join(const char *directory, const char *path);

/* `path` as seen from the current directory. */
char *lam_path_absolute(const char *path);

/* The first executable file called `name` in the directories of `search`, which is a value of PATH
 * and may be NULL; or NULL. Relative ones are seen from `directory`, as by lam_path_join(). */
char *lam_path_search(const char *name, const char *search, const char *directory);

/* Whether it is a directory that we may enter. If not, errno says why. */
bool lam_path_is_directory(const char *path);

/* Makes the directories that lead to the path's last slash, where they are missing. */
int lam_path_make_parents(const char *path, struct lam_error *error);

/* Removes a file, or a directory with all in it. */
void lam_path_remove(const char *path);
