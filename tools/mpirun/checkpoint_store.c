/* Lists, reads, commits and removes checkpoints. */
#include "tools/mpirun/checkpoint_store.h"

#include "liblam/image/format.h"
#include "liblam/image/plain.h"
#include "liblam/protocol/checkpoint.h"
#include "liblam/protocol/job.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"
#include "tools/mpirun/job_files.h"

#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define CHECKPOINT_PATH "%s/checkpoint-%ld"

enum { LITTLE_ENDIAN_MEMORY = __BYTE_ORDER == __LITTLE_ENDIAN };

/* Linux gives a command 6 MiB for its arguments at most, and the seals take 16 MiB at most. */
enum { MOST_MANIFEST_BYTES = 64 << 20, MOST_ARGUMENTS = 1 << 20 };

/* The N of a name PREFIX-N, or -1. */
static long number_after(const char *prefix, const char *name)
{
    long number;
    struct lam_error ignored;
    const char *digits = lam_text_after(name, prefix);
    return digits && lam_number_parse(digits, 0, LONG_MAX, &number, &ignored) == 0 ? number : -1;
}

/* The highest N below `limit` of the entries that are named PREFIX-N, or 0. */
static long find_highest(const struct lam_checkpoint_store *store, const char *prefix, long limit)
{
    long highest = 0;
    DIR *entries = opendir(store->path);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        long number = number_after(prefix, entry->d_name);
        if (number < limit)
            highest = LAM_MAX(highest, number);
    }
    if (entries)
        closedir(entries);
    return highest;
}

static bool is_our_entry(const char *directory, const char *name)
{
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return true;
    char *path = lam_format("%s/%s", directory, name);
    bool ours = (lam_text_is_one_of(name, "manifest " LAM_EPOCH_FILE) ||
                 number_after("rank-", name) >= 0 || number_after("windows-", name) >= 0) &&
                (lam_stored_recognize(path, LAM_STORED_MAGIC) ||
                 lam_stored_recognize(path, LAM_IMAGE_MAGIC));
    free(path);
    return ours;
}

/* Whether it is a directory with nothing but files of a checkpoint. Only those are ever removed,
 * since users and their programs give such names to things of their own too. */
static bool is_ours(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *entries = descriptor < 0 ? NULL : fdopendir(descriptor);
    bool ours = entries;
    for (const struct dirent *entry; ours && (entry = readdir(entries));)
        ours = is_our_entry(path, entry->d_name);
    if (entries)
        closedir(entries);
    return ours;
}

static void remove_attempts(const struct lam_checkpoint_store *store)
{
    for (long number = LONG_MAX; (number = find_highest(store, "partial-", number));) {
        char *path = lam_format(LAM_CR_ATTEMPT_PATH, store->path, (uintmax_t)number);
        if (is_ours(path))
            lam_path_remove(path);
        free(path);
    }
}

/* The mpirun of a job that has just ended may need a moment to leave. A file system may have no
 * locks, or keep them to one machine, and then check_alone() keeps two jobs apart. */
static bool lock(int descriptor)
{
    enum { PAUSE_MS = 10, PATIENCE_MS = 2000 };
    for (int waited_ms = 0; waited_ms < PATIENCE_MS; waited_ms += PAUSE_MS) {
        if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return true;
        poll(NULL, 0, PAUSE_MS);
    }
    return false;
}

int lam_checkpoint_store_open(struct lam_checkpoint_store *store, const char *path,
                              struct lam_error *error)
{
    store->path = realpath(path, NULL);
    store->descriptor = store->path ? open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (store->descriptor < 0)
        return lam_error_errno(error, "cannot open the checkpoint directory %s", path);
    if (!lock(store->descriptor))
        return lam_error_set(error, "another job is using the checkpoint directory %s", path);
    remove_attempts(store);
    store->highest = store->good = find_highest(store, "checkpoint-", LONG_MAX);
    return 0;
}

char *lam_checkpoint_store_path(const struct lam_checkpoint_store *store)
{
    return lam_format(CHECKPOINT_PATH, store->path, store->good);
}

void lam_checkpoint_store_step_back(struct lam_checkpoint_store *store)
{
    store->good = find_highest(store, "checkpoint-", store->good);
}

