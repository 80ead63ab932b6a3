/* Begins epochs, and removes those that no checkpoint needs. */
#include "liblam/image/journal/journal.h"
#include "liblam/image/plain.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/path.h"
#include "liblam/util/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns the highest epoch that there was, or 0. */
static uint64_t remove_before(const char *folder, uint64_t first)
{
    long highest = 0, epoch;
    struct lam_error ignored;
    DIR *listing = opendir(folder);
    for (const struct dirent *found; listing && (found = readdir(listing));) {
        if (lam_number_parse(found->d_name, 1, LONG_MAX - 1, &epoch, &ignored) < 0)
            continue;
        highest = LAM_MAX(highest, epoch);
        if ((uint64_t)epoch >= first)
            continue;
        /* Without this file, half an epoch cannot pass for a whole one. */
        char *path = lam_format("%s/%ld", folder, epoch);
        char *fault = lam_path_join(path, LAM_JOURNAL_FAULT);
        unlink(fault);
        lam_path_remove(path);
        free(fault);
        free(path);
    }
    if (listing)
        closedir(listing);
    return (uint64_t)highest;
}

/* In place, since another host may go on seeing a file that has been replaced. */
static bool write_file(const char *folder, const char *name, const void *bytes, size_t count)
{
    char *path = lam_path_join(folder, name);
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool is_written = file >= 0 && lam_write_all(file, bytes, count) == 0 && fsync(file) == 0;
    if (file >= 0)
        close(file);
    free(path);
    return is_written && lam_plain_sync_directory(folder);
}

int lam_journal_begin_epoch(const char *store, struct lam_journal_terms *terms,
                            struct lam_error *error)
{
    char *folder = lam_path_join(store, LAM_JOURNAL), *partial = lam_path_join(folder, "partial");
    terms->version = LAM_JOURNAL_VERSION;
    terms->epoch = LAM_MAX(remove_before(folder, 0), terms->undo_from) + 1;
    char *epoch = lam_format("%s/%ju", folder, (uintmax_t)terms->epoch);
    mkdir(folder, 0700);
    bool has_begun =
        (mkdir(partial, 0700) == 0 || errno == EEXIST) &&
        write_file(partial, LAM_JOURNAL_FAULT, &(struct lam_error){""}, sizeof *error) &&
        rename(partial, epoch) == 0 &&
        write_file(folder, LAM_JOURNAL_CURRENT, terms, sizeof *terms);
    int rc = has_begun ? 0 : lam_error_errno(error, "cannot write in %s", folder);
    free(epoch);
    free(partial);
    free(folder);
    return rc;
}

void lam_journal_resume_epoch(const char *store, const struct lam_journal_terms *terms)
{
    char *folder = lam_path_join(store, LAM_JOURNAL);
    write_file(folder, LAM_JOURNAL_CURRENT, terms, sizeof *terms);
    free(folder);
}

void lam_journal_prune(const char *store, uint64_t first)
{
    char *folder = lam_path_join(store, LAM_JOURNAL);
    remove_before(folder, first);
    free(folder);
}

void lam_journal_clear(const char *store)
{
    char *current = lam_path_join(store, LAM_JOURNAL "/" LAM_JOURNAL_CURRENT);
    if (unlink(current) == 0)
        lam_journal_prune(store, UINT64_MAX);
    free(current);
}
