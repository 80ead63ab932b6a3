/* The table of mpirun's flags, at the end, and those of its actions that have no other file. */
#include "tools/mpirun/flags.h"

#include "liblam/universe/location.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/process.h"
#include "liblam/util/text.h"
#include "liblam/util/words.h"
#include "tools/common/command/command.h"
#include "tools/mpirun/lookup.h"

#include <assert.h>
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

/* LAM's -s takes a node, and Open MPI's takes nothing. Intel MPI's -s all is --stdin all. */
static int set_source(struct lam_parser *parser)
{
    struct lam_app_context *context = parser->flag->target;
    const char *word = *parser->next;
    if (word && strcmp(word, "all") == 0 && parser->next[1])
        return lam_parser_read_value(parser) < 0 ? -1 : lam_mpirun_expand(parser, "--stdin %");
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

static int set_gdb(struct lam_parser *parser)
{
    struct lam_options *options = parser->context;
    options->job.gdb = true;
    return lam_number_parse(parser->value, 0, LAM_JOB_RANKS - 1, &options->gdb_rank, parser->error);
}

static int set_checkpoint_signal(struct lam_parser *parser)
{
    struct lam_options *options = parser->context;
    int signal = lam_signal_named(parser->value);
    if (signal != SIGUSR1 && signal != SIGUSR2 && signal != SIGTERM && signal != SIGHUP &&
        signal != SIGXCPU && signal != SIGURG)
        return lam_error_set(
            parser->error, "'%s' is not one of USR1, USR2, TERM, HUP, XCPU and URG", parser->value);
    options->watch.checkpoints.signal = signal;
    return 0;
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

int lam_mpirun_expand(struct lam_parser *parser, const char *flags)
{
    char **words = lam_words_split(flags, LAM_WORDS_AT_WORD_START, parser->error);
    assert(words);
    for (char **word = lam_options_keep(parser->context, words); *word; word++)
        if (strcmp(*word, "%") == 0)
            *word = (char *)parser->value;
    struct lam_parser inner = {words, .error = parser->error, .context = parser->context};
    return lam_parser_read(&inner, parser->table);
}

/* The target is the flags that this one stands for. */
static int expand(struct lam_parser *parser)
{
    return lam_mpirun_expand(parser, parser->flag->target);
}

static bool is_joined_count(const char *word)
{
    return lam_text_after(word, "-n") && lam_text_matches(word, "-n?(p)+([0-9])");
}

static int set_joined_count(struct lam_parser *parser)
{
    parser->value += strcspn(parser->value, "0123456789");
    return lam_mpirun_expand(parser, "-np %");
}

static int set_display(struct lam_parser *parser)
{
    struct lam_options *options = parser->context;
    for (char *rest = lam_options_keep(options, lam_text_copy(parser->value)); rest;) {
        const char *word = strsep(&rest, ",");
        if (lam_text_matches(word, "alloc?(ation)"))
            options->displays_allocation = true;
        else if (lam_text_matches(word, "map?(-devel)"))
            options->displays_map = true;
        else if (lam_text_matches(word, "bind?(ing?(s))"))
            options->job.report_bindings = true;
        else
            return lam_error_set(parser->error, "'%s' is not allocation, map or bind", word);
    }
    return 0;
}

static int set_tolerance(struct lam_parser *parser)
{
    struct lam_job *job = &((struct lam_options *)parser->context)->job;
    job->tolerant = lam_text_is_one_of(parser->value, "ulfm mpi yes true 1");
    if (job->tolerant || lam_text_is_one_of(parser->value, "no false 0"))
        return 0;
    return lam_error_set(parser->error, "'%s' is not ulfm, mpi or no", parser->value);
}

static int set_universe_size(struct lam_parser *parser)
{
    long size = 0;
    if (!lam_text_is_one_of(parser->value, "SYSTEM INFINITE") &&
        lam_number_parse(parser->value, 0, INT_MAX, &size, parser->error) < 0)
        return -1;
    ((struct lam_options *)parser->context)->job.universe_size = (int)size;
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
    struct lam_mapping *mapping = &options->mapping;
    struct lam_output_options *output = &options->watch.output;
    const char *only_for_mpirun =
        in_schema ? "it holds for the whole job, so give it to mpirun itself" : NULL;
    const struct lam_flag table[] = {
        {.help = "For one program:"},
        {"WHERE", .help = "N (each node), C (each CPU, the default), n0-3,8 or c0,0",
         .list = &own->locations, .accepts = lam_location_is_word},
        {"-np -n -c", "K", "start K ranks, going round WHERE", .number = &own->program.count, 1,
         LAM_JOB_RANKS},
        {"-npK", .action = set_joined_count, .accepts = is_joined_count},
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
        {.names = "--allow-run-as-root --byslot --noprefix --disable-recovery -disable-x"},
        {.names = "--leave-session-attached -disable-hostname-propagation -ordered-output"},
        /* These hold for the job, but a line of a schema may have them. */
        {"--oversubscribe", .on = &job->policy.may_overload},
        {"--use-hwthread-cpus", .on = &job->policy.threads_are_cpus},
        {"-t -ton -toff -tv -ger -arch -client -server -soft -file", .action = refuse},

        {.help = "For one program, or before the first for all:"},
        {"-ppn -N -npernode -perhost -grr", "K", "put K ranks on each node",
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
        {"-gwdir", "DIR", "run in DIR", .action = set_directory, &all->program.directory},

        {.help = "For the job:", .refusal = only_for_mpirun},
        {"-hostfile -machinefile -machine", "FILE", "boot these hosts for this job alone",
         .action = set_hostfile},
        {"-f", "[FILE]", "the same; with no FILE, give the ranks no standard streams",
         .action = set_hostfile_or_quiet, shared},
        {"--default-hostfile", "FILE", "the hosts to boot if nothing else names any",
         .text = &options->default_hostfile},
        {"-boot", .help = "boot lamboot's default hosts for this job alone",
         .on = &options->own_universe},
        {"-boot-args", "ARGS", "the same, with these arguments of lamboot",
         .action = set_boot_arguments},
        {"-prefix", "DIR", "where Lamina is installed on those hosts", .path = &options->prefix},
        {"-configfile --app", "FILE", "run this schema", .text = &options->schema},
        LAM_SSI_FLAG("set a parameter, such as -ssi rpi tcp; laminfo lists them"),
        {"--mca --gmca --prtemca --pmixmca --omca", "NAME VALUE",
         "set what corresponds to Open MPI's parameter", .action = lam_mca_set},
        {"-launcher -bootstrap", "WHAT", "reach hosts by ssh, rsh or slurm; fork: run all here",
         .action = lam_launcher_flags_set},
        {"-launcher-exec -bootstrap-exec", "COMMAND", "the remote shell",
         .text = &options->launcher.command},
        {"-launcher-exec-args -bootstrap-exec-args", "ARGS", .text = &options->launcher.arguments},
        {"-iface", "NAMES", "use only these network interfaces", .action = expand,
         "-ssi boot_interfaces %"},
        {"-nx -genvnone", .help = "pass on only what -x names, PATH, HOME and Lamina's settings",
         .on = &options->bare_environment},
        {"-usize", "K", "the value of MPI_UNIVERSE_SIZE", .action = set_universe_size},
        {"--timeout", "SECONDS",
         "after so long, show each rank's state and stack, and end the job with status 124",
         .number = &options->watch.timeout_s, 0, INT_MAX},
        {.names = "--get-stack-traces --report-state-on-timeout"},
        {"--deadlock", "WHAT", "on a deadlock: warn (the default), abort with status 125, or off",
         .action = set_deadlock},
        {"--gdb", "RANK", "run this rank under gdb, on mpirun's terminal", .action = set_gdb},
        {"--standstill", "SECONDS",
         "report a job that only polls or sleeps for so long (10); 0 is never",
         .number = &options->watch.standstill_s, 0, INT_MAX},
        {"--check", .help = "make sends synchronous, and report mismatches and what is left over",
         .on = &job->checked},
        {"--ft -disable-auto-cleanup", .help = "let the job go on when a rank or a node dies",
         .on = &job->tolerant},
        {"--with-ft", "ulfm", .action = set_tolerance},
        {"--profile",
         .help = "at the end, print who waited for whom, the call sites and the traffic",
         .on = &options->profile.prints},
        {"--report", "FILE", "write that as a web page, with a timeline",
         .path = &options->profile.page_path},
        {"--trace", "FILE", "write the timeline as Chrome trace JSON, for Perfetto",
         .path = &options->profile.trace_path},
        {"--timeline-events", "K", "let each rank keep K events for those two",
         .number = &options->profile.timeline_events, 64, 1 << 26},
        {"--checkpoint-dir", "DIR", "keep checkpoints in DIR, for lamcheckpoint and lamrestart",
         .action = set_directory, &checkpoints->directory},
        {"--checkpoint-every", "SECONDS", "take one this often", .action = set_checkpoint_interval},
        {"--checkpoint-on", "SIGNAL",
         "take one and stop on SIGNAL; the same command then resumes the job",
         .action = set_checkpoint_signal},
        {"--restarts", "N", "after a failure, restart from the last checkpoint, up to N times",
         .number = &checkpoints->restarts, 0, INT_MAX},
        {"-nw", .help = "return once the job has started, and drop its output",
         .on = &job->detached},
        {"-w", .help = "wait for the job (the default)", .action = set_waiting},
        {"-sa", .help = "print each rank's status", .on = &options->statuses_always},
        {"-sf", .help = "the same, but only after a failure", .on = &options->statuses_on_failure},
        {"-p", "TEXT", "start those lines with TEXT", .text = &options->status_prefix},
        {"-print-all-exitcodes", .help = "print all ranks' exit codes on one line",
         .on = &options->exit_codes},
        {"--report-pid", "FILE", "write mpirun's pid; - and + are standard output and error",
         .text = &options->pid_place},
        {"-v --verbose -d", .help = "report progress", .on = &options->verbose},
        LAM_COMMON_FLAGS,

        {.help = "Placement. A LEVEL is hwthread, core, l1cache to l5cache, die, numa or socket:",
         .refusal = only_for_mpirun},
        {"--map-by", "HOW",
         "slot: fill each node first (the default); node: deal ranks to the nodes in turn; LEVEL: "
         "go round those of a node; ppr:K:LEVEL: put K on each. :PE=K adds --cpus-per-rank K",
         .action = lam_placement_flags_set_mapping},
        {"--bynode -rr", .help = "the same as --map-by node", .on = &mapping->by_node},
        {"--bycore", .action = expand, "--map-by core"},
        {"--bysocket", .action = expand, "--map-by socket"},
        {"--npersocket", "K", "the same as --map-by ppr:K:socket",
         .action = lam_placement_flags_set_per_package},
        {"--nooversubscribe", .help = "refuse to give a node more ranks than it has slots",
         .on = &mapping->keeps_to_slots},
        {"--nolocal -skip-launch-node", .help = "put no rank on this node",
         .on = &mapping->avoids_this_node},
        {"--rank-by", "HOW", "number the ranks by slot, node, fill, span or a LEVEL",
         .action = lam_placement_flags_set_ranking},
        {"--bind-to", "WHAT",
         "none, LEVEL, LEVEL:K, cpu-list:ordered or user:0+1,2+3 (default: the LEVEL of --map-by, "
         "or else a share of the cores)",
         .action = lam_placement_flags_set_binding},
        {"--bind-to-none", .action = expand, "--bind-to none"},
        {"--bind-to-core", .action = expand, "--bind-to core"},
        {"--bind-to-socket", .action = expand, "--bind-to socket"},
        {"--cpus-per-rank --cpus-per-proc", "K", "bind each rank to K cores",
         .number = &job->policy.cpus_per_rank, 1, LAM_JOB_RANKS},
        {"--cpu-set --cpu-list", "0,2-3", "use only these cores of each node",
         .action = lam_placement_flags_set_cpu_set},
        {"--rankfile -rf", "FILE", "place each rank by a line such as: rank 0=oak slot=0-3",
         .text = &mapping->rank_file_path},
        {"--rankfile-physical", .on = &job->policy.kernel_numbers},
        {"--report-bindings", .help = "print where each rank is bound",
         .on = &job->report_bindings},
        {"--display-map --display-devel-map -print-rank-map", .help = "print each rank's node too",
         .on = &options->displays_map},
        {"--display-allocation", .help = "print the nodes and their slots",
         .on = &options->displays_allocation},
        {"--display", "A,B", "any of those three: bind, map, allocation", .action = set_display},

        {.help = "Streams. In a PATTERN, %r is the rank and %h its host:",
         .refusal = only_for_mpirun},
        {"--stdin", "WHO", "who reads standard input: a rank (default: 0), all or none",
         .action = lam_stream_flags_set_input},
        {"-l --tag-output -prepend-rank", .help = "start each line of output with its rank",
         .action = expand, "-prepend-pattern '[%r] '"},
        {"-prepend-pattern", "PATTERN", "start it with PATTERN",
         .action = lam_stream_flags_set_pattern, &output->label},
        {"--timestamp-output", .help = "start it with the time", .on = &output->timestamped},
        {"--merge-stderr-to-stdout", .help = "make standard error the ranks' standard output",
         .on = &job->merged},
        {"--output-filename", "DIR", "copy each rank's output to DIR/1/rank.R/stdout and stderr",
         .action = lam_stream_flags_set_directory},
        {"-outfile-pattern", "PATTERN", "send standard output to these files",
         .action = lam_stream_flags_set_pattern, &output->patterns[0]},
        {"-errfile-pattern", "PATTERN", "send standard error to these files",
         .action = lam_stream_flags_set_pattern, &output->patterns[1]},
        {"--output", "A,B", "any of tag, timestamp, merge, dir=DIR and file=NAME",
         .action = lam_stream_flags_set_output},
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
