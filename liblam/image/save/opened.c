/* Surveys the process's descriptors, from /proc/self/fd and /proc/self/fdinfo. */
#include "liblam/image/plain.h"
#include "liblam/image/save/gate.h"
#include "liblam/image/save/given.h"
#include "liblam/image/save/survey.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/timerfd.h>
#include <unistd.h>

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

static bool is_harmless_device(const char *path)
{
    return lam_text_is_one_of(path, "/dev/null /dev/zero /dev/full /dev/random /dev/urandom");
}

/* Duplicates share their flags. kcmp() would tell too, but containers forbid it. */
static bool is_duplicate(int number, int other)
{
    int flags = fcntl(number, F_GETFL);
    if (fcntl(other, F_GETFL) != flags || fcntl(number, F_SETFL, flags ^ O_NONBLOCK) < 0)
        return false;
    bool has_followed = fcntl(other, F_GETFL) != flags;
    fcntl(number, F_SETFL, flags);
    return has_followed;
}

static bool find_original(const struct lam_survey *survey, struct lam_image_open *entry)
{
    for (const struct lam_image_open *earlier = survey->descriptors; earlier < entry; earlier++)
        if (earlier->kind == entry->kind && earlier->source == entry->source &&
            is_duplicate((int)entry->number, (int)earlier->number)) {
            entry->kind = LAM_DESCRIPTOR_DUPLICATE;
            entry->source = earlier->number;
            return true;
        }
    return false;
}

static int add_detail(struct lam_survey *survey, struct lam_image_detail detail)
{
    if (lam_survey_has_room(survey, survey->header.detail_count, LAM_MOST_DESCRIPTORS,
                            "locks and epoll watches") < 0)
        return -1;
    survey->details[survey->header.detail_count++] = detail;
    return 0;
}

/* "lock:   1: POSIX  ADVISORY  WRITE 812 fe:00:4711 100 EOF" */
static int add_lock(struct lam_survey *survey, uint64_t number, const char *line)
{
    char kind[16], access[16], last[24];
    uintmax_t taker, first;
    if (sscanf(line, "lock: %*s %15s %*s %15s %ju %*s %ju %23s", kind, access, &taker, &first,
               last) != 5 ||
        !lam_text_is_one_of(kind, "FLOCK POSIX OFDLCK"))
        return lam_error_set(survey->error, "descriptor %ju holds a lease", (uintmax_t)number);
    /* As with `flock FILE mpirun`. It is for whoever starts the restart to take it again. */
    if (kind[0] == 'F' && taker != (uintmax_t)getpid())
        return 0;
    uint64_t bytes = strcmp(last, "EOF") == 0 ? 0 : strtoull(last, NULL, 10) + 1 - first;
    return add_detail(survey, (struct lam_image_detail){number,
                                                        kind[0] == 'F'   ? LAM_DETAIL_FLOCK
                                                        : kind[0] == 'P' ? LAM_DETAIL_POSIX_LOCK
                                                                         : LAM_DETAIL_OFD_LOCK,
                                                        {access[0] == 'W', first, bytes}});
}

static int read_details(struct lam_survey *survey, struct lam_image_open *entry)
{
    static const struct {
        const char *name;
        int value, base;
    } fields[] = {
        {"eventfd-count:", 0, 16}, {"eventfd-semaphore:", 1, 10}, {"clockid:", 0, 10},
        {"ticks:", 3, 10},         {"sigmask:", 0, 16},
    };
    struct lam_proc info;
    lam_proc_open(&info, "/proc/self/fdinfo/%d", (int)entry->number);
    int rc = 0;
    for (const char *line, *value; rc == 0 && (line = lam_proc_line(&info));) {
        uintmax_t target, events, data;
        if (sscanf(line, "tfd: %ju events: %jx data: %jx", &target, &events, &data) == 3)
            rc = add_detail(survey, (struct lam_image_detail){
                                        entry->number, LAM_DETAIL_WATCH, {target, events, data}});
        struct timespec time;
        if (sscanf(line, "it_value: (%ld, %ld)", &time.tv_sec, &time.tv_nsec) == 2)
            entry->values[1] = (uint64_t)lam_ns_of(time);
        if (sscanf(line, "it_interval: (%ld, %ld)", &time.tv_sec, &time.tv_nsec) == 2)
            entry->values[2] = (uint64_t)lam_ns_of(time);
        if (lam_text_after(line, "lock:"))
            rc = add_lock(survey, entry->number, line);
        for (size_t i = 0; i < LAM_LENGTH(fields); i++)
            if ((value = lam_text_after(line, fields[i].name)))
                entry->values[fields[i].value] = strtoull(value, NULL, fields[i].base);
    }
    lam_proc_close(&info);
    return rc;
}

