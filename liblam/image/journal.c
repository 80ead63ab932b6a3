/* Keeps the journal short, and cuts its files back. */
#include "liblam/image/journal.h"

#include "liblam/image/description.h"
#include "liblam/image/image.h"
#include "liblam/image/plain.h"
#include "liblam/image/tails.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct opening {
    const char *name;
    long before;
    uintmax_t inode, bytes, checksum, key;
    char path[PATH_MAX];
};

/* Skips whatever else is there. */
static bool read_entry(DIR *journal, struct opening *entry)
{
    for (const struct dirent *found; (found = readdir(journal));) {
        *entry = (struct opening){.name = found->d_name};
        if (sscanf(entry->name, LAM_JOURNAL_ENTRY, &entry->before, &entry->inode, &entry->bytes,
                   &entry->checksum, &entry->key) == 5 &&
            readlinkat(dirfd(journal), entry->name, entry->path, sizeof entry->path - 1) > 0 &&
            entry->path[0] == '/')
            return true;
    }
    return false;
}

static int advance_entry(int journal, const struct opening *entry, long latest, long next)
{
    /* A number beyond `next` is from an earlier job. */
    if (entry->before)
        return entry->before < latest || entry->before > next ? unlinkat(journal, entry->name, 0)
                                                              : 0;
    char name[LAM_JOURNAL_NAME_BYTES];
    snprintf(name, sizeof name, LAM_JOURNAL_ENTRY, next, entry->inode, entry->bytes,
             entry->checksum, entry->key);
    return renameat(journal, entry->name, journal, name);
}

int lam_journal_advance(const char *store, long latest, long next, struct lam_error *error)
{
    char *path = lam_path_join(store, LAM_JOURNAL);
    mkdir(path, 0700);
    DIR *journal = opendir(path);
    int rc = journal ? 0 : -1;
    for (struct opening entry; rc == 0 && read_entry(journal, &entry);)
        rc = advance_entry(dirfd(journal), &entry, latest, next);
    if (rc < 0 || !lam_plain_sync_directory(path))
        rc = lam_error_errno(error, "cannot write in %s", path);
    if (journal)
        closedir(journal);
    free(path);
    return rc;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(a, b);
}

static int add_outputs(const char *image_path, void **paths, struct lam_error *error)
{
    struct lam_description image;
    int rc = lam_description_open(&image, image_path, error);
    for (uint64_t i = 0; rc == 0 && i < image.header->file_count; i++) {
        if (image.files[i].kind != LAM_FILE_OUTPUT)
            continue;
        char *path = lam_text_copy(image.texts + image.files[i].path);
        if (*lam_tree_insert(path, paths, compare_paths) != path)
            free(path);
    }
    lam_description_close(&image);
    return rc;
}

/* A file that has been replaced or written in place stays, as any other closed file does. */
static bool has_only_grown(int file, const struct opening *entry)
{
    struct stat status;
    uint64_t checksum;
    return fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == entry->inode &&
           (uintmax_t)status.st_size > entry->bytes &&
           (entry->checksum == LAM_JOURNAL_NO_CHECKSUM ||
            (lam_plain_pass(file, 0, entry->bytes, -1, &checksum) == 0 &&
             checksum == entry->checksum));
}

static int cut_back(const char *store, const struct opening *entry, struct lam_error *error)
{
    int rc = 0, file = open(entry->path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return 0;
    char *tails = lam_path_join(store, LAM_IMAGE_TAILS);
    if (has_only_grown(file, entry)) {
        mkdir(tails, 0700);
        if (lam_tail_keep(tails, entry->path, file, entry->bytes) < 0)
            rc = lam_error_errno(error, "cannot keep the end of %s in %s", entry->path, tails);
        else if (ftruncate(file, (off_t)entry->bytes) < 0 || fdatasync(file) < 0)
            rc = lam_error_errno(error, "cannot cut %s back", entry->path);
    }
    free(tails);
    close(file);
    return rc;
}

int lam_journal_undo(const char *store, long checkpoint, const char *const *images,
                     struct lam_error *error)
{
    char *path = lam_path_join(store, LAM_JOURNAL);
    mkdir(path, 0700);
    DIR *journal = opendir(path);
    int rc = journal ? 0 : lam_error_errno(error, "cannot read %s", path);
    void *known = NULL;
    for (struct opening entry; rc == 0 && read_entry(journal, &entry);) {
        if (entry.before && entry.before <= checkpoint)
            continue;
        while (rc == 0 && *images)
            rc = add_outputs(*images++, &known, error);
        if (rc == 0 && !tfind(entry.path, &known, compare_paths))
            rc = cut_back(store, &entry, error);
        if (rc == 0 && unlinkat(dirfd(journal), entry.name, 0) < 0)
            rc = lam_error_errno(error, "cannot write in %s", path);
    }
    tdestroy(known, free);
    if (journal)
        closedir(journal);
    free(path);
    return rc;
}
