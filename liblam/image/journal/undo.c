/* Plans the steps that take the job's files back to a cut, and takes them if all are possible. */
#include "liblam/image/image.h"
#include "liblam/image/journal/links.h"
#include "liblam/image/plain.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define UNDONE_MARK "undone-%s"

struct undo {
    struct lam_journal journal;
    struct lam_history history;
    struct lam_undo_step *steps; /* One for each name, in the history's order. */
    size_t count;
    void (*say)(const char *text);
    struct lam_error *error;
};

/* The error says what cannot be undone. Fails, unless the user has allowed that. */
static int object(const struct undo *undo)
{
    if (!undo->journal.terms.allows_any_files)
        return lam_error_append(undo->error, ". -ssi cr_any_files 1 restarts the job all the same");
    undo->say(undo->error->text);
    return 0;
}

static int compare_to_step(const void *path, const void *step)
{
    return strcmp(path, ((const struct lam_undo_step *)step)->path);
}

static const struct lam_undo_step *find_step(const struct undo *undo, const char *path)
{
    return bsearch(path, undo->steps, undo->count, sizeof *undo->steps, compare_to_step);
}

/* Whether the file starts with the bytes of the entry. */
static bool fits(const char *path, const struct lam_journal_entry *then)
{
    struct stat status;
    uint64_t checksum;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    bool does = (file < 0 ? lstat(path, &status) : fstat(file, &status)) == 0 &&
                S_ISREG(status.st_mode) && (uintmax_t)status.st_size >= then->bytes &&
                (then->flags & LAM_JOURNAL_HAS_CHECKSUM
                     ? lam_plain_pass(file, 0, then->bytes, -1, &checksum) == 0 &&
                           checksum == then->checksum
                     : (uintmax_t)status.st_size == then->bytes &&
                           (uintmax_t)lam_ns_of(status.st_mtim) == then->modified_ns);
    if (file >= 0)
        close(file);
    return does;
}

/* A file that only grew in one epoch may have been kept in a later one, under any of its name's
 * entries. Those start at `index`. */
static char *find_source(const struct undo *undo, size_t index)
{
    const struct lam_history *history = &undo->history;
    const struct lam_journal *journal = &undo->journal;
    const struct lam_journal_entry *then = &history->items[index].entry;
    char path[LAM_JOURNAL_PATH_BYTES];
    do {
        const struct lam_past *past = &history->items[index];
        for (uint64_t epoch = past->epoch; epoch < journal->terms.epoch; epoch++)
            if (fits(lam_journal_path(path, journal, epoch, LAM_JOURNAL_COPY, past->entry.id),
                     then) ||
                fits(lam_journal_path(path, journal, epoch, LAM_JOURNAL_LINK, past->entry.id),
                     then))
                return lam_text_copy(path);
    } while (++index < history->count && !lam_history_is_first(history, index));
    return NULL;
}

static int plan_file(const struct undo *undo, struct lam_undo_step *step, size_t index)
{
    bool was_open = step->then.flags & LAM_JOURNAL_WAS_OPEN;
    bool is_same = S_ISREG(step->now.st_mode) && step->now.st_ino == step->then.inode;
    /* A file that has come from another name is needed there, whatever it starts with. */
    bool may_stay = is_same || (S_ISREG(step->now.st_mode) && step->now.st_nlink == 1);
    /* The restorer reads an open file anyway, so we do only if there is another to choose. */
    if (was_open && !(step->source = find_source(undo, index)) && (may_stay || !step->now.st_mode))
        return 0;
    if (may_stay && fits(step->path, &step->then)) {
        if (!was_open && (uintmax_t)step->now.st_size > step->then.bytes)
            step->kind = LAM_UNDO_CUT_BACK;
        return 0;
    }
    if (!was_open)
        step->source = find_source(undo, index);
    if (!step->source && step->then.bytes && !was_open) {
        lam_error_set(undo->error,
                      step->now.st_mode
                          ? "the first %2$ju bytes of %1$s have changed since the checkpoint, and "
                            "the journal has no copy of them"
                          : "%1$s had %2$ju bytes at the checkpoint and is gone, and the journal "
                            "has no copy of them",
                      step->path, step->then.bytes);
        step->then.mode = step->now.st_mode;
        return object(undo);
    }
    if (!step->source && step->then.bytes)
        step->then.mode = 0;
    step->kind = is_same ? LAM_UNDO_REWRITE : LAM_UNDO_REPLACE;
    return 0;
}

static bool points_to(const char *link, const char *target)
{
    char text[PATH_MAX] = "";
    return readlink(link, text, sizeof text - 1) > 0 && strcmp(text, target) == 0;
}

