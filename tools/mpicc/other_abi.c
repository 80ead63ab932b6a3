/* Finds another MPI's wrapper in PATH, and runs it. */
#include "tools/mpicc/other_abi.h"

#include "liblam/util/abi.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_another_program(const char *path)
{
    struct stat self, other;
    return access(path, X_OK) == 0 && stat(path, &other) == 0 &&
           stat("/proc/self/exe", &self) == 0 &&
           (self.st_ino != other.st_ino || self.st_dev != other.st_dev);
}

static bool has_library_beside(const char *bin, const struct lam_abi *abi)
{
    bool has = false;
    for (const char *const *soname = abi->sonames; *soname && !has; soname++) {
        char *plain = lam_format("%s/../lib/%s", bin, *soname);
        char *wide = lam_format("%s/../lib64/%s", bin, *soname);
        has = access(plain, F_OK) == 0 || access(wide, F_OK) == 0;
        free(wide);
        free(plain);
    }
    return has;
}

/* Debian puts the MPI's name behind the wrapper's. Elsewhere each MPI has a prefix to itself. */
static char *find_in(const char *bin, const char *wrapper, const struct lam_abi *abi)
{
    char *path = lam_format("%s/%s.%s", bin, wrapper, abi->name);
    if (is_another_program(path))
        return path;
    *strrchr(path, '.') = '\0';
    if (is_another_program(path) && has_library_beside(bin, abi))
        return path;
    free(path);
    return NULL;
}

static char *find(const char *wrapper, const struct lam_abi *abi)
{
    char *search = lam_text_copy(getenv("PATH")), *rest = search, *path = NULL;
    for (const char *bin; !path && (bin = strsep(&rest, ":"));)
        path = find_in(*bin ? bin : ".", wrapper, abi);
    free(search);
    return path;
}

void lam_other_abi_delegate(const char *wrapper, char **argv)
{
    const char *name = lam_getenv(LAM_ENV_WRAPPER_ABI);
    const struct lam_abi *abi = NULL;
    struct lam_error error;
    if (name && lam_abi_find(name, &abi, &error) < 0)
        lam_command_fail(LAM_ENV_WRAPPER_ABI ": %s", error.text);
    if (!abi || abi == LAM_OWN_ABI)
        return;
    argv[0] = find(wrapper, abi);
    if (!argv[0])
        lam_command_fail(LAM_ENV_WRAPPER_ABI
                         " is %s, but PATH has no %s of %s. Install that MPI's "
                         "development package, or load its module behind Lamina",
                         name, wrapper, abi->title);
    /* A build of Lamina that is taken for that MPI must not pass the work back. */
    unsetenv(LAM_ENV_WRAPPER_ABI);
    execv(argv[0], argv);
    lam_command_fail("cannot run %s: %s", argv[0], strerror(errno));
}
