/* The flags that say where the ranks' input comes from, and where and how their output goes. */
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/text.h"
#include "tools/mpirun/flags.h"
#include "tools/mpirun/pattern.h"

#include <string.h>

int lam_stream_flags_set_input(struct lam_parser *parser)
{
    struct lam_options *options = parser->context;
    long rank = 0;
    options->no_input = lam_text_matches(parser->value, "none");
    if (lam_text_matches(parser->value, "all"))
        rank = LAM_JOB_ALL_RANKS;
    else if (!options->no_input &&
             lam_number_parse(parser->value, 0, LAM_JOB_RANKS - 1, &rank, parser->error) < 0)
        return lam_error_set(parser->error, "'%s' is not a rank, all or none", parser->value);
    options->job.input_rank = (int)rank;
    return 0;
}

/* The target is a text. */
int lam_stream_flags_set_pattern(struct lam_parser *parser)
{
    *(const char **)parser->flag->target = parser->value;
    return lam_pattern_check(parser->value, parser->error);
}

/* Takes the qualifiers off the end of "NAME:nocopy,nojobid". */
static void qualify(struct lam_output_options *output, char *text)
{
    for (char *end = text + strlen(text); end > text; end--) {
        if (*end != ':' && *end != ',')
            continue;
        if (lam_text_matches(end + 1, "nocopy"))
            output->only_files = true;
        else if (lam_text_matches(end + 1, "nojobid"))
            output->without_job = true;
        else
            return;
        *end = '\0';
    }
}

static int set_place(const char **place, const char *name, struct lam_error *error)
{
    *place = name;
    return *name ? 0 : lam_error_set(error, "the name is empty");
}

int lam_stream_flags_set_directory(struct lam_parser *parser)
{
    struct lam_options *options = parser->context;
    char *name = lam_options_keep(options, lam_text_copy(parser->value));
    qualify(&options->watch.output, name);
    return set_place(&options->watch.output.directory, name, parser->error);
}

static int apply_directive(struct lam_options *options, const char *word, struct lam_error *error)
{
    struct lam_output_options *output = &options->watch.output;
    if (lam_text_matches(word, "dir?(ectory)=*"))
        return set_place(&output->directory, strchr(word, '=') + 1, error);
    if (lam_text_matches(word, "file=*"))
        return set_place(&output->stem, word + strlen("file="), error);
    if (lam_text_matches(word, "tag"))
        output->tagged = true;
    else if (lam_text_matches(word, "timestamp"))
        output->timestamped = true;
    else if (lam_text_matches(word, "merge?(-stderr-to-stdout)"))
        options->job.merged = true;
    else
        return lam_error_set(error, "'%s' is not tag, timestamp, merge, dir=DIR or file=NAME",
                             word);
    return 0;
}

int lam_stream_flags_set_output(struct lam_parser *parser)
{
    struct lam_options *options = parser->context;
    char *rest = lam_options_keep(options, lam_text_copy(parser->value));
    qualify(&options->watch.output, rest);
    while (rest) {
        char *word = strsep(&rest, ",");
        qualify(&options->watch.output, word);
        if (apply_directive(options, word, parser->error) < 0)
            return -1;
    }
    return 0;
}
