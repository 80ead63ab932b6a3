/* Copies the commands, under a name that is the checksum of the programs among them. */
#include "tools/mpirun/kept_commands.h"

#include "liblam/image/image.h"
#include "liblam/util/checksum.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/prefix.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER_START "commands-"

enum { PIECE_BYTES = 64 << 10 };

static struct installed_file {
    const char *name; /* Under the prefix. */
    bool is_program;  /* Any other file may be missing. */
    int descriptor;
} files[] = {
    {"bin/mpirun", true, -1},           {"bin/lamd", true, -1},
    {"bin/lamcheckpoint", true, -1},    {LAM_IMAGE_RESTORER, true, -1},
    {"etc/lam-params.conf", false, -1},
};

void lam_commands_open(void)
{
    for (struct installed_file *file = files; file < files + LAM_LENGTH(files); file++) {
        struct lam_error ignored;
        char *path = file->descriptor < 0 ? lam_prefix_path(file->name, &ignored) : NULL;
        if (path)
            file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
        free(path);
    }
}

static const char *own_name(void)
{
    static char name[32];
    if (*name)
        return name;
    uint64_t checksum = 0;
    for (const struct installed_file *file = files; file < files + LAM_LENGTH(files); file++) {
        char piece[PIECE_BYTES];
        ssize_t count;
        for (off_t at = 0;
             file->is_program && (count = pread(file->descriptor, piece, sizeof piece, at)) > 0;
             at += count)
            checksum = XXH64(piece, (size_t)count, checksum);
    }
    snprintf(name, sizeof name, FOLDER_START "%016" PRIx64, checksum);
    return name;
}

static int copy_bytes(int from, int to)
{
    char piece[PIECE_BYTES];
    ssize_t count;
    for (off_t at = 0; (count = pread(from, piece, sizeof piece, at)) > 0; at += count)
        if (lam_write_all(to, piece, (size_t)count) < 0)
            return -1;
    return count < 0 ? -1 : fsync(to);
}

static int copy(const struct installed_file *file, const char *folder, struct lam_error *error)
{
    if (file->descriptor < 0)
        return file->is_program ? lam_error_set(error, "the installation lacks %s", file->name) : 0;
    char *path = lam_path_join(folder, file->name);
    int rc = lam_path_make_parents(path, error), to = -1;
    if (rc == 0)
        to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file->is_program ? 0700 : 0600);
    if (rc == 0 && (to < 0 || copy_bytes(file->descriptor, to) < 0))
        rc = lam_error_errno(error, "cannot write %s", path);
    if (to >= 0)
        close(to);
    free(path);
    return rc;
}

static int copy_all(const char *folder, struct lam_error *error)
{
    char *unfinished = lam_format("%s.partial", folder);
    lam_path_remove(unfinished);
    /* A restart runs what is in here, so nobody else may change it, whatever the umask. */
    int rc = mkdir(unfinished, 0700) < 0 ? lam_error_errno(error, "cannot make %s", unfinished) : 0;
    for (size_t i = 0; i < LAM_LENGTH(files) && rc == 0; i++)
        rc = copy(&files[i], unfinished, error);
    if (rc == 0 && rename(unfinished, folder) < 0)
        rc = lam_error_errno(error, "cannot make %s", folder);
    lam_path_remove(unfinished);
    free(unfinished);
    return rc;
}

int lam_commands_keep(const char *store, char **name, struct lam_error *error)
{
    free(*name);
    *name = lam_text_copy(own_name());
    char *folder = lam_path_join(store, *name);
    int rc = lam_path_is_directory(folder) ? 0 : copy_all(folder, error);
    free(folder);
    return rc;
}

int lam_commands_hand_over(const char *store, const char *name, char **argv,
                           struct lam_error *error)
{
    lam_commands_open();
    if (strcmp(name, own_name()) == 0)
        return 0;
    char *folder = lam_path_join(store, name), *mpirun = lam_path_join(folder, "bin/mpirun");
    if (lam_commands_are_kept()) {
        lam_error_set(error, "the commands in %s have been changed", folder);
    } else {
        if (access(mpirun, X_OK) == 0)
            lam_command_say("another build of Lamina saved this job, so the commands in %s "
                            "resume it",
                            folder);
        execv(mpirun, argv);
        lam_error_errno(error, "another build of Lamina saved it, and %s cannot be run", mpirun);
    }
    free(mpirun);
    free(folder);
    return -1;
}

bool lam_commands_are_kept(void)
{
    struct lam_error ignored;
    char *prefix = lam_prefix(&ignored);
    bool kept = prefix && lam_text_after(basename(prefix), FOLDER_START);
    free(prefix);
    return kept;
}
