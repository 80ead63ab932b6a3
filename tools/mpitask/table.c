/* The tables of ranks and of jobs. */
#include "liblam/util/memory.h"
#include "tools/mpitask/mpitask.h"

#include <inttypes.h>
#include <stdio.h>

static const int widths[] = {21, 14, 11, 7, 7, 8, 8, 0};

static struct lam_cell name_of(const struct lam_task *task, int comm_rank, bool gps)
{
    return lam_cell_format("%s%s %s", gps ? lam_cell_format("n%d,", task->node).text : "",
                           lam_cell_ranks(task->rank, comm_rank).text, task->program);
}

static void print_call(const char *name, const char *call, const struct lam_record_wait *wait)
{
    lam_table_print_row(widths,
                        (const char *[]){
                            name,
                            call,
                            lam_cell_ranks(wait->peer_world_rank, wait->peer).text,
                            wait->collective ? "" : lam_cell_number(wait->tag).text,
                            lam_cell_comm(wait->comm, wait->collective).text,
                            *wait->datatype ? lam_cell_format("%" PRId64, wait->count).text : "",
                            lam_cell_name(wait->datatype).text,
                        });
}

static void print_epoch(const struct lam_open_epoch *epoch)
{
    struct lam_rank_span ranks = epoch->ranks;
    struct lam_cell peers = ranks.first == ranks.last
                                ? lam_cell_number(ranks.first)
                                : lam_cell_format("%d-%d", ranks.first, ranks.last);
    lam_table_print_row(widths,
                        (const char *[]){"    epoch", lam_epoch_sort_name(epoch), peers.text, "",
                                         lam_cell_name(epoch->window).text, "", ""});
}

static void print_detail(const char *label, struct lam_cell value)
{
    lam_table_print_row((const int[]){4, 14, 1, 0}, (const char *[]){"", label, value.text});
}

static void print_process(const struct lam_task *task)
{
    const struct lam_record *record = &task->record;
    printf("    job %d, node n%d, pid %d, rpi %.8s\n", lam_job_number(task->job), task->node,
           task->pid, *record->rpi ? record->rpi : "none");
    if (lam_task_is_waiting(task))
        printf("    has waited for %.1f s\n", lam_task_waited_s(task));
    for (size_t i = 0; i < LAM_LENGTH(record->traffic); i++) {
        const struct lam_record_traffic *traffic = &record->traffic[i];
        if (*traffic->name)
            printf("    %.8s: sent %" PRIu64 " bytes in %" PRIu64 " messages, received %" PRIu64
                   " bytes in %" PRIu64 " messages\n",
                   traffic->name, traffic->sent_bytes, traffic->sent_messages,
                   traffic->received_bytes, traffic->received_messages);
    }
}

static void print_task(const struct lam_task_report *rank, const struct lam_details *details)
{
    const struct lam_task *task = &rank->task;
    const struct lam_record_wait *wait = &task->record.wait;
    bool waiting = lam_task_is_waiting(task);
    struct lam_cell name =
        name_of(task, waiting && *wait->comm ? wait->comm_rank : task->rank, details->gps);
    if (waiting)
        print_call(name.text, lam_cell_name(wait->call).text, wait);
    else
        lam_table_print_row(
            (const int[]){widths[0], widths[1], 0},
            (const char *[]){name.text, lam_cell_format("<%s>", lam_task_state(task)).text});
    for (int i = 0; i < rank->snapshot.request_count; i++) {
        const struct lam_open_request *request = &rank->snapshot.requests[i];
        print_call(request->done ? "    request, done" : "    request",
                   lam_request_sort_name(request), &request->about);
    }
    for (int i = 0; i < rank->snapshot.epoch_count; i++)
        print_epoch(&rank->snapshot.epochs[i]);
    if (details->comm && waiting && *wait->comm)
        print_detail("communicator",
                     lam_cell_format("%.32s, rank %d of %d, context %" PRIx64, wait->comm,
                                     wait->comm_rank, wait->comm_size, wait->context));
    if (details->datatype && waiting && *wait->datatype)
        print_detail("data", lam_cell_format("%" PRId64 " of %.32s, %" PRId64 " bytes", wait->count,
                                             wait->datatype, wait->bytes));
    if (details->verbose)
        print_process(task);
}

void lam_print_tasks(const struct lam_task_list *tasks, const struct lam_details *details)
{
    lam_table_print_row(widths, (const char *[]){"TASK (G/L)", "FUNCTION", "PEER|ROOT", "TAG",
                                                 "COMM", "COUNT", "DATATYPE"});
    for (size_t i = 0; i < tasks->count; i++)
        print_task(&tasks->ranks[i], details);
    /* This goes to standard error, since scripts read the table. */
    LAM_TASK_LIST_EACH_JOB(job, tasks)
        if (lam_tasks_quiet_s(&job) > 0)
            lam_command_say("job %d: no message has moved for %.0f s",
                            lam_job_number(job.ranks->task.job), lam_tasks_quiet_s(&job));
}

void lam_print_jobs(const struct lam_task_list *tasks)
{
    static const int job_widths[] = {7, 7, 9, 9, 7, 0};
    lam_table_print_row(job_widths,
                        (const char *[]){"JOB", "RANKS", "WAITING", "QUIET s", "PROGRAM"});
    LAM_TASK_LIST_EACH_JOB(job, tasks) {
        const struct lam_task *task = &job.ranks->task;
        lam_table_print_row(job_widths, (const char *[]){
                                            lam_cell_number(lam_job_number(task->job)).text,
                                            lam_cell_number(task->size).text,
                                            lam_cell_number(lam_tasks_waiting(&job)).text,
                                            lam_cell_format("%.0f", lam_tasks_quiet_s(&job)).text,
                                            task->program,
                                        });
    }
}
