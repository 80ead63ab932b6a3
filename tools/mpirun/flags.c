/* What each of mpirun's flags does. The table is at the end. */
#include "tools/mpirun/flags.h"

#include "liblam/location.h"
#include "liblam/number.h"
#include "liblam/suggest.h"
#include "liblam/system.h"
#include "liblam/words.h"
#include "tools/common/texts.h"
#include "tools/mpirun/lookup.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* One use of a flag. */
struct use {
    struct lam_parse *parse;
    struct lam_options *options;
    struct lam_group *group; /* The one that the flag applies to. */
    const char *value;
    struct lam_error *error;
};

static const char *peek(const struct use *use)
{
    return *use->parse->arguments.next;
}

/* Reads the next word into `use->value`. */
static int take_value(struct use *use)
{
    if (!peek(use))
        return lam_error_set(use->error, "a value must follow");
    use->value = *use->parse->arguments.next++;
    return 0;
}

static int parse_count(const char *text, int *count, struct lam_error *error)
{
    long number;
    if (lam_number_parse(text, 1, LAM_JOB_RANKS, &number, error) < 0)
        return -1;
    *count = (int)number;
    return 0;
}

static char *copy_of_value(const struct use *use)
{
    return lam_options_keep(use->options, lam_format("%s", use->value));
}

/* Where ranks run */

static int set_count(struct use *use)
{
    return parse_count(use->value, &use->group->program.count, use->error);
}

static int set_ranks_per_node(struct use *use)
{
    return parse_count(use->value, &use->group->ranks_per_node, use->error);
}

static int set_one_per_node(struct use *use)
{
    use->group->ranks_per_node = 1;
    return 0;
}

static int add_hosts(struct use *use)
{
    return lam_hostfile_add_list(&use->group->hosts, use->value, use->error);
}

static int set_cpus_per_rank(struct use *use)
{
    return parse_count(use->value, &use->options->job.cpus_per_rank, use->error);
}

/* The binding that a level of the machine stands for, or -1. */
static int binding_named(const char *name)
{
    static const struct {
        const char *name;
        enum lam_binding binding;
    } levels[] = {
        {"none", LAM_BIND_NONE}, {"hwthread", LAM_BIND_THREAD}, {"core", LAM_BIND_CORE},
        {"numa", LAM_BIND_NUMA}, {"socket", LAM_BIND_SOCKET},   {"package", LAM_BIND_SOCKET},
    };
    for (size_t i = 0; i < LAM_LENGTH(levels); i++)
        if (strcasecmp(name, levels[i].name) == 0)
            return levels[i].binding;
    return -1;
}

/* LEVEL, MPICH's LEVEL:COUNT, or Open MPI's LEVEL:overload-allowed. */
static int set_binding(struct use *use)
{
    char *rest = copy_of_value(use);
    use->options->job.binding = binding_named(strsep(&rest, ":"));
    if (use->options->job.binding < 0)
        return lam_error_set(use->error, "'%s' is not none, hwthread, core, numa or socket",
                             use->value);
    if (!rest || strcasecmp(rest, "overload-allowed") == 0 || strcasecmp(rest, "if-supported") == 0)
        return 0;
    return parse_count(rest, &use->options->job.cpus_per_rank, use->error);
}

/* LEVEL or ppr:COUNT:node, then any of :PE=COUNT, :OVERSUBSCRIBE and :SPAN. Within a node ranks
 * always get equal shares, so the levels below the node all mean "slot". */
static int set_mapping(struct use *use)
{
    char *rest = copy_of_value(use);
    const char *level = strsep(&rest, ":");
    bool known = true;
    if (strcasecmp(level, "ppr") == 0 && rest) {
        if (parse_count(strsep(&rest, ":"), &use->options->defaults.ranks_per_node, use->error) < 0)
            return -1;
        known = rest && strcasecmp(strsep(&rest, ":"), "node") == 0;
    } else if (strcasecmp(level, "node") == 0) {
        use->options->by_node = true;
    } else {
        known = !*level || strcasecmp(level, "slot") == 0 || binding_named(level) >= 0;
    }
    while (known && rest) {
        const char *word = strsep(&rest, ":,");
        if (strncasecmp(word, "PE=", 3) != 0)
            known = strcasecmp(word, "oversubscribe") == 0 || strcasecmp(word, "span") == 0;
        else if (parse_count(word + 3, &use->options->job.cpus_per_rank, use->error) < 0)
            return -1;
    }
    if (known)
        return 0;
    return lam_error_set(use->error, "'%s' is not slot, node or ppr:K:node, with an optional :PE=K",
                         use->value);
}

