/* The table of mpirun's flags, which is at the end, and the actions that are not in layout.c or
 * exports.c. */
#include "tools/mpirun/flags.h"

#include "liblam/universe/location.h"
#include "liblam/util/memory.h"
#include "liblam/util/words.h"
#include "tools/common/command/command.h"
#include "tools/mpirun/lookup.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The target is a text. */
static int set_directory(struct lam_parser *parser)
{
    if (!*parser->value)
        return lam_error_set(parser->error, "the directory's name is empty");
    *(const char **)parser->flag->target = parser->value;
    return 0;
}

static int set_one_per_node(struct lam_parser *parser)
{
    struct lam_app_context *context = parser->flag->target;
    context->ranks_per_node = 1;
    return 0;
}

static int add_hosts(struct lam_parser *parser)
{
    struct lam_app_context *context = parser->flag->target;
    return lam_hostfile_add_list(&context->hosts, parser->value, parser->error);
}

/* LAM's -s takes a node, and Open MPI's takes nothing. */
static int set_source(struct lam_parser *parser)
{
    struct lam_app_context *context = parser->flag->target;
    const char *word = *parser->next;
    bool is_node =
        word && lam_location_is_word(word) && strchr("hon", word[0]) && !strpbrk(word, ",-");
    context->source = is_node ? word : "h";
    return is_node ? lam_parser_read_value(parser) : 0;
}

static int set_hostfile(struct lam_parser *parser)
{
    struct lam_options *options = parser->context;
    options->own_universe = true;
    options->hostfile = parser->value;
    return 0;
}

/* MPICH's -f names a hostfile, and LAM's turns the standard streams off. */
static int set_hostfile_or_quiet(struct lam_parser *parser)
{
    struct lam_options *options = parser->context;
    const struct lam_app_context *context = parser->flag->target;
    const char *word = *parser->next;
    bool is_hostfile = word && word[0] != '-' && !lam_location_is_word(word) && parser->next[1];
    if (is_hostfile && !lam_lookup_is_text(word)) {
        char *program = lam_lookup_program(word, context->program.directory);
        is_hostfile = !program;
        free(program);
    }
    if (is_hostfile)
        return lam_parser_read_value(parser) < 0 ? -1 : set_hostfile(parser);
    options->job.quiet = true;
    return 0;
}

static bool has_no_dash(const char *word)
{
    return word[0] != '-';
}

/* The value holds the arguments of lamboot. */
static int set_boot_arguments(struct lam_parser *parser)
{
    struct lam_options *options = parser->context;
    const struct lam_flag table[] = {
        {"HOSTFILE", .text = &options->hostfile, .accepts = has_no_dash},
        {"-prefix", "DIR", .path = &options->prefix},
        {"-v -d", .on = &options->verbose},
        {.names = "-b -H -l -nn -np -s -x"},
        LAM_COMMON_FLAGS,
        {0},
    };
    char **words = lam_words_split(parser->value, LAM_WORDS_AT_WORD_START, parser->error);
    if (!words)
        return -1;
    options->own_universe = true;
    struct lam_parser inner = {lam_options_keep(options, words),
                               "Usage: mpirun -boot-args 'ARGS' ...\n"
                               "ARGS are the hostfile and the flags of lamboot.\n",
                               .error = parser->error};
    if (lam_parser_read(&inner, table) < 0)
        return -1;
    return *inner.next ? lam_error_set(parser->error, "did not expect \"%s\"", *inner.next) : 0;
}

int lam_mpirun_set_deadlock(struct lam_options *options, const char *value, struct lam_error *error)
{
    static const char *const names[] = {
        [LAM_DEADLOCK_WARN] = "warn", [LAM_DEADLOCK_ABORT] = "abort", [LAM_DEADLOCK_OFF] = "off"};
    for (size_t i = 0; i < LAM_LENGTH(names); i++) {
        if (strcmp(value, names[i]) == 0) {
            options->watch.on_deadlock = (enum lam_on_deadlock)i;
            return 0;
        }
    }
    return lam_error_set(error, "\"%s\" is not one of warn, abort and off", value);
}

static int set_deadlock(struct lam_parser *parser)
{
    return lam_mpirun_set_deadlock(parser->context, parser->value, parser->error);
}

