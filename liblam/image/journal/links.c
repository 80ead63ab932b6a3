/* Links moved files into the journal for a restart, and takes the links away again. */
#include "liblam/image/journal/links.h"

#include "liblam/util/memory.h"

#include <stdlib.h>
#include <unistd.h>

static bool is_beside_store(const struct lam_journal *journal, const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_dev == journal->device;
}

/* The inode of the file that is now under an item's name, or 0. */
static uintmax_t find_inode(const struct lam_journal *journal, const struct lam_history *history,
                            size_t index)
{
    struct stat status;
    bool is_there = lam_history_is_first(history, index) &&
                    lstat(history->items[index].path, &status) == 0 &&
                    is_beside_store(journal, &status);
    return is_there ? status.st_ino : 0;
}

void lam_links_gather(const struct lam_journal *journal, const struct lam_history *history)
{
    char place[LAM_JOURNAL_PATH_BYTES];
    struct stat unused;
    for (size_t i = 0; i < history->count; i++) {
        uintmax_t inode = find_inode(journal, history, i);
        for (uint64_t epoch = journal->terms.undo_from; inode && epoch < journal->terms.epoch;
             epoch++)
            /* Where a file system has no links, the plan finds no source and refuses. */
            if (lstat(lam_journal_path(place, journal, epoch, LAM_JOURNAL_MOVED, inode), &unused) ==
                    0 &&
                link(history->items[i].path,
                     lam_journal_path(place, journal, epoch, LAM_JOURNAL_LINK, inode)) < 0)
                continue;
    }
}

static int compare_inodes(const void *first, const void *second)
{
    ino_t a = *(const ino_t *)first, b = *(const ino_t *)second;
    return (a > b) - (a < b);
}

void lam_links_plan(const struct lam_journal *journal, struct lam_undo_step *steps, size_t count)
{
    ino_t *relinked = lam_allocate(count + 1, sizeof *relinked);
    size_t relinked_count = 0;
    for (struct lam_undo_step *step = steps; step < steps + count; step++) {
        struct stat kept;
        step->relinks = step->kind == LAM_UNDO_REPLACE && step->source &&
                        stat(step->source, &kept) == 0 && kept.st_ino == step->then.inode &&
                        (uintmax_t)kept.st_size == step->then.bytes;
        if (step->relinks)
            relinked[relinked_count++] = kept.st_ino;
    }
    qsort(relinked, relinked_count, sizeof *relinked, compare_inodes);
    for (struct lam_undo_step *step = steps; step < steps + count; step++)
        step->moves_back =
            is_beside_store(journal, &step->now) &&
            bsearch(&step->now.st_ino, relinked, relinked_count, sizeof *relinked, compare_inodes);
    free(relinked);
}

void lam_links_release(const struct lam_journal *journal, const struct lam_history *history)
{
    char place[LAM_JOURNAL_PATH_BYTES];
    for (size_t i = 0; i < history->count; i++) {
        uintmax_t inode = find_inode(journal, history, i);
        for (uint64_t epoch = journal->terms.undo_from; inode && epoch <= journal->terms.epoch;
             epoch++)
            if (access(lam_journal_path(place, journal, epoch, LAM_JOURNAL_LINK, inode), F_OK) ==
                    0 &&
                lam_journal_mark_moved(journal, inode) == 0)
                unlink(place);
    }
}
