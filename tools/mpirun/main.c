/* mpirun, mpiexec and lamexec: run a job in the booted universe, or else in a temporary one. */
#include "liblam/boot/allocation.h"
#include "liblam/boot/module.h"
#include "liblam/boot/node_variables.h"
#include "liblam/protocol/checkpoint.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/common/command/settings.h"
#include "tools/mpirun/command_line.h"
#include "tools/mpirun/display.h"
#include "tools/mpirun/findings.h"
#include "tools/mpirun/hosts.h"
#include "tools/mpirun/inheritance.h"
#include "tools/mpirun/kept_commands.h"
#include "tools/mpirun/lookup.h"
#include "tools/mpirun/map.h"
#include "tools/mpirun/restart.h"
#include "tools/mpirun/singleton.h"
#include "tools/mpirun/staging.h"
#include "tools/mpirun/statuses.h"

#include <stdlib.h>
#include <unistd.h>

static void boot_temporary(struct lam_options *options, struct lam_connection *connection)
{
    struct lam_error error;
    struct lam_hostfile hosts = {0};
    if (lam_hosts_choose(options, &hosts, &error) < 0)
        lam_command_fail("%s", error.text);
    lam_connection_boot_temporary(connection, hosts.count ? &hosts : NULL, options->prefix,
                                  options->verbose);
    lam_hostfile_destroy(&hosts);
}

/* The links between daemons serve all jobs, so no one job can choose how long they wait. */
static void check_patience(const struct lam_universe *universe)
{
    if (getenv("LAM_MPI_SSI_boot_patience") && lam_boot_settings.patience_s != universe->patience_s)
        lam_command_say("boot_patience stays at the %d s that the universe was booted with. Give "
                        "it to lamboot",
                        universe->patience_s);
}

static void enter_universe(struct lam_options *options, struct lam_connection *connection)
{
    if ((!options->own_universe || options->places_are_optional) &&
        lam_connection_open(connection)) {
        if (options->places_are_optional || lam_hosts_are_nodes(options, connection)) {
            check_patience(&connection->universe);
            lam_inheritance_choose_universe(connection, &options->job, options->verbose);
            return;
        }
        lam_connection_close(connection);
    }
    boot_temporary(options, connection);
}

/* For -nx: what a rank needs to find its program, its files, its devices and its settings. */
static const char **bare_environment(struct lam_options *options)
{
    static const char *const kept[] = {
        "LAM_MPI_", LAM_ENV_CHECKPOINTS, LAM_ENV_RESTART, "PATH=", "HOME=",
        "USER=",    "LOGNAME=",          "TMPDIR=",       NULL};
    const char **environment = NULL;
    bool in_batch_job = lam_allocation_exists();
    for (char **variable = environ; *variable; variable++)
        if (lam_text_starts_any(*variable, kept) ||
            (in_batch_job &&
             lam_node_variables_include(*variable, lam_boot_settings.node_variables)))
            lam_texts_append(&environment, *variable);
    return lam_options_keep(options, environment);
}

/* On another node, where we cannot search, the file has the path that it would have here. */
static char *path_at_source(const struct lam_program *program, bool is_here)
{
    const char *name = program->arguments[0];
    char *path = is_here ? lam_lookup_program(name, program->directory) : NULL;
    if (!path)
        path = lam_path_join(program->directory, name);
    char *absolute = lam_path_absolute(path);
    free(path);
    return absolute;
}

static int stage(struct lam_options *options, int index, struct lam_connection *connection,
                 struct lam_error *error)
{
    struct lam_location_list source = {0};
    int rc = lam_location_append(&source, options->contexts[index].source, &connection->map, error);
    if (rc == 0) {
        char *path =
            path_at_source(&options->job.programs[index], source.nodes[0] == connection->map.here);
        rc = lam_staging_copy(&connection->local.channel, &options->job, index, source.nodes[0],
                              path, error);
        free(path);
    }
    free(source.nodes);
    return rc;
}

/* A program that changed directory before it ran us may have left a stale PWD. */
static void refresh_pwd(void)
{
    char *directory = get_current_dir_name();
    if (directory)
        setenv("PWD", directory, 1);
    free(directory);
}

/* A node that lacks the job's directory runs its ranks at home. That must not happen to all. */
static int check_directory(const struct lam_job *job, struct lam_error *error)
{
    const char *typed = getenv("PWD");
    if (job->directory || job->images || (typed && lam_path_is_directory(typed)))
        return 0;
    for (const struct lam_program *program = job->programs;
         program < job->programs + job->program_count; program++)
        if (!program->in_own_directory && !(program->directory && *program->directory == '/'))
            return lam_error_set(
                error,
                "the current directory no longer exists. Go to another, or name one with -wd");
    return 0;
}

