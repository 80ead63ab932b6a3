/* Resolves a path as the kernel is about to, though its last part may not exist yet. */
#include "liblam/image/journal/name.h"

#include "liblam/util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

enum { MOST_LINKS = 40, ZFS_MAGIC = 0x2fc12fc1 };

static bool is_kernels(const struct statfs *system)
{
    return system->f_type == PROC_SUPER_MAGIC || system->f_type == SYSFS_MAGIC ||
           system->f_type == CGROUP_SUPER_MAGIC || system->f_type == CGROUP2_SUPER_MAGIC;
}

static bool is_of_one_host(const struct statfs *system)
{
    switch (system->f_type) {
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case ZFS_MAGIC:
    case TMPFS_MAGIC:
    case RAMFS_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
        return true;
    default:
        return false;
    }
}

/* Opens the directory that holds the path's last part, and leaves that part in `last`. Closing such
 * a descriptor releases no lock. */
static int open_parent(int directory, char *path, char last[NAME_MAX + 1])
{
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/'; length--)
        path[length - 1] = '\0';
    char *slash = strrchr(path, '/'), *start = slash ? slash + 1 : path;
    errno = ENOENT;
    if (!*start || strlen(start) > NAME_MAX || lam_text_is_one_of(start, ". .."))
        return -1;
    memcpy(last, start, strlen(start) + 1);
    *start = '\0';
    return openat(directory, slash ? path : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int spell(struct lam_file_name *name, const struct lam_journal *journal, int parent,
                 const char *last)
{
    char link[48];
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", parent);
    struct stat status;
    struct statfs system;
    ssize_t length = readlink(link, name->path, sizeof name->path);
    if (length < 0 || fstat(parent, &status) < 0 || fstatfs(parent, &system) < 0)
        return -1;
    size_t room = sizeof name->path - (size_t)length;
    errno = ENAMETOOLONG;
    if ((size_t)snprintf(name->path + length, room, "%s%s", length > 1 ? "/" : "", last) >= room)
        return -1;
    name->device = status.st_dev;
    name->is_local = status.st_dev != journal->device && is_of_one_host(&system);
    return !is_kernels(&system);
}

int lam_file_name_find(struct lam_file_name *name, const struct lam_journal *journal, int directory,
                       const char *path, bool follows)
{
    if (!path || snprintf(name->path, sizeof name->path, "%s", path) >= PATH_MAX)
        return 0;
    char last[NAME_MAX + 1];
    int parent = open_parent(directory, name->path, last);
    for (int links = 0; parent >= 0 && follows && links < MOST_LINKS; links++) {
        ssize_t length = readlinkat(parent, last, name->path, sizeof name->path - 1);
        if (length < 0)
            break;
        name->path[length] = '\0';
        int next = open_parent(parent, name->path, last);
        close(parent);
        parent = next;
    }
    if (parent < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == EACCES || errno == ELOOP ||
                       errno == EBADF || errno == ENAMETOOLONG
                   ? 0
                   : -1;
    int rc = spell(name, journal, parent, last);
    close(parent);
    return rc;
}
