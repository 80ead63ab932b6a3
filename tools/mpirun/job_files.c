/* Ties the journal's epochs to checkpoints, and gives it the user's settings. */
#include "tools/mpirun/job_files.h"

#include "liblam/image/journal/journal.h"
#include "liblam/util/number.h"
#include "liblam/util/path.h"
#include "liblam/util/system.h"
#include "tools/common/command/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static struct lam_journal before_cut;

static int read_setting(const char *variable, long most, long *value, struct lam_error *error)
{
    const char *text = lam_getenv(variable);
    if (text && lam_number_parse_size(text, 0, most, value, error) < 0)
        return lam_error_prefix(error, "%s", variable);
    return 0;
}

static int begin_epoch(const struct lam_checkpoint_store *store, struct lam_journal_terms *terms,
                       struct lam_error *error)
{
    long copy_limit = LAM_JOURNAL_COPY_LIMIT, allows_any_files = 0;
    if (read_setting("LAM_MPI_SSI_cr_copy_limit", LONG_MAX, &copy_limit, error) < 0 ||
        read_setting("LAM_MPI_SSI_cr_any_files", 1, &allows_any_files, error) < 0)
        return -1;
    terms->copy_limit = (uint64_t)copy_limit;
    terms->allows_any_files = (uint64_t)allows_any_files;
    return lam_journal_begin_epoch(store->path, terms, error);
}

int lam_job_files_cut(const struct lam_checkpoint_store *store, const char *attempt,
                      struct lam_error *error)
{
    if (lam_journal_open(&before_cut, store->path) < 0)
        return lam_error_errno(error, "cannot read the journal in %s", store->path);
    struct lam_journal_terms terms = {0};
    if (begin_epoch(store, &terms, error) < 0)
        return -1;
    char *path = lam_path_join(attempt, LAM_EPOCH_FILE);
    struct lam_stored *file = lam_stored_create(path);
    free(path);
    lam_stored_put_number(file, terms.epoch);
    lam_stored_put_text(file, store->path);
    int rc = lam_stored_close(file, NULL, error);
    if (rc < 0)
        lam_job_files_withdraw_cut(store);
    return rc;
}

void lam_job_files_withdraw_cut(const struct lam_checkpoint_store *store)
{
    lam_journal_resume_epoch(store->path, &before_cut.terms);
}

/* `home` gets the store's path at the time, which the caller frees even if this fails. */
static int read_epoch(struct lam_checkpoint_store store, long checkpoint, uint64_t *epoch,
                      char **home, struct lam_error *error)
{
    store.good = checkpoint;
    char *folder = lam_checkpoint_store_path(&store), *path = lam_path_join(folder, LAM_EPOCH_FILE);
    struct lam_stored *file = lam_stored_open(path);
    free(path);
    free(folder);
    *epoch = lam_stored_get_number(file, INT64_MAX);
    *home = lam_stored_get_text(file);
    return lam_stored_close(file, NULL, error);
}

void lam_job_files_prune(const struct lam_checkpoint_store *store, long kept)
{
    uint64_t epoch;
    char *home;
    struct lam_error ignored;
    if (read_epoch(*store, kept ? kept : store->good, &epoch, &home, &ignored) == 0)
        lam_journal_prune(store->path, epoch);
    free(home);
}

static void say(const char *text)
{
    lam_command_say("%s", text);
}

/* A copy of a store names the same files as the original. So its job takes the original's lock too,
 * and keeps it. */
static int claim_files(const struct lam_checkpoint_store *store, const char *home,
                       struct lam_error *error)
{
    static bool has_claimed;
    struct stat ours, theirs;
    if (has_claimed || stat(home, &theirs) < 0 || fstat(store->descriptor, &ours) < 0 ||
        (ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino))
        return 0;
    int original = open(home, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (flock(original, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        close(original);
        return lam_error_set(
            error, "it is a copy, and would change the files of the job that is using %s", home);
    }
    has_claimed = true;
    lam_command_say("this is a copy of %s. The job has its files under their old paths, and what "
                    "it did to them after the copy was made is not undone",
                    home);
    return 0;
}

int lam_job_files_undo(const struct lam_checkpoint_store *store, struct lam_error *error)
{
    struct lam_journal_terms terms = {.passes_over = store->good < store->highest};
    char *home;
    int rc = read_epoch(*store, store->good, &terms.undo_from, &home, error);
    if (rc == 0)
        rc = claim_files(store, home, error);
    free(home);
    if (rc < 0 || begin_epoch(store, &terms, error) < 0)
        return -1;
    return lam_journal_undo_shared(store->path, say, error);
}

/* No restorer will run, so only this host's own disks can be seen to. */
int lam_job_files_start(const struct lam_checkpoint_store *store, struct lam_error *error)
{
    static uint64_t first_epoch;
    struct lam_journal_terms terms = {.undo_from = first_epoch};
    if (begin_epoch(store, &terms, error) < 0)
        return -1;
    if (!first_epoch)
        first_epoch = terms.epoch;
    if (lam_journal_undo_shared(store->path, say, error) < 0 ||
        lam_journal_undo_local(store->path, say, error) < 0)
        return -1;
    return lam_journal_check_hosts(store->path, say, error);
}

int lam_job_files_check(const struct lam_checkpoint_store *store, struct lam_error *error)
{
    return lam_journal_check_hosts(store->path, say, error);
}
