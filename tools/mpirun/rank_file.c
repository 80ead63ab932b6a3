/* Parses rank files. */
#include "tools/mpirun/rank_file.h"

#include "liblam/protocol/job.h"
#include "liblam/universe/universe.h"
#include "liblam/util/array.h"
#include "liblam/util/cpu_list.h"
#include "liblam/util/lines.h"
#include "liblam/util/number.h"
#include "liblam/util/text.h"
#include "liblam/util/words.h"

#include <argz.h>
#include <stdlib.h>
#include <strings.h>

/* The line without its comment, and with one space between words; or NULL. */
static char *tidy(const char *line, struct lam_error *error)
{
    char **words = lam_words_split(line, LAM_WORDS_ANYWHERE, error), *text = NULL;
    size_t bytes = 0;
    if (words && argz_create(words, &text, &bytes) == 0)
        argz_stringify(text, bytes, ' ');
    if (words && !text)
        text = lam_text_copy("");
    free(words);
    return text;
}

/* Moves past the word and a space, if the text goes on with it. */
static bool skip(char **at, const char *word)
{
    if (strncasecmp(*at, word, strlen(word)) != 0)
        return false;
    *at += strlen(word);
    *at += strspn(*at, " ");
    return true;
}

static int add_rank(struct lam_rank_file *file, const char *number, const char *host,
                    const char *cpus, struct lam_error *error)
{
    long rank, relative = -1;
    if (lam_number_parse(number, 0, LAM_JOB_RANKS - 1, &rank, error) < 0)
        return lam_error_prefix(error, "the rank");
    if (rank < file->count && file->ranks[rank].host)
        return lam_error_set(error, "rank %ld has a line already", rank);
    bool is_relative = strncasecmp(host, "+n", 2) == 0;
    int rc = is_relative ? lam_number_parse(host + 2, 0, LAM_UNIVERSE_NODES - 1, &relative, error)
                         : lam_hostfile_add_name(&file->hosts, host, 1, error);
    if (rc < 0 || lam_cpu_list_check(cpus, error) < 0)
        return -1;
    while (file->count <= rank)
        LAM_ARRAY_APPEND(file->ranks, file->count)->host = NULL;
    file->ranks[rank] =
        (struct lam_rank_line){lam_text_copy(host), (int)relative, lam_text_copy(cpus)};
    return 0;
}

static int parse(struct lam_rank_file *file, char *at, struct lam_error *error)
{
    if (!skip(&at, "rank") || !strchr(at, '='))
        return lam_error_set(error, "expected a line such as: rank 0=oak slot=0-3");
    char *number = strsep(&at, "=");
    size_t length = strlen(number);
    if (length > 0 && number[length - 1] == ' ')
        number[length - 1] = '\0';
    at += strspn(at, " ");
    const char *host = strsep(&at, " ");
    if (!at || !(skip(&at, "slots") || skip(&at, "slot")) || !skip(&at, "="))
        return lam_error_set(error, "expected slot=CPUS after the host '%.64s'", host);
    return add_rank(file, number, host, at, error);
}

int lam_rank_file_add_line(char *line, void *file, struct lam_error *error)
{
    char *text = tidy(line, error);
    int rc = !text ? -1 : *text ? parse(file, text, error) : 0;
    free(text);
    return rc;
}

int lam_rank_file_read(struct lam_rank_file *file, const char *path, struct lam_error *error)
{
    if (lam_lines_read(path, lam_rank_file_add_line, file, error) < 0)
        return -1;
    for (int rank = 0; rank < LAM_MAX(file->count, 1); rank++)
        if (rank == file->count || !file->ranks[rank].host)
            return lam_error_set(error, "%s has no line for rank %d", path, rank);
    return 0;
}

void lam_rank_file_destroy(struct lam_rank_file *file)
{
    for (int rank = 0; rank < file->count; rank++) {
        free(file->ranks[rank].host);
        free(file->ranks[rank].cpus);
    }
    free(file->ranks);
    lam_hostfile_destroy(&file->hosts);
    *file = (struct lam_rank_file){0};
}
