/* Asks each universe of the session about its ranks, and keeps those that the command line chooses.
 */
#include "tools/common/inspect/inspect.h"

#include "liblam/universe/session.h"
#include "liblam/util/array.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/text.h"
#include "tools/common/universe/connection.h"

#include <stdlib.h>
#include <string.h>

struct lam_inspected {
    struct lam_connection connection;
    struct lam_nodes nodes;
};

/* Reads "3" or "0-3". It cuts up the text. */
static int add_span(struct lam_inspection *inspection, char *text, struct lam_error *error)
{
    const char *from = strsep(&text, "-"), *to = text ? text : from;
    long first, last;
    if (lam_number_parse(from, 0, LAM_JOB_RANKS, &first, error) < 0 ||
        lam_number_parse(to, first, LAM_JOB_RANKS, &last, error) < 0)
        return -1;
    *LAM_ARRAY_APPEND(inspection->spans, inspection->span_count) =
        (struct lam_rank_span){(int)first, (int)last};
    return 0;
}

int lam_inspection_add_ranks(struct lam_parser *parser)
{
    char *copy = lam_text_copy(parser->value);
    int rc = 0;
    for (char *rest = copy; rest && rc == 0;)
        rc = add_span(parser->flag->target, strsep(&rest, ","), parser->error);
    free(copy);
    return rc < 0 ? lam_error_prefix(parser->error, "%s", parser->value) : 0;
}

bool lam_inspection_is_pid(const char *word)
{
    return word[0] == 'p' && word[1] && !word[1 + strspn(word + 1, "0123456789")];
}

int lam_inspection_set_pid(struct lam_parser *parser)
{
    struct lam_inspection *inspection = parser->flag->target;
    inspection->pid = strtol(parser->value + 1, NULL, 10);
    return 0;
}

static void note_gap(struct lam_inspection *inspection, const struct lam_error *error)
{
    lam_command_say("%s", error->text);
    inspection->incomplete = true;
}

static void add_universe(struct lam_inspection *inspection, struct lam_connection *connection)
{
    struct lam_error error;
    struct lam_location_list list = {0};
    if (inspection->locations &&
        lam_connection_locate(connection, inspection->locations, NULL, &list, &error) < 0) {
        note_gap(inspection, &error);
        lam_connection_close(connection);
    } else {
        *LAM_ARRAY_APPEND(inspection->universes, inspection->universe_count) =
            (struct lam_inspected){*connection, lam_nodes_create(list.nodes, list.count)};
    }
    free(list.nodes);
}

bool lam_inspection_open(struct lam_inspection *inspection)
{
    bool found = false;
    const char **sessions = lam_session_list();
    for (const char **session = sessions; *session; session++) {
        struct lam_connection connection;
        struct lam_error error;
        int rc = lam_connection_open_session(&connection, *session, &error);
        found |= rc != 0;
        if (rc > 0)
            add_universe(inspection, &connection);
        else if (rc < 0)
            note_gap(inspection, &error);
    }
    lam_texts_destroy(sessions);
    return found;
}

void lam_inspection_close(struct lam_inspection *inspection)
{
    for (size_t i = 0; i < inspection->universe_count; i++) {
        lam_connection_close(&inspection->universes[i].connection);
        free(inspection->universes[i].nodes.ids);
    }
    free(inspection->universes);
    inspection->universes = NULL;
    inspection->universe_count = 0;
}

/* `everywhere` looks beyond the chosen nodes. */
static struct lam_task_list gather_all(struct lam_inspection *inspection,
                                       const struct lam_query *query, bool everywhere)
{
    struct lam_task_list tasks = {0};
    for (size_t i = 0; i < inspection->universe_count; i++) {
        struct lam_error error;
        struct lam_connection *connection = &inspection->universes[i].connection;
        struct lam_nodes nodes =
            everywhere ? (struct lam_nodes){0} : inspection->universes[i].nodes;
        /* A temporary universe may end at any moment, and then has nothing to show. */
        if (lam_task_list_gather(&tasks, &connection->local.channel, nodes, query, &error) == 0 ||
            (connection->universe.temporary && connection->local.channel.lost))
            continue;
        note_gap(inspection, &error);
    }
    return tasks;
}

/* The id of the job that was named, or 0. */
static uint64_t find_job(struct lam_inspection *inspection)
{
    uint64_t job = 0;
    struct lam_task_list tasks = gather_all(inspection, &(struct lam_query){0}, true);
    for (size_t i = 0; i < tasks.count; i++)
        if (lam_job_number(tasks.ranks[i].task.job) == inspection->job_number)
            job = tasks.ranks[i].task.job;
    lam_task_list_destroy(&tasks);
    return job;
}

void lam_inspection_require(struct lam_inspection *inspection)
{
    if (!lam_inspection_open(inspection))
        lam_connection_fail_without_job();
    if (inspection->job_number && !find_job(inspection))
        lam_command_fail("job %d is not running. mpitask --jobs lists those that are",
                         inspection->job_number);
}

static bool is_chosen(const struct lam_inspection *inspection, const struct lam_task *task)
{
    bool chosen = inspection->span_count == 0;
    for (int i = 0; i < inspection->span_count; i++)
        chosen |=
            task->rank >= inspection->spans[i].first && task->rank <= inspection->spans[i].last;
    return chosen && (!inspection->pid || inspection->pid == task->pid);
}

struct lam_task_list lam_inspection_gather(struct lam_inspection *inspection,
                                           struct lam_query query)
{
    if (inspection->job_number && !(query.job = find_job(inspection)))
        return (struct lam_task_list){0};
    struct lam_task_list tasks = gather_all(inspection, &query, false);
    size_t kept = 0;
    for (size_t i = 0; i < tasks.count; i++) {
        if (is_chosen(inspection, &tasks.ranks[i].task))
            tasks.ranks[kept++] = tasks.ranks[i];
        else
            lam_wire_destroy(&tasks.ranks[i].stored);
    }
    tasks.count = kept;
    return tasks;
}

void lam_inspection_name_silent(const struct lam_task_list *tasks, const char *missing)
{
    for (const struct lam_task_report *rank = tasks->ranks; rank < tasks->ranks + tasks->count;
         rank++)
        if (rank->task.asked && !rank->answered)
            lam_command_say("rank %d on n%d is stopped or does not answer, so its %s are not shown",
                            rank->task.rank, rank->task.node, missing);
}
