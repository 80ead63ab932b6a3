/* Takes the files that the process was writing back to how they were, and keeps what that removes.
 * Several restorers may have the same file, so they take turns, and the first does the work. */
#include "liblam/image/journal/journal.h"
#include "liblam/image/plain.h"
#include "liblam/image/restore/restore.h"
#include "liblam/image/tails.h"
#include "liblam/protocol/checkpoint.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static void say(const char *text)
{
    dprintf(STDERR_FILENO, "%s\n", text);
}

int lam_rewind_local_files(struct lam_restore *restore)
{
    const char *store = getenv(LAM_ENV_CHECKPOINTS);
    return store ? lam_journal_undo_local(store, say, &restore->error) : 0;
}

static int put_back(struct lam_restore *restore, const char *directory,
                    const struct lam_image_file *file, int descriptor)
{
    int copy = lam_found_open_copy(restore, file);
    if (copy < 0)
        return -1;
    const char *path = restore->image.texts + file->path;
    uint64_t checksum;
    int rc = lam_plain_pass(copy, 0, file->bytes, descriptor, &checksum);
    if (rc < 0)
        lam_error_errno(&restore->error, "cannot write %s", path);
    else if (checksum != file->checksum)
        rc = lam_error_set(&restore->error, "the copy of %s is damaged", path);
    else
        dprintf(restore->error_descriptor,
                "%s is back as it was at the checkpoint. Any later contents are in %s\n", path,
                directory);
    close(copy);
    return rc;
}

static int rewind_file(struct lam_restore *restore, const char *directory, uint64_t index)
{
    const struct lam_image_file *file = &restore->image.files[index];
    const char *path = restore->image.texts + file->path;
    int descriptor = restore->files[index].descriptor;
    /* A network file system looks at the file afresh when it is opened. */
    close(open(path, O_RDONLY | O_CLOEXEC));
    bool has_changed =
        restore->files[index].needs_its_copy && !lam_found_is_intact(restore, descriptor, file);
    if (lam_tail_keep(directory, path, descriptor, has_changed ? 0 : file->bytes) < 0)
        return lam_error_errno(&restore->error, "cannot keep the end of %s in %s", path, directory);
    if (has_changed && put_back(restore, directory, file, descriptor) < 0)
        return -1;
    if (ftruncate(descriptor, (off_t)file->bytes) < 0 || fdatasync(descriptor) < 0)
        return lam_error_errno(&restore->error, "cannot cut %s back", path);
    return 0;
}

static bool needs_rewinding(const struct lam_restore *restore, uint64_t index)
{
    const struct lam_image_file *file = &restore->image.files[index];
    const struct lam_found_file *found = &restore->files[index];
    return file->kind == LAM_FILE_OUTPUT && found->descriptor >= 0 &&
           (found->needs_its_copy ||
            (uint64_t)lseek(found->descriptor, 0, SEEK_END) != file->bytes);
}

static int take_turn(struct lam_restore *restore, const char *directory)
{
    mkdir(directory, 0700);
    char *name = lam_format("%s/.lock", directory);
    int lock = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    free(name);
    if (lock < 0)
        return lam_error_errno(&restore->error, "cannot write in %s", directory);
    flock(lock, LOCK_EX);
    return lock;
}

int lam_rewind_outputs(struct lam_restore *restore)
{
    char *copies = realpath(restore->image.copies, NULL);
    if (!copies)
        copies = lam_text_copy(restore->image.copies);
    char *directory = lam_format("%s/" LAM_IMAGE_TAILS, dirname(copies));
    int rc = 0, lock = -1;
    for (uint64_t i = 0; rc == 0 && i < restore->image.header->file_count; i++) {
        if (!needs_rewinding(restore, i))
            continue;
        if (lock < 0)
            lock = take_turn(restore, directory);
        rc = lock < 0 ? -1 : rewind_file(restore, directory, i);
    }
    if (lock >= 0)
        close(lock);
    free(directory);
    free(copies);
    return rc;
}
