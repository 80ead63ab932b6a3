/* Restarts. mpirun checks a checkpoint's manifest and the ends of its files. The ranks check the
 * rest as they read it, and end the job if they must refuse it. */
#include "tools/mpirun/restart.h"

#include "liblam/protocol/checkpoint.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct lam_checkpoint_store shelf;
static struct lam_manifest manifest; /* Of the job that runs. */

static void open_shelf(struct lam_options *options, const char *path)
{
    struct lam_error error;
    if (lam_checkpoint_store_open(&shelf, path, &error) < 0)
        lam_command_fail("%s", error.text);
    setenv(LAM_ENV_CHECKPOINTS, shelf.path, 1);
    options->watch.checkpoints.shelf = &shelf;
    options->watch.checkpoints.manifest = &manifest;
}

static int read_checkpoint(struct lam_error *error)
{
    struct lam_manifest found;
    if (lam_checkpoint_store_read(&shelf, &found, error) < 0)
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
    for (; shelf.good; lam_checkpoint_store_step_back(&shelf)) {
        struct lam_error error;
        char *path = lam_checkpoint_store_path(&shelf);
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
    lam_command_say("there is no %scheckpoint in %s", shelf.highest ? "good " : "", shelf.path);
    return false;
}

static void keep_counts(struct lam_options *options)
{
    if (options->group_count != manifest.program_count)
        lam_command_fail("the checkpoint is of %d programs, but the application schema now has %d",
                         manifest.program_count, options->group_count);
    for (int i = 0; i < options->group_count; i++)
        options->groups[i].program.count = manifest.counts[i];
}

/* `words` are lamrestart's arguments. The directory is the last of them, or else the first. */
static void resume(struct lam_options *options, char **words)
{
    size_t count = lam_texts_count((const char **)words);
    if (count == 0 || (!lam_path_is_directory(words[0]) && words[count - 1][0] == '-'))
        lam_command_misuse("no checkpoint directory was named");
    if (lam_path_is_directory(words[0])) {
        open_shelf(options, *words++);
    } else {
        open_shelf(options, words[count - 1]);
        words[count - 1] = NULL;
    }
    if (!shelf.highest && faccessat(shelf.descriptor, "manifest", F_OK, 0) == 0)
        lam_command_fail("%s is a single checkpoint. Name the directory that holds it", shelf.path);
    if (!choose_checkpoint())
        exit(EXIT_FAILURE);
    char *here = lam_options_keep(options, get_current_dir_name());
    if (chdir(manifest.directory) < 0)
        lam_command_say("the job runs here, and not in %s: %s", manifest.directory,
                        strerror(errno));
    lam_options_parse(options, manifest.arguments);
    lam_options_amend(options, words, here);
    keep_counts(options);
}

static void start_afresh(struct lam_options *options, char **argv)
{
    const char *path = options->watch.checkpoints.directory;
    char *parents = lam_options_keep(options, lam_format("%s/", path));
    for (char *slash = parents; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (access(parents, F_OK) < 0 && mkdir(parents, 0777) < 0 && errno != EEXIST)
            lam_command_fail("cannot make the directory %s: %s", parents, strerror(errno));
    }
    open_shelf(options, path);
    if (shelf.highest)
        lam_command_fail("%s holds the checkpoints of an earlier job. Resume that with lamrestart, "
                         "or else remove them or choose another directory",
                         path);
    manifest.arguments = argv;
    if (!(manifest.directory = get_current_dir_name()))
        lam_command_fail("cannot find the current directory: %s", strerror(errno));
}

void lam_restart_parse(struct lam_options *options, char **argv)
{
    /* A rank may have started this mpirun. */
    unsetenv(LAM_ENV_CHECKPOINTS);
    unsetenv(LAM_ENV_RESTART);
    bool resuming = argv[1] && strcmp(argv[1], "--restart") == 0;
    if (resuming)
        resume(options, argv + 2);
    else
        lam_options_parse(options, argv);
    lam_options_settle_timeout(options);
    struct lam_checkpoint_options *checkpoints = &options->watch.checkpoints;
    checkpoints->verbose = options->verbose;
    if (checkpoints->every_ms && !checkpoints->directory)
        lam_command_misuse("--checkpoint-every needs --checkpoint-dir");
    if (options->job.detached && (checkpoints->directory || checkpoints->restarts))
        lam_command_misuse("-nw leaves no mpirun to take checkpoints or to restart the job");
    if (checkpoints->directory && !resuming)
        start_afresh(options, argv);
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
    if (ending == LAM_ENDING_REJECTED && shelf.good) {
        char *path = lam_options_keep(options, lam_checkpoint_store_path(&shelf));
        lam_command_say("%s is refused", path);
        lam_checkpoint_store_step_back(&shelf);
    } else if (ending == LAM_ENDING_FAILED && *left > 0) {
        --*left;
        options->places_are_wishes = true;
    } else {
        return false;
    }
    keep_counts(options);
    if (shelf.highest)
        return choose_checkpoint();
    lam_command_say("restarting from the beginning, since there is no checkpoint");
    return true;
}
