/* The table of mpirun's flags, which is at the end, and the actions that are not in layout.c or
 * exports.c. */
#include "tools/mpirun/flags.h"

#include "liblam/universe/location.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/path.h"
#include "liblam/util/suggest.h"
#include "liblam/util/text.h"
#include "liblam/util/words.h"
#include "tools/mpirun/lookup.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char *peek(const struct lam_use *use)
{
    return *use->parse->arguments.next;
}

int lam_use_take_value(struct lam_use *use)
{
    if (!peek(use))
        return lam_error_set(use->error, "a value must follow");
    use->value = *use->parse->arguments.next++;
    return 0;
}

int lam_flag_parse_count(const char *text, int *count, struct lam_error *error)
{
    long number;
    if (lam_number_parse(text, 1, LAM_JOB_RANKS, &number, error) < 0)
        return -1;
    *count = (int)number;
    return 0;
}

char *lam_use_copy_value(const struct lam_use *use)
{
    return lam_options_keep(use->options, lam_text_copy(use->value));
}

/* Actions that set the field which a row names */

static int set_count(struct lam_use *use)
{
    return lam_flag_parse_count(use->value, use->field, use->error);
}

static int set_number(struct lam_use *use)
{
    long number;
    if (lam_number_parse(use->value, 0, INT_MAX, &number, use->error) < 0)
        return -1;
    *(int *)use->field = (int)number;
    return 0;
}

static int set_text(struct lam_use *use)
{
    *(const char **)use->field = use->value;
    return 0;
}

static int set_directory(struct lam_use *use)
{
    return *use->value ? set_text(use) : lam_error_set(use->error, "the directory's name is empty");
}

static int turn_on(struct lam_use *use)
{
    *(bool *)use->field = true;
    return 0;
}

/* Actions of single flags */

static int set_one_per_node(struct lam_use *use)
{
    use->group->ranks_per_node = 1;
    return 0;
}

static int add_hosts(struct lam_use *use)
{
    return lam_hostfile_add_list(&use->group->hosts, use->value, use->error);
}

/* LAM's -s takes a node, and Open MPI's takes nothing. */
static int set_source(struct lam_use *use)
{
    const char *word = peek(use);
    bool is_node =
        word && lam_location_is_word(word) && strchr("hon", word[0]) && !strpbrk(word, ",-");
    use->group->source = is_node ? word : "h";
    return is_node ? lam_use_take_value(use) : 0;
}

static int set_hostfile(struct lam_use *use)
{
    use->options->own_universe = true;
    use->options->hostfile = use->value;
    return 0;
}

/* MPICH's -f names a hostfile, and LAM's turns the standard streams off. */
static int set_hostfile_or_quiet(struct lam_use *use)
{
    const char *word = peek(use);
    bool is_hostfile =
        word && word[0] != '-' && !lam_location_is_word(word) && use->parse->arguments.next[1];
    if (is_hostfile && !lam_lookup_is_text(word)) {
        char *program = lam_lookup_program(word, use->group->program.directory);
        is_hostfile = !program;
        free(program);
    }
    if (is_hostfile)
        return lam_use_take_value(use) < 0 ? -1 : set_hostfile(use);
    use->options->job.quiet = true;
    return 0;
}

static int set_prefix(struct lam_use *use)
{
    use->options->prefix = lam_options_keep(use->options, lam_path_absolute(use->value));
    return 0;
}

/* The arguments of lamboot. */
static int set_boot_arguments(struct lam_use *use)
{
    char **words = lam_words_split(use->value, LAM_WORDS_AT_WORD_START, use->error);
    if (!words)
        return -1;
    use->options->own_universe = true;
    struct lam_arguments arguments = {lam_options_keep(use->options, words),
                                      .usage = lam_mpirun_usage};
    while (lam_arguments_next(&arguments)) {
        if (arguments.word[0] != '-')
            use->options->hostfile = arguments.word;
        else if (lam_arguments_is(&arguments, "-prefix"))
            use->options->prefix =
                lam_options_keep(use->options, lam_path_absolute(lam_arguments_value(&arguments)));
        else if (lam_arguments_is(&arguments, "-v -d"))
            use->options->verbose = true;
        else if (!lam_arguments_take_setting(&arguments) &&
                 !lam_arguments_is(&arguments, "-b -H -l -nn -np -s -x"))
            return lam_error_set(use->error, "lamboot has no flag %s", arguments.word);
    }
    return 0;
}