static int supply_programs(struct lam_options *options, struct lam_connection *connection,
                           struct lam_error *error)
{
    if (lam_inheritance_pass_descriptors(&connection->local.channel, &options->job, error) < 0)
        return -1;
    /* An image has a copy of its program. */
    for (int i = 0; i < options->context_count && !options->job.images; i++)
        if (options->contexts[i].source && stage(options, i, connection, error) < 0)
            return -1;
    return 0;
}

static int prepare(struct lam_options *options, struct lam_connection *connection,
                   struct lam_error *error)
{
    struct lam_job *job = &options->job;
    refresh_pwd();
    lam_job_inherit(job);
    if (options->bare_environment)
        job->environment = bare_environment(options);
    job->terminal = isatty(STDOUT_FILENO) && !lam_output_has_files(&options->watch.output);
    job->interfaces = lam_boot_settings.interfaces;
    if (lam_ports_parse(lam_boot_settings.ports, &job->ports, error) < 0 ||
        lam_map_job(options, connection, error) < 0 || check_directory(job, error) < 0 ||
        lam_output_begin(&options->watch.output, job, connection, error) < 0 ||
        lam_restart_undo_files(options, error) < 0)
        return -1;
    lam_restart_note_job(options);
    if (supply_programs(options, connection, error) < 0)
        return -1;
    return lam_profile_begin(&options->profile, job, connection->local.session, error);
}

static int run(struct lam_options *options, struct lam_connection *connection)
{
    struct lam_error error;
    if (prepare(options, connection, &error) < 0) {
        lam_command_say("%s", error.text);
        return EXIT_FAILURE;
    }
    lam_display_job(options, connection);
    options->watch.session = connection->local.session;
    options->watch.rank_ended = lam_statuses_note;
    int status = lam_watch_job(&connection->local.channel, &options->job, &options->watch);
    if (options->statuses_always || (options->statuses_on_failure && status != 0))
        lam_statuses_print(options->status_prefix ? options->status_prefix : "mpirun:");
    if (options->exit_codes)
        lam_statuses_print_codes(connection);
    lam_statuses_clear();
    if (options->job.profiled)
        lam_output_end_line();
    if (!lam_profile_end() && status == 0)
        status = EXIT_FAILURE;
    if (status == 0 && lam_findings_count() > 0) {
        lam_command_say("--check found %d mistake%s", lam_findings_count(),
                        lam_plural(lam_findings_count()));
        return EXIT_FAILURE;
    }
    if (status != LAM_WATCH_LOST)
        return status;
    const struct lam_node *here = lam_connection_node(connection, connection->map.here);
    lam_command_say("node n%d (%s) was lost with the job: its daemon ended", here->id, here->host);
    return EXIT_FAILURE;
}

/* Returns whether to run the job again, having learnt which nodes are left for it. */
static bool prepare_restart(struct lam_options *options, struct lam_connection *connection)
{
    enum lam_ending ending = lam_watch_ending();
    struct lam_error error;
    /* A booted universe that has lost this node is out of reach. */
    bool booted = !connection->universe.temporary || connection->universe.stands_in_for;
    if (ending == LAM_ENDING_FINAL || (connection->local.channel.lost && booted) ||
        !lam_restart_is_due(options, ending))
        return false;
    if (!connection->local.channel.lost && lam_connection_refresh(connection, &error) == 0)
        return true;
    if (booted)
        lam_command_fail("%s", error.text);
    lam_local_halt(&connection->local, true, true, &error);
    lam_connection_close(connection);
    boot_temporary(options, connection);
    return true;
}

int main(int argc, char **argv)
{
    lam_singleton_adopt_if_asked(argc, argv);
    static struct lam_options options;
    lam_command_line_read(&options, argv);
    lam_inheritance_note(&options.job);
    if (options.watch.checkpoints.directory && lam_commands_are_kept())
        lam_settings_load();
    else
        lam_settings_load_for_job();
    struct lam_error error;
    if (options.pid_place && lam_display_pid(options.pid_place, &error) < 0)
        lam_command_fail("%s", error.text);
    struct lam_connection connection;
    enter_universe(&options, &connection);
    int status;
    do
        status = run(&options, &connection);
    while (prepare_restart(&options, &connection));
    if (status == 0)
        lam_restart_note_success(&options);

    /* A temporary universe that holds a detached job halts by itself, after that job. */
    bool left_running = options.job.detached && status == 0;
    if (connection.local.channel.lost || (connection.universe.temporary && !left_running))
        lam_local_halt(&connection.local, true, true, &error);
    lam_connection_close(&connection);
    return status;
}
