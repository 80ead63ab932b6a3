/* MPI_INFO_ENV and MPI_Info_create_env: how this process was started. */
#include "api/info.h"
#include "liblam/util/system.h"
#include "libmpi/engine/engine.h"
#include "libmpi/error/errhandler.h"

#include <argz.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

static struct lam_info environment;

void lam_info_prepare(void)
{
    lam_object_predefine(&environment.object, &lam_info_object_ops, LAM_ID_INFO_ENV);
}

/* `words` holds strings one after another, each with its NUL. */
static void describe_command(struct lam_info *info, char *words, size_t bytes)
{
    if (bytes == 0)
        return;
    lam_info_store(info, "command", words);
    size_t first = strlen(words) + 1;
    if (first >= bytes)
        return;
    argz_stringify(words + first, bytes - first, ' ');
    lam_info_store(info, "argv", words + first);
}

static void describe_own_command(struct lam_info *info)
{
    char words[PATH_MAX + MPI_MAX_INFO_VAL];
    long bytes = lam_file_read("/proc/self/cmdline", words, sizeof words);
    describe_command(info, words, (size_t)LAM_MAX(bytes, 0));
}

static void describe_place(struct lam_info *info)
{
    struct utsname system;
    uname(&system);
    lam_info_store(info, "host", system.nodename);
    lam_info_store(info, "arch", system.machine);
    lam_info_store(info, "mpi_initial_errhandler", lam_errhandler_initial_name());
    char directory[PATH_MAX];
    if (getcwd(directory, sizeof directory))
        lam_info_store(info, "wdir", directory);
}

void lam_info_describe_world(const char *thread_level)
{
    describe_own_command(&environment);
    describe_place(&environment);
    lam_info_store_number(&environment, "maxprocs", lam_self->size);
    lam_info_store(&environment, "thread_level", thread_level);
}

/* The answer must be the same before MPI_Init as after, so it leaves out what that learns. */
int lam_info_create_env(int argc, char **argv, struct lam_info **result)
{
    struct lam_info *info = *result = lam_info_copy(NULL);
    if (argc > 0 && argv) {
        char *words = NULL;
        size_t bytes = 0;
        for (int i = 0; i < argc && argv[i]; i++)
            argz_add(&words, &bytes, argv[i]);
        describe_command(info, words, bytes);
        free(words);
    } else {
        describe_own_command(info);
    }
    describe_place(info);
    return MPI_SUCCESS;
}
