/* Finds the installation from the file that this code was loaded from. */
#include "liblam/util/prefix.h"

#include "liblam/util/abi.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int find_own_file(char path[PATH_MAX], struct lam_error *error)
{
    static const char anchor;
    Dl_info symbol;
    struct link_map *object;
    if (dladdr1(&anchor, &symbol, (void **)&object, RTLD_DL_LINKMAP) && object->l_name[0]) {
        if (!realpath(object->l_name, path))
            return lam_error_errno(error, "cannot find the installation of %s", object->l_name);
        return 0;
    }
    /* Unlike realpath(), this still works when an upgrade has replaced the running file. */
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
    if (length < 0)
        return lam_error_errno(error, "cannot find the installation through /proc/self/exe");
    path[length] = '\0';
    return 0;
}

/* The libraries of such an ABI lie one folder deeper than the rest. */
static bool is_of_other_abi(const char *folder)
{
    LAM_ABIS_EACH(abi)
        if (abi != LAM_OWN_ABI && strcmp(strrchr(folder, '/'), strrchr(abi->folder, '/')) == 0)
            return true;
    return false;
}

char *lam_prefix(struct lam_error *error)
{
    char path[PATH_MAX];
    if (find_own_file(path, error) < 0)
        return NULL;
    char *folder = dirname(path);
    if (is_of_other_abi(folder))
        folder = dirname(folder);
    return lam_text_copy(dirname(folder));
}

char *lam_prefix_path(const char *relative, struct lam_error *error)
{
    char *prefix = lam_prefix(error);
    if (!prefix)
        return NULL;
    char *path = lam_format("%s/%s", prefix, relative);
    free(prefix);
    return path;
}

bool lam_prefix_is_library(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    LAM_ABIS_EACH(abi)
        if (lam_text_starts_any(name, abi->sonames))
            return true;
    return lam_text_after(name, "libarmci");
}
