/* Reads mpirun's command line, and application schemas, into app contexts. */
#include "tools/mpirun/options.h"

#include "liblam/util/array.h"
#include "liblam/util/lines.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"
#include "liblam/util/words.h"
#include "tools/common/command/command.h"
#include "tools/mpirun/flags.h"
#include "tools/mpirun/lookup.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static void destroy_context(struct lam_app_context *context)
{
    free(context->program.arguments);
    free(context->program.exports);
    free(context->locations);
    lam_hostfile_destroy(&context->hosts);
}

void lam_options_destroy(struct lam_options *options)
{
    for (int i = 0; i < options->context_count; i++)
        destroy_context(&options->contexts[i]);
    destroy_context(&options->defaults);
    free(options->contexts);
    lam_rank_file_destroy(&options->mapping.rank_file);
    for (struct lam_kept *kept = options->kept, *next; kept; kept = next) {
        next = kept->next;
        free(kept->memory);
        free(kept);
    }
}

static bool is_next(const struct lam_parser *parser, const char *word)
{
    return *parser->next && strcmp(*parser->next, word) == 0;
}

/* A program may have a name such as c1 or h. */
static int refuse_no_program(const char **locations, struct lam_error *error)
{
    lam_error_set(error, "no program was named");
    const char *last = locations ? locations[lam_texts_count(locations) - 1] : "";
    if (access(last, X_OK) == 0)
        lam_error_append(error, ", as %s says where to run. For the file, write ./%s", last, last);
    return -1;
}

/* Reads the program and its arguments. After `PROGRAM --` a colon is an argument too. */
static int read_program(struct lam_parser *parser, struct lam_app_context *context)
{
    struct lam_program *program = &context->program;
    if (!*parser->next || is_next(parser, ":") || is_next(parser, ""))
        return refuse_no_program(context->locations, parser->error);
    const char *name = *parser->next++;
    bool literal = is_next(parser, "--");
    if (literal)
        parser->next++;
    char **first = parser->next;
    while (*parser->next && (literal || !is_next(parser, ":")))
        parser->next++;
    size_t count = (size_t)(parser->next - first);
    program->arguments = lam_allocate(count + 2, sizeof *program->arguments);
    program->arguments[0] = name;
    memcpy(program->arguments + 1, first, count * sizeof *first);
    return 0;
}

static bool has_own_flags(const struct lam_app_context *context)
{
    return context->program.count || context->locations || context->hosts.count ||
           context->program.exports || context->program.directory;
}

static bool is_empty(const struct lam_app_context *context)
{
    return !has_own_flags(context) && !context->ranks_per_node && !context->source &&
           !context->program.in_own_directory;
}

/* Reads app contexts, with colons between them. */
static int read_contexts(struct lam_parser *parser, bool in_schema)
{
    struct lam_options *options = parser->context;
    for (;; parser->next++) {
        struct lam_app_context *context =
            LAM_ARRAY_APPEND(options->contexts, options->context_count);
        bool is_first = !in_schema && options->context_count == 1;
        struct lam_app_context *shared = is_first ? &options->defaults : context;
        struct lam_placement_flags placement = lam_placement_flags_save(options);
        const char *hostfile = options->hostfile;
        if (lam_mpirun_read_flags(parser, context, shared, in_schema) < 0)
            return -1;
        if (options->hostfile != hostfile)
            context->hostfile = options->hostfile;
        if (!is_first && !in_schema && lam_placement_flags_differ(options, &placement))
            lam_command_say("the flags that map and bind program %d hold for all of the job's. A "
                            "rank file can place each rank in its own way",
                            options->context_count);
        if (options->schema && !in_schema)
            return 0;
        /* A line for MPICH or Intel MPI may end with a colon, or have only flags such as -genv. */
        if (in_schema && !*parser->next && is_empty(context)) {
            destroy_context(&options->contexts[--options->context_count]);
            return 0;
        }
        if (read_program(parser, context) < 0)
            return -1;
        if (!is_next(parser, ":"))
            return 0;
    }
}

int lam_options_add_line(char *line, void *options, struct lam_error *error)
{
    char **words = lam_words_split(line, LAM_WORDS_AT_WORD_START, error);
    if (!words)
        return -1;
    struct lam_parser parser = {lam_options_keep(options, words), .error = error,
                                .context = options};
    return words[0] ? read_contexts(&parser, true) : 0;
}

/* A schema is in the current directory, or else in LAMAPPLDIR. */
static const char *locate_schema(struct lam_options *options, const char *name)
{
    if (access(name, F_OK) == 0)
        return name;
    char *path = lam_options_keep(options, lam_path_join(getenv("LAMAPPLDIR"), name));
    return access(path, F_OK) == 0 ? path : name;
}

