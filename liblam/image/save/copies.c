/* Checksums files, and keeps one copy of each for all images. */
#include "liblam/image/save/copies.h"

#include "liblam/image/plain.h"
#include "liblam/image/save/gate.h"
#include "liblam/image/sums.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* An input that is larger, and not mapped, is known by its size and its time alone. */
enum { MOST_CHECKED_INPUT_BYTES = 64 << 20 };

static bool is_whole(const char *copy, const struct lam_image_file *file)
{
    struct stat status;
    int cause = errno;
    bool whole = stat(copy, &status) == 0 && (uint64_t)status.st_size == file->bytes;
    errno = cause;
    return whole;
}

static int fill(int partial, const struct lam_image_file *file, int original)
{
    uint64_t checksum;
    if (lam_plain_pass(original, 0, file->bytes, partial, &checksum) < 0)
        return -1;
    errno = ETXTBSY;
    return checksum == file->checksum ? fsync(partial) : -1;
}

/* One process writes while the others wait. Where locks keep to one machine several may write, but
 * they all put the same bytes in the same places. What a failure leaves is pruned later. */
static int make_copy(const char *directory, const struct lam_image_file *file, int original)
{
    char copy[PATH_MAX + 64], partial[sizeof copy + 16];
    snprintf(copy, sizeof copy, "%s/" LAM_IMAGE_COPY_NAME, directory, (uintmax_t)file->checksum,
             (uintmax_t)file->bytes);
    snprintf(partial, sizeof partial, "%s.partial", copy);
    if (is_whole(copy, file))
        return 0;
    int descriptor = open(partial, O_WRONLY | O_CREAT | O_CLOEXEC, 0700);
    if (descriptor < 0)
        return -1;
    flock(descriptor, LOCK_EX);
    if (!is_whole(copy, file) && fill(descriptor, file, original) == 0 && !is_whole(copy, file))
        rename(partial, copy);
    int rc = is_whole(copy, file) ? 0 : -1;
    if (rc == 0)
        unlink(partial);
    close(descriptor);
    return rc;
}

static int keep(struct lam_survey *survey, struct lam_image_file *file, const char *directory)
{
    const char *path = survey->texts + file->path;
    int rc = 0, descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) < 0)
        return lam_plain_errno(survey->error, "cannot read %s", path);
    /* On a network file system, only opening a file brings these up to date. */
    file->bytes = (uint64_t)status.st_size;
    file->modified_ns = (uint64_t)lam_ns_of(status.st_mtim);
    bool needs_copy = file->flags & LAM_FILE_HAS_COPY;
    if (needs_copy || file->kind == LAM_FILE_OUTPUT || file->bytes <= MOST_CHECKED_INPUT_BYTES)
        file->flags |= LAM_FILE_HAS_CHECKSUM;
    if ((file->flags & LAM_FILE_HAS_CHECKSUM) &&
        lam_sum_of(descriptor, file->bytes,
                   file->flags & LAM_FILE_CHANGES_UNSEEN ? NULL : directory, &file->checksum) < 0)
        rc = lam_plain_errno(survey->error, "cannot read %s", path);
    else if (needs_copy && make_copy(directory, file, descriptor) < 0)
        rc = lam_plain_errno(survey->error, "cannot copy %s into %s", path, directory);
    else if (file->kind == LAM_FILE_OUTPUT)
        lam_journal_note_open(lam_gate_journal(), path, file->bytes, file->checksum);
    close(descriptor);
    return rc;
}

int lam_copies_make(struct lam_survey *survey)
{
    const char *image = survey->request->path, *copies = survey->request->copies;
    const char *slash = strrchr(image, '/');
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%.*s%s",
             slash && copies[0] != '/' ? (int)(slash + 1 - image) : 0, image, copies);
    if (mkdir(directory, 0700) < 0 && errno != EEXIST)
        return lam_plain_errno(survey->error, "cannot make %s", directory);
    for (uint64_t i = 0; i < survey->header.file_count; i++) {
        struct lam_image_file *file = &survey->files[i];
        if ((file->kind == LAM_FILE_INPUT || file->kind == LAM_FILE_OUTPUT) &&
            keep(survey, file, directory) < 0)
            return -1;
    }
    if (!lam_plain_sync_directory(directory))
        return lam_plain_errno(survey->error, "cannot sync %s", directory);
    return lam_survey_text(survey, copies, strlen(copies), &survey->process.copies);
}

int lam_copies_sync_outputs(struct lam_survey *survey)
{
    struct lam_proc list;
    lam_proc_open(&list, "/proc/self/fd");
    int rc = 0;
    for (int number; rc == 0 && (number = lam_proc_entry(&list)) >= 0;) {
        struct stat status;
        if (fstat(number, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0 &&
            (fcntl(number, F_GETFL) & O_ACCMODE) != O_RDONLY && fdatasync(number) < 0 &&
            errno != EINVAL)
            rc = lam_plain_errno(survey->error, "cannot sync the file of descriptor %d", number);
    }
    lam_proc_close(&list);
    return rc < 0 ? -1 : lam_gate_sync_files(survey->error);
}
