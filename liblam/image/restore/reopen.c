/* Gives the process its descriptors again, under their numbers. */
#include "liblam/image/plain.h"
#include "liblam/image/references.h"
#include "liblam/image/restore/restore.h"
#include "liblam/util/array.h"
#include "liblam/util/descriptors.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* linux/timerfd.h has it, but clashes with the C library's headers. */
#define SET_TICKS _IOW('T', 0, uint64_t)

/* A program may have raised its own limit. */
static void raise_limit(int resource, uint64_t wanted)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = LAM_MIN(LAM_MAX(limit.rlim_cur, wanted), limit.rlim_max);
    setrlimit(resource, &limit);
}

static int copy_aside(int descriptor)
{
    return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

/* Puts /dev/null on a number that is free. */
static int reserve(int number)
{
    if (fcntl(number, F_GETFD) >= 0)
        return 0;
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0 || null == number)
        return null;
    int rc = dup3(null, number, O_CLOEXEC);
    close(null);
    return rc;
}

/* Moves one of ours off a number that the image needs. */
static int vacate(const struct lam_description *image, int *descriptor)
{
    int number = *descriptor;
    if (!lam_references_find_open(image, (uint64_t)number))
        return fcntl(number, F_SETFD, FD_CLOEXEC);
    if ((*descriptor = copy_aside(number)) < 0)
        return -1;
    close(number);
    return reserve(number);
}

/* Once all the image's numbers are taken, whatever we open lands out of their way. */
int lam_reopen_make_room(struct lam_restore *restore)
{
    struct lam_description *image = &restore->image;
    raise_limit(RLIMIT_STACK, image->process->stack_limit);
    raise_limit(RLIMIT_NOFILE, image->process->descriptor_limit);
    int rc = 0, *inherited = lam_descriptors_inheritable(&restore->inherited_count);
    for (uint64_t i = 0; rc >= 0 && i < image->header->descriptor_count; i++)
        rc = reserve((int)image->descriptors[i].number);
    restore->inherited = lam_allocate(restore->inherited_count, sizeof *restore->inherited);
    for (size_t i = 0; rc >= 0 && i < restore->inherited_count; i++) {
        restore->inherited[i] = (struct lam_image_descriptor){inherited[i], inherited[i]};
        rc = vacate(image, &restore->inherited[i].now);
    }
    free(inherited);
    if (rc >= 0 && image->descriptor <= STDERR_FILENO) {
        int stream = image->descriptor;
        rc = image->descriptor = copy_aside(stream);
        close(stream);
    }
    if (rc >= 0)
        rc = vacate(image, &image->descriptor);
    for (int i = 0; rc >= 0 && i < 3; i++)
        rc = reserve(i) < 0 ? -1 : (restore->streams[i] = copy_aside(i));
    if (rc < 0)
        return lam_error_errno(&restore->error, "cannot have its descriptors' numbers");
    restore->error_descriptor = restore->streams[STDERR_FILENO];
    return 0;
}

static int open_file(struct lam_restore *restore, const struct lam_image_open *entry)
{
    const struct lam_image_file *file = &restore->image.files[entry->source];
    const char *path = restore->image.texts + file->path;
    /* The very file that has been checked, with an offset and flags of its own. */
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", restore->files[entry->source].descriptor);
    int flags =
        (int)entry->flags & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_SYNC | O_NOATIME | O_PATH);
    if (file->kind == LAM_FILE_INPUT || file->kind == LAM_FILE_OUTPUT)
        flags |= (int)entry->flags & O_DIRECT;
    int descriptor = open(file->kind == LAM_FILE_OTHER ? path : link, flags);
    if (descriptor < 0 ||
        (entry->values[0] && lseek(descriptor, (off_t)entry->values[0], SEEK_SET) < 0))
        return lam_error_errno(&restore->error, "cannot open %s", path);
    return descriptor;
}

static int make_eventfd(const uint64_t *values, int flags)
{
    int descriptor = eventfd(0, flags | (values[1] ? EFD_SEMAPHORE : 0));
    return descriptor < 0 || eventfd_write(descriptor, values[0]) < 0 ? -1 : descriptor;
}

