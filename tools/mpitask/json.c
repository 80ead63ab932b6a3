/* mpitask --json. */
#include "tools/common/format/json.h"

#include "liblam/util/memory.h"
#include "tools/mpitask/mpitask.h"

#include <inttypes.h>
#include <string.h>

static json_t *describe_call(const struct lam_record_wait *wait)
{
    json_t *comm = json_null(), *data = json_null();
    if (*wait->comm)
        comm = json_pack("{so si si ss}", "name", lam_json_text(wait->comm, sizeof wait->comm),
                         "rank", wait->comm_rank, "size", wait->comm_size, "context",
                         lam_cell_format("%" PRIx64, wait->context).text);
    if (*wait->datatype)
        data = json_pack("{sI so sI}", "count", (json_int_t)wait->count, "datatype",
                         lam_json_text(wait->datatype, sizeof wait->datatype), "bytes",
                         (json_int_t)wait->bytes);
    return json_pack("{sb so so so so so}", "collective", wait->collective, "peer",
                     lam_json_number(wait->peer), "peer_world_rank",
                     lam_json_number(wait->peer_world_rank), "tag", lam_json_number(wait->tag),
                     "comm", comm, "data", data);
}

static json_t *describe_wait(const struct lam_task *task)
{
    if (!lam_task_is_waiting(task))
        return json_null();
    const struct lam_record_wait *wait = &task->record.wait;
    json_t *call = describe_call(wait);
    json_object_set_new(call, "call", lam_json_text(wait->call, sizeof wait->call));
    json_object_set_new(call, "seconds", json_real(lam_task_waited_s(task)));
    return call;
}

static json_t *describe_traffic(const struct lam_record *record)
{
    json_t *transports = json_object();
    for (size_t i = 0; i < LAM_LENGTH(record->traffic); i++) {
        const struct lam_record_traffic *row = &record->traffic[i];
        if (*row->name)
            json_object_set_new(transports, lam_cell_format("%.8s", row->name).text,
                                json_pack("{sI sI sI sI}", "sent_messages",
                                          (json_int_t)row->sent_messages, "sent_bytes",
                                          (json_int_t)row->sent_bytes, "received_messages",
                                          (json_int_t)row->received_messages, "received_bytes",
                                          (json_int_t)row->received_bytes));
    }
    return transports;
}

static json_t *describe_requests(const struct lam_task_report *rank)
{
    if (rank->task.asked && !rank->answered)
        return json_null();
    json_t *list = json_array();
    for (int i = 0; i < rank->snapshot.request_count; i++) {
        const struct lam_open_request *request = &rank->snapshot.requests[i];
        json_t *item = describe_call(&request->about);
        json_object_set_new(item, "kind", json_string(lam_request_sort_name(request)));
        json_object_set_new(item, "done", json_boolean(request->done));
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *describe_epochs(const struct lam_task_report *rank)
{
    if (rank->task.asked && !rank->answered)
        return json_null();
    json_t *list = json_array();
    for (int i = 0; i < rank->snapshot.epoch_count; i++) {
        const struct lam_open_epoch *epoch = &rank->snapshot.epochs[i];
        json_array_append_new(
            list, json_pack("{ss so si si}", "kind", lam_epoch_sort_name(epoch), "window",
                            lam_json_text(epoch->window, sizeof epoch->window), "first_rank",
                            epoch->ranks.first, "last_rank", epoch->ranks.last));
    }
    return list;
}

static json_t *describe_stack(const char *stack)
{
    if (!stack)
        return json_null();
    json_t *frames = json_array();
    while (*(stack += strspn(stack, " \n"))) {
        size_t length = strcspn(stack, "\n");
        json_array_append_new(frames, lam_json_text(stack, length));
        stack += length;
    }
    return frames;
}

void lam_print_tasks_json(const struct lam_task_list *tasks, char *const *stacks, bool requests)
{
    json_t *list = json_array();
    for (size_t i = 0; i < tasks->count; i++) {
        struct lam_task_report *rank = &tasks->ranks[i];
        const struct lam_task *task = &rank->task;
        json_t *item =
            json_pack("{si si si si si so so ss so sf so}", "job", lam_job_number(task->job),
                      "rank", task->rank, "size", task->size, "node", task->node, "pid", task->pid,
                      "program", lam_json_text(task->program, sizeof task->program), "rpi",
                      lam_json_text(task->record.rpi, sizeof task->record.rpi), "state",
                      lam_task_state(task), "wait", describe_wait(task), "quiet_seconds",
                      lam_tasks_quiet_s(&(struct lam_task_list){rank, 1}), "traffic",
                      describe_traffic(&task->record));
        if (requests) {
            json_object_set_new(item, "requests", describe_requests(rank));
            json_object_set_new(item, "epochs", describe_epochs(rank));
        }
        if (stacks)
            json_object_set_new(item, "stack", describe_stack(stacks[i]));
        json_array_append_new(list, item);
    }
    lam_json_print("tasks", list);
}

void lam_print_jobs_json(const struct lam_task_list *tasks)
{
    json_t *list = json_array();
    LAM_TASK_LIST_EACH_JOB(job, tasks) {
        const struct lam_task *task = &job.ranks->task;
        json_array_append_new(list,
                              json_pack("{si si si sf so}", "job", lam_job_number(task->job),
                                        "size", task->size, "waiting", lam_tasks_waiting(&job),
                                        "quiet_seconds", lam_tasks_quiet_s(&job), "program",
                                        lam_json_text(task->program, sizeof task->program)));
    }
    lam_json_print("jobs", list);
}
