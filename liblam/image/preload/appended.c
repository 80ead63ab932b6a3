/* Stands in front of the C library's ways to open a file. A file counts as appended to once the
 * process has opened it for writing again, and has found it longer than the time before. */
#undef _FORTIFY_SOURCE /* It would define open() itself. */
#undef _FILE_OFFSET_BITS

#include "liblam/image/appended.h"

#include "liblam/image/journal.h"
#include "liblam/util/checksum.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED struct lam_appended lam_appended;

enum { SLOTS = 1 << 14, SLOTS_TRIED = 16, NOTED = -1 };

/* Found by the checksum of a path. Files that were opened only once make way for others. */
static struct slot {
    _Atomic uint64_t key;
    _Atomic off_t bytes; /* When it was last opened, or NOTED. */
} slots[SLOTS];

static char texts[1 << 20];
static atomic_size_t text_bytes, path_count;

static void add_path(const char *path, size_t length)
{
    size_t index = path_count++, offset = atomic_fetch_add(&text_bytes, length + 1);
    if (index < LAM_MOST_APPENDED && offset + length < sizeof texts)
        lam_appended.paths[index] = memcpy(texts + offset, path, length);
}

/* Returns whether the file was known before. */
static bool note_size(const char *path, size_t length, off_t bytes)
{
    static atomic_uint turn;
    uint64_t key = XXH64(path, length, 0) | 1;
    struct slot *spare = NULL;
    for (unsigned i = 0, first = turn++; i < SLOTS_TRIED; i++) {
        struct slot *slot = &slots[(key / 2 + (first + i) % SLOTS_TRIED) % SLOTS];
        off_t before = slot->bytes;
        if (slot->key == key) {
            if (before != NOTED &&
                atomic_compare_exchange_strong(&slot->bytes, &before,
                                               bytes > before ? NOTED : bytes) &&
                bytes > before)
                add_path(path, length);
            return before == NOTED;
        }
        if (!slot->key || (!spare && before != NOTED))
            spare = slot;
    }
    if (spare) {
        spare->bytes = bytes;
        spare->key = key;
    }
    return false;
}

static bool sum_up(int descriptor, off_t bytes, uint64_t *checksum)
{
    char piece[1024];
    XXH64_state_t sum;
    XXH64_reset(&sum, 0);
    for (off_t done = 0, count; done < bytes; done += count) {
        if ((count = pread(descriptor, piece, sizeof piece, done)) <= 0)
            return false;
        XXH64_update(&sum, piece, (size_t)(count < bytes - done ? count : bytes - done));
    }
    *checksum = XXH64_digest(&sum);
    return true;
}

/* The program may write anywhere in a file that it has opened without O_APPEND, as Fortran does to
 * append. So a restart must be able to tell that it has not. */
static void add_entry(int descriptor, int flags, const char *path, const struct stat *status)
{
    uint64_t checksum = LAM_JOURNAL_NO_CHECKSUM;
    if (!(flags & O_APPEND) && (status->st_size > LAM_JOURNAL_MOST_CHECKED_BYTES ||
                                !sum_up(descriptor, status->st_size, &checksum)))
        return;
    char entry[PATH_MAX + LAM_JOURNAL_NAME_BYTES];
    snprintf(entry, sizeof entry, "%s/" LAM_JOURNAL_ENTRY, lam_appended.journal, 0L,
             (uintmax_t)status->st_ino, (uintmax_t)status->st_size, (uintmax_t)checksum,
             (uintmax_t)XXH64(path, strlen(path), 0));
    /* The program's open() must not fail because of checkpoints. */
    if (symlink(path, entry) < 0)
        return;
}

/* Returns the descriptor. */
static int note(int descriptor, int flags)
{
    if (descriptor < 0 || (flags & O_ACCMODE) == O_RDONLY || lam_appended.is_paused)
        return descriptor;
    int saved_errno = errno;
    char link[32], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    struct stat status;
    ssize_t length;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
        (length = readlink(link, path, sizeof path - 1)) > 0) {
        path[length] = '\0';
        if (!note_size(path, (size_t)length, status.st_size) && *lam_appended.journal &&
            !(flags & O_TRUNC))
            add_entry(descriptor, flags, path, &status);
    }
    errno = saved_errno;
    return descriptor;
}

/* On a 64-bit system, the functions whose names end in 64 are the same as those without. */
static int (*next_open)(const char *path, int flags, ...);
static int (*next_openat)(int directory, const char *path, int flags, ...);
static FILE *(*next_fopen)(const char *path, const char *mode);

/* Another library's constructor may open a file before this has run. */
__attribute__((constructor)) static void find_next(void)
{
    if (next_fopen)
        return;
    next_open = dlsym(RTLD_NEXT, "open64");
    next_openat = dlsym(RTLD_NEXT, "openat64");
    next_fopen = dlsym(RTLD_NEXT, "fopen64");
}

static mode_t mode_of(int flags, va_list rest)
{
    return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

EXPORTED int open(const char *file, int oflag, ...)
{
    va_list rest;
    va_start(rest, oflag);
    mode_t mode = mode_of(oflag, rest);
    va_end(rest);
    find_next();
    return note(next_open(file, oflag, mode), oflag);
}

EXPORTED int openat(int fd, const char *file, int oflag, ...)
{
    va_list rest;
    va_start(rest, oflag);
    mode_t mode = mode_of(oflag, rest);
    va_end(rest);
    find_next();
    return note(next_openat(fd, file, oflag, mode), oflag);
}

EXPORTED FILE *fopen(const char *filename, const char *modes)
{
    find_next();
    FILE *stream = next_fopen(filename, modes);
    if (stream && (modes[0] != 'r' || strchr(modes, '+')))
        note(fileno(stream), O_WRONLY | (modes[0] == 'a'   ? O_APPEND
                                         : modes[0] == 'w' ? O_TRUNC
                                                           : 0));
    return stream;
}

EXPORTED int open64(const char *file, int oflag, ...) __attribute__((alias("open")));
EXPORTED int openat64(int fd, const char *file, int oflag, ...) __attribute__((alias("openat")));
EXPORTED FILE *fopen64(const char *filename, const char *modes) __attribute__((alias("fopen")));
