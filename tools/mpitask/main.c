/* mpitask: shows what each rank is doing. */
#include "liblam/job.h"
#include "liblam/location.h"
#include "liblam/protocol.h"
#include "tools/common/command.h"
#include "tools/common/inspect.h"
#include "tools/common/texts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: mpitask [FLAGS] [NODES] [pPID]\n"
    "Shows the call that each rank waits in. G/L is the rank in MPI_COMM_WORLD, then the rank in\n"
    "the communicator. A star marks a collective. The job is not disturbed.\n"
    "\n"
    "  -v          add each rank's node, pid and RPI, and its traffic on each transport\n"
    "  -gps        add each rank's node to its name\n"
    "  -c          describe the communicator of each call\n"
    "  -d          describe the data of each call\n"
    "  -h, --help  show this text\n"
    "  --version   show the version\n";

static const int widths[] = {21, 14, 11, 7, 7, 8, 8, 0};

static struct {
    bool verbose, gps, comm, datatype;
    long pid;
} options;

static struct lam_task *tasks;
static size_t task_count;

static void collect(void *context, int node, struct lam_wire *answer)
{
    (void)context, (void)node;
    size_t count = (answer->length - answer->at) / sizeof *tasks;
    /* Records are aligned to cache lines, which realloc() would not keep. */
    struct lam_task *all =
        aligned_alloc(_Alignof(struct lam_task), (task_count + count + 1) * sizeof *all);
    if (!all)
        lam_command_fail("there is no memory for %zu ranks", task_count + count);
    if (tasks)
        memcpy(all, tasks, task_count * sizeof *all);
    lam_wire_get_raw(answer, all + task_count, count * sizeof *all);
    free(tasks);
    tasks = all;
    task_count += count;
}

static int by_job_and_rank(const void *left, const void *right)
{
    const struct lam_task *a = left, *b = right;
    return a->job != b->job ? (a->job > b->job) - (a->job < b->job) : a->rank - b->rank;
}

static struct lam_cell name_of(const struct lam_task *task, int comm_rank)
{
    return lam_cell_format("%s%s %s", options.gps ? lam_cell_format("n%d,", task->node).text : "",
                           lam_cell_ranks(task->rank, comm_rank).text, task->program);
}

static void print_waiting(const struct lam_task *task)
{
    const struct lam_record_wait *wait = &task->record.wait;
    lam_inspect_print_row(widths,
                          (const char *[]){
                              name_of(task, *wait->comm ? wait->comm_rank : task->rank).text,
                              lam_cell_name(wait->call).text,
                              lam_cell_ranks(wait->peer_world_rank, wait->peer).text,
                              wait->collective ? "" : lam_cell_number(wait->tag).text,
                              lam_cell_comm(wait->comm, wait->collective).text,
                              *wait->datatype ? lam_cell_format("%" PRId64, wait->count).text : "",
                              lam_cell_name(wait->datatype).text,
                          });
}

static void print_detail(const char *label, struct lam_cell value)
{
    lam_inspect_print_row((const int[]){4, 14, 1, 0}, (const char *[]){"", label, value.text});
}

static void print_details(const struct lam_task *task, bool waiting)
{
    const struct lam_record *record = &task->record;
    const struct lam_record_wait *wait = &record->wait;
    if (options.comm && waiting && *wait->comm)
        print_detail("communicator",
                     lam_cell_format("%.32s, rank %d of %d, context %" PRIx64, wait->comm,
                                     wait->comm_rank, wait->comm_size, wait->context));
    if (options.datatype && waiting && *wait->datatype)
        print_detail("data", lam_cell_format("%" PRId64 " of %.32s", wait->count, wait->datatype));
    if (!options.verbose)
        return;
    printf("    node n%d, pid %d, rpi %.8s\n", task->node, task->pid,
           *record->rpi ? record->rpi : "none");
    for (size_t i = 0; i < LAM_LENGTH(record->traffic); i++) {
        const struct lam_record_traffic *traffic = &record->traffic[i];
        if (*traffic->name)
            printf("    %.8s: sent %" PRIu64 " bytes in %" PRIu64 " messages, received %" PRIu64
                   " bytes in %" PRIu64 " messages\n",
                   traffic->name, traffic->sent_bytes, traffic->sent_messages,
                   traffic->received_bytes, traffic->received_messages);
    }
}

static void print_task(const struct lam_task *task)
{
    bool waiting = !task->stopped && task->record.state == LAM_RECORD_WAITING;
    const char *state = task->stopped                        ? "<stopped>"
                        : task->phase == LAM_PHASE_FINALIZED ? "<finalized>"
                                                             : "<running>";
    if (waiting)
        print_waiting(task);
    else
        lam_inspect_print_row((const int[]){widths[0], widths[1], 0},
                              (const char *[]){name_of(task, task->rank).text, state});
    print_details(task, waiting);
}

static bool is_pid(const char *word)
{
    return word[0] == 'p' && word[1] && !word[1 + strspn(word + 1, "0123456789")];
}

int main(int argc, char **argv)
{
    (void)argc;
    const char **locations = NULL;
    struct lam_arguments arguments = lam_arguments_begin(argv, usage);
    while (lam_arguments_next(&arguments)) {
        if (lam_arguments_is(&arguments, "-v"))
            options.verbose = true;
        else if (lam_arguments_is(&arguments, "-gps"))
            options.gps = true;
        else if (lam_arguments_is(&arguments, "-c"))
            options.comm = true;
        else if (lam_arguments_is(&arguments, "-d"))
            options.datatype = true;
        else if (is_pid(arguments.word))
            options.pid = strtol(arguments.word + 1, NULL, 10);
        else if (lam_location_is_word(arguments.word))
            lam_texts_append(&locations, arguments.word);
        else if (!lam_arguments_take_setting(&arguments))
            lam_arguments_refuse(&arguments);
    }
    bool whole =
        lam_inspect_ask(&(struct lam_question){LAM_SERVICE_TASKS, .answered = collect}, locations);
    if (tasks)
        qsort(tasks, task_count, sizeof *tasks, by_job_and_rank);
    lam_inspect_print_row(widths, (const char *[]){"TASK (G/L)", "FUNCTION", "PEER|ROOT", "TAG",
                                                   "COMM", "COUNT", "DATATYPE"});
    for (size_t i = 0; i < task_count; i++)
        if (!options.pid || options.pid == tasks[i].pid)
            print_task(&tasks[i]);
    free(locations);
    return whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
