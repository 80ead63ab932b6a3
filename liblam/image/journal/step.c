/* Moves, copies and cuts files. Nothing is removed until it is safely on the shelf. */
#include "liblam/image/journal/step.h"

#include "liblam/image/plain.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int copy(const char *from, uint64_t offset, uint64_t bytes, const char *to)
{
    uint64_t unused;
    int source = bytes ? open(from, O_RDONLY | O_CLOEXEC) : -1;
    int sink = bytes && source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    int rc =
        sink < 0 || lam_plain_pass(source, offset, bytes, sink, &unused) < 0 ? -1 : fsync(sink);
    if (source >= 0)
        close(source);
    if (sink >= 0)
        close(sink);
    return rc;
}

static int copy_link(const char *from, const char *to)
{
    char target[PATH_MAX] = "";
    return readlink(from, target, sizeof target - 1) < 0 ? -1 : symlink(target, to);
}

/* Keeps the bytes from `offset` on. Returns 1 if it has moved the file, which it may if it `moves`.
 */
static int shelve(const struct lam_undo_step *step, const char *shelf, uint64_t offset, bool moves)
{
    char *kept = offset ? lam_format("%s%s.from-%ju", shelf, step->path, (uintmax_t)offset)
                        : lam_format("%s%s", shelf, step->path);
    struct lam_error ignored;
    struct stat status;
    int rc = lstat(step->path, &status) < 0 ? -1 : lam_path_make_parents(kept, &ignored);
    if (rc == 0 && moves && rename(step->path, kept) == 0)
        rc = 1;
    else if (rc == 0 && S_ISLNK(status.st_mode))
        rc = copy_link(step->path, kept);
    else if (rc == 0 && (uint64_t)status.st_size > offset)
        rc = copy(step->path, offset, (uint64_t)status.st_size - offset, kept);
    if (rc == 0)
        lam_plain_sync_directory(dirname(kept));
    free(kept);
    return rc;
}

int lam_undo_step_clear(const struct lam_undo_step *step, const char *shelf)
{
    if (step->kind == LAM_UNDO_NONE || !step->now.st_mode)
        return 0;
    if (S_ISDIR(step->now.st_mode))
        return rmdir(step->path);
    if (step->kind == LAM_UNDO_REPLACE) {
        int rc = step->moves_back ? 0 : shelve(step, shelf, 0, true);
        return rc == 0 ? unlink(step->path) : LAM_MIN(rc, 0);
    }
    uint64_t length = step->kind == LAM_UNDO_CUT_BACK ? step->then.bytes : 0;
    struct stat status;
    if (stat(step->path, &status) < 0 || shelve(step, shelf, length, false) < 0)
        return -1;
    /* The job may have made it read-only, and another of its names may have cut it already. */
    chmod(step->path, step->then.mode | S_IWUSR);
    return truncate(step->path, LAM_MIN(status.st_size, (off_t)length));
}

static int fill_file(const struct lam_undo_step *step)
{
    if (step->kind != LAM_UNDO_CUT_BACK &&
        !(step->relinks && link(step->source, step->path) == 0) &&
        copy(step->source, 0, step->then.bytes, step->path) < 0)
        return -1;
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     lam_timespec_of((int64_t)step->then.modified_ns)};
    utimensat(AT_FDCWD, step->path, times, 0);
    return 0;
}

static int make(const struct lam_undo_step *step)
{
    struct lam_error ignored;
    if (lam_path_make_parents(step->path, &ignored) < 0)
        return -1;
    switch (step->then.mode & S_IFMT) {
    case S_IFDIR:
        return mkdir(step->path, 0700);
    case S_IFLNK:
        return symlink(step->target, step->path);
    case S_IFIFO:
        return mkfifo(step->path, 0600);
    default:
        return fill_file(step);
    }
}

int lam_undo_step_fill(const struct lam_undo_step *step)
{
    bool is_made = step->kind != LAM_UNDO_NONE;
    if (!step->then.mode)
        return 0;
    if (is_made && make(step) < 0)
        return -1;
    if (!S_ISLNK(step->then.mode) && (is_made || step->now.st_mode != step->then.mode))
        chmod(step->path, step->then.mode & ALLPERMS);
    return 0;
}
