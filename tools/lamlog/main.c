/* lamlog: shows why nodes were lost and jobs ended. */
#include "liblam/universe/session.h"
#include "liblam/util/array.h"
#include "liblam/util/escape.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"
#include "tools/common/universe/connection.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] = "Usage: lamlog [FLAGS]\n"
                            "Prints the log of this node's daemon: how nodes and jobs have "
                            "changed, when (in UTC) and why.\n";

static bool all_nodes;

static const struct lam_flag flags[] = {
    {"-a --all", .help = "merge the logs of all nodes by time", .on = &all_nodes},
    LAM_COMMON_FLAGS,
    {0},
};

struct printed_line {
    char *text;
    size_t arrival; /* Keeps the lines of one millisecond in their order. */
};

static struct printed_line *lines;
static size_t line_count;
static int exit_status = EXIT_SUCCESS;

static void take_lines(FILE *log)
{
    char *text = NULL;
    for (size_t room; getline(&text, &room, log) > 0;) {
        text[strcspn(text, "\n")] = '\0';
        struct printed_line line = {lam_escape(text), line_count};
        *LAM_ARRAY_APPEND(lines, line_count) = line;
    }
    free(text);
    fclose(log);
}

/* Needs no daemon, so it works while that is stopped or stuck. Returns whether the file is there.
 */
static bool read_file(const char *session)
{
    char *path = lam_path_join(session, LAM_SESSION_LOG);
    int file = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    free(path);
    if (file < 0)
        return false;
    /* Once a cleaner has removed the directory, another user may have made one in its place. */
    struct stat status;
    FILE *log = fstat(file, &status) == 0 && status.st_uid == geteuid() ? fdopen(file, "r") : NULL;
    if (log)
        take_lines(log);
    else
        close(file);
    return log != NULL;
}

static void take_answer(void *unused, int node, struct lam_wire *answer)
{
    (void)unused, (void)node;
    FILE *log = fmemopen(answer->bytes + answer->at, answer->length - answer->at, "r");
    if (log)
        take_lines(log);
}

static void note_failure(const struct lam_error *error)
{
    lam_command_say("%s", error->text);
    exit_status = EXIT_FAILURE;
}

/* Returns whether the session has a daemon that can be asked. */
static bool ask_daemons(const char *session)
{
    struct lam_connection connection;
    struct lam_error error;
    int rc = lam_connection_open_session(&connection, session, &error);
    if (rc < 0)
        note_failure(&error);
    if (rc <= 0)
        return false;
    struct lam_question question = {LAM_SERVICE_LOG, .nodes = &connection.map.here,
                                    .node_count = all_nodes ? 0 : 1, .answered = take_answer};
    /* A temporary universe may halt by itself at any moment. */
    if (lam_channel_ask(&connection.local.channel, &question, &error) < 0 &&
        !(connection.universe.temporary && connection.local.channel.lost))
        note_failure(&error);
    lam_connection_close(&connection);
    return true;
}

/* A line's first word is its time, in a form that sorts as text. */
static int by_time(const void *a, const void *b)
{
    const struct printed_line *first = a, *second = b;
    int order = strncmp(first->text, second->text, sizeof "2027-03-01T09:15:02.113Z" - 1);
    return order ? order : first->arrival < second->arrival ? -1 : 1;
}

int main(int argc, char **argv)
{
    (void)argc;
    lam_flags_parse(argv, usage, flags);

    const char **sessions = lam_session_list();
    for (const char **session = sessions; *session; session++) {
        if (all_nodes && !ask_daemons(*session))
            read_file(*session);
        else if (!all_nodes && !read_file(*session))
            ask_daemons(*session);
    }
    lam_texts_destroy(sessions);
    if (line_count == 0 && exit_status == EXIT_SUCCESS)
        lam_connection_fail_without_job();

    if (line_count > 0)
        qsort(lines, line_count, sizeof *lines, by_time);
    for (size_t i = 0; i < line_count; i++) {
        puts(lines[i].text);
        free(lines[i].text);
    }
    free(lines);
    return exit_status;
}