/* The ranks' surroundings */

static int add_export(struct use *use, const char *name, const char *value)
{
    if (!*name)
        return lam_error_set(use->error, "a variable has no name");
    if (value)
        lam_texts_append(&use->group->program.exports,
                         lam_options_keep(use->options, lam_format("%s=%s", name, value)));
    return 0;
}

/* Whether the text after a comma starts another variable, and is not more of a value. */
static bool starts_variable(const char *text)
{
    size_t length = strspn(text, NAME_CHARACTERS);
    char *name = strndup(text, length);
    bool alone = !text[length] || text[length] == ',';
    bool starts = length > 0 && (text[length] == '=' || (alone && name && getenv(name)));
    free(name);
    return starts;
}

/* A,B=1,C=x,y */
static int export_list(struct use *use)
{
    for (char *item = copy_of_value(use), *next; item; item = next) {
        char *end = item + strcspn(item, ",=");
        bool has_value = *end == '=';
        while (has_value && *end && !(*end == ',' && starts_variable(end + 1)))
            end++;
        next = *end ? end + 1 : NULL;
        *end = '\0';
        const char *name = strsep(&item, "=");
        if (add_export(use, name, has_value ? item : getenv(name)) < 0)
            return -1;
    }
    return 0;
}

/* NAME VALUE, or NAME=VALUE */
static int export_one(struct use *use)
{
    char *value = copy_of_value(use);
    const char *name = strsep(&value, "=");
    if (!value && take_value(use) < 0)
        return -1;
    return add_export(use, name, value ? value : use->value);
}

static int extend_path(struct use *use)
{
    const char *old = getenv("PATH");
    char *path = lam_format("%s%s%s", use->value, old ? ":" : "", old ? old : "");
    return add_export(use, "PATH", lam_options_keep(use->options, path));
}

static int set_abi(struct use *use)
{
    static const char *const names[] = {"mpich", "standard", "none"};
    for (size_t i = 0; i < LAM_LENGTH(names); i++)
        if (strcmp(use->value, names[i]) == 0)
            return add_export(use, LAM_ENV_ABI, use->value);
    return lam_error_set(use->error, "\"%s\" is not one of mpich, standard and none", use->value);
}

static int set_directory(struct use *use)
{
    use->group->program.directory = use->value;
    return *use->value ? 0 : lam_error_set(use->error, "the directory's name is empty");
}

static int set_own_directory(struct use *use)
{
    use->group->program.in_own_directory = true;
    return 0;
}

/* LAM's -s takes a node, and Open MPI's takes nothing. */
static int set_source(struct use *use)
{
    const char *word = peek(use);
    bool is_node =
        word && lam_location_is_word(word) && strchr("hon", word[0]) && !strpbrk(word, ",-");
    use->group->source = is_node ? word : "h";
    return is_node ? take_value(use) : 0;
}

/* The job as a whole */

static int set_hostfile(struct use *use)
{
    use->options->own_universe = true;
    use->options->hostfile = use->value;
    return 0;
}

/* MPICH's -f names a hostfile, and LAM's turns the standard streams off. */
static int set_hostfile_or_quiet(struct use *use)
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
        return take_value(use) < 0 ? -1 : set_hostfile(use);
    use->options->job.quiet = true;
    return 0;
}

static int set_prefix(struct use *use)
{
    use->options->prefix = lam_options_keep(use->options, lam_path_absolute(use->value));
    return 0;
}

/* The arguments of lamboot. */
static int set_boot_arguments(struct use *use)
{
    char **words = lam_words_split(use->value, LAM_WORDS_AT_WORD_START, use->error);
    if (!words)
        return -1;
    use->options->own_universe = true;
    struct lam_arguments arguments = {lam_options_keep(use->options, words), .usage = ""};
    while (lam_arguments_next(&arguments)) {
        if (arguments.word[0] != '-')
            use->options->hostfile = arguments.word;
        else if (lam_arguments_is(&arguments, "-prefix"))
            use->options->prefix =
                lam_options_keep(use->options, lam_path_absolute(lam_arguments_value(&arguments)));
        else if (lam_arguments_is(&arguments, "-v") || lam_arguments_is(&arguments, "-d"))
            use->options->verbose = true;
        else if (!lam_arguments_take_setting(&arguments) &&
                 !lam_arguments_is_any(&arguments, "-b -H -l -nn -np -s -x"))
            return lam_error_set(use->error, "lamboot has no flag %s", arguments.word);
    }
    return 0;
}

