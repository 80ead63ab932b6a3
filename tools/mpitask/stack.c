/* mpitask --stack. */
#include "liblam/util/escape.h"
#include "liblam/util/memory.h"
#include "tools/common/format/rank_set.h"
#include "tools/common/inspect/symbolizer.h"
#include "tools/mpitask/mpitask.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Few enough for one lamtrace to read within its time limit. */
enum { BATCH = 32 };

/* Reads the stack at `first`, and those of the ranks after it on the same node. Returns how many
 * ranks that was. */
static size_t read_batch(const struct lam_task_list *sweep, size_t first, char **stacks,
                         bool *incomplete)
{
    const struct lam_task_report *ranks = &sweep->ranks[first];
    struct lam_cell pids[BATCH];
    const char *arguments[2 * BATCH + 2] = {"lamtrace"};
    size_t count = 0;
    for (; count < BATCH && first + count < sweep->count &&
           ranks[count].channel == ranks->channel && ranks[count].task.node == ranks->task.node;
         count++) {
        pids[count] = lam_cell_number(ranks[count].task.pid);
        arguments[2 * count + 1] = "--stack";
        arguments[2 * count + 2] = pids[count].text;
    }
    struct lam_error error;
    char *output = lam_lamtrace_run(ranks->channel, ranks->task.node, arguments, &error);
    if (!output && !*incomplete)
        lam_command_say("%s", error.text);
    *incomplete |= !output;
    const char *at = output, *end;
    for (size_t i = 0; at && i < count && (end = strstr(at, "\n\n")); i++, at = end + 2)
        stacks[first + i] = lam_format("%.*s", (int)(end - at), at);
    free(output);
    return count;
}

char **lam_read_stacks(const struct lam_task_list *sweep, bool *incomplete)
{
    char **stacks = lam_allocate(sweep->count + 1, sizeof *stacks);
    for (size_t i = 0; i < sweep->count;)
        i += read_batch(sweep, i, stacks, incomplete);
    return stacks;
}

void lam_print_rank_sets(const struct lam_task_list *job, char *const *texts, const char *indent,
                         const char *separator)
{
    struct lam_rank_set *folds = lam_rank_sets_by_text(texts, (int)job->count);
    for (const struct lam_rank_set *fold = folds; fold->count; fold++) {
        for (int i = 0; i < fold->count; i++)
            fold->ranks[i] = job->ranks[fold->ranks[i]].task.rank;
        printf("%s%s:%s%s\n", indent, lam_ranks_describe(fold->ranks, fold->count).text, separator,
               fold->text);
    }
    free(folds);
}

void lam_print_stacks(const struct lam_task_list *sweep, char *const *stacks)
{
    if (sweep->count == 0)
        puts("no rank is running");
    LAM_TASK_LIST_EACH_JOB(job, sweep) {
        char *program = lam_escape(job.ranks->task.program);
        char *heading = lam_format("job %d (%s), ", lam_job_number(job.ranks->task.job), program);
        lam_print_rank_sets(&job, stacks + (job.ranks - sweep->ranks), heading, "\n");
        free(heading);
        free(program);
    }
}
