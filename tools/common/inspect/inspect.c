/* Sweeps each universe of the session, and keeps the ranks that the command line chooses. */
#include "tools/common/inspect/inspect.h"

#include "liblam/universe/session.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/text.h"
#include "tools/common/universe/connection.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct lam_inspected {
    struct lam_connection view;
    struct lam_nodes nodes;
};

static void take_ranks(struct lam_inspection *inspection, const char *list)
{
    char *copy = lam_text_copy(list);
    for (char *rest = copy; rest;) {
        struct lam_error error;
        char *to = strsep(&rest, ","), *from = strsep(&to, "-");
        long first, last;
        if (lam_number_parse(from, 0, LAM_JOB_RANKS, &first, &error) < 0 ||
            lam_number_parse(to ? to : from, first, LAM_JOB_RANKS, &last, &error) < 0)
            lam_command_misuse("--rank %s: %s", list, error.text);
        inspection->spans = lam_reallocate(inspection->spans, inspection->span_count + 1,
                                           sizeof(struct lam_rank_span));
        inspection->spans[inspection->span_count++] = (struct lam_rank_span){(int)first, (int)last};
    }
    free(copy);
}

static bool is_pid(const char *word)
{
    return word[0] == 'p' && word[1] && !word[1 + strspn(word + 1, "0123456789")];
}

bool lam_inspection_take_argument(void *context, struct lam_arguments *arguments)
{
    struct lam_inspection *inspection = context;
    if (lam_arguments_is(arguments, "-job"))
        inspection->job_number = lam_arguments_number(arguments, 1, INT_MAX);
    else if (lam_arguments_is(arguments, "-rank"))
        take_ranks(inspection, lam_arguments_value(arguments));
    else if (lam_arguments_is(arguments, "-json"))
        inspection->json = true;
    else if (is_pid(arguments->word))
        inspection->pid = strtol(arguments->word + 1, NULL, 10);
    else if (lam_location_is_word(arguments->word))
        lam_texts_append(&inspection->locations, arguments->word);
    else
        return false;
    return true;
}

static void admit(struct lam_inspection *inspection, struct lam_connection *view)
{
    struct lam_error error;
    struct lam_location_list list = {0};
    if (inspection->locations &&
        lam_connection_locate(view, inspection->locations, NULL, &list, &error) < 0) {
        lam_command_say("%s", error.text);
        inspection->incomplete = true;
        lam_connection_close(view);
    } else {
        inspection->universes = lam_reallocate(
            inspection->universes, inspection->universe_count + 1, sizeof *inspection->universes);
        inspection->universes[inspection->universe_count++] =
            (struct lam_inspected){*view, lam_nodes_create(list.nodes, list.count)};
    }
    free(list.nodes);
}

bool lam_inspection_open(struct lam_inspection *inspection)
{
    bool found = false;
    const char **sessions = lam_session_list();
    for (const char **session = sessions; *session; session++) {
        struct lam_connection view;
        if (lam_connection_open_session(&view, *session)) {
            found = true;
            admit(inspection, &view);
        }
    }
    lam_texts_destroy(sessions);
    return found;
}

void lam_inspection_close(struct lam_inspection *inspection)
{
    for (size_t i = 0; i < inspection->universe_count; i++) {
        lam_connection_close(&inspection->universes[i].view);
        free(inspection->universes[i].nodes.ids);
    }
    free(inspection->universes);
    inspection->universes = NULL;
    inspection->universe_count = 0;
}

/* `everywhere` looks beyond the chosen nodes. */
static struct lam_task_list sweep_all(struct lam_inspection *inspection,
                                      const struct lam_query *query, bool everywhere)
{
    struct lam_task_list sweep = {0};
    for (size_t i = 0; i < inspection->universe_count; i++) {
        struct lam_error error;
        struct lam_connection *view = &inspection->universes[i].view;
        struct lam_nodes nodes =
            everywhere ? (struct lam_nodes){0} : inspection->universes[i].nodes;
        /* A temporary universe may end at any moment, and then has nothing to show. */
        if (lam_task_list_gather(&sweep, &view->local.channel, nodes, query, &error) == 0 ||
            (view->universe.temporary && view->local.channel.lost))
            continue;
        lam_command_say("%s", error.text);
        inspection->incomplete = true;
    }
    return sweep;
}

/* The id of the job that was named, or 0. */
static uint64_t find_job(struct lam_inspection *inspection)
{
    uint64_t job = 0;
    struct lam_task_list sweep = sweep_all(inspection, &(struct lam_query){0}, true);
    for (size_t i = 0; i < sweep.count; i++)
        if (lam_job_number(sweep.ranks[i].task.job) == inspection->job_number)
            job = sweep.ranks[i].task.job;
    lam_task_list_destroy(&sweep);
    return job;
}

void lam_inspection_require(struct lam_inspection *inspection)
{
    if (!lam_inspection_open(inspection))
        lam_connection_fail_absent();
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
    struct lam_task_list sweep = sweep_all(inspection, &query, false);
    size_t kept = 0;
    for (size_t i = 0; i < sweep.count; i++) {
        if (is_chosen(inspection, &sweep.ranks[i].task))
            sweep.ranks[kept++] = sweep.ranks[i];
        else
            lam_wire_destroy(&sweep.ranks[i].stored);
    }
    sweep.count = kept;
    return sweep;
}

void lam_inspection_name_silent(const struct lam_task_list *sweep, const char *missing)
{
    for (const struct lam_task_report *rank = sweep->ranks; rank < sweep->ranks + sweep->count;
         rank++)
        if (rank->task.asked && !rank->answered)
            lam_command_say("rank %d on n%d is stopped or does not answer, so its %s are not shown",
                            rank->task.rank, rank->task.node, missing);
}