static int set_schema(struct use *use)
{
    use->options->schema = use->value;
    return 0;
}

static int set_timeout(struct use *use)
{
    long seconds;
    if (lam_number_parse(use->value, 0, INT_MAX, &seconds, use->error) < 0)
        return -1;
    use->options->watch.timeout_s = (int)seconds;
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

static int set_deadlock(struct use *use)
{
    return lam_flag_set_deadlock(use->options, use->value, use->error);
}

static int set_checkpoint_directory(struct use *use)
{
    use->options->watch.checkpoints.directory = use->value;
    return *use->value ? 0 : lam_error_set(use->error, "the directory's name is empty");
}

static int set_checkpoint_interval(struct use *use)
{
    char *end;
    double seconds = strtod(use->value, &end);
    if (*end || !(seconds >= 0.001 && seconds <= 1e9))
        return lam_error_set(use->error, "'%s' is not a number of seconds from 0.001 to 1e9",
                             use->value);
    use->options->watch.checkpoints.every_ms = (int64_t)(seconds * 1000);
    return 0;
}

static int set_restarts(struct use *use)
{
    long count;
    if (lam_number_parse(use->value, 0, INT_MAX, &count, use->error) < 0)
        return -1;
    use->options->watch.checkpoints.restarts = (int)count;
    return 0;
}

static int set_waiting(struct use *use)
{
    use->options->job.detached = false;
    return 0;
}

static int set_status_prefix(struct use *use)
{
    use->options->status_prefix = use->value;
    return 0;
}

static int ignore(struct use *use)
{
    (void)use;
    return 0;
}

static int ignore_mca(struct use *use)
{
    const char *name = use->value;
    if (take_value(use) < 0)
        return -1;
    lam_command_say("Open MPI's setting %s=%s is ignored; laminfo -all lists Lamina's", name,
                    use->value);
    return 0;
}

static int refuse(struct use *use)
{
    return lam_error_set(use->error, "not supported by Lamina");
}

enum scope {
    PROGRAM,  /* The program that follows. */
    DEFAULT,  /* The same, but before the command line's first program, all programs. */
    PROGRAMS, /* All programs. */
    JOB,      /* The job. It is refused in a schema. */
};

#define SWITCH(member) JOB, .turns_on = offsetof(struct lam_options, member)

static const struct flag {
    const char *names;
    enum scope scope;
    int (*apply)(struct use *use);
    bool has_value;
    size_t turns_on; /* The offset of a bool in the options, if there is no `apply`. */
} flags[] = {
    {"-np -n -c", PROGRAM, set_count, .has_value = true},
    {"-host -hosts -H", PROGRAM, add_hosts, .has_value = true},
    {"-env", PROGRAM, export_one, .has_value = true},
    {"-envlist", PROGRAM, export_list, .has_value = true},
    {"-path", PROGRAM, extend_path, .has_value = true},
    {"-wdir", PROGRAM, set_directory, .has_value = true},

    {"-ppn -N -npernode -perhost", DEFAULT, set_ranks_per_node, .has_value = true},
    {"-pernode", DEFAULT, .apply = set_one_per_node},
    {"-x", DEFAULT, export_list, .has_value = true},
    {"-abi", DEFAULT, set_abi, .has_value = true},
    {"-wd", DEFAULT, set_directory, .has_value = true},
    {"-D", DEFAULT, .apply = set_own_directory},
    {"-s -preload-binary", DEFAULT, .apply = set_source},

    {"-genv", PROGRAMS, export_one, .has_value = true},
    {"-genvlist", PROGRAMS, export_list, .has_value = true},

    {"-hostfile -machinefile", JOB, set_hostfile, .has_value = true},
    {"-f", JOB, .apply = set_hostfile_or_quiet},
    {"-boot", SWITCH(own_universe)},
    {"-boot-args", JOB, set_boot_arguments, .has_value = true},
    {"-prefix", JOB, set_prefix, .has_value = true},
    {"-configfile -app", JOB, set_schema, .has_value = true},
    {"-map-by", JOB, set_mapping, .has_value = true},
    {"-bynode -rr", SWITCH(by_node)},
    {"-bind-to", JOB, set_binding, .has_value = true},
    {"-cpus-per-rank -cpus-per-proc", JOB, set_cpus_per_rank, .has_value = true},
    {"-report-bindings", SWITCH(job.report_bindings)},
    {"-nx -genvnone", SWITCH(bare_environment)},
    {"-l -tag-output -prepend-rank", SWITCH(watch.label)},
    {"-timeout", JOB, set_timeout, .has_value = true},
    {"-deadlock", JOB, set_deadlock, .has_value = true},
    {"-check", SWITCH(job.checked)},
    {"-ft -disable-auto-cleanup", SWITCH(job.tolerant)},
    {"-profile", SWITCH(job.profiled)},
    {"-checkpoint-dir", JOB, set_checkpoint_directory, .has_value = true},
    {"-checkpoint-every", JOB, set_checkpoint_interval, .has_value = true},
    {"-restarts", JOB, set_restarts, .has_value = true},
    {"-nw", SWITCH(job.detached)},
    {"-w", JOB, .apply = set_waiting},
    {"-sa", SWITCH(statuses_always)},
    {"-sf", SWITCH(statuses_on_failure)},
    {"-p", JOB, set_status_prefix, .has_value = true},
    {"-v -verbose -d", SWITCH(verbose)},

    {"-mca -gmca", JOB, ignore_mca, .has_value = true},
    /* What these ask for, Lamina does anyway or has no need of. */
    {"-O -c2c -lamd -nger -pty -npty -sigs -nsigs", PROGRAM, .apply = ignore},
    {"-oversubscribe -allow-run-as-root -use-hwthread-cpus -byslot -genvall -envall -q -quiet",
     PROGRAM, .apply = ignore},
    {"-t -ton -toff -tv -ger -arch -client -server -soft -file", PROGRAM, .apply = refuse},
};

static int refuse_unknown(struct lam_parse *parse)
{
    const char *word = parse->arguments.word;
    struct lam_suggestion suggestion = {.word = word + (word[1] == '-')};
    for (size_t i = 0; i < LAM_LENGTH(flags); i++) {
        char *names = lam_options_keep(parse->options, lam_format("%s", flags[i].names));
        while (names && strlen(word) > strlen("-xy")) /* Any short flag is near some other. */
            lam_suggestion_offer(&suggestion, strsep(&names, " "));
    }
    if (!suggestion.best)
        return lam_error_set(parse->error, "there is no flag %s", word);
    return lam_error_set(parse->error, "there is no flag %s; did you mean %s?", word,
                         suggestion.best);
}

static struct lam_group *group_for(const struct lam_parse *parse, enum scope scope)
{
    bool is_first = !parse->in_schema && parse->group == parse->options->groups;
    return scope == PROGRAMS || (scope != PROGRAM && is_first) ? &parse->options->defaults
                                                               : parse->group;
}

static int apply(const struct flag *flag, struct use *use)
{
    if (flag->scope == JOB && use->parse->in_schema)
        return lam_error_set(use->error, "it holds for the whole job, so give it to mpirun itself");
    if (use->value && !flag->has_value)
        return lam_error_set(use->error, "it takes no value");
    if (!use->value && flag->has_value && take_value(use) < 0)
        return -1;
    if (flag->apply)
        return flag->apply(use);
    *(bool *)((char *)use->options + flag->turns_on) = true;
    return 0;
}

int lam_flag_apply(struct lam_parse *parse)
{
    if (!parse->in_schema && lam_arguments_take_setting(&parse->arguments))
        return 0;
    char *value = lam_options_keep(parse->options, lam_format("%s", parse->arguments.word));
    const char *name = parse->arguments.word = strsep(&value, "="); /* --flag=value */
    if (parse->in_schema && lam_arguments_is(&parse->arguments, "-ssi"))
        return lam_error_set(parse->error, "-ssi holds for the whole job, so give it to mpirun");
    for (const struct flag *flag = flags; flag < flags + LAM_LENGTH(flags); flag++) {
        if (!lam_arguments_is_any(&parse->arguments, flag->names))
            continue;
        struct use use = {parse, parse->options, group_for(parse, flag->scope), value,
                          parse->error};
        return apply(flag, &use) < 0 ? lam_error_prefix(parse->error, "%s", name) : 0;
    }
    return refuse_unknown(parse);
}