static int classify_anonymous(struct lam_survey *survey, struct lam_image_open *entry,
                              const char *kind)
{
    struct itimerspec left;
    if (strcmp(kind, "[eventfd]") == 0) {
        entry->kind = LAM_DESCRIPTOR_EVENTFD;
    } else if (strcmp(kind, "[signalfd]") == 0) {
        entry->kind = LAM_DESCRIPTOR_SIGNALFD;
    } else if (strcmp(kind, "[eventpoll]") == 0) {
        entry->kind = LAM_DESCRIPTOR_EPOLL;
    } else if (timerfd_gettime((int)entry->number, &left) == 0) {
        entry->kind = LAM_DESCRIPTOR_TIMERFD;
    } else {
        return lam_error_set(survey->error, "descriptor %d is the kernel's %s", (int)entry->number,
                             kind);
    }
    return 0;
}

static bool is_kernels(int number)
{
    struct statfs system;
    return fstatfs(number, &system) == 0 &&
           (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
            system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC);
}

/* Returns the file's kind. */
static int kind_of_file(struct lam_survey *survey, const struct lam_image_open *entry, char *path,
                        const struct stat *status)
{
    int number = (int)entry->number;
    if (lam_text_after(path, "pipe:"))
        return LAM_FILE_PIPE;
    if (S_ISFIFO(status->st_mode))
        return lam_error_set(survey->error, "descriptor %d is the named pipe %s", number, path);
    if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode) && !is_harmless_device(path))
        return lam_error_set(survey->error, "descriptor %d is the device %s", number, path);
    struct stat named;
    bool is_named = stat(path, &named) == 0 && is_same_file(status, &named);
    /* NFS renames a file that is deleted while it is open. */
    if (S_ISREG(status->st_mode) && !is_kernels(number) && (!is_named || strstr(path, "/.nfs")))
        return LAM_FILE_UNNAMED;
    if (!is_named)
        return lam_error_set(survey->error, "descriptor %d is %s, which is gone", number, path);
    if (S_ISREG(status->st_mode) && !is_kernels(number))
        return (entry->flags & O_ACCMODE) == O_RDONLY ? LAM_FILE_INPUT : LAM_FILE_OUTPUT;

    char own[32], rest[PATH_MAX];
    snprintf(own, sizeof own, "/proc/%d/", getpid());
    if (lam_text_after(path, own)) {
        snprintf(rest, sizeof rest, "/proc/self/%s", path + strlen(own));
        memcpy(path, rest, sizeof rest);
    }
    return LAM_FILE_OTHER;
}