static struct lam_stored *with_manifest(const char *checkpoint,
                                        struct lam_stored *(*start)(const char *path))
{
    char *path = lam_format("%s/manifest", checkpoint);
    struct lam_stored *file = start(path);
    free(path);
    return file;
}

static int write_manifest(const char *checkpoint, const struct lam_manifest *manifest,
                          struct lam_error *error)
{
    struct lam_stored *file = with_manifest(checkpoint, lam_stored_create);
    lam_stored_put_number(file, LITTLE_ENDIAN_MEMORY);
    lam_stored_put_text(file, manifest->directory);
    uint64_t count = lam_texts_count((const char **)manifest->arguments + 1);
    lam_stored_put_number(file, count);
    for (uint64_t i = 1; i <= count; i++)
        lam_stored_put_text(file, manifest->arguments[i]);
    lam_stored_put_number(file, (uint64_t)manifest->program_count);
    for (int i = 0; i < manifest->program_count; i++)
        lam_stored_put_number(file, (uint64_t)manifest->counts[i]);
    for (int rank = 0; rank < manifest->size; rank++) {
        lam_stored_put_number(file, manifest->seals[rank].bytes);
        lam_stored_put_number(file, manifest->seals[rank].checksum);
    }
    lam_stored_put_number(file, manifest->has_images);
    if (manifest->has_images) {
        lam_stored_put_text(file, manifest->commands);
        lam_stored_put_text(file, manifest->input.path);
        lam_stored_put_number(file, manifest->input.offset);
        lam_stored_put_number(file, manifest->input.print.bytes);
        lam_stored_put_number(file, manifest->input.print.checksum);
    }
    return lam_stored_close(file, NULL, error);
}

static int read_manifest(const char *checkpoint, struct lam_manifest *manifest,
                         struct lam_error *error)
{
    struct lam_stored *file = with_manifest(checkpoint, lam_stored_open);
    lam_stored_check_small(file, MOST_MANIFEST_BYTES);
    if (lam_stored_get_number(file, 1) != LITTLE_ENDIAN_MEMORY)
        lam_stored_fail(file, "it holds the memory of a machine with another byte order");
    manifest->directory = lam_stored_get_text(file);
    uint64_t count = lam_stored_get_number(file, MOST_ARGUMENTS);
    manifest->arguments = lam_allocate(count + 2, sizeof *manifest->arguments);
    manifest->arguments[0] = lam_format("mpirun");
    for (uint64_t i = 1; i <= count && !lam_stored_failure(file); i++)
        manifest->arguments[i] = lam_stored_get_text(file);
    manifest->program_count = (int)lam_stored_get_number(file, LAM_JOB_RANKS);
    manifest->counts = lam_allocate((size_t)manifest->program_count, sizeof *manifest->counts);
    for (int i = 0; i < manifest->program_count && !lam_stored_failure(file); i++)
        manifest->size += manifest->counts[i] =
            (int)lam_stored_get_number(file, (uint64_t)(LAM_JOB_RANKS - manifest->size));
    manifest->seals = lam_allocate((size_t)manifest->size, sizeof *manifest->seals);
    for (int rank = 0; rank < manifest->size && !lam_stored_failure(file); rank++) {
        manifest->seals[rank].bytes = lam_stored_get_number(file, INT64_MAX);
        manifest->seals[rank].checksum = lam_stored_get_number(file, UINT64_MAX);
    }
    manifest->has_images = lam_stored_version(file) >= 3 && lam_stored_get_number(file, 1);
    if (manifest->has_images) {
        manifest->commands = lam_stored_get_text(file);
        manifest->input.path = lam_stored_get_text(file);
        manifest->input.offset = lam_stored_get_number(file, INT64_MAX);
    }
    if (manifest->has_images && lam_stored_version(file) >= 4) {
        manifest->input.print.bytes = lam_stored_get_number(file, INT64_MAX);
        manifest->input.print.checksum = lam_stored_get_number(file, UINT64_MAX);
    }
    return lam_stored_close(file, NULL, error);
}

void lam_manifest_destroy(struct lam_manifest *manifest)
{
    lam_texts_destroy((const char **)manifest->arguments);
    free(manifest->directory);
    free(manifest->counts);
    free(manifest->seals);
    free(manifest->commands);
    free(manifest->input.path);
    *manifest = (struct lam_manifest){0};
}

