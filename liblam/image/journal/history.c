/* Reads the epochs since a cut. */
#include "liblam/image/journal/history.h"

#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The host in an entry's name, or NULL if it is no entry's. */
static const char *host_in(const char *name)
{
    if (strspn(name, "0123456789abcdef") != LAM_JOURNAL_KEY_DIGITS)
        return NULL;
    name += LAM_JOURNAL_KEY_DIGITS;
    return *name ? lam_text_after(name, "@") : name;
}

static int add(struct lam_history *history, const char *place, uint64_t epoch, const char *host,
               struct lam_error *error)
{
    struct lam_past past = {.epoch = epoch};
    char text[PATH_MAX];
    if (lam_journal_entry_read(place, &past.entry, text) < 0)
        return lam_error_errno(error, "cannot read %s", place);
    past.host = lam_text_copy(host);
    past.path = lam_text_copy(text);
    past.target = lam_text_copy(text + strlen(text) + 1);
    history->items = lam_reallocate(history->items, history->count + 1, sizeof past);
    history->items[history->count++] = past;
    return 0;
}

static int compare_names(const struct lam_past *a, const struct lam_past *b)
{
    int order = strcmp(a->host, b->host);
    return order ? order : strcmp(a->path, b->path);
}

static int compare(const void *first, const void *second)
{
    const struct lam_past *a = first, *b = second;
    int order = compare_names(a, b);
    return order ? order : (a->epoch > b->epoch) - (a->epoch < b->epoch);
}

int lam_history_read(struct lam_history *history, const struct lam_journal *journal,
                     const char *host, struct lam_error *error)
{
    *history = (struct lam_history){0};
    int rc = 0;
    char place[LAM_JOURNAL_PATH_BYTES];
    for (uint64_t epoch = journal->terms.undo_from; !rc && epoch < journal->terms.epoch; epoch++) {
        DIR *listing = opendir(lam_journal_path(place, journal, epoch, "."));
        if (!listing) {
            rc = errno == ENOENT ? 0 : lam_error_errno(error, "cannot read %s", place);
            continue;
        }
        for (const struct dirent *found; rc == 0 && (found = readdir(listing));) {
            const char *owner = host_in(found->d_name);
            if (owner && (!host || strcmp(owner, host) == 0))
                rc = add(history, lam_journal_path(place, journal, epoch, "%s", found->d_name),
                         epoch, owner, error);
        }
        closedir(listing);
    }
    if (history->count)
        qsort(history->items, history->count, sizeof *history->items, compare);
    return rc;
}

void lam_history_destroy(struct lam_history *history)
{
    for (size_t i = 0; i < history->count; i++) {
        free(history->items[i].host);
        free(history->items[i].path);
        free(history->items[i].target);
    }
    free(history->items);
}

bool lam_history_is_first(const struct lam_history *history, size_t index)
{
    return index == 0 || compare_names(&history->items[index - 1], &history->items[index]) != 0;
}

static int compare_to_shared(const void *path, const void *item)
{
    const struct lam_past *past = item;
    return *past->host ? -1 : strcmp(path, past->path);
}

const struct lam_past *lam_history_find_shared(const struct lam_history *history, const char *path)
{
    const struct lam_past *past =
        bsearch(path, history->items, history->count, sizeof *past, compare_to_shared);
    while (past && !lam_history_is_first(history, (size_t)(past - history->items)))
        past--;
    return past;
}

int lam_history_check_whole(const struct lam_journal *journal, struct lam_error *error)
{
    char place[LAM_JOURNAL_PATH_BYTES];
    for (uint64_t epoch = journal->terms.undo_from; epoch < journal->terms.epoch; epoch++) {
        lam_journal_path(place, journal, epoch, LAM_JOURNAL_FAULT);
        struct lam_error fault = {""};
        int file = open(place, O_RDONLY | O_CLOEXEC);
        if (file < 0 || read(file, fault.text, sizeof fault.text - 1) < 0)
            lam_error_errno(&fault, "the journal of the job's files is incomplete: %s", place);
        if (file >= 0)
            close(file);
        if (*fault.text)
            return lam_error_set(error, "%s", fault.text);
    }
    return 0;
}
