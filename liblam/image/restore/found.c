/* Finds each of the image's files, and checks that it is as the process knew it. */
#include "liblam/image/plain.h"
#include "liblam/image/restore/restore.h"
#include "liblam/image/sums.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_intact(int descriptor, const struct lam_image_file *file, const char *notes)
{
    struct stat status;
    if (fstat(descriptor, &status) < 0 || !S_ISREG(status.st_mode) ||
        (uint64_t)status.st_size < file->bytes)
        return false;
    if (!(file->flags & LAM_FILE_HAS_CHECKSUM))
        return (uint64_t)status.st_size == file->bytes &&
               (uint64_t)lam_ns_of(status.st_mtim) == file->modified_ns;
    uint64_t checksum;
    return lam_sum_of(descriptor, file->bytes, notes, &checksum) == 0 && checksum == file->checksum;
}

bool lam_found_is_intact(const struct lam_restore *restore, int descriptor,
                         const struct lam_image_file *file)
{
    return is_intact(descriptor, file,
                     file->flags & LAM_FILE_CHANGES_UNSEEN ? NULL : restore->image.copies);
}

int lam_found_open_copy(struct lam_restore *restore, const struct lam_image_file *file)
{
    const char *original = restore->image.texts + file->path;
    /* The copy of an output is checked again as it is put back. */
    const char *notes = file->kind == LAM_FILE_OUTPUT ? restore->image.copies : NULL;
    char *copy = lam_description_copy(&restore->image, file);
    int descriptor = open(copy, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) {
        lam_error_errno(&restore->error, "%s has changed, and its copy %s cannot be read", original,
                        copy);
    } else if (!is_intact(descriptor, file, notes)) {
        close(descriptor);
        descriptor = lam_error_set(&restore->error, "%s has changed, and its copy %s is damaged",
                                   original, copy);
    }
    free(copy);
    return descriptor;
}

/* The original is better than the copy: debuggers know its name, and its pages are shared. */
static int find_input(struct lam_restore *restore, const struct lam_image_file *file,
                      struct lam_found_file *found)
{
    const char *path = restore->image.texts + file->path;
    found->descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (found->descriptor < 0 && !(file->flags & LAM_FILE_HAS_COPY))
        return lam_error_errno(&restore->error, "cannot open %s, which it was reading", path);
    if (lam_found_is_intact(restore, found->descriptor, file))
        return 0;
    if (!(file->flags & LAM_FILE_HAS_COPY))
        return lam_error_set(&restore->error, "%s, which it was reading, has changed", path);
    close(found->descriptor);
    return found->descriptor = lam_found_open_copy(restore, file);
}

static int find_output(struct lam_restore *restore, const struct lam_image_file *file,
                       struct lam_found_file *found)
{
    const char *path = restore->image.texts + file->path;
    found->descriptor = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (found->descriptor < 0 && errno == ENOENT &&
        (!file->bytes || (file->flags & LAM_FILE_HAS_COPY)))
        found->descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, file->mode & 0777);
    if (found->descriptor < 0)
        return lam_error_errno(&restore->error, "cannot open %s, which it was writing", path);
    if (lam_found_is_intact(restore, found->descriptor, file))
        return 0;
    /* Another process may have been writing the file in place, and have made a copy. */
    int copy = lam_found_open_copy(restore, file);
    found->needs_its_copy = true;
    if (copy >= 0)
        return close(copy);
    if (file->flags & LAM_FILE_HAS_COPY)
        return -1;
    return lam_error_set(&restore->error,
                         "the first %ju bytes of %s, which it was writing, have changed",
                         (uintmax_t)file->bytes, path);
}

/* A scratch file goes back to its file system, if that is here. Anything else goes into memory. */
static int make_unnamed(struct lam_restore *restore, const struct lam_image_file *file,
                        struct lam_found_file *found)
{
    const char *path = restore->image.texts + file->path;
    char *directory = lam_text_copy(path);
    if (S_ISREG(file->mode) && !lam_text_after(path, "/memfd:"))
        found->descriptor = open(dirname(directory), O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
    free(directory);
    if (found->descriptor < 0)
        found->descriptor = memfd_create("restored", MFD_CLOEXEC);
    if (found->descriptor < 0 || ftruncate(found->descriptor, (off_t)file->bytes) < 0)
        return lam_error_errno(&restore->error, "cannot make %s again", path);
    return 0;
}

static int make_pipe(struct lam_restore *restore, const struct lam_image_file *file,
                     struct lam_found_file *found)
{
    int ends[2];
    if (pipe2(ends, O_NONBLOCK | O_CLOEXEC) < 0 ||
        fcntl(ends[1], F_SETPIPE_SZ, (int)file->bytes) < 0)
        return lam_error_errno(&restore->error, "cannot make a pipe of %ju bytes",
                               (uintmax_t)file->bytes);
    found->reading_end = ends[0];
    found->descriptor = ends[1];
    return 0;
}

int lam_found_open(struct lam_restore *restore)
{
    static int (*const finders[])(struct lam_restore *, const struct lam_image_file *,
                                  struct lam_found_file *) = {
        [LAM_FILE_INPUT] = find_input,
        [LAM_FILE_OUTPUT] = find_output,
        [LAM_FILE_UNNAMED] = make_unnamed,
        [LAM_FILE_PIPE] = make_pipe,
    };
    const struct lam_description *image = &restore->image;
    restore->files = lam_allocate(image->header->file_count, sizeof *restore->files);
    for (uint64_t i = 0; i < image->header->file_count; i++) {
        const struct lam_image_file *file = &image->files[i];
        restore->files[i] = (struct lam_found_file){.descriptor = -1, .reading_end = -1};
        if (file->kind < LAM_LENGTH(finders) &&
            finders[file->kind](restore, file, &restore->files[i]) < 0)
            return -1;
    }
    const char *directory = image->texts + image->process->directory;
    if (chdir(directory) < 0)
        return lam_error_errno(&restore->error, "cannot enter %s, its working directory",
                               directory);
    return 0;
}
