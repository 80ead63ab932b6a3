/* Reads mpirun's command line, and application schemas, into groups. */
#include "tools/mpirun/options.h"

#include "liblam/universe/location.h"
#include "liblam/util/lines.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/path.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"
#include "liblam/util/words.h"
#include "tools/mpirun/flags.h"
#include "tools/mpirun/lookup.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOT_GIVEN = -1 };

struct lam_kept {
    struct lam_kept *next;
    void *memory;
};

void *lam_options_keep(struct lam_options *options, void *memory)
{
    struct lam_kept kept = {options->kept, memory};
    options->kept = lam_duplicate(&kept, 1, sizeof kept);
    return memory;
}

static void destroy_group(struct lam_app_context *group)
{
    free(group->program.arguments);
    free(group->program.exports);
    free(group->locations);
    lam_hostfile_destroy(&group->hosts);
}

void lam_options_destroy(struct lam_options *options)
{
    for (int i = 0; i < options->group_count; i++)
        destroy_group(&options->groups[i]);
    destroy_group(&options->defaults);
    free(options->groups);
    for (struct lam_kept *kept = options->kept, *next; kept; kept = next) {
        next = kept->next;
        free(kept->memory);
        free(kept);
    }
}

static bool is_next(const struct lam_parse *parse, const char *word)
{
    return *parse->arguments.next && strcmp(*parse->arguments.next, word) == 0;
}

/* Reads flags and locations, up to the program's name. */
static int parse_flags(struct lam_parse *parse)
{
    struct lam_arguments *arguments = &parse->arguments;
    for (const char *word; (word = *arguments->next);) {
        if (word[0] != '-' && !lam_location_is_word(word))
            break;
        /* Only the command line can ask for --help. */
        if (parse->in_schema)
            arguments->word = *arguments->next++;
        else
            lam_arguments_next(arguments);
        if (strcmp(word, "--") == 0)
            break;
        if (word[0] != '-')
            lam_texts_append(&parse->group->locations, word);
        else if (lam_flag_apply(parse) < 0)
            return -1;
    }
    return 0;
}

/* Reads the program and its arguments. After `PROGRAM --` a colon is an argument too. */
static int parse_command(struct lam_parse *parse)
{
    if (!*parse->arguments.next || is_next(parse, ":") || is_next(parse, ""))
        return lam_error_set(parse->error, "no program was named");
    const char *name = *parse->arguments.next++;
    bool literal = is_next(parse, "--");
    char **first = parse->arguments.next += literal;
    while (*parse->arguments.next && (literal || !is_next(parse, ":")))
        parse->arguments.next++;
    size_t count = (size_t)(parse->arguments.next - first);
    const char **words = parse->group->program.arguments = lam_allocate(count + 2, sizeof *words);
    words[0] = name;
    memcpy(words + 1, first, count * sizeof *words);
    return 0;
}

static int parse_groups(struct lam_parse *parse)
{
    struct lam_options *options = parse->options;
    for (;;) {
        options->groups =
            lam_reallocate(options->groups, options->group_count + 1, sizeof *options->groups);
        parse->group = &options->groups[options->group_count++];
        *parse->group = (struct lam_app_context){0};
        if (parse_flags(parse) < 0)
            return -1;
        if (options->schema && !parse->in_schema)
            return 0;
        if (parse_command(parse) < 0)
            return -1;
        if (!is_next(parse, ":"))
            return 0;
        parse->arguments.next++;
    }
}

int lam_options_add_line(char *line, void *options, struct lam_error *error)
{
    char **words = lam_words_split(line, LAM_WORDS_AT_WORD_START, error);
    if (!words)
        return -1;
    struct lam_parse parse = {.arguments.next = lam_options_keep(options, words),
                              .options = options,
                              .in_schema = true,
                              .error = error};
    return words[0] ? parse_groups(&parse) : 0;
}

/* A schema is in the current directory, or else in LAMAPPLDIR. */
static const char *locate_schema(struct lam_options *options, const char *name)
{
    if (access(name, F_OK) == 0)
        return name;
    char *path = lam_options_keep(options, lam_path_join(getenv("LAMAPPLDIR"), name));
    return access(path, F_OK) == 0 ? path : name;
}

static bool has_own_flags(const struct lam_app_context *group)
{
    return group->program.count || group->locations || group->hosts.count ||
           group->program.exports || group->program.directory;
}

/* A text file is a schema where the command line gives it neither a place nor arguments. */
static bool names_schema(struct lam_options *options)
{
    const struct lam_app_context *group = options->groups;
    return options->group_count == 1 && !has_own_flags(group) && !group->program.arguments[1] &&
           lam_lookup_is_text(locate_schema(options, group->program.arguments[0]));
}

