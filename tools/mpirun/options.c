/* mpirun's command line. */
#include "tools/mpirun/options.h"

#include "tools/common/command.h"
#include "tools/common/texts.h"

#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: mpirun [FLAGS] [WHERE] PROGRAM [ARGS] [: [FLAGS] [WHERE] PROGRAM [ARGS]]...\n"
    "Runs a job in the booted universe, or else in a temporary one on this machine.\n"
    "\n"
    "  WHERE            N (each node), C (each CPU, the default), n0-3,8 or c0,0\n"
    "  -np K, -n K      start K ranks, going round WHERE\n"
    "  -ssi NAME VALUE  set a parameter, such as -ssi rpi tcp; laminfo lists them\n"
    "  -x A,B=1         export variables, even those that describe this host\n"
    "  -wd DIR          run in DIR\n"
    "  -h, --help       show this text\n"
    "  --version        show the version\n";

/* Whether the text after a comma starts another variable, and is not more of a value. */
static bool starts_variable(const char *text)
{
    size_t length = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    char *name = lam_format("%.*s", (int)length, text);
    bool alone = !text[length] || text[length] == ',';
    bool starts = length > 0 && (text[length] == '=' || (alone && getenv(name)));
    free(name);
    return starts;
}

static void add_exports(const char ***exports, const char *list)
{
    while (*list) {
        const char *end = list + strcspn(list, ",=");
        bool has_value = *end == '=';
        while (has_value && *end && !(*end == ',' && starts_variable(end + 1)))
            end++;
        char *item = lam_format("%.*s", (int)(end - list), list);
        if (has_value)
            lam_texts_append(exports, item);
        else if (getenv(item))
            lam_texts_append(exports, lam_format("%s=%s", item, getenv(item)));
        list = end + (*end == ',');
    }
}

/* Reads up to the program's name. */
static void parse_flags(struct lam_arguments *arguments, struct lam_group *group)
{
    while (lam_arguments_next(arguments)) {
        if (lam_arguments_is(arguments, "-np") || lam_arguments_is(arguments, "-n") ||
            lam_arguments_is(arguments, "-c"))
            group->program.count = lam_arguments_number(arguments, 1, LAM_JOB_RANKS);
        else if (lam_arguments_is(arguments, "-x"))
            add_exports(&group->program.exports, lam_arguments_value(arguments));
        else if (lam_arguments_is(arguments, "-wd") || lam_arguments_is(arguments, "-wdir"))
            group->program.directory = lam_arguments_value(arguments);
        else if (lam_location_is_word(arguments->word))
            lam_texts_append(&group->locations, arguments->word);
        else if (arguments->word[0] != '-' && strcmp(arguments->word, ":") != 0)
            return;
        else if (!lam_arguments_take_setting(arguments))
            lam_arguments_refuse(arguments);
    }
    lam_command_misuse("no program was named");
}

/* Returns whether another group follows. */
static bool parse_group(struct lam_arguments *arguments, struct lam_group *group)
{
    parse_flags(arguments, group);
    lam_texts_append(&group->program.arguments, arguments->word);
    bool literal = *arguments->next && strcmp(*arguments->next, "--") == 0;
    arguments->next += literal;
    while (*arguments->next) {
        const char *word = *arguments->next++;
        if (!literal && strcmp(word, ":") == 0)
            return true;
        lam_texts_append(&group->program.arguments, word);
    }
    return false;
}

void lam_options_parse(struct lam_options *options, char **argv)
{
    struct lam_arguments arguments = lam_arguments_begin(argv, usage);
    options->job.input = true;
    for (bool more = true; more;) {
        options->groups =
            lam_reallocate(options->groups, options->group_count + 1, sizeof *options->groups);
        struct lam_group *group = &options->groups[options->group_count++];
        *group = (struct lam_group){0};
        /* The first group's exports hold for all. */
        for (const char **export = options->groups->program.exports; export && *export; export ++)
            lam_texts_append(&group->program.exports, *export);
        more = parse_group(&arguments, group);
    }
}
