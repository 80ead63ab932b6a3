/* Restarts. mpirun checks a checkpoint's manifest and the ends of its files. The ranks check the
 * rest as they read it, and end the job if they must refuse it. */
#include "tools/mpirun/restart.h"

#include "liblam/protocol/checkpoint.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "tools/common/command/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct lam_checkpoint_store store;
static struct lam_manifest manifest; /* Of the job that runs. */

void lam_restart_clear_variables(void)
{
    unsetenv(LAM_ENV_CHECKPOINTS);
    unsetenv(LAM_ENV_RESTART);
}

static void open_store(struct lam_options *options, const char *path)
{
    struct lam_error error;
    if (lam_checkpoint_store_open(&store, path, &error) < 0)
        lam_command_fail("%s", error.text);
    setenv(LAM_ENV_CHECKPOINTS, store.path, 1);
    options->watch.checkpoints.store = &store;
    options->watch.checkpoints.manifest = &manifest;
}

static int read_checkpoint(struct lam_error *error)
{
    struct lam_manifest found;
    if (lam_checkpoint_store_read(&store, &found, error) < 0)
        return -1;
    if (!manifest.arguments) {
        manifest = found;
        return 0;
    }
    int rc = found.size == manifest.size
                 ? 0
                 : lam_error_set(error, "it has %d ranks, but the job has %d", found.size,
                                 manifest.size);
    lam_manifest_destroy(&found);
    return rc;
}

/* Steps back to a checkpoint that looks sound. Returns whether there is one. */
static bool choose_checkpoint(void)
{
    for (; store.good; lam_checkpoint_store_step_back(&store)) {
        struct lam_error error;
        char *path = lam_checkpoint_store_path(&store);
        bool sound = read_checkpoint(&error) == 0;
        if (sound)
            lam_command_say("restarting from %s", path);
        else
            lam_command_say("%s is refused: %s", path, error.text);
        setenv(LAM_ENV_RESTART, path, 1);
        free(path);
        if (sound)
            return true;
    }
    lam_command_say("there is no %scheckpoint in %s", store.highest ? "good " : "", store.path);
    return false;
}

void lam_restart_keep_counts(struct lam_options *options)
{
    if (options->context_count != manifest.program_count)
        lam_command_fail("the checkpoint is of %d programs, but the application schema now has %d",
                         manifest.program_count, options->context_count);
    for (int i = 0; i < options->context_count; i++)
        options->contexts[i].program.count = manifest.counts[i];
}

const struct lam_manifest *lam_restart_resume(struct lam_options *options, const char *directory)
{
    open_store(options, directory);
    if (!store.highest && faccessat(store.descriptor, "manifest", F_OK, 0) == 0)
        lam_command_fail("%s is a single checkpoint. Name the directory that holds it", store.path);
    if (!choose_checkpoint())
        exit(EXIT_FAILURE);
    return &manifest;
}

void lam_restart_begin(struct lam_options *options, char **argv)
{
    const char *path = options->watch.checkpoints.directory;
    struct lam_error error;
    if (lam_path_make_parents(lam_options_keep(options, lam_format("%s/", path)), &error) < 0)
        lam_command_fail("%s", error.text);
    open_store(options, path);
    if (store.highest)
        lam_command_fail("%s holds the checkpoints of an earlier job. Resume that with lamrestart, "
                         "or else remove them or choose another directory",
                         path);
    manifest.arguments = argv;
    if (!(manifest.directory = get_current_dir_name()))
        lam_command_fail("cannot find the current directory: %s", strerror(errno));
}

void lam_restart_note_job(struct lam_options *options)
{
    if (manifest.counts)
        return;
    const struct lam_job *job = &options->job;
    manifest.size = job->size;
    manifest.seals = lam_allocate((size_t)job->size, sizeof *manifest.seals);
    manifest.program_count = job->program_count;
    manifest.counts = lam_allocate((size_t)job->program_count, sizeof *manifest.counts);
    for (int i = 0; i < job->program_count; i++)
        manifest.counts[i] = job->programs[i].count;
}

bool lam_restart_is_due(struct lam_options *options, enum lam_ending ending)
{
    int *left = &options->watch.checkpoints.restarts;
    if (ending == LAM_ENDING_REJECTED && store.good) {
        char *path = lam_options_keep(options, lam_checkpoint_store_path(&store));
        lam_command_say("%s is refused", path);
        lam_checkpoint_store_step_back(&store);
    } else if (ending == LAM_ENDING_FAILED && *left > 0) {
        --*left;
        options->places_are_optional = true;
    } else {
        return false;
    }
    lam_restart_keep_counts(options);
    if (store.highest)
        return choose_checkpoint();
    lam_command_say("restarting from the beginning, since there is no checkpoint");
    return true;
}
