/* Restarts. mpirun checks a checkpoint's manifest and the ends of its files. The ranks check the
 * rest as they read it, and end the job if they must refuse it. */
#include "tools/mpirun/restart.h"

#include "liblam/image/journal/journal.h"
#include "liblam/protocol/checkpoint.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/mpirun/job_files.h"
#include "tools/mpirun/kept_commands.h"
#include "tools/mpirun/safe_points.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct lam_checkpoint_store store;
static struct lam_manifest manifest; /* Of the job that runs. */
static char **own_arguments;

/* What the job starts from. */
static enum { FROM_BEGINNING, FROM_REGIONS, FROM_IMAGES } origin;

#define FINISHED_MARK "lamina-finished" /* A job script may well make a file "finished". */

void lam_restart_prepare(char **argv)
{
    own_arguments = lam_duplicate(argv, lam_texts_count((const char **)argv) + 1, sizeof *argv);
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

static int take_up(const struct lam_manifest *found, struct lam_error *error)
{
    origin = found->has_images ? FROM_IMAGES : FROM_REGIONS;
    if (!found->has_images)
        return 0;
    if (lam_commands_hand_over(store.path, found->commands, own_arguments, error) < 0)
        return -1;
    /* An earlier checkpoint would need the input too. */
    if (lam_input_resume(&found->input, error) < 0)
        lam_command_fail("%s", error->text);
    return 0;
}

static int read_checkpoint(struct lam_error *error)
{
    struct lam_manifest found;
    if (lam_checkpoint_store_read(&store, &found, error) < 0)
        return -1;
    int rc = !manifest.arguments || found.size == manifest.size
                 ? take_up(&found, error)
                 : lam_error_set(error, "it has %d ranks, but the job has %d", found.size,
                                 manifest.size);
    if (rc == 0 && !manifest.arguments)
        manifest = found;
    else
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

/* Whether these words end one of the programs of a command line. */
static bool has_program(char *const *line, const char *const *words)
{
    for (; *line; line++) {
        size_t i = 0;
        while (words[i] && line[i] && strcmp(words[i], line[i]) == 0)
            i++;
        if (!words[i] && (!line[i] || strcmp(line[i], ":") == 0))
            return true;
    }
    return false;
}

/* The flags may differ, as a batch job's hosts do. */
static bool runs_same_programs(const struct lam_options *options)
{
    for (int i = 0; i < options->context_count; i++) {
        const struct lam_program *program = &options->contexts[i].program;
        if (i >= manifest.program_count || (program->count && program->count != manifest.counts[i]))
            return false;
        /* Words that are not on the command line are in a schema, whose name ends it. */
        const char *last[] = {own_arguments[lam_texts_count((const char **)own_arguments) - 1],
                              NULL};
        if (!has_program(manifest.arguments, has_program(own_arguments, program->arguments)
                                                 ? program->arguments
                                                 : last))
            return false;
    }
    return true;
}

static void resume_same_command(struct lam_options *options, const char *path)
{
    if (faccessat(store.descriptor, FINISHED_MARK, F_OK, 0) == 0)
        lam_command_fail("the job in %s has run to its end. To run it anew, remove that directory "
                         "or choose another",
                         path);
    struct lam_input_print given = lam_input_identify();
    if (!choose_checkpoint())
        exit(EXIT_FAILURE);
    if (lam_input_differs(given, manifest.input.print))
        lam_command_fail("%s holds the checkpoints of a job with another standard input. Resume "
                         "that with lamrestart, or else choose another directory",
                         path);
    if (!runs_same_programs(options))
        lam_command_fail("%s holds the checkpoints of a job with other programs, arguments or "
                         "ranks. Resume that with lamrestart, or else choose another directory",
                         path);
    lam_restart_keep_counts(options);
    options->watch.output.appends = true;
}

void lam_restart_begin(struct lam_options *options)
{
    const char *path = options->watch.checkpoints.directory;
    struct lam_error error;
    if (lam_path_make_parents(lam_options_keep(options, lam_format("%s/", path)), &error) < 0)
        lam_command_fail("%s", error.text);
    open_store(options, path);
    if (store.highest && options->watch.checkpoints.signal) {
        resume_same_command(options, path);
        return;
    }
    if (store.highest)
        lam_command_fail("%s holds the checkpoints of an earlier job. Resume that with lamrestart, "
                         "or else remove them or choose another directory",
                         path);
    unlinkat(store.descriptor, FINISHED_MARK, 0);
    lam_journal_clear(store.path);
    manifest.arguments = own_arguments;
    if (!(manifest.directory = get_current_dir_name()))
        lam_command_fail("cannot find the current directory: %s", strerror(errno));
}

int lam_restart_undo_files(const struct lam_options *options, struct lam_error *error)
{
    static bool may_start_again;
    if (store.path && origin == FROM_BEGINNING && options->watch.checkpoints.restarts > 0)
        may_start_again = !lam_job_has_safe_points(options);
    if (origin == FROM_BEGINNING && may_start_again)
        return lam_job_files_start(&store, error);
    while (origin == FROM_IMAGES && lam_job_files_undo(&store, error) < 0) {
        char *path = lam_checkpoint_store_path(&store);
        lam_command_say("%s is refused: %s", path, error->text);
        free(path);
        lam_checkpoint_store_step_back(&store);
        if (!choose_checkpoint())
            return lam_error_set(error, "the job has not been restarted");
    }
    return 0;
}

static void choose_module(struct lam_options *options)
{
    struct lam_job *job = &options->job;
    job->images =
        origin == FROM_IMAGES ? lam_options_keep(options, lam_checkpoint_store_path(&store)) : NULL;
    job->movable = job->images || (origin == FROM_BEGINNING && !lam_job_has_safe_points(options));
    if (job->movable)
        lam_commands_open();
    /* A batch system may warn the ranks too. Only TERM must still be able to end them. */
    int signal = options->watch.checkpoints.signal;
    if (signal && signal != SIGTERM)
        sigaddset(&job->attributes.ignored, signal);
}

void lam_restart_note_job(struct lam_options *options)
{
    if (store.path)
        choose_module(options);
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

void lam_restart_note_success(const struct lam_options *options)
{
    if (options->watch.checkpoints.signal && store.highest)
        close(openat(store.descriptor, FINISHED_MARK, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
}