/* Replaces the command line's one group with those of the schema. */
static void read_schema(struct lam_options *options, const char *name)
{
    struct lam_error error;
    const char *path = locate_schema(options, name);
    destroy_group(&options->groups[--options->group_count]);
    if (lam_lines_read(path, lam_options_add_line, options, &error) < 0)
        lam_command_fail("%s", error.text);
    if (options->group_count == 0)
        lam_command_fail("the application schema %s names no program", path);
}

/* Of two exports of one variable, the later wins. */
static void override(struct lam_app_context *group, const struct lam_app_context *given)
{
    lam_texts_extend(&group->program.exports, given->program.exports);
    if (given->program.directory || given->program.in_own_directory) {
        group->program.directory = given->program.directory;
        group->program.in_own_directory = given->program.in_own_directory;
    }
    if (given->ranks_per_node)
        group->ranks_per_node = given->ranks_per_node;
    if (given->source)
        group->source = given->source;
}

static void apply_defaults(struct lam_app_context *group, const struct lam_app_context *defaults)
{
    struct lam_app_context own = *group;
    group->program.exports = NULL;
    override(group, defaults);
    override(group, &own);
    free(own.program.exports);
}

static void read_environment(struct lam_options *options)
{
    struct lam_error error;
    const char *value = lam_getenv("LAM_MPI_DEADLOCK");
    if (value && lam_flag_set_deadlock(options, value, &error) < 0)
        lam_command_fail("LAM_MPI_DEADLOCK: %s", error.text);
}

void lam_options_settle_timeout(struct lam_options *options)
{
    if (options->watch.timeout_s != NOT_GIVEN)
        return;
    struct lam_error error;
    long seconds = 0; /* Scripts for MPICH write -1 for no limit. */
    const char *value = lam_getenv("MPIEXEC_TIMEOUT");
    if (value && lam_number_parse(value, -1, INT_MAX, &seconds, &error) < 0)
        lam_command_fail("MPIEXEC_TIMEOUT: %s", error.text);
    options->watch.timeout_s = (int)LAM_MAX(seconds, 0);
}

static void finish_job(struct lam_options *options)
{
    struct lam_job *job = &options->job;
    job->quiet = job->quiet || job->detached;
    job->input = !job->quiet;
    job->report_ends = options->statuses_always || options->statuses_on_failure;
}

void lam_options_parse(struct lam_options *options, char **argv)
{
    read_environment(options);
    options->watch.timeout_s = NOT_GIVEN;
    struct lam_error error;
    struct lam_parse parse = {lam_arguments_begin(argv, lam_mpirun_usage), options,
                              .error = &error};
    if (parse_groups(&parse) < 0)
        lam_command_misuse("%s", error.text);
    if (options->schema &&
        (*parse.arguments.next || options->group_count > 1 || has_own_flags(options->groups)))
        lam_command_misuse("with %s, the programs and their own flags belong in that file",
                           options->schema);
    if (options->schema || names_schema(options))
        read_schema(options,
                    options->schema ? options->schema : options->groups->program.arguments[0]);
    for (int i = 0; i < options->group_count; i++)
        apply_defaults(&options->groups[i], &options->defaults);
    finish_job(options);
}

static void replace_places(struct lam_app_context *group, const struct lam_app_context *given)
{
    struct lam_error error;
    free(group->locations);
    group->locations = NULL;
    lam_hostfile_destroy(&group->hosts);
    lam_texts_extend(&group->locations, given->locations);
    for (size_t i = 0; i < given->hosts.count; i++)
        if (lam_hostfile_add(&group->hosts, &given->hosts.hosts[i], &error) < 0)
            lam_command_fail("%s", error.text);
}

void lam_options_amend(struct lam_options *options, char **words, const char *directory)
{
    struct lam_error error;
    struct lam_app_context given = {0};
    struct lam_options before = *options;
    options->own_universe = false;
    options->hostfile = NULL;
    destroy_group(&options->defaults);
    options->defaults = given;
    struct lam_parse parse = {{words, .usage = ""}, options, &given, .error = &error};
    if (parse_flags(&parse) < 0)
        lam_command_misuse("%s", error.text);
    if (*parse.arguments.next)
        lam_command_misuse("did not expect \"%s\"", *parse.arguments.next);
    if (given.program.count || options->schema != before.schema ||
        options->watch.checkpoints.directory != before.watch.checkpoints.directory)
        lam_command_misuse("a restart keeps its programs, its ranks and its checkpoint directory");

    options->places_are_wishes = !options->own_universe && !given.locations && !given.hosts.count;
    if (options->places_are_wishes) {
        options->own_universe = before.own_universe;
        options->hostfile = before.hostfile;
    } else if (options->hostfile) {
        options->hostfile = lam_options_keep(options, lam_path_join(directory, options->hostfile));
    }
    for (struct lam_app_context *group = options->groups;
         group < options->groups + options->group_count; group++) {
        if (!options->places_are_wishes)
            replace_places(group, &given);
        override(group, &options->defaults);
        override(group, &given);
    }
    destroy_group(&given);
    finish_job(options);
}
