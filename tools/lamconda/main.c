/* lamconda: makes a conda environment use Lamina's mpirun.
 *
 * The environment's own launchers are set aside, and links take their names. A folder of ours in
 * PATH would not do: conda keeps it there when another environment is activated. The compiler
 * wrappers stay, since the environment's libraries need those of its own MPI. */
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/prefix.h"
#include "liblam/util/system.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "Usage: lamconda [--undo] [PREFIX]\n"
    "Makes mpirun and mpiexec Lamina's in the conda environment in PREFIX, or in the active one.\n"
    "Its own become mpirun.conda and mpiexec.conda.\n";

#define OUR_BIN "libexec/lamina" /* A link, and the only file that knows where Lamina is. */
#define HOOK "etc/conda/activate.d/lamina"

/* Every shell of conda's reads this. An update of a package may have put its launchers back. */
static const char hook_text[] = "# Written by lamconda, and removed by lamconda --undo.\n"
                                "\"$CONDA_PREFIX/" OUR_BIN "/lamconda\" --renew\n";
static const char *const hooks[] = {HOOK ".sh", HOOK ".fish", HOOK ".csh"};

static const struct launcher {
    const char *path, *aside, *target;
} launchers[] = {
    {"bin/mpirun", "bin/mpirun.conda", "../" OUR_BIN "/mpirun"},
    {"bin/mpiexec", "bin/mpiexec.conda", "../" OUR_BIN "/mpiexec"},
};

static const char *environment;
static bool undoing, renewing;

static const struct lam_flag flags[] = {
    {"PREFIX", .text = &environment},
    {"--undo", .help = "give the environment its own launchers back", .on = &undoing},
    {"--renew", .help = "only restore the links, in silence, as each activation does",
     .on = &renewing},
    LAM_HELP_FLAGS,
    {0},
};

static _Noreturn void fail_at(const char *deed, const char *path)
{
    lam_command_fail("cannot %s %s/%s: %s", deed, environment, path, strerror(errno));
}

static void remove_file(const char *path)
{
    if (unlink(path) < 0 && errno != ENOENT)
        fail_at("remove", path);
}

static void make_folders_above(const char *path)
{
    struct lam_error error;
    if (lam_path_make_parents(path, &error) < 0)
        lam_command_fail("in %s: %s", environment, error.text);
}

static void make_link(const char *target, const char *path)
{
    make_folders_above(path);
    if (symlink(target, path) < 0)
        fail_at("make", path);
}

static bool is_ours(const struct launcher *launcher)
{
    char target[PATH_MAX] = "";
    return readlink(launcher->path, target, sizeof target - 1) > 0 &&
           strcmp(target, launcher->target) == 0;
}

static void link_launchers(void)
{
    for (size_t i = 0; i < LAM_LENGTH(launchers); i++) {
        const struct launcher *launcher = &launchers[i];
        if (is_ours(launcher))
            continue;
        remove_file(launcher->aside); /* Its package has been updated or removed. */
        if (rename(launcher->path, launcher->aside) < 0 && errno != ENOENT)
            fail_at("rename", launcher->path);
        make_link(launcher->target, launcher->path);
    }
}

static void set_up(void)
{
    struct lam_error error;
    char *bin = lam_prefix_path("bin", &error);
    if (!bin)
        lam_command_fail("%s", error.text);
    char *their_bin = realpath("bin", NULL);
    if (their_bin && strcmp(bin, their_bin) == 0)
        lam_command_fail("Lamina is installed in %s itself, so there is nothing to do",
                         environment);
    free(their_bin);
    remove_file(OUR_BIN);
    make_link(bin, OUR_BIN);
    free(bin);
    for (size_t i = 0; i < LAM_LENGTH(hooks); i++) {
        make_folders_above(hooks[i]);
        FILE *file = fopen(hooks[i], "w");
        if (!file || fputs(hook_text, file) < 0 || fclose(file) != 0)
            fail_at("write", hooks[i]);
    }
    link_launchers();
    printf("%s now has Lamina's mpirun and mpiexec.\n", environment);
}

static void undo(void)
{
    for (size_t i = 0; i < LAM_LENGTH(hooks); i++)
        remove_file(hooks[i]);
    for (size_t i = 0; i < LAM_LENGTH(launchers); i++) {
        const struct launcher *launcher = &launchers[i];
        if (is_ours(launcher)) {
            remove_file(launcher->path);
            if (rename(launcher->aside, launcher->path) < 0 && errno != ENOENT)
                fail_at("rename", launcher->aside);
        }
        remove_file(launcher->aside);
    }
    remove_file(OUR_BIN);
    printf("%s has its own mpirun and mpiexec again.\n", environment);
}

int main(int argc, char **argv)
{
    (void)argc;
    lam_flags_parse(argv, usage, flags);
    if (!environment && !(environment = lam_getenv("CONDA_PREFIX")))
        lam_command_misuse("no conda environment is active, so name the folder of one");
    int records = chdir(environment) < 0 ? -1 : open("conda-meta", O_RDONLY | O_CLOEXEC);
    if (records < 0)
        lam_command_fail(
            "%s is not the folder of a conda environment. `conda env list` shows those",
            environment);
    /* Many jobs may activate it at once. Not every file system has the lock. */
    flock(records, LOCK_EX);
    if (undoing)
        undo();
    else if (renewing)
        link_launchers();
    else
        set_up();
    return EXIT_SUCCESS;
}