int lam_flag_set_deadlock(struct lam_options *options, const char *value, struct lam_error *error)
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

static int set_deadlock(struct lam_use *use)
{
    return lam_flag_set_deadlock(use->options, use->value, use->error);
}

static int set_checkpoint_interval(struct lam_use *use)
{
    char *end;
    double seconds = strtod(use->value, &end);
    if (*end || !(seconds >= 0.001 && seconds <= 1e9))
        return lam_error_set(use->error, "'%s' is not a number of seconds from 0.001 to 1e9",
                             use->value);
    use->options->watch.checkpoints.every_ms = (int64_t)(seconds * 1000);
    return 0;
}

static int set_waiting(struct lam_use *use)
{
    use->options->job.detached = false;
    return 0;
}

static int ignore(struct lam_use *use)
{
    (void)use;
    return 0;
}

static int ignore_mca(struct lam_use *use)
{
    const char *name = use->value;
    if (lam_use_take_value(use) < 0)
        return -1;
    lam_command_say("Open MPI's setting %s=%s is ignored; laminfo -all lists Lamina's", name,
                    use->value);
    return 0;
}

static int refuse(struct lam_use *use)
{
    return lam_error_set(use->error, "not supported by Lamina");
}

enum scope {
    PROGRAM,  /* The program that follows. */
    DEFAULT,  /* The same, but before the command line's first program, all programs. */
    PROGRAMS, /* All programs. */
    JOB,      /* The job. It is refused in a schema. */
};

enum takes { ALONE, VALUE };

#define GROUP(member) offsetof(struct lam_app_context, member)
#define OPTION(member) offsetof(struct lam_options, member)

static const struct flag {
    const char *names;
    enum scope scope;
    enum takes takes;
    lam_flag_action *apply;
    size_t
        field; /* For an action that sets one: an OPTION if the scope is JOB, or else of a GROUP. */
} flags[] = {
    {"-np -n -c", PROGRAM, VALUE, set_count, GROUP(program.count)},
    {"-host -hosts -H", PROGRAM, VALUE, add_hosts, 0},
    {"-env", PROGRAM, VALUE, lam_exports_add_one, 0},
    {"-envlist", PROGRAM, VALUE, lam_exports_add_list, 0},
    {"-path", PROGRAM, VALUE, lam_exports_extend_path, 0},
    {"-wdir", PROGRAM, VALUE, set_directory, GROUP(program.directory)},

    {"-ppn -N -npernode -perhost", DEFAULT, VALUE, set_count, GROUP(ranks_per_node)},
    {"-pernode", DEFAULT, ALONE, set_one_per_node, 0},
    {"-x", DEFAULT, VALUE, lam_exports_add_list, 0},
    {"-abi", DEFAULT, VALUE, lam_exports_set_abi, 0},
    {"-wd", DEFAULT, VALUE, set_directory, GROUP(program.directory)},
    {"-D", DEFAULT, ALONE, turn_on, GROUP(program.in_own_directory)},
    {"-s -preload-binary", DEFAULT, ALONE, set_source, 0},
    {"-genv", PROGRAMS, VALUE, lam_exports_add_one, 0},
    {"-genvlist", PROGRAMS, VALUE, lam_exports_add_list, 0},

    {"-hostfile -machinefile", JOB, VALUE, set_hostfile, 0},
    {"-f", JOB, ALONE, set_hostfile_or_quiet, 0},
    {"-boot", JOB, ALONE, turn_on, OPTION(own_universe)},
    {"-boot-args", JOB, VALUE, set_boot_arguments, 0},
    {"-prefix", JOB, VALUE, set_prefix, 0},
    {"-configfile -app", JOB, VALUE, set_text, OPTION(schema)},
    {"-map-by", JOB, VALUE, lam_layout_set_mapping, 0},
    {"-bynode -rr", JOB, ALONE, turn_on, OPTION(by_node)},
    {"-bind-to", JOB, VALUE, lam_layout_set_binding, 0},
    {"-cpus-per-rank -cpus-per-proc", JOB, VALUE, set_count, OPTION(job.cpus_per_rank)},
    {"-report-bindings", JOB, ALONE, turn_on, OPTION(job.report_bindings)},
    {"-nx -genvnone", JOB, ALONE, turn_on, OPTION(bare_environment)},
    {"-l -tag-output -prepend-rank", JOB, ALONE, turn_on, OPTION(watch.label)},
    {"-timeout", JOB, VALUE, set_number, OPTION(watch.timeout_s)},
    {"-deadlock", JOB, VALUE, set_deadlock, 0},
    {"-check", JOB, ALONE, turn_on, OPTION(job.checked)},
    {"-ft -disable-auto-cleanup", JOB, ALONE, turn_on, OPTION(job.tolerant)},
    {"-profile", JOB, ALONE, turn_on, OPTION(job.profiled)},
    {"-checkpoint-dir", JOB, VALUE, set_directory, OPTION(watch.checkpoints.directory)},
    {"-checkpoint-every", JOB, VALUE, set_checkpoint_interval, 0},
    {"-restarts", JOB, VALUE, set_number, OPTION(watch.checkpoints.restarts)},
    {"-nw", JOB, ALONE, turn_on, OPTION(job.detached)},
    {"-w", JOB, ALONE, set_waiting, 0},
    {"-sa", JOB, ALONE, turn_on, OPTION(statuses_always)},
    {"-sf", JOB, ALONE, turn_on, OPTION(statuses_on_failure)},
    {"-p", JOB, VALUE, set_text, OPTION(status_prefix)},
    {"-v -verbose -d", JOB, ALONE, turn_on, OPTION(verbose)},
    {"-mca -gmca", JOB, VALUE, ignore_mca, 0},

    /* What these ask for, Lamina does anyway or has no need of. */
    {"-O -c2c -lamd -nger -pty -npty -sigs -nsigs", PROGRAM, ALONE, ignore, 0},
    {"-oversubscribe -allow-run-as-root -use-hwthread-cpus -byslot -genvall -envall -q -quiet",
     PROGRAM, ALONE, ignore, 0},
    {"-t -ton -toff -tv -ger -arch -client -server -soft -file", PROGRAM, ALONE, refuse, 0},
};