static int make_timerfd(const uint64_t *values, int flags)
{
    /* One that repeats shows no time left while it has ticks that nobody has read. */
    uint64_t left_ns = values[1] || !values[3] ? values[1] : values[2];
    struct itimerspec left = {.it_value = lam_timespec_of((int64_t)left_ns),
                              .it_interval = lam_timespec_of((int64_t)values[2])};
    int descriptor = timerfd_create((int)values[0], flags);
    if (descriptor < 0 || timerfd_settime(descriptor, 0, &left, NULL) < 0 ||
        (values[3] && ioctl(descriptor, SET_TICKS, &values[3]) < 0))
        return -1;
    return descriptor;
}

/* Returns a new descriptor, under any number. */
static int make(struct lam_restore *restore, const struct lam_image_open *entry)
{
    int flags = (int)entry->flags & O_NONBLOCK;
    switch (entry->kind) {
    case LAM_DESCRIPTOR_STREAM:
        return dup(restore->streams[entry->source]);
    case LAM_DESCRIPTOR_DUPLICATE:
        return dup((int)entry->source);
    case LAM_DESCRIPTOR_EVENTFD:
        return make_eventfd(entry->values, flags);
    case LAM_DESCRIPTOR_TIMERFD:
        return make_timerfd(entry->values, flags);
    case LAM_DESCRIPTOR_SIGNALFD:
        return (int)syscall(SYS_signalfd4, -1, entry->values, sizeof(uint64_t), flags);
    case LAM_DESCRIPTOR_EPOLL:
        return epoll_create1(0);
    default:
        return open("/dev/null", O_RDWR);
    }
}

static int reopen(struct lam_restore *restore, const struct lam_image_open *entry)
{
    bool is_file = entry->kind == LAM_DESCRIPTOR_FILE;
    int descriptor = is_file ? open_file(restore, entry) : make(restore, entry);
    if (is_file && descriptor < 0)
        return -1;
    if (descriptor < 0 || dup3(descriptor, (int)entry->number, (int)entry->flags & O_CLOEXEC) < 0)
        return lam_error_errno(&restore->error, "cannot make descriptor %d again",
                               (int)entry->number);
    return close(descriptor);
}

struct flock lam_reopen_lock_of(const struct lam_image_detail *detail)
{
    return (struct flock){.l_type = detail->values[0] ? F_WRLCK : F_RDLCK,
                          .l_whence = SEEK_SET,
                          .l_start = (off_t)detail->values[1],
                          .l_len = (off_t)detail->values[2]};
}

static int add_detail(struct lam_restore *restore, const struct lam_image_detail *detail)
{
    int descriptor = (int)detail->descriptor;
    if (detail->kind == LAM_DETAIL_WATCH) {
        struct epoll_event event = {(uint32_t)detail->values[1], {.u64 = detail->values[2]}};
        /* What is now /dev/null cannot be watched. */
        if (epoll_ctl(descriptor, EPOLL_CTL_ADD, (int)detail->values[0], &event) < 0 &&
            errno != EPERM)
            return lam_error_errno(&restore->error, "epoll %d cannot watch descriptor %d",
                                   descriptor, (int)detail->values[0]);
        return 0;
    }
    struct flock lock = lam_reopen_lock_of(detail);
    if ((detail->kind == LAM_DETAIL_FLOCK
             ? flock(descriptor, LOCK_NB | (detail->values[0] ? LOCK_EX : LOCK_SH))
             : fcntl(descriptor, detail->kind == LAM_DETAIL_OFD_LOCK ? F_OFD_SETLK : F_SETLK,
                     &lock)) == 0)
        return 0;
    const struct lam_description *image = &restore->image;
    const struct lam_image_open *entry = lam_references_find_open(image, detail->descriptor);
    if (entry->kind != LAM_DESCRIPTOR_FILE)
        return lam_error_errno(&restore->error, "cannot lock descriptor %d again", descriptor);
    return lam_error_errno(&restore->error, "cannot lock %s again",
                           image->texts + image->files[entry->source].path);
}

int lam_reopen_descriptors(struct lam_restore *restore)
{
    const struct lam_description *image = &restore->image;
    for (uint64_t i = 0; i < image->header->descriptor_count; i++)
        if (reopen(restore, &image->descriptors[i]) < 0)
            return -1;
    for (uint64_t i = 0; i < image->header->detail_count; i++)
        if (add_detail(restore, &image->details[i]) < 0)
            return -1;
    close(restore->streams[STDIN_FILENO]);
    close(restore->streams[STDOUT_FILENO]);
    for (int stream = 0; stream < 3; stream++)
        if (!lam_references_find_open(image, (uint64_t)stream))
            close(stream);
    return 0;
}