static int classify_file(struct lam_survey *survey, struct lam_image_open *entry, char *path,
                         const struct stat *status)
{
    int number = (int)entry->number, kind = kind_of_file(survey, entry, path, status);
    if (kind < 0 || lam_survey_file(survey, kind, path, status, &entry->source) < 0)
        return -1;
    entry->kind = LAM_DESCRIPTOR_FILE;
    off_t offset = lseek(number, 0, SEEK_CUR);
    entry->values[0] = (uint64_t)LAM_MAX(offset, 0);
    struct lam_image_file *file = &survey->files[entry->source];
    struct lam_file_source *source = &survey->sources[entry->source];
    if (kind == LAM_FILE_UNNAMED && source->descriptor < 0)
        survey->expected_bytes += LAM_MIN(file->bytes, (uint64_t)status->st_blocks * 512);
    if (kind == LAM_FILE_PIPE)
        file->bytes = (uint64_t)fcntl(number, F_GETPIPE_SZ);
    /* What is written in place cannot be undone by cutting the file back. */
    if (kind == LAM_FILE_OUTPUT && !(entry->flags & O_APPEND) && offset != status->st_size)
        file->flags |= LAM_FILE_HAS_COPY;
    else if (kind == LAM_FILE_OUTPUT && !(entry->flags & O_APPEND) && !survey->is_only_check)
        lam_gate_watch(number, offset);
    source->descriptor = number;
    source->is_read |= (entry->flags & O_ACCMODE) != O_WRONLY;
    source->is_written |= (entry->flags & O_ACCMODE) != O_RDONLY;
    return 0;
}

static int refuse_socket(struct lam_survey *survey, int number)
{
    int family = AF_UNSPEC;
    getsockopt(number, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family});
    return lam_error_set(survey->error, "descriptor %d is a %ssocket", number,
                         family == AF_UNIX                         ? "Unix "
                         : family == AF_INET || family == AF_INET6 ? "network "
                                                                   : "");
}

static bool is_left(const struct lam_image_request *request, int number)
{
    for (size_t i = 0; i < request->descriptor_count; i++)
        if (request->descriptors[i] == number)
            return true;
    return false;
}

static int add_descriptor(struct lam_survey *survey, int number)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", number);
    struct stat status;
    if (readlink(link, path, sizeof path - 1) < 0 || fstat(number, &status) < 0)
        return survey->is_only_check
                   ? 0
                   : lam_plain_errno(survey->error, "cannot examine descriptor %d", number);
    if (lam_survey_has_room(survey, survey->header.descriptor_count, LAM_MOST_DESCRIPTORS,
                            "descriptors") < 0)
        return -1;
    struct lam_image_open *entry = &survey->descriptors[survey->header.descriptor_count++];
    entry->number = (uint64_t)number;
    entry->flags = (uint64_t)(fcntl(number, F_GETFL) | (fcntl(number, F_GETFD) ? O_CLOEXEC : 0));
    if (is_left(survey->request, number))
        return 0;
    int given = lam_given_classify(survey, entry, &status);
    if (given != 0)
        return given < 0 ? -1 : 0;
    if (S_ISSOCK(status.st_mode))
        return refuse_socket(survey, number);
    const char *anonymous = lam_text_after(path, "anon_inode:");
    if (anonymous ? classify_anonymous(survey, entry, anonymous)
                  : classify_file(survey, entry, path, &status))
        return -1;
    return survey->is_only_check || find_original(survey, entry) ? 0 : read_details(survey, entry);
}

/* One end of a pipe will do if nobody has the other. */
static int check_pipes(struct lam_survey *survey)
{
    for (uint64_t i = 0; i < survey->header.file_count; i++) {
        const struct lam_file_source *source = &survey->sources[i];
        struct pollfd end = {.fd = source->descriptor};
        if (survey->files[i].kind == LAM_FILE_PIPE && !(source->is_read && source->is_written) &&
            poll(&end, 1, 0) == 0)
            return lam_error_set(survey->error, "descriptor %d is a pipe %s another process",
                                 end.fd, source->is_read ? "from" : "to");
    }
    return 0;
}

int lam_survey_descriptors(struct lam_survey *survey)
{
    struct lam_proc list;
    if (lam_proc_open(&list, "/proc/self/fd") < 0)
        return lam_plain_errno(survey->error, "cannot read /proc/self/fd");
    lam_given_begin();
    int rc = 0;
    for (int number; rc == 0 && (number = lam_proc_entry(&list)) >= 0;)
        if (number != list.descriptor)
            rc = add_descriptor(survey, number);
    lam_proc_close(&list);
    return rc < 0 ? -1 : check_pipes(survey);
}
