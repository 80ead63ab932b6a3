/* What each kind of file system caches, and how to get past that. */
#include "libmpi/io/caching.h"

#include "liblam/util/memory.h"
#include "liblam/util/path.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The types are those of statfs(). Many of them are in no header of the system. */
static enum lam_caching caching_of_type(uint32_t type)
{
    switch (type) {
    /* One kernel has the only cache. */
    case 0x0000ef53: /* ext2, ext3, ext4 */
    case 0x58465342: /* XFS */
    case 0x9123683e: /* Btrfs */
    case 0x2fc12fc1: /* ZFS */
    case 0xf2f52010: /* F2FS */
    case 0xca451a4e: /* bcachefs */
    case 0x3153464a: /* JFS */
    case 0x01021994: /* tmpfs */
    case 0x858458f6: /* ramfs */
    case 0x794c7630: /* overlay, whose writable layer is always local */
    case 0x73717368: /* SquashFS */
    case 0xe0f5e1e2: /* EROFS */
    case 0x00004d44: /* FAT */
    case 0x2011bab0: /* exFAT */
    case 0x7366746e: /* NTFS */
    /* These are made for nodes that write to one file. */
    case 0x0bd00bd0: /* Lustre */
    case 0x47504653: /* GPFS */
    case 0x19830326: /* BeeGFS */
    case 0xaad7aaea: /* PanFS */
    case 0x00c36400: /* CephFS */
    case 0x01161970: /* GFS2 */
    case 0x7461636f: /* OCFS2 */
        return LAM_CACHE_COHERENT;
    /* With these, O_DIRECT asks for no alignment. */
    case 0x00006969: /* NFS */
    case 0xff534d42: /* CIFS */
    case 0xfe534d42: /* SMB2 */
    case 0x01021997: /* 9p */
    case 0x65735546: /* FUSE, virtiofs */
        return LAM_CACHE_BYPASSED;
    default:
        return LAM_CACHE_LOCKED;
    }
}

enum lam_caching lam_caching_of(int descriptor)
{
    struct statfs system;
    if (TEMP_FAILURE_RETRY(fstatfs(descriptor, &system)) < 0)
        return LAM_CACHE_LOCKED;
    return caching_of_type((uint32_t)system.f_type);
}

/* Judges a file that does not exist by its directory. */
static bool is_coherent(const char *path)
{
    struct statfs system;
    char *copy = lam_format("%s", path);
    bool found = statfs(path, &system) == 0 || statfs(dirname(copy), &system) == 0;
    free(copy);
    return found && caching_of_type((uint32_t)system.f_type) == LAM_CACHE_COHERENT;
}

/* A node forgets the names in a directory once it finds that the directory has changed. Failures
 * are left for the path's real use to report. */
static void refresh_directories(char *absolute)
{
    for (char *slash = absolute; (slash = strchr(slash, '/')); slash++) {
        char next = slash[1];
        slash[1] = '\0';
        statx(AT_FDCWD, absolute, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &(struct statx){0});
        slash[1] = next;
    }
}

void lam_caching_refresh_path(const char *path)
{
    if (is_coherent(path))
        return;
    char *absolute = lam_path_absolute(path);
    refresh_directories(absolute);
    char *target = realpath(path, NULL);
    if (target && strcmp(target, absolute) != 0)
        refresh_directories(target);
    free(target);
    free(absolute);
}

int lam_caching_set_bypass(int descriptor, bool bypass)
{
    return fcntl(descriptor, F_SETFL, bypass ? O_DIRECT : 0) < 0 ? errno : 0;
}

int lam_caching_true_size(int descriptor, int64_t *size)
{
    struct statx status;
    int flags = AT_EMPTY_PATH | AT_STATX_FORCE_SYNC;
    if (TEMP_FAILURE_RETRY(statx(descriptor, "", flags, STATX_SIZE, &status)) < 0)
        return errno;
    *size = (int64_t)status.stx_size;
    return 0;
}

int lam_caching_drop(int descriptor, int64_t offset, int64_t bytes)
{
    int cause = lam_caching_true_size(descriptor, &(int64_t){0});
    return cause ? cause : posix_fadvise(descriptor, offset, bytes, POSIX_FADV_DONTNEED);
}