static int plan_step(struct undo *undo, size_t index)
{
    const struct lam_past *past = &undo->history.items[index];
    char *directory = lam_text_copy(past->path);
    const struct lam_undo_step *parent = find_step(undo, dirname(directory));
    free(directory);
    struct lam_undo_step *step = &undo->steps[undo->count++];
    *step = (struct lam_undo_step){past->path, past->target, .then = past->entry};
    if (parent && !S_ISDIR(parent->then.mode))
        step->then = (struct lam_journal_entry){0};
    /* If the parent is now a symbolic link, the path leads to some other file. */
    if ((!parent || S_ISDIR(parent->now.st_mode)) && lstat(step->path, &step->now) < 0 &&
        errno != ENOENT && errno != ENOTDIR)
        return lam_error_errno(undo->error, "cannot examine %s", step->path);
    if (S_ISREG(step->then.mode))
        return plan_file(undo, step, index);
    if ((step->then.mode & S_IFMT) != (step->now.st_mode & S_IFMT) ||
        (S_ISLNK(step->then.mode) && !points_to(step->path, step->target)))
        step->kind = LAM_UNDO_REPLACE;
    return 0;
}

/* What the job has not put into a directory may be another job's, and in use. */
static int check_emptied(const struct undo *undo, struct lam_undo_step *step)
{
    int rc = 0;
    DIR *listing = opendir(step->path);
    for (const struct dirent *found; listing && step->kind && (found = readdir(listing));) {
        char *path = lam_format("%s/%s", step->path, found->d_name);
        const struct lam_undo_step *child = find_step(undo, path);
        if (!lam_text_is_one_of(found->d_name, ". ..") && (!child || !child->kind)) {
            lam_error_set(undo->error,
                          "the job made the directory %s after the checkpoint, and something else "
                          "has put %s there",
                          step->path, found->d_name);
            rc = object(undo);
            *step = (struct lam_undo_step){step->path, .source = step->source};
        }
        free(path);
    }
    if (listing)
        closedir(listing);
    return rc;
}

static int plan(struct undo *undo)
{
    lam_links_gather(&undo->journal, &undo->history);
    undo->steps = lam_allocate(undo->history.count, sizeof *undo->steps);
    for (size_t i = 0; i < undo->history.count; i++)
        if (lam_history_is_first(&undo->history, i) && plan_step(undo, i) < 0)
            return -1;
    for (size_t i = undo->count; i-- > 0;)
        if (undo->steps[i].kind && S_ISDIR(undo->steps[i].now.st_mode) &&
            check_emptied(undo, &undo->steps[i]) < 0)
            return -1;
    lam_links_plan(&undo->journal, undo->steps, undo->count);
    return 0;
}

/* The checkpoint that is passed over may yet be wanted, as when both are refused on this host. */
static void enter_own_changes(const struct undo *undo)
{
    for (const struct lam_undo_step *step = undo->steps; step < undo->steps + undo->count; step++)
        if (step->kind == LAM_UNDO_REPLACE)
            lam_journal_note(&undo->journal, AT_FDCWD, step->path,
                             LAM_CHANGE_CREATES | LAM_CHANGE_REMOVES);
        else if (step->kind || (step->then.flags & LAM_JOURNAL_WAS_OPEN))
            lam_journal_note(&undo->journal, AT_FDCWD, step->path,
                             LAM_CHANGE_CREATES | LAM_CHANGE_TRUNCATES);
}

static int take_steps(const struct undo *undo, const char *shelf)
{
    for (size_t i = undo->count; i-- > 0;)
        if (lam_undo_step_clear(&undo->steps[i], shelf) < 0)
            return lam_error_errno(undo->error, "cannot move what is in %s to %s",
                                   undo->steps[i].path, shelf);
    const char *example = NULL;
    size_t count = 0;
    for (const struct lam_undo_step *step = undo->steps; step < undo->steps + undo->count; step++) {
        if (lam_undo_step_fill(step) < 0)
            return lam_error_errno(undo->error, "cannot put %s back", step->path);
        if (step->kind && count++ == 0)
            example = step->path;
    }
    if (!count)
        return 0;
    struct lam_error news;
    if (count == 1)
        lam_error_set(&news, "%s is back as it was", example);
    else
        lam_error_set(&news, "%zu files, such as %s, are back as they were", count, example);
    if (access(shelf, F_OK) == 0)
        lam_error_append(&news, ". What came later is in %s", shelf);
    undo->say(news.text);
    return 0;
}

/* An earlier job in this store has numbered its epochs as we do. */
static char *choose_shelf(const struct lam_journal *journal, const char *tails, const char *host)
{
    for (uintmax_t number = journal->terms.epoch;; number++) {
        char *shelf = lam_format("%s/restart-%ju%s%s", tails, number, *host ? "-" : "", host);
        if (access(shelf, F_OK) < 0)
            return shelf;
        free(shelf);
    }
}