static int refuse_unknown(struct lam_parse *parse)
{
    const char *word = parse->arguments.word;
    struct lam_suggestion suggestion = {.word = word + (word[1] == '-')};
    for (size_t i = 0; i < LAM_LENGTH(flags); i++) {
        char *names = lam_options_keep(parse->options, lam_text_copy(flags[i].names));
        while (names && strlen(word) > strlen("-xy")) /* Any short flag is near some other. */
            lam_suggestion_offer(&suggestion, strsep(&names, " "));
    }
    if (!suggestion.best)
        return lam_error_set(parse->error, "there is no flag %s", word);
    return lam_error_set(parse->error, "there is no flag %s; did you mean %s?", word,
                         suggestion.best);
}

static struct lam_app_context *group_for(const struct lam_parse *parse, enum scope scope)
{
    bool is_first = !parse->in_schema && parse->group == parse->options->groups;
    return scope == PROGRAMS || (scope != PROGRAM && is_first) ? &parse->options->defaults
                                                               : parse->group;
}

static int apply(const struct flag *flag, struct lam_use *use)
{
    if (flag->scope == JOB && use->parse->in_schema)
        return lam_error_set(use->error, "it holds for the whole job, so give it to mpirun itself");
    if (use->value && flag->takes == ALONE)
        return lam_error_set(use->error, "it takes no value");
    if (!use->value && flag->takes == VALUE && lam_use_take_value(use) < 0)
        return -1;
    use->field = (flag->scope == JOB ? (char *)use->options : (char *)use->group) + flag->field;
    return flag->apply(use);
}

int lam_flag_apply(struct lam_parse *parse)
{
    if (!parse->in_schema && lam_arguments_take_setting(&parse->arguments))
        return 0;
    char *value = lam_options_keep(parse->options, lam_text_copy(parse->arguments.word));
    const char *name = parse->arguments.word = strsep(&value, "="); /* --flag=value */
    if (parse->in_schema && lam_arguments_is(&parse->arguments, "-ssi"))
        return lam_error_set(parse->error, "-ssi holds for the whole job, so give it to mpirun");
    for (const struct flag *flag = flags; flag < flags + LAM_LENGTH(flags); flag++) {
        if (!lam_arguments_is(&parse->arguments, flag->names))
            continue;
        struct lam_use use = {parse, parse->options, group_for(parse, flag->scope), .value = value,
                              parse->error};
        return apply(flag, &use) < 0 ? lam_error_prefix(parse->error, "%s", name) : 0;
    }
    return refuse_unknown(parse);
}
