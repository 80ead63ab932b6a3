/* mpitask: shows what each rank is doing. */
#include "tools/common/format/rank_set.h"
#include "tools/mpitask/mpitask.h"

#include <limits.h>
#include <stdlib.h>

enum { MOST_REQUESTS = 100, LONGEST_INTERVAL_S = 3600 };

static const char usage[] =
    "Usage: mpitask [FLAGS] [NODES] [pPID]\n"
    "Shows the call that each rank waits in. G/L is the rank in MPI_COMM_WORLD, then the rank in\n"
    "the communicator. A star marks a collective.\n"
    "\n"
    "  -v            add each rank's job, node, pid and RPI, its time in the call, and its "
    "traffic\n"
    "  -gps          add each rank's node to its name\n"
    "  -c            describe the communicator of each call\n"
    "  -d            describe the data of each call\n"
    "  --requests    add each rank's first 100 pending requests, and its windows' epochs\n"
    "\n"
    "In place of that table:\n"
    "  --jobs        list the jobs\n"
    "  --why         report a deadlock, or say why none can be proved\n"
    "  --stack       print the ranks' stacks, each that differs once\n"
    "  --watch       show each rank's share of time in MPI and its message rates, live\n"
    "  --interval S  with --watch: seconds between frames (1)\n"
    "  --count K     with --watch: print K frames, and end\n"
    "\n"
    "With any of those:\n" LAM_INSPECTION_USAGE;

enum view { TASKS, JOBS, WHY, STACK, WATCH, VIEWS };

static const char *const view_flags[VIEWS] = {
    [JOBS] = "-jobs", [WHY] = "-why", [STACK] = "-stack", [WATCH] = "-watch"};

static struct lam_inspection inspection;
static struct lam_details details;
static enum view view;
static int interval_s, frame_count;

static bool take_view(void *unused, struct lam_arguments *arguments)
{
    (void)unused;
    for (enum view named = JOBS; named < VIEWS; named++) {
        if (!lam_arguments_is(arguments, view_flags[named]))
            continue;
        if (view != TASKS && view != named)
            lam_command_misuse("-%s and -%s exclude each other", view_flags[view],
                               view_flags[named]);
        view = named;
        return true;
    }
    return false;
}

static const struct lam_flag flags[] = {
    {"-v", .on = &details.verbose},
    {"-gps", .on = &details.gps},
    {"-c", .on = &details.comm},
    {"-d", .on = &details.datatype},
    {"-requests", .on = &details.requests},
    {"-interval", .number = &interval_s, 1, LONGEST_INTERVAL_S},
    {"-count", .number = &frame_count, 1, INT_MAX},
    {"VIEW", .take = take_view},
    {"NODES", .take = lam_inspection_take_argument, &inspection},
    {0},
};

static void parse(char **argv)
{
    lam_command_parse(argv, usage, flags);
    if (inspection.json && (view == WHY || view == WATCH))
        lam_command_misuse("-%s has no form in JSON", view_flags[view]);
    if ((interval_s || frame_count) && view != WATCH)
        lam_command_misuse("--interval and --count go with --watch");
}

static void print_once(void)
{
    struct lam_query query = {.parts = details.requests ? LAM_QUERY_REQUESTS : 0,
                              .limit = MOST_REQUESTS};
    struct lam_task_list sweep = lam_inspection_gather(&inspection, query);
    lam_inspection_name_silent(&sweep, "requests");
    char **stacks = view == STACK ? lam_read_stacks(&sweep, &inspection.incomplete) : NULL;
    if (view == JOBS)
        (inspection.json ? lam_print_jobs_json : lam_print_jobs)(&sweep);
    else if (inspection.json)
        lam_print_tasks_json(&sweep, stacks, details.requests);
    else if (stacks)
        lam_print_stacks(&sweep, stacks);
    else
        lam_print_tasks(&sweep, &details);
    if (stacks)
        lam_rank_texts_destroy(stacks, (int)sweep.count);
    lam_task_list_destroy(&sweep);
}

int main(int argc, char **argv)
{
    (void)argc;
    parse(argv);
    lam_inspection_require(&inspection);
    if (view == WHY)
        lam_print_why(&inspection);
    else if (view != WATCH)
        print_once();
    lam_inspection_close(&inspection);
    if (view == WATCH && !inspection.incomplete)
        lam_watch_tasks(&inspection, interval_s ? interval_s : 1, frame_count);
    return inspection.incomplete ? EXIT_FAILURE : EXIT_SUCCESS;
}
