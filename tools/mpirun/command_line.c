/* Defaults come from the environment, and flags override them. lamrestart runs `mpirun --restart`
 * with its own arguments, which override the stored command line in turn. */
#include "tools/mpirun/command_line.h"

#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/path.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/mpirun/flags.h"
#include "tools/mpirun/hosts.h"
#include "tools/mpirun/restart.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { NOT_GIVEN = -1, STANDSTILL_S = 10 };

void lam_command_line_set_defaults(struct lam_options *options)
{
    options->watch.standstill_s = STANDSTILL_S;
    struct lam_error error;
    const char *value = lam_getenv("LAM_MPI_DEADLOCK");
    if (value && lam_mpirun_set_deadlock(options, value, &error) < 0)
        lam_command_fail("LAM_MPI_DEADLOCK: %s", error.text);
}

static int read_timeout_variable(void)
{
    struct lam_error error;
    long seconds = 0; /* Scripts for MPICH write -1 for no limit. */
    const char *value = lam_getenv("MPIEXEC_TIMEOUT");
    if (value && lam_number_parse(value, -1, INT_MAX, &seconds, &error) < 0)
        lam_command_fail("MPIEXEC_TIMEOUT: %s", error.text);
    return (int)LAM_MAX(seconds, 0);
}

/* Removes the directory from lamrestart's arguments. It is the first of them, or else the last. */
static const char *take_directory(char ***arguments)
{
    char **words = *arguments;
    size_t count = lam_texts_count((const char **)words);
    if (count > 0 && lam_path_is_directory(words[0])) {
        *arguments = words + 1;
        return words[0];
    }
    if (count == 0 || words[count - 1][0] == '-')
        lam_command_misuse("no checkpoint directory was named");
    const char *directory = words[count - 1];
    words[count - 1] = NULL;
    return directory;
}

static void read_for_restart(struct lam_options *options, char **arguments)
{
    const struct lam_manifest *stored = lam_restart_resume(options, take_directory(&arguments));
    char *here = lam_options_keep(options, get_current_dir_name());
    if (chdir(stored->directory) < 0)
        lam_command_say("the job runs here, and not in %s: %s", stored->directory, strerror(errno));
    lam_options_parse(options, stored->arguments + 1);
    lam_options_amend(options, arguments, here);
    lam_restart_keep_counts(options);
    options->watch.output.appends = true;
}

/* A job script may have removed the file before the job is restarted. */
static void read_rank_file(struct lam_options *options)
{
    struct lam_error error;
    struct lam_mapping *mapping = &options->mapping;
    if (!mapping->rank_file_path ||
        lam_rank_file_read(&mapping->rank_file, mapping->rank_file_path, &error) == 0)
        return;
    if (!options->places_are_optional)
        lam_command_fail("%s", error.text);
    lam_command_say("the job runs without its rank file: %s", error.text);
    lam_rank_file_destroy(&mapping->rank_file);
}

/* Checks the flags against each other, and sets what follows from them. */
static void complete(struct lam_options *options)
{
    struct lam_job *job = &options->job;
    struct lam_checkpoint_options *checkpoints = &options->watch.checkpoints;
    if (job->detached && options->watch.timeout_s > 0)
        lam_command_misuse("-nw leaves no mpirun to end the job at its --timeout");
    if (options->watch.timeout_s == NOT_GIVEN)
        options->watch.timeout_s = read_timeout_variable();
    /* An alarm that was set before our exec is a time limit too, and we need the alarm ourselves.
     */
    int alarm_s = (int)alarm(0);
    if (alarm_s > 0 && (!options->watch.timeout_s || alarm_s < options->watch.timeout_s))
        options->watch.timeout_s = alarm_s;
    if (checkpoints->every_ms && !checkpoints->directory)
        lam_command_misuse("--checkpoint-every needs --checkpoint-dir");
    if (checkpoints->signal && !checkpoints->directory)
        lam_command_misuse("--checkpoint-on needs --checkpoint-dir");
    if (job->detached && (checkpoints->directory || checkpoints->restarts))
        lam_command_misuse("-nw leaves no mpirun to take checkpoints or to restart the job");
    checkpoints->verbose = options->verbose;
    job->quiet = job->quiet || job->detached;
    job->input = !job->quiet && !options->no_input;
    if (job->gdb && (!job->input || (job->input_rank && job->input_rank != options->gdb_rank)))
        lam_command_misuse(
            "--gdb needs mpirun's input and output, so it excludes -nw, -f and --stdin");
    if (job->gdb)
        job->input_rank = (int)options->gdb_rank;
    job->report_ends =
        job->gdb || options->statuses_always || options->statuses_on_failure || options->exit_codes;
    job->report_bindings = job->report_bindings || options->displays_map;
    if (job->quiet && lam_output_has_files(&options->watch.output))
        lam_command_misuse("-nw and -f drop the output, so it cannot go to files");

    struct lam_error error;
    if (lam_placement_flags_complete(options, &error) < 0 ||
        lam_launcher_flags_complete(options, &error) < 0)
        lam_command_misuse("%s", error.text);
    if (lam_hosts_read_programs_files(options, &error) < 0)
        lam_command_fail("%s", error.text);
    read_rank_file(options);
}

void lam_command_line_read(struct lam_options *options, char **argv)
{
    lam_command_begin();
    lam_restart_prepare(argv);
    lam_command_line_set_defaults(options);
    options->watch.timeout_s = NOT_GIVEN;
    bool resuming = argv[1] && strcmp(argv[1], "--restart") == 0;
    if (resuming)
        read_for_restart(options, argv + 2);
    else
        lam_options_parse(options, argv + 1);
    complete(options);
    if (options->watch.checkpoints.directory && !resuming)
        lam_restart_begin(options);
}