static int set_checkpoint_interval(struct lam_parser *parser)
{
    struct lam_options *options = parser->context;
    char *end;
    double seconds = strtod(parser->value, &end);
    bool in_range = seconds >= 0.001 && seconds <= 1e9; /* NaN is not. */
    if (*end || !in_range)
        return lam_error_set(parser->error, "'%s' is not a number of seconds from 0.001 to 1e9",
                             parser->value);
    options->watch.checkpoints.every_ms = (int64_t)(seconds * 1000);
    return 0;
}

static int set_waiting(struct lam_parser *parser)
{
    struct lam_options *options = parser->context;
    options->job.detached = false;
    return 0;
}

static int ignore_mca(struct lam_parser *parser)
{
    const char *name = parser->value;
    if (lam_parser_read_value(parser) < 0)
        return -1;
    lam_command_say("Open MPI's setting %s=%s is ignored; laminfo -all lists Lamina's", name,
                    parser->value);
    return 0;
}

static int refuse(struct lam_parser *parser)
{
    return lam_error_set(parser->error, "not supported by Lamina");
}

/* The table is local, so that its rows can point into the app contexts that are being read.
 * NOLINTNEXTLINE(readability-function-size): it is a table, with a row for each flag. */
int lam_mpirun_read_flags(struct lam_parser *parser, struct lam_app_context *own,
                          struct lam_app_context *shared, bool in_schema)
{
    struct lam_options *options = parser->context;
    struct lam_app_context *all = &options->defaults;
    struct lam_job *job = &options->job;
    struct lam_checkpoint_options *checkpoints = &options->watch.checkpoints;
    const struct lam_flag table[] = {
        {.help = "For one program:"},
        {"WHERE", .help = "N (each node), C (each CPU, the default), n0-3,8 or c0,0",
         .list = &own->locations, .accepts = lam_location_is_word},
        {"-np -n -c", "K", "start K ranks, going round WHERE", .number = &own->program.count, 1,
         LAM_JOB_RANKS},
        {"-host -hosts -H", "A,B:2", "run on these hosts, booting them if need be",
         .action = add_hosts, own},
        {"-env", "NAME VALUE", "set a variable", .action = lam_exports_add_one,
         &own->program.exports},
        {"-envlist", "A,B", "export variables", .action = lam_exports_add_list,
         &own->program.exports},
        {"-path", "DIR", "put DIR in front of PATH", .action = lam_exports_extend_path,
         &own->program.exports},
        {"-wdir", "DIR", "run in DIR", .action = set_directory, &own->program.directory},

        /* What these ask for, Lamina does anyway or has no need of. */
        {.names = "-O -c2c -lamd -nger -pty -npty -sigs -nsigs -genvall -envall -q --quiet"},
        {.names = "--oversubscribe --allow-run-as-root --use-hwthread-cpus --byslot"},
        {"-t -ton -toff -tv -ger -arch -client -server -soft -file", .action = refuse},

        {.help = "For one program, or before the first for all:"},
        {"-ppn -N -npernode -perhost", "K", "put K ranks on each node",
         .number = &shared->ranks_per_node, 1, LAM_JOB_RANKS},
        {"-pernode", .help = "put one rank on each node", .action = set_one_per_node, shared},
        {"-x", "A,B=1", "export variables, even those that describe this host",
         .action = lam_exports_add_list, &shared->program.exports},
        {"-wd", "DIR", "run in DIR", .action = set_directory, &shared->program.directory},
        {"-D", .help = "run in the program's own directory",
         .on = &shared->program.in_own_directory},
        {"--abi", "WHICH",
         "none: leave the program the MPI that it was built for; mpich, openmpi or standard: "
         "make sure that Lamina has the ABI which a script will load",
         .action = lam_exports_set_abi, &shared->program.exports},
        {"-initial-errhandler", "NAME",
         "mpi_errors_are_fatal (the default), mpi_errors_abort or mpi_errors_return",
         .action = lam_exports_set_errhandler, &shared->program.exports},
        {"-s --preload-binary", "[NODE]", "ship the program from NODE (default: this one)",
         .action = set_source, shared},

        {.help = "For all programs:"},
        {"-genv", "NAME VALUE", "set a variable", .action = lam_exports_add_one,
         &all->program.exports},
        {"-genvlist", "A,B", "export variables", .action = lam_exports_add_list,
         &all->program.exports},

        {.help = "For the job:",
         .refusal = in_schema ? "it holds for the whole job, so give it to mpirun itself" : NULL},
        {"-hostfile -machinefile", "FILE", "boot these hosts for this job alone",
         .action = set_hostfile},
        {"-f", "[FILE]", "the same; with no FILE, give the ranks no standard streams",
         .action = set_hostfile_or_quiet, shared},
        {"-boot", .help = "boot lamboot's default hosts for this job alone",
         .on = &options->own_universe},
        {"-boot-args", "ARGS", "the same, with these arguments of lamboot",
         .action = set_boot_arguments},
        {"-prefix", "DIR", "where Lamina is installed on those hosts", .path = &options->prefix},
        {"-configfile --app", "FILE", "run this schema", .text = &options->schema},
        LAM_SSI_FLAG("set a parameter, such as -ssi rpi tcp; laminfo lists them"),
        {"--mca --gmca", "NAME VALUE", .action = ignore_mca},
        {"-nx -genvnone", .help = "pass on only what -x names, PATH, HOME and Lamina's settings",
         .on = &options->bare_environment},
        {"--map-by", "slot|node", "fill each node first (the default), or deal ranks in turn",
         .action = lam_layout_set_mapping},
        {"--bynode -rr", .help = "the same as --map-by node", .on = &options->by_node},
        {"--bind-to", "WHAT",
         "none, hwthread, core, numa or socket (default: a share of the cores)",
         .action = lam_layout_set_binding},
        {"--cpus-per-rank --cpus-per-proc", "K", "bind each rank to K cores",
         .number = &job->cpus_per_rank, 1, LAM_JOB_RANKS},
        {"--report-bindings", .help = "print where each rank is bound",
         .on = &job->report_bindings},
        {"-l --tag-output -prepend-rank", .help = "start each line of output with its rank",
         .on = &options->watch.label},
        {"--timeout", "SECONDS", "end the job after so long, with status 124",
         .number = &options->watch.timeout_s, 0, INT_MAX},
        {"--deadlock", "WHAT", "on a deadlock: warn (the default), abort with status 125, or off",
         .action = set_deadlock},
        {"--check", .help = "make sends synchronous, and report mismatches and what is left over",
         .on = &job->checked},
        {"--ft -disable-auto-cleanup", .help = "let the job go on when a rank or a node dies",
         .on = &job->tolerant},
        {"--profile",
         .help = "at the end, print the time in each call and the traffic between ranks",
         .on = &job->profiled},
        {"--checkpoint-dir", "DIR", "keep checkpoints in DIR, for lamcheckpoint and lamrestart",
         .action = set_directory, &checkpoints->directory},
        {"--checkpoint-every", "SECONDS", "take one this often", .action = set_checkpoint_interval},
        {"--restarts", "N", "after a failure, restart from the last checkpoint, up to N times",
         .number = &checkpoints->restarts, 0, INT_MAX},
        {"-nw", .help = "return once the job has started, and drop its output",
         .on = &job->detached},
        {"-w", .help = "wait for the job (the default)", .action = set_waiting},
        {"-sa", .help = "print each rank's status", .on = &options->statuses_always},
        {"-sf", .help = "the same, but only after a failure", .on = &options->statuses_on_failure},
        {"-p", "TEXT", "start those lines with TEXT", .text = &options->status_prefix},
        {"-v --verbose -d", .help = "report progress", .on = &options->verbose},
        LAM_COMMON_FLAGS,
        {0},
    };
    parser->usage =
        "Usage: mpirun [FLAGS] [WHERE] PROGRAM [ARGS] [: [FLAGS] [WHERE] PROGRAM [ARGS]]...\n"
        "   or: mpirun [FLAGS] SCHEMA\n"
        "Runs a job in the booted universe, or else in a temporary one. mpiexec and lamexec are\n"
        "the same command. SCHEMA is a text file with a line of [FLAGS] [WHERE] PROGRAM [ARGS]\n"
        "for each program.\n";
    return lam_parser_read(parser, table);
}
