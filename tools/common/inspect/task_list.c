/* Asks the daemons about their ranks. */
#include "tools/common/inspect/task_list.h"

#include "liblam/util/array.h"
#include "liblam/util/memory.h"

#include <stdlib.h>

/* A rank's helper looks at its counters once a second. */
enum { LEAST_QUIET_MS = 2000 };

struct collection {
    struct lam_task_list *tasks;
    struct lam_channel *channel;
};

static int by_value(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

struct lam_nodes lam_nodes_create(const int *ids, size_t count)
{
    if (count == 0)
        return (struct lam_nodes){0};
    struct lam_nodes nodes = {lam_duplicate(ids, count, sizeof *ids), 1};
    qsort(nodes.ids, count, sizeof *ids, by_value);
    for (size_t i = 1; i < count; i++)
        if (nodes.ids[i] != nodes.ids[nodes.count - 1])
            nodes.ids[nodes.count++] = nodes.ids[i];
    return nodes;
}

static void collect(void *context, int node, struct lam_wire *answer)
{
    (void)node;
    const struct collection *collection = context;
    struct lam_task_list *tasks = collection->tasks;
    while (lam_wire_has_more(answer)) {
        struct lam_task_report rank = {.channel = collection->channel};
        lam_wire_get_raw(answer, &rank.task, sizeof rank.task);
        struct lam_wire snapshot = lam_wire_get_reader(answer);
        if (snapshot.length > 0) {
            rank.stored = lam_wire_copy(&snapshot);
            lam_snapshot_code(&rank.stored, &rank.snapshot);
            rank.answered = !rank.stored.failed;
        }
        *LAM_ARRAY_APPEND(tasks->ranks, tasks->count) = rank;
    }
}

static int by_job_and_rank(const void *left, const void *right)
{
    const struct lam_task *a = &((const struct lam_task_report *)left)->task;
    const struct lam_task *b = &((const struct lam_task_report *)right)->task;
    return a->job != b->job ? (a->job > b->job) - (a->job < b->job) : a->rank - b->rank;
}

int lam_task_list_gather(struct lam_task_list *tasks, struct lam_channel *channel,
                         struct lam_nodes nodes, const struct lam_query *query,
                         struct lam_error *error)
{
    struct lam_question question = {LAM_SERVICE_TASKS, .nodes = nodes.ids,
                                    .node_count = nodes.count, .answered = collect,
                                    .context = &(struct collection){tasks, channel}};
    lam_wire_put_raw(&question.message, query, sizeof *query);
    int rc = lam_channel_ask(channel, &question, error);
    if (tasks->count > 0)
        qsort(tasks->ranks, tasks->count, sizeof *tasks->ranks, by_job_and_rank);
    return rc;
}

struct lam_freeze lam_task_freeze(const struct lam_task_report *rank)
{
    struct lam_freeze freeze;
    struct lam_wire bytes = lam_wire_borrow(rank->snapshot.contents, rank->snapshot.content_bytes);
    lam_wire_get_raw(&bytes, &freeze, sizeof freeze);
    return freeze;
}

const struct lam_task_report *lam_task_list_find(const struct lam_task_list *tasks,
                                                 const struct lam_task_report *rank)
{
    if (tasks->count == 0)
        return NULL;
    return bsearch(rank, tasks->ranks, tasks->count, sizeof *rank, by_job_and_rank);
}

struct lam_task_list lam_task_list_next_job(const struct lam_task_list *tasks,
                                            struct lam_task_list previous)
{
    size_t first = previous.ranks ? previous.ranks + previous.count - tasks->ranks : 0, end = first;
    while (end < tasks->count && tasks->ranks[end].task.job == tasks->ranks[first].task.job)
        end++;
    return (struct lam_task_list){end > first ? &tasks->ranks[first] : NULL, end - first};
}

double lam_tasks_quiet_s(const struct lam_task_list *ranks)
{
    int64_t quiet_ms = INT64_MAX;
    for (size_t i = 0; i < ranks->count; i++) {
        const struct lam_task *task = &ranks->ranks[i].task;
        if (task->record.moved_ms)
            quiet_ms = LAM_MIN(quiet_ms, task->now_ns / 1000000 - task->record.moved_ms);
    }
    return quiet_ms >= LEAST_QUIET_MS && quiet_ms < INT64_MAX ? (double)quiet_ms / 1000 : 0;
}

void lam_task_list_destroy(struct lam_task_list *tasks)
{
    for (size_t i = 0; i < tasks->count; i++)
        lam_wire_destroy(&tasks->ranks[i].stored);
    free(tasks->ranks);
    *tasks = (struct lam_task_list){0};
}
