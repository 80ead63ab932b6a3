/* Composes paths, and finds and removes the files that they name. */
#include "liblam/util/path.h"

#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *lam_path_join(const char *directory, const char *path)
{
    bool stays = path[0] == '/' || !directory || !*directory;
    return stays ? lam_text_copy(path) : lam_format("%s/%s", directory, path);
}

char *lam_path_absolute(const char *path)
{
    char here[PATH_MAX];
    return lam_path_join(getcwd(here, sizeof here), path);
}

char *lam_path_search(const char *name, const char *search, const char *directory)
{
    char *entries = lam_text_copy(search), *found = NULL;
    for (char *rest = entries; rest && !found;) {
        char *relative = lam_path_join(strsep(&rest, ":"), name);
        char *path = lam_path_join(directory, relative);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            found = path;
        else
            free(path);
        free(relative);
    }
    free(entries);
    return found;
}

bool lam_path_is_directory(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return false;
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode) && access(path, X_OK) == 0;
}

static _Thread_local bool removed_any;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    removed_any |= remove(path) == 0;
    return 0;
}

void lam_path_remove(const char *path)
{
    if (unlink(path) == 0)
        return;
    /* A process that is about to die may add a file while the directory is being emptied. */
    for (removed_any = true; rmdir(path) < 0 && removed_any;) {
        removed_any = false;
        nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    }
}

int lam_path_make_parents(const char *path, struct lam_error *error)
{
    char *parent = lam_text_copy(path);
    int rc = 0;
    for (char *slash = parent; rc == 0 && *slash && (slash = strchr(slash + 1, '/'));
         *slash = '/') {
        *slash = '\0';
        if (access(parent, F_OK) < 0 && mkdir(parent, 0777) < 0 && errno != EEXIST)
            rc = lam_error_errno(error, "cannot make the directory %s", parent);
    }
    free(parent);
    return rc;
}
