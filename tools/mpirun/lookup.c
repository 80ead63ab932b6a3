/* Finding programs on this machine. */
#include "tools/mpirun/lookup.h"

#include "liblam/util/path.h"
#include "liblam/util/system.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool lam_lookup_is_text(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return false;
    if (!S_ISREG(status.st_mode))
        return S_ISFIFO(status.st_mode); /* A look into a pipe would use it up. */
    char start[SELFMAG + 1];
    return lam_file_read(path, start, sizeof start) >= 0 && strcmp(start, ELFMAG) != 0 &&
           strncmp(start, "#!", 2) != 0;
}

static char *file_in(const char *directory, const char *name)
{
    char *path = lam_path_join(directory, name);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        return path;
    free(path);
    return NULL;
}

char *lam_lookup_program(const char *name, const char *directory)
{
    char *found = strchr(name, '/') ? NULL : lam_path_search(name, getenv("PATH"), NULL);
    if (!found)
        found = file_in(directory, name);
    return found ? found : file_in(NULL, name);
}
