/* What a rank's record means. */
#include "tools/mpitask/mpitask.h"

bool lam_task_is_waiting(const struct lam_task *task)
{
    return !task->stopped && task->record.state == LAM_RECORD_WAITING;
}

int lam_tasks_waiting(const struct lam_task_list *ranks)
{
    int count = 0;
    for (size_t i = 0; i < ranks->count; i++)
        count += lam_task_is_waiting(&ranks->ranks[i].task);
    return count;
}

const char *lam_task_state(const struct lam_task *task)
{
    if (task->stopped)
        return "stopped";
    if (lam_task_is_waiting(task))
        return "waiting";
    return task->phase == LAM_PHASE_FINALIZED ? "finalized" : "running";
}

double lam_task_waited_s(const struct lam_task *task)
{
    int64_t since_ms = task->record.waiting_since_ms, now_ms = task->now_ns / 1000000;
    return since_ms ? (double)(now_ms - since_ms) / 1000 : 0;
}

const char *lam_request_sort_name(const struct lam_open_request *request)
{
    static const char *const names[] = {[LAM_SORT_SEND] = "send",
                                        [LAM_SORT_RECEIVE] = "receive",
                                        [LAM_SORT_COLLECTIVE] = "collective",
                                        [LAM_SORT_OTHER] = "other"};
    return names[request->sort];
}

const char *lam_epoch_sort_name(const struct lam_open_epoch *epoch)
{
    static const char *const names[] = {[LAM_OPEN_FENCE] = "fence",
                                        [LAM_OPEN_ACCESS] = "access",
                                        [LAM_OPEN_EXPOSURE] = "exposure",
                                        [LAM_OPEN_UNCHECKED_LOCK] = "unchecked lock",
                                        [LAM_OPEN_SHARED_LOCK] = "shared lock",
                                        [LAM_OPEN_EXCLUSIVE_LOCK] = "exclusive lock"};
    return names[epoch->sort];
}
