/* Lists written files, and syncs them. */
#include "liblam/image/journal/unsynced.h"

#include "liblam/image/plain.h"
#include "liblam/util/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void lam_unsynced_add(struct lam_unsynced *list, const struct lam_journal *journal, int directory,
                      const char *path)
{
    struct lam_file_name name;
    if (lam_file_name_find(&name, journal, directory, path, true) <= 0)
        return;
    int count = LAM_MIN(list->count, LAM_MOST_UNSYNCED);
    bool has_device = false;
    for (int i = 0; i < count; i++) {
        if (strcmp(list->names[i].path, name.path) == 0)
            return;
        has_device |= list->names[i].device == name.device;
    }
    if ((has_device && count >= LAM_MOST_SYNCED_SINGLY) || count == LAM_MOST_UNSYNCED) {
        list->has_left_out = true;
    } else if ((count = list->count++) < LAM_MOST_UNSYNCED) {
        list->names[count].device = name.device;
        memcpy(list->names[count].path, name.path, strlen(name.path) + 1);
    }
}

static int open_quietly(const char *path)
{
    return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* The file may be gone, and its directory too. */
static int open_nearest(const char *path)
{
    char nearest[PATH_MAX], *slash;
    memcpy(nearest, path, strlen(path) + 1);
    int file;
    while ((file = open_quietly(nearest)) < 0 && (slash = strrchr(nearest, '/')))
        *slash = '\0';
    return file;
}

static bool is_first_of_device(const struct lam_unsynced *list, int index)
{
    for (int i = 0; i < index; i++)
        if (list->names[i].device == list->names[index].device)
            return false;
    return true;
}

static int flush_name(const struct lam_unsynced *list, int index, struct lam_error *error)
{
    const char *path = list->names[index].path;
    if (list->has_left_out && !is_first_of_device(list, index))
        return 0;
    int file = list->has_left_out ? open_nearest(path) : open_quietly(path);
    struct stat status;
    if (fstat(file, &status) < 0)
        return 0;
    /* A directory has come here by a rename, with whatever was written in it. */
    int rc = list->has_left_out || S_ISDIR(status.st_mode) ? syncfs(file) : fsync(file);
    rc = rc < 0 && errno != EINVAL ? lam_plain_errno(error, "cannot sync %s", path) : 0;
    close(file);
    return rc;
}

int lam_unsynced_flush(struct lam_unsynced *list, struct lam_error *error)
{
    int count = LAM_MIN(list->count, LAM_MOST_UNSYNCED);
    for (int i = 0; i < count; i++)
        if (flush_name(list, i, error) < 0)
            return -1;
    list->count = 0;
    list->has_left_out = false;
    return 0;
}
