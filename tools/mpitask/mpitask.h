/* What the files of mpitask share. */
#pragma once

#include "tools/common/format/table.h"
#include "tools/common/inspect/inspect.h"

struct lam_details {
    bool verbose, gps, comm, datatype, requests;
};

/* task.c */

/* "waiting", "running", "stopped" or "finalized". */
const char *lam_task_state(const struct lam_task *task);
bool lam_task_is_waiting(const struct lam_task *task);
int lam_tasks_waiting(const struct lam_task_list *ranks);

/* How long the current wait has lasted. A wait that has not yet slept counts as 0. */
double lam_task_waited_s(const struct lam_task *task);

const char *lam_request_sort_name(const struct lam_open_request *request);
const char *lam_epoch_sort_name(const struct lam_open_epoch *epoch);

/* table.c */
void lam_print_tasks(const struct lam_task_list *tasks, const struct lam_details *details);
void lam_print_jobs(const struct lam_task_list *tasks);

/* json.c. `stacks` may be NULL. */
void lam_print_tasks_json(const struct lam_task_list *tasks, char *const *stacks, bool requests);
void lam_print_jobs_json(const struct lam_task_list *tasks);

/* stack.c. A stack has a line per frame. There is one for each rank, which may be NULL, and
 * lam_rank_texts_destroy() frees them. */
char **lam_read_stacks(const struct lam_task_list *tasks, bool *incomplete);
void lam_print_stacks(const struct lam_task_list *tasks, char *const *stacks);

/* why.c */
void lam_print_why(struct lam_inspection *inspection);

/* watch.c. A count of 0 goes on until the user quits. */
void lam_watch_tasks(struct lam_inspection *inspection, int interval_s, int count);
