/* mpimsg: shows the messages that no receive has matched. */
#include "tools/common/command/flags.h"
#include "tools/common/format/table.h"
#include "tools/common/inspect/inspect.h"
#include "tools/mpimsg/contents.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

enum { DEFAULT_LIMIT = 1000, MAX_LIMIT = 100000, DEFAULT_ITEMS = 64 };

static const char usage[] =
    "Usage: mpimsg [FLAGS] [NODES]\n"
    "Shows each message that has reached a rank, and that no receive has matched. G/L is the rank\n"
    "in MPI_COMM_WORLD, then the rank in the communicator. A star marks a collective's message.\n";

static struct lam_inspection inspection;

static struct {
    bool verbose, gps;
    int limit, sequence, items;
} options = {.limit = DEFAULT_LIMIT, .sequence = -1, .items = DEFAULT_ITEMS};

static const struct lam_flag flags[] = {
    {"-v", .help = "add each message's job, size and age", .on = &options.verbose},
    {"-B", "K", "show K messages at most (1000)", .number = &options.limit, 1, MAX_LIMIT},
    {"-gps", .help = "add the receiver's node to its name", .on = &options.gps},
    {"-m", "SEQ", "show the contents of the message whose MSG ends in #SEQ",
     .number = &options.sequence, 0, INT_MAX},
    {"-e", "COUNT", "with -m: show COUNT items at most (64)", .number = &options.items, 1,
     MAX_LIMIT},
    {.help = "These choose among the receivers, as NODES does:"},
    LAM_INSPECTION_FLAGS(inspection),
    LAM_COMMON_FLAGS,
    {0},
};

static void print_cells(const char *const *cells)
{
    lam_table_print_row(options.verbose ? (const int[]){15, 15, 8, 9, 9, 12, 10, 7, 11, 5, 0}
                                        : (const int[]){15, 15, 8, 9, 9, 12, 3, 0},
                        cells);
}

static void print_message(const struct lam_task_report *rank,
                          const struct lam_record_message *message)
{
    const struct lam_task *task = &rank->task;
    struct lam_cell dest =
        lam_cell_format("%s%d/%s", options.gps ? lam_cell_format("n%d,", task->node).text : "",
                        task->rank, message->dest < 0 ? "?" : lam_cell_number(message->dest).text);
    print_cells((const char *[]){
        lam_cell_ranks(message->source_world_rank, message->source).text,
        dest.text,
        lam_cell_number(message->tag).text,
        lam_cell_comm(message->comm, message->collective).text,
        lam_cell_format("%" PRId64, message->count).text,
        lam_cell_name(message->datatype).text,
        lam_cell_format("n%d,#%" PRIu64, task->node, message->sequence).text,
        lam_cell_number(lam_job_number(task->job)).text,
        lam_cell_format("%" PRIu64, message->bytes).text,
        lam_cell_format("%" PRId64, message->age_s).text,
    });
    if (options.sequence >= 0)
        lam_contents_print(&rank->snapshot, options.items);
}

static json_t *describe(const struct lam_task_report *rank,
                        const struct lam_record_message *message)
{
    const struct lam_task *task = &rank->task;
    json_t *item = json_pack(
        "{si si sI si si so si so so sb sI so sI sI}", "job", lam_job_number(task->job), "node",
        task->node, "sequence", (json_int_t)message->sequence, "source", message->source,
        "source_world_rank", message->source_world_rank, "dest", lam_json_number(message->dest),
        "dest_world_rank", task->rank, "tag", lam_json_number(message->tag), "comm",
        lam_json_text(message->comm, sizeof message->comm), "collective", message->collective,
        "count", (json_int_t)message->count, "datatype",
        lam_json_text(message->datatype, sizeof message->datatype), "bytes",
        (json_int_t)message->bytes, "age_seconds", (json_int_t)message->age_s);
    if (options.sequence >= 0)
        json_object_set_new(item, "contents", lam_contents_list(&rank->snapshot, options.items));
    return item;
}

/* Returns how many there are, which may be past the limit. */
static int print_messages(const struct lam_task_list *tasks)
{
    json_t *list = inspection.json ? json_array() : NULL;
    if (!list)
        print_cells((const char *[]){"SRC (G/L)", "DEST (G/L)", "TAG", "COMM", "COUNT", "DATATYPE",
                                     "MSG", "JOB", "BYTES", "AGE s"});
    int count = 0;
    for (size_t i = 0; i < tasks->count; i++) {
        const struct lam_task_report *rank = &tasks->ranks[i];
        for (int k = 0; k < rank->snapshot.message_count && count++ < options.limit; k++) {
            if (list)
                json_array_append_new(list, describe(rank, &rank->snapshot.messages[k]));
            else
                print_message(rank, &rank->snapshot.messages[k]);
        }
    }
    if (list)
        lam_json_print("messages", list);
    return count;
}

int main(int argc, char **argv)
{
    (void)argc;
    lam_flags_parse(argv, usage, flags);
    lam_inspection_require(&inspection);
    struct lam_query query = {
        .parts = options.sequence < 0 ? LAM_QUERY_MESSAGES : LAM_QUERY_CONTENTS,
        .limit = options.limit + 1, /* One more tells whether any were left out. */
        .sequence = options.sequence,
        .content_bytes = (int64_t)options.items * LAM_ITEM_BYTES,
    };
    struct lam_task_list tasks = lam_inspection_gather(&inspection, query);
    lam_inspection_name_silent(&tasks, "messages");
    int count = print_messages(&tasks);
    if (count > options.limit)
        lam_command_say("more than %d messages are waiting. -B raises the limit", options.limit);
    if (count == 0 && options.sequence >= 0)
        lam_command_fail("no message #%d is waiting", options.sequence);
    lam_task_list_destroy(&tasks);
    lam_inspection_close(&inspection);
    return inspection.incomplete ? EXIT_FAILURE : EXIT_SUCCESS;
}