static int check_seals(const char *checkpoint, const struct lam_manifest *manifest,
                       struct lam_error *error)
{
    int rc = 0;
    for (int rank = 0; rank < manifest->size && rc == 0; rank++) {
        char *path = lam_format(LAM_CR_RANK_PATH, checkpoint, rank);
        rc = lam_stored_check_seal(path, manifest->seals[rank], error);
        free(path);
    }
    return rc;
}

int lam_checkpoint_store_read(const struct lam_checkpoint_store *store,
                              struct lam_manifest *manifest, struct lam_error *error)
{
    *manifest = (struct lam_manifest){0};
    char *path = lam_checkpoint_store_path(store);
    int rc = read_manifest(path, manifest, error) < 0 ? -1 : check_seals(path, manifest, error);
    if (rc < 0)
        lam_manifest_destroy(manifest);
    free(path);
    return rc;
}

static int sync_directory(const char *path, struct lam_error *error)
{
    return lam_plain_sync_directory(path) ? 0 : lam_error_errno(error, "cannot sync %s", path);
}

/* Each is renamed first, so that no half of one is ever left under a checkpoint's name. */
static void remove_older(const struct lam_checkpoint_store *store, const char *scratch)
{
    for (long number = store->highest; (number = find_highest(store, "checkpoint-", number));) {
        char *path = lam_format(CHECKPOINT_PATH, store->path, number);
        if (number != store->good && is_ours(path) && rename(path, scratch) == 0)
            lam_path_remove(scratch);
        free(path);
    }
}

/* A checkpoint that holds something of the user's has stayed, and needs its copies too. */
void lam_checkpoint_store_prune(const struct lam_checkpoint_store *store, int ranks)
{
    /* Another job has got the directory, and may be writing images. */
    if (find_highest(store, "checkpoint-", LONG_MAX) > store->highest)
        return;
    const char **images = NULL;
    for (long number = LONG_MAX; (number = find_highest(store, "checkpoint-", number));) {
        char *path = lam_format(CHECKPOINT_PATH, store->path, number);
        for (int rank = 0; rank < ranks; rank++)
            lam_texts_append(&images, lam_format(LAM_CR_RANK_PATH, path, rank));
        free(path);
    }
    char *copies = lam_path_join(store->path, LAM_CR_COPIES);
    lam_image_prune_copies(copies, images ? images : (const char *[]){NULL});
    free(copies);
    lam_texts_destroy(images);
}

/* Of two jobs that have both got the directory, the first to commit keeps it. The other finds a
 * checkpoint that it has neither made nor seen at its start, or else its rename fails. */
static int check_alone(const struct lam_checkpoint_store *store, long latest,
                       struct lam_error *error)
{
    int rc = 0;
    for (long number = latest; rc == 0 && number > store->highest;
         number = find_highest(store, "checkpoint-", number)) {
        char *path = lam_format(CHECKPOINT_PATH "/manifest", store->path, number);
        if (lam_stored_recognize(path, LAM_STORED_MAGIC))
            rc = lam_error_set(error,
                               "another job is using the checkpoint directory %s, and has made "
                               "checkpoint-%ld there",
                               store->path, number);
        free(path);
    }
    return rc;
}

int lam_checkpoint_store_commit(struct lam_checkpoint_store *store, const char *attempt,
                                const struct lam_manifest *manifest, struct lam_error *error)
{
    if (check_seals(attempt, manifest, error) < 0 || write_manifest(attempt, manifest, error) < 0 ||
        sync_directory(attempt, error) < 0)
        return -1;
    long latest = find_highest(store, "checkpoint-", LONG_MAX);
    if (check_alone(store, latest, error) < 0)
        return -1;
    long number = LAM_MAX(store->highest, latest) + 1;
    char *path = lam_format(CHECKPOINT_PATH, store->path, number);
    int rc = rename(attempt, path) < 0 ? lam_error_errno(error, "cannot make %s", path)
                                       : sync_directory(store->path, error);
    free(path);
    if (rc < 0)
        return -1;
    store->highest = number;
    remove_older(store, attempt);
    store->good = number;
    if (manifest->has_images)
        lam_checkpoint_store_prune(store, manifest->size);
    return 0;
}
