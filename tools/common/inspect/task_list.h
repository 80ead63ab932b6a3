/* The ranks of some nodes, as their daemons report them at one time. */
#pragma once

#include "liblam/protocol/freeze.h"
#include "liblam/protocol/job.h"
#include "liblam/protocol/snapshot.h"
#include "liblam/universe/channel.h"

struct lam_task_report {
    struct lam_task task;
    struct lam_channel *channel; /* To its universe. */
    bool answered;
    struct lam_snapshot snapshot; /* Zeros unless it answered. */
    struct lam_wire stored;
};

/* Start from {0}. The ranks are in the order of job and rank. Those that have ended are missing. */
struct lam_task_list {
    struct lam_task_report *ranks;
    size_t count;
};

/* Nodes by id, each once. A count of 0 means all. */
struct lam_nodes {
    int *ids;
    int count;
};

/* Makes such a list, for the caller to free(), of one that has repeats. */
struct lam_nodes lam_nodes_create(const int *ids, size_t count);

/* Adds what the nodes answer. It fails if one did not, but still adds the others. */
int lam_task_list_gather(struct lam_task_list *tasks, struct lam_channel *channel,
                         struct lam_nodes nodes, const struct lam_query *query,
                         struct lam_error *error);

/* What a rank's daemon has answered to LAM_QUERY_FREEZE. */
struct lam_freeze lam_task_freeze(const struct lam_task_report *rank);

/* The same rank in another list, or NULL. */
const struct lam_task_report *lam_task_list_find(const struct lam_task_list *tasks,
                                                 const struct lam_task_report *rank);

/* The part of a list that is the job after `previous`, which is {0} at first. It owns nothing, and
 * is empty after the last job. */
struct lam_task_list lam_task_list_next_job(const struct lam_task_list *tasks,
                                            struct lam_task_list previous);

#define LAM_TASK_LIST_EACH_JOB(job, tasks) \
    for (struct lam_task_list job = {0}; (job = lam_task_list_next_job(tasks, job)).count > 0;)

/* How long none of the ranks has sent or received, or 0 if that is too short to tell. */
double lam_tasks_quiet_s(const struct lam_task_list *ranks);

void lam_task_list_destroy(struct lam_task_list *tasks);
