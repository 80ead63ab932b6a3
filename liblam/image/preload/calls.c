/* Stands in front of each function of the C library that creates, overwrites or removes a file.
 * The library calls its own functions directly, so each needs its place here. */
#undef _FORTIFY_SOURCE /* It would define open() itself. */
#undef _FILE_OFFSET_BITS

#include "liblam/image/preload/passage.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */

#define EXPORTED __attribute__((visibility("default")))

/* On a 64-bit system, the functions whose names end in 64 are the same as those without. */
#define ALSO(other, name) \
    EXPORTED extern __typeof__(name) other __attribute__((alias(#name), copy(name)))
#if !__has_attribute(copy)
#define copy(name)
#endif

/* Finds the function that one stands in front of. That takes the dynamic loader's lock, so it is
 * done at the start. But another library's constructor may come first. */
#define DEFINE_NEXT(name)                                      \
    static __typeof__(name) *next_##name;                      \
    __attribute__((constructor)) static void find_##name(void) \
    {                                                          \
        if (!next_##name)                                      \
            next_##name = dlsym(RTLD_NEXT, #name);             \
    }

/* Declares the passage of a call, which ends as the call returns. */
#define PASSAGE(passage)                                                  \
    struct lam_passage passage __attribute__((cleanup(lam_passage_end))); \
    passage.journal = NULL

/* Defines a function that does something with `passage`, and then makes the real call. */
#define BEFORE(type, name, parameters, arguments, action) \
    DEFINE_NEXT(name)                                     \
    EXPORTED type name parameters                         \
    {                                                     \
        find_##name();                                    \
        PASSAGE(passage);                                 \
        action;                                           \
        return next_##name arguments;                     \
    }

/* One that fills in a template of a name. `is_made` tests its `result`. */
#define TEMPORARY(type, name, parameters, arguments, is_made)                                      \
    DEFINE_NEXT(name)                                                                              \
    EXPORTED type name parameters                                                                  \
    {                                                                                              \
        find_##name();                                                                             \
        PASSAGE(passage);                                                                          \
        lam_passage_begin(&passage);                                                               \
        type result = next_##name arguments;                                                       \
        if (is_made)                                                                               \
            lam_passage_note(&passage, AT_FDCWD, path, LAM_CHANGE_HAS_CREATED | LAM_CHANGE_FILLS); \
        return result;                                                                             \
    }

static void change(struct lam_passage *passage, int directory, const char *path, unsigned changes)
{
    lam_passage_begin(passage);
    lam_passage_note(passage, directory, path, changes);
}

/* ---- Opening */

static bool is_pipe_or_device(int directory, const char *path)
{
    int saved_errno = errno;
    struct stat status;
    bool is = fstatat(directory, path, &status, 0) == 0 && !S_ISREG(status.st_mode);
    errno = saved_errno;
    return is;
}

static void opening(struct lam_passage *passage, int directory, const char *path, int flags)
{
    bool writes = (flags & O_ACCMODE) != O_RDONLY;
    unsigned changes = flags & O_CREAT ? LAM_CHANGE_CREATES | LAM_CHANGE_FILLS : 0;
    if (!changes || !(flags & O_EXCL))
        changes |= (flags & O_NOFOLLOW ? 0 : LAM_CHANGE_FOLLOWS) |
                   (flags & O_TRUNC    ? LAM_CHANGE_TRUNCATES
                    : !writes          ? 0
                    : flags & O_APPEND ? LAM_CHANGE_APPENDS
                                       : LAM_CHANGE_UPDATES);
    /* Opening a pipe may take for ever, so that stays outside the gate. */
    if ((changes & ~LAM_CHANGE_FOLLOWS) && !(flags & O_PATH) && !is_pipe_or_device(directory, path))
        change(passage, directory, path, changes);
}

static int flags_of(const char *mode)
{
    size_t length = strcspn(mode, ",");
    int flags = memchr(mode, 'x', length) ? O_EXCL : 0;
    if (mode[0] == 'r')
        return memchr(mode, '+', length) ? O_RDWR : O_RDONLY;
    return flags | O_WRONLY | O_CREAT | (mode[0] == 'a' ? O_APPEND : O_TRUNC);
}

static const char *path_of(char path[static 48], int descriptor)
{
    snprintf(path, 48, "/proc/thread-self/fd/%d", descriptor);
    return path;
}

static mode_t mode_of(int flags, va_list rest)
{
    return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

#define OPEN_WITH_MODE(directory)       \
    va_list rest;                       \
    va_start(rest, flags);              \
    mode_t mode = mode_of(flags, rest); \
    va_end(rest);                       \
    opening(&passage, directory, path, flags)

int __open_2(const char *path, int flags);
int __openat_2(int directory, const char *path, int flags);

BEFORE(int, open, (const char *path, int flags, ...), (path, flags, mode), OPEN_WITH_MODE(AT_FDCWD))
BEFORE(int, openat, (int directory, const char *path, int flags, ...),
       (directory, path, flags, mode), OPEN_WITH_MODE(directory))
BEFORE(int, __open_2, (const char *path, int flags), (path, flags),
       opening(&passage, AT_FDCWD, path, flags))
BEFORE(int, __openat_2, (int directory, const char *path, int flags), (directory, path, flags),
       opening(&passage, directory, path, flags))
BEFORE(int, creat, (const char *path, mode_t mode), (path, mode),
       opening(&passage, AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC))
BEFORE(FILE *, fopen, (const char *path, const char *mode), (path, mode),
       opening(&passage, AT_FDCWD, path, flags_of(mode)))
BEFORE(FILE *, freopen, (const char *path, const char *mode, FILE *stream), (path, mode, stream),
       opening(&passage, AT_FDCWD, path ? path : path_of((char[48]){0}, fileno(stream)),
               flags_of(mode)))
ALSO(open64, open);
ALSO(openat64, openat);
ALSO(__open64_2, __open_2);
ALSO(__openat64_2, __openat_2);
ALSO(creat64, creat);
ALSO(fopen64, fopen);
ALSO(freopen64, freopen);

/* ---- Lengths and modes */

/* Fortran sets the length of a file that it has written to what it is already. */
static void shortening(struct lam_passage *passage, int descriptor, off_t length)
{
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0 &&
        length < status.st_size)
        change(passage, AT_FDCWD, path_of((char[48]){0}, descriptor),
               LAM_CHANGE_FOLLOWS | LAM_CHANGE_TRUNCATES);
}

BEFORE(int, truncate, (const char *path, off_t length), (path, length),
       change(&passage, AT_FDCWD, path, LAM_CHANGE_FOLLOWS | LAM_CHANGE_TRUNCATES))
BEFORE(int, ftruncate, (int descriptor, off_t length), (descriptor, length),
       shortening(&passage, descriptor, length))
BEFORE(int, chmod, (const char *path, mode_t mode), (path, mode),
       change(&passage, AT_FDCWD, path, LAM_CHANGE_FOLLOWS | LAM_CHANGE_APPENDS))
BEFORE(int, fchmodat, (int directory, const char *path, mode_t mode, int flags),
       (directory, path, mode, flags),
       change(&passage, directory, path, LAM_CHANGE_FOLLOWS | LAM_CHANGE_APPENDS))
ALSO(truncate64, truncate);
ALSO(ftruncate64, ftruncate);

/* ---- Going back in an output, as to the count of frames in its header */

static void seeking(struct lam_passage *passage, int descriptor, off_t offset, int whence)
{
    if (descriptor < 0 || descriptor >= LAM_WATCHED_DESCRIPTORS ||
        !lam_gate.lengths_at_cut[descriptor] || (whence != SEEK_SET && offset >= 0))
        return;
    /* The present offset of such a file is its end. */
    struct stat status;
    if (fstat(descriptor, &status) < 0 || !S_ISREG(status.st_mode) ||
        offset + (whence == SEEK_SET ? 0 : status.st_size) >= lam_gate.lengths_at_cut[descriptor])
        return;
    lam_passage_begin(passage);
    /* The number may have passed to another file. */
    if ((fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
        lam_passage_note(passage, AT_FDCWD, path_of((char[48]){0}, descriptor),
                         LAM_CHANGE_FOLLOWS | LAM_CHANGE_UPDATES);
    lam_gate.lengths_at_cut[descriptor] = 0;
    /* The call itself may wait for the stream's lock, whose holder may be at the gate. */
    lam_passage_end(passage);
    passage->journal = NULL;
}

static int descriptor_of(FILE *stream)
{
    int saved_errno = errno, descriptor = fileno_unlocked(stream);
    errno = saved_errno;
    return descriptor;
}

BEFORE(off_t, lseek, (int descriptor, off_t offset, int whence), (descriptor, offset, whence),
       seeking(&passage, descriptor, offset, whence))
BEFORE(ssize_t, pwrite, (int descriptor, const void *bytes, size_t count, off_t offset),
       (descriptor, bytes, count, offset), seeking(&passage, descriptor, offset, SEEK_SET))
BEFORE(int, fseek, (FILE * stream, long offset, int whence), (stream, offset, whence),
       seeking(&passage, descriptor_of(stream), offset, whence))
BEFORE(int, fsetpos, (FILE * stream, const fpos_t *place), (stream, place),
       seeking(&passage, descriptor_of(stream), place->__pos, SEEK_SET))
ALSO(lseek64, lseek);
ALSO(pwrite64, pwrite);
ALSO(fseeko, fseek);
ALSO(fseeko64, fseek);
EXPORTED int fsetpos64(FILE *stream, const fpos64_t *place)
{
    return fsetpos(stream, (const fpos_t *)place);
}

EXPORTED void rewind(FILE *stream)
{
    fseek(stream, 0, SEEK_SET);
    clearerr(stream);
}

/* ---- New names */

/* The contents can be changed under their new name, so they are kept as for a rename. */
static void linking(struct lam_passage *passage, int from_directory, const char *from,
                    int to_directory, const char *to, int flags)
{
    change(passage, to_directory, to, LAM_CHANGE_CREATES);
    lam_passage_note(passage, from_directory, from,
                     LAM_CHANGE_REMOVES | LAM_CHANGE_MOVES |
                         (flags & AT_SYMLINK_FOLLOW ? LAM_CHANGE_FOLLOWS : 0));
}

BEFORE(int, mkdir, (const char *path, mode_t mode), (path, mode),
       change(&passage, AT_FDCWD, path, LAM_CHANGE_CREATES))
BEFORE(int, mkdirat, (int directory, const char *path, mode_t mode), (directory, path, mode),
       change(&passage, directory, path, LAM_CHANGE_CREATES))
BEFORE(int, mkfifo, (const char *path, mode_t mode), (path, mode),
       change(&passage, AT_FDCWD, path, LAM_CHANGE_CREATES))
BEFORE(int, mkfifoat, (int directory, const char *path, mode_t mode), (directory, path, mode),
       change(&passage, directory, path, LAM_CHANGE_CREATES))
BEFORE(int, symlink, (const char *target, const char *path), (target, path),
       change(&passage, AT_FDCWD, path, LAM_CHANGE_CREATES))
BEFORE(int, symlinkat, (const char *target, int directory, const char *path),
       (target, directory, path), change(&passage, directory, path, LAM_CHANGE_CREATES))
BEFORE(int, link, (const char *from, const char *to), (from, to),
       linking(&passage, AT_FDCWD, from, AT_FDCWD, to, 0))
BEFORE(int, linkat,
       (int from_directory, const char *from, int to_directory, const char *to, int flags),
       (from_directory, from, to_directory, to, flags),
       linking(&passage, from_directory, from, to_directory, to, flags))

TEMPORARY(int, mkstemp, (char *path), (path), result >= 0)
TEMPORARY(int, mkostemp, (char *path, int flags), (path, flags), result >= 0)
TEMPORARY(int, mkstemps, (char *path, int suffix), (path, suffix), result >= 0)
TEMPORARY(int, mkostemps, (char *path, int suffix, int flags), (path, suffix, flags), result >= 0)
TEMPORARY(char *, mkdtemp, (char *path), (path), result)
ALSO(mkstemp64, mkstemp);
ALSO(mkostemp64, mkostemp);
ALSO(mkstemps64, mkstemps);
ALSO(mkostemps64, mkostemps);

/* ---- Removing and renaming */

static void renaming(struct lam_passage *passage, int from_directory, const char *from,
                     int to_directory, const char *to, unsigned flags)
{
    lam_passage_begin(passage);
    /* mv tries this first, and a file that stays must not be linked. */
    int saved_errno = errno;
    bool will_fail = (flags & RENAME_NOREPLACE) &&
                     fstatat(to_directory, to, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0;
    errno = saved_errno;
    bool swaps = flags & RENAME_EXCHANGE;
    if (!will_fail)
        lam_passage_note_rename(passage, from_directory, from, to_directory, to, swaps);
    if (swaps)
        lam_passage_note_rename(passage, to_directory, to, from_directory, from, swaps);
}

BEFORE(int, unlink, (const char *path), (path),
       change(&passage, AT_FDCWD, path, LAM_CHANGE_REMOVES))
BEFORE(int, rmdir, (const char *path), (path), change(&passage, AT_FDCWD, path, LAM_CHANGE_REMOVES))
BEFORE(int, remove, (const char *path), (path),
       change(&passage, AT_FDCWD, path, LAM_CHANGE_REMOVES))
BEFORE(int, unlinkat, (int directory, const char *path, int flags), (directory, path, flags),
       change(&passage, directory, path, LAM_CHANGE_REMOVES))
BEFORE(int, rename, (const char *from, const char *to), (from, to),
       renaming(&passage, AT_FDCWD, from, AT_FDCWD, to, 0))
BEFORE(int, renameat, (int from_directory, const char *from, int to_directory, const char *to),
       (from_directory, from, to_directory, to),
       renaming(&passage, from_directory, from, to_directory, to, 0))
BEFORE(int, renameat2,
       (int from_directory, const char *from, int to_directory, const char *to, unsigned flags),
       (from_directory, from, to_directory, to, flags),
       renaming(&passage, from_directory, from, to_directory, to, flags))

/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