/* A text file is a schema where the command line gives it neither a place nor arguments. */
static bool names_schema(struct lam_options *options)
{
    const struct lam_app_context *context = options->contexts;
    return options->context_count == 1 && !has_own_flags(context) &&
           !context->program.arguments[1] &&
           lam_lookup_is_text(locate_schema(options, context->program.arguments[0]));
}

/* Replaces the command line's one app context with those of the schema. */
static void read_schema(struct lam_options *options, const char *name)
{
    struct lam_error error;
    const char *path = locate_schema(options, name);
    destroy_context(&options->contexts[--options->context_count]);
    if (lam_lines_read(path, lam_options_add_line, options, &error) < 0)
        lam_command_fail("%s", error.text);
    if (options->context_count == 0)
        lam_command_fail("the application schema %s names no program", path);
}

/* Of two exports of one variable, the later wins. */
static void override(struct lam_app_context *context, const struct lam_app_context *given)
{
    lam_texts_extend(&context->program.exports, given->program.exports);
    if (given->program.directory || given->program.in_own_directory) {
        context->program.directory = given->program.directory;
        context->program.in_own_directory = given->program.in_own_directory;
    }
    if (given->ranks_per_node)
        context->ranks_per_node = given->ranks_per_node;
    if (given->source)
        context->source = given->source;
}

static void apply_defaults(struct lam_app_context *context, const struct lam_app_context *defaults)
{
    struct lam_app_context own = *context;
    context->program.exports = NULL;
    override(context, defaults);
    override(context, &own);
    free(own.program.exports);
}

void lam_options_parse(struct lam_options *options, char **words)
{
    struct lam_error error;
    struct lam_parser parser = {words, .error = &error, .context = options};
    if (read_contexts(&parser, false) < 0)
        lam_command_misuse("%s", error.text);
    if (options->schema &&
        (*parser.next || options->context_count > 1 || has_own_flags(options->contexts)))
        lam_command_misuse("with %s, the programs and their own flags belong in that file",
                           options->schema);
    if (options->schema || names_schema(options))
        read_schema(options,
                    options->schema ? options->schema : options->contexts->program.arguments[0]);
    lam_launcher_variables_apply(options);
    for (int i = 0; i < options->context_count; i++)
        apply_defaults(&options->contexts[i], &options->defaults);
}

static void replace_places(struct lam_app_context *context, const struct lam_app_context *given)
{
    struct lam_error error;
    free(context->locations);
    context->locations = NULL;
    context->hostfile = NULL;
    lam_hostfile_destroy(&context->hosts);
    lam_texts_extend(&context->locations, given->locations);
    for (size_t i = 0; i < given->hosts.count; i++)
        if (lam_hostfile_add(&context->hosts, &given->hosts.hosts[i], &error) < 0)
            lam_command_fail("%s", error.text);
}

void lam_options_amend(struct lam_options *options, char **words, const char *directory)
{
    struct lam_error error;
    struct lam_app_context given = {0};
    struct lam_options before = *options;
    options->own_universe = false;
    options->hostfile = NULL;
    destroy_context(&options->defaults);
    options->defaults = given;
    struct lam_parser parser = {words, .error = &error, .context = options};
    if (lam_mpirun_read_flags(&parser, &given, &given, false) < 0)
        lam_command_misuse("%s", error.text);
    if (*parser.next)
        lam_command_misuse("did not expect \"%s\"", *parser.next);
    if (given.program.count || options->schema != before.schema ||
        options->watch.checkpoints.directory != before.watch.checkpoints.directory)
        lam_command_misuse("a restart keeps its programs, its ranks and its checkpoint directory");

    options->places_are_optional = !options->own_universe && !given.locations && !given.hosts.count;
    if (options->places_are_optional) {
        options->own_universe = before.own_universe;
        options->hostfile = before.hostfile;
    } else if (options->hostfile) {
        options->hostfile = lam_options_keep(options, lam_path_join(directory, options->hostfile));
    }
    const char **rank_file = &options->mapping.rank_file_path;
    if (*rank_file != before.mapping.rank_file_path)
        *rank_file = lam_options_keep(options, lam_path_join(directory, *rank_file));
    else if (!options->places_are_optional)
        *rank_file = NULL;
    for (struct lam_app_context *context = options->contexts;
         context < options->contexts + options->context_count; context++) {
        if (!options->places_are_optional)
            replace_places(context, &given);
        override(context, &options->defaults);
        override(context, &given);
    }
    destroy_context(&given);
}
