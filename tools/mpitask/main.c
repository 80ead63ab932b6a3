/* mpitask: shows what each rank is doing. */
#include "tools/common/command/flags.h"
#include "tools/common/format/rank_set.h"
#include "tools/mpitask/mpitask.h"

#include <limits.h>
#include <stdlib.h>

enum { MOST_REQUESTS = 100, LONGEST_INTERVAL_S = 3600 };

static const char usage[] =
    "Usage: mpitask [FLAGS] [NODES] [pPID]\n"
    "Shows the call that each rank waits in. G/L is the rank in MPI_COMM_WORLD, then the rank in\n"
    "the communicator. A star marks a collective.\n";

static struct lam_inspection inspection;
static struct lam_details details;
static int interval_s, frame_count;

/* What is shown in place of the table of tasks. */
static struct {
    bool jobs, why, stack, watch;
} show;

static const struct lam_flag flags[] = {
    {"-v", .help = "add each rank's job, node, pid and RPI, its time in the call, and its traffic",
     .on = &details.verbose},
    {"-gps", .help = "add each rank's node to its name", .on = &details.gps},
    {"-c", .help = "describe the communicator of each call", .on = &details.comm},
    {"-d", .help = "describe the data of each call", .on = &details.datatype},
    {"--requests", .help = "add each rank's first 100 pending requests, and its windows' epochs",
     .on = &details.requests},
    {.help = "In place of that table:"},
    {"--jobs", .help = "list the jobs", .on = &show.jobs},
    {"--why", .help = "report a deadlock, or say why none can be proved", .on = &show.why},
    {"--stack", .help = "print the ranks' stacks, each that differs once", .on = &show.stack},
    {"--watch", .help = "show each rank's share of time in MPI and its message rates, live",
     .on = &show.watch},
    {"--interval", "S", "with --watch: seconds between frames (1)", .number = &interval_s, 1,
     LONGEST_INTERVAL_S},
    {"--count", "K", "with --watch: print K frames, and end", .number = &frame_count, 1, INT_MAX},
    {.help = "With any of those:"},
    LAM_INSPECTION_FLAGS(inspection),
    LAM_COMMON_FLAGS,
    {0},
};

static void parse(char **argv)
{
    lam_flags_parse(argv, usage, flags);
    if (show.jobs + show.why + show.stack + show.watch > 1)
        lam_command_misuse("--jobs, --why, --stack and --watch exclude each other");
    if (inspection.json && (show.why || show.watch))
        lam_command_misuse("%s has no form in JSON", show.why ? "--why" : "--watch");
    if ((interval_s || frame_count) && !show.watch)
        lam_command_misuse("--interval and --count go with --watch");
}

static void print_once(void)
{
    struct lam_query query = {.parts = details.requests ? LAM_QUERY_REQUESTS : 0,
                              .limit = MOST_REQUESTS};
    struct lam_task_list tasks = lam_inspection_gather(&inspection, query);
    lam_inspection_name_silent(&tasks, "requests");
    char **stacks = show.stack ? lam_read_stacks(&tasks, &inspection.incomplete) : NULL;
    if (show.jobs && inspection.json)
        lam_print_jobs_json(&tasks);
    else if (show.jobs)
        lam_print_jobs(&tasks);
    else if (inspection.json)
        lam_print_tasks_json(&tasks, stacks, details.requests);
    else if (stacks)
        lam_print_stacks(&tasks, stacks);
    else
        lam_print_tasks(&tasks, &details);
    if (stacks)
        lam_rank_texts_destroy(stacks, (int)tasks.count);
    lam_task_list_destroy(&tasks);
}

int main(int argc, char **argv)
{
    (void)argc;
    parse(argv);
    lam_inspection_require(&inspection);
    if (show.why)
        lam_print_why(&inspection);
    else if (!show.watch)
        print_once();
    lam_inspection_close(&inspection);
    if (show.watch && !inspection.incomplete)
        lam_watch_tasks(&inspection, interval_s ? interval_s : 1, frame_count);
    return inspection.incomplete ? EXIT_FAILURE : EXIT_SUCCESS;
}
