/* Writes and reads an entry. */
#include "liblam/image/journal/entry.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The fields and the path's length. The path and the target follow. */
#define NUMBERS "%jo %jx %jx %jx %jx %jx %jx %zx:"

int lam_journal_entry_write(const char *place, const struct lam_journal_entry *entry,
                            const char *path, const char *target)
{
    char text[PATH_MAX];
    errno = ENAMETOOLONG;
    if (snprintf(text, sizeof text, NUMBERS "%s%s", entry->mode, entry->flags, entry->inode,
                 entry->bytes, entry->modified_ns, entry->checksum, entry->id, strlen(path), path,
                 target) >= PATH_MAX)
        return -1;
    return symlink(text, place);
}

int lam_journal_entry_read(const char *place, struct lam_journal_entry *entry, char text[PATH_MAX])
{
    ssize_t length = readlink(place, text, PATH_MAX - 1);
    if (length < 0)
        return -1;
    text[length] = '\0';
    size_t path_bytes = 0;
    int start = 0;
    sscanf(text, NUMBERS "%n", &entry->mode, &entry->flags, &entry->inode, &entry->bytes,
           &entry->modified_ns, &entry->checksum, &entry->id, &path_bytes, &start);
    errno = EBADMSG;
    if (!start || text[start] != '/' || !path_bytes || path_bytes > (size_t)(length - start))
        return -1;
    const char *target = text + start + path_bytes;
    memmove(text, text + start, path_bytes);
    text[path_bytes] = '\0';
    memmove(text + path_bytes + 1, target, strlen(target) + 1);
    return 0;
}