static int undo_host(struct undo *undo, const char *host)
{
    const struct lam_journal *journal = &undo->journal;
    char *tails = lam_format("%s/" LAM_IMAGE_TAILS, journal->store);
    char *shelf = choose_shelf(journal, tails, host);
    int rc = lam_history_read(&undo->history, journal, host, undo->error) < 0 ? -1 : plan(undo);
    if (rc == 0 && journal->terms.passes_over)
        enter_own_changes(undo);
    if (rc == 0 && undo->count) {
        mkdir(tails, 0700);
        rc = take_steps(undo, shelf);
    }
    lam_links_release(journal, &undo->history);
    for (size_t i = 0; i < undo->count; i++)
        free(undo->steps[i].source);
    free(undo->steps);
    lam_history_destroy(&undo->history);
    free(shelf);
    free(tails);
    return rc;
}

/* Returns 1 if there is a restart to serve. */
static int begin(struct undo *undo, const char *store)
{
    if (lam_journal_open(&undo->journal, store) < 0)
        return lam_error_errno(undo->error, "cannot read the journal in %s", store);
    return undo->journal.terms.undo_from != 0;
}

int lam_journal_undo_shared(const char *store, void (*say)(const char *text),
                            struct lam_error *error)
{
    struct undo undo = {.say = say, .error = error};
    int rc = begin(&undo, store);
    if (rc <= 0)
        return rc;
    if (lam_history_check_whole(&undo.journal, error) < 0 && object(&undo) < 0)
        return -1;
    return undo_host(&undo, "");
}

static char *mark_of(char path[LAM_JOURNAL_PATH_BYTES], const struct undo *undo, const char *host)
{
    return lam_journal_path(path, &undo->journal, undo->journal.terms.epoch, UNDONE_MARK, host);
}

int lam_journal_undo_local(const char *store, void (*say)(const char *text),
                           struct lam_error *error)
{
    struct undo undo = {.say = say, .error = error};
    int rc = begin(&undo, store);
    if (rc <= 0)
        return rc;
    char path[LAM_JOURNAL_PATH_BYTES], done;
    int mark = open(mark_of(path, &undo, undo.journal.host), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (mark < 0)
        return lam_error_errno(error, "cannot make %s", path);
    flock(mark, LOCK_EX);
    if (read(mark, &done, 1) == 1)
        rc = 0;
    else if ((rc = undo_host(&undo, undo.journal.host)) == 0 && write(mark, "1", 1) < 0)
        rc = lam_error_errno(error, "cannot write %s", path);
    close(mark);
    return rc;
}

/* What the job created elsewhere is in nobody's way, unless this host has it under the same path.
 * What was open is the restorer's to find. */
static bool is_stranded(const struct undo *undo, const struct lam_past *past)
{
    char path[LAM_JOURNAL_PATH_BYTES];
    return *past->host && access(mark_of(path, undo, past->host), F_OK) < 0 &&
           !(past->entry.flags & LAM_JOURNAL_WAS_OPEN) &&
           (past->entry.mode || access(past->path, F_OK) == 0);
}

/* A host may export its own disk to the others. Then neither entry is known to be the earlier. */
static bool is_disputed(const struct undo *undo, const struct lam_past *past)
{
    const struct lam_past *shared = lam_history_find_shared(&undo->history, past->path);
    return shared &&
           (shared->entry.mode != past->entry.mode || shared->entry.bytes != past->entry.bytes ||
            shared->entry.checksum != past->entry.checksum);
}

int lam_journal_check_hosts(const char *store, void (*say)(const char *text),
                            struct lam_error *error)
{
    struct undo undo = {.say = say, .error = error};
    int rc = begin(&undo, store);
    if (rc <= 0)
        return rc;
    rc = lam_history_read(&undo.history, &undo.journal, NULL, error);
    for (size_t i = 0; rc == 0 && i < undo.history.count; i++) {
        const struct lam_past *past = &undo.history.items[i];
        if (!lam_history_is_first(&undo.history, i))
            continue;
        if (is_stranded(&undo, past))
            lam_error_set(error,
                          "the job changed %s after the checkpoint, on the own disk of %s, and has "
                          "no rank there to put it back",
                          past->path, past->host);
        else if (is_disputed(&undo, past))
            lam_error_set(error,
                          "the job changed %s after the checkpoint both on the own disk of %s and "
                          "from elsewhere, and the order is unknown",
                          past->path, past->host);
        else
            continue;
        rc = object(&undo);
    }
    lam_history_destroy(&undo.history);
    return rc;
}
