/* Labels the ranks' output, and chooses its sinks. */
#include "tools/mpirun/output.h"

#include "liblam/util/array.h"
#include "tools/mpirun/sinks.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct lam_output_options *options = &(const struct lam_output_options){0};
static struct lam_sink streams[] = {[STDOUT_FILENO] = {.descriptor = STDOUT_FILENO},
                                    [STDERR_FILENO] = {.descriptor = STDERR_FILENO}};
static time_t began;    /* The %t of a file's name. */
static int rank_digits; /* Ranks in a directory's name are padded to this. */

/* Spawned jobs are numbered from 1, in the order of their first output. */
static int number_spawned_job(int64_t id)
{
    static int64_t *ids;
    static int count;
    for (int i = count; i > 0; i--)
        if (ids[i - 1] == id)
            return i;
    *LAM_ARRAY_APPEND(ids, count) = id;
    return count;
}

static const char *stream_name(const struct lam_origin *origin)
{
    return origin->descriptor == STDERR_FILENO ? "stderr" : "stdout";
}

bool lam_output_has_files(const struct lam_output_options *given)
{
    return given->patterns[0] || given->patterns[1] || given->directory || given->stem;
}

static bool is_passed_on(int descriptor)
{
    return !options->patterns[descriptor - STDOUT_FILENO] &&
           !(options->only_files && (options->directory || options->stem));
}

/* NULL if this stream has no file. Open MPI numbers jobs from 1. */
static char *path_of(const struct lam_origin *origin)
{
    const char *pattern = options->patterns[origin->descriptor - STDOUT_FILENO];
    if (pattern)
        return lam_pattern_expand(pattern, origin, began);
    if (options->directory && options->without_job && origin->job == 0)
        return lam_format("%s/rank.%0*d/%s", options->directory, rank_digits, origin->rank,
                          stream_name(origin));
    if (options->directory)
        return lam_format("%s/%d/rank.%0*d/%s", options->directory, origin->job + 1, rank_digits,
                          origin->rank, stream_name(origin));
    if (options->stem)
        return lam_format("%s.%d.%0*d.%s", options->stem, origin->job + 1, rank_digits,
                          origin->rank, stream_name(origin) + strlen("std"));
    return NULL;
}

/* Stores NULL if this stream has no file. */
static int open_file(const struct lam_origin *origin, struct lam_sink **file,
                     struct lam_error *error)
{
    char *path = path_of(origin);
    *file = path ? lam_sinks_open(path, options->appends, error) : NULL;
    int rc = path && !*file ? -1 : 0;
    free(path);
    return rc;
}

int lam_output_begin(const struct lam_output_options *given, const struct lam_job *job,
                     const struct lam_connection *connection, struct lam_error *error)
{
    options = given;
    if (!began)
        began = time(NULL);
    rank_digits = snprintf(NULL, 0, "%d", job->size);
    for (int rank = 0; rank < job->size && lam_output_has_files(options); rank++) {
        const struct lam_node *node = lam_connection_node(connection, job->nodes[rank]);
        struct lam_origin origin = {0, rank, node->id, node->host, STDOUT_FILENO};
        for (struct lam_sink *file;
             origin.descriptor <= (job->merged ? STDOUT_FILENO : STDERR_FILENO);
             origin.descriptor++)
            if (open_file(&origin, &file, error) < 0)
                return -1;
    }
    return 0;
}

static char *make_label(const struct lam_origin *origin)
{
    time_t now = time(NULL);
    char stamp[64] = "", tag[64] = "";
    if (options->timestamped)
        strftime(stamp, sizeof stamp, "[%a %b %e %T %Y]", localtime_r(&now, &(struct tm){0}));
    if (options->tagged)
        snprintf(tag, sizeof tag, "[%d,%d]<%s>: ", origin->job + 1, origin->rank,
                 stream_name(origin));
    else if (options->timestamped)
        snprintf(tag, sizeof tag, "<%s>: ", stream_name(origin));
    char *own = lam_pattern_expand(options->label ? options->label : "", origin, now);
    char *label = lam_format("%s%s%s", stamp, tag, own);
    free(own);
    return label;
}

/* With labels, a line that another rank has left unfinished is ended first. */
static int write_to(struct lam_sink *sink, const struct lam_origin *origin, const char *bytes,
                    size_t length, bool (*interrupted)(void))
{
    bool in_line = sink->in_line;
    bool continues = in_line && sink->writer.job == origin->job &&
                     sink->writer.rank == origin->rank &&
                     sink->writer.descriptor == origin->descriptor;
    sink->in_line = bytes[length - 1] != '\n';
    sink->writer = *origin;
    sink->writer.host = NULL;
    if (!options->label && !options->tagged && !options->timestamped)
        return lam_sink_write(sink, bytes, length, interrupted);
    char *label = make_label(origin);
    struct lam_wire text = {0};
    lam_wire_put_raw(&text, "\n", in_line && !continues);
    for (const char *end = bytes + length, *next; bytes < end; bytes = next, continues = false) {
        const char *newline = memchr(bytes, '\n', end - bytes);
        next = newline ? newline + 1 : end;
        lam_wire_put_raw(&text, label, continues ? 0 : strlen(label));
        lam_wire_put_raw(&text, bytes, next - bytes);
    }
    int rc = lam_sink_write(sink, text.bytes, text.length, interrupted);
    lam_wire_destroy(&text);
    free(label);
    return rc;
}

int lam_output_write(struct lam_wire *message, bool (*interrupted)(void), struct lam_error *error)
{
    int64_t job = lam_wire_get_number(message);
    struct lam_origin origin = {.rank = lam_wire_get_int(message)};
    origin.descriptor = lam_wire_get_int(message) == STDERR_FILENO ? STDERR_FILENO : STDOUT_FILENO;
    size_t length;
    const char *bytes = lam_wire_get_bytes(message, &length);
    origin.job = lam_wire_get_number(message) ? number_spawned_job(job) : 0;
    origin.node = lam_wire_get_int(message);
    origin.host = lam_wire_get_text(message);
    struct lam_sink *file;
    if (length == 0)
        return 0;
    if (open_file(&origin, &file, error) < 0)
        return -1;
    if (file && write_to(file, &origin, bytes, length, interrupted) < 0)
        return lam_error_errno(error, "cannot write %s", file->path);
    if (is_passed_on(origin.descriptor) &&
        write_to(&streams[origin.descriptor], &origin, bytes, length, interrupted) < 0)
        return lam_error_errno(error, "cannot write the job's output");
    return 0;
}

int lam_output_close_files(struct lam_error *error)
{
    return lam_sinks_close_all(error);
}

void lam_output_end_line(void)
{
    bool on_terminal = streams[STDOUT_FILENO].in_line && isatty(STDOUT_FILENO);
    if (streams[STDERR_FILENO].in_line || on_terminal)
        fputc('\n', stderr);
    streams[STDERR_FILENO].in_line = false;
    streams[STDOUT_FILENO].in_line &= !on_terminal;
}
