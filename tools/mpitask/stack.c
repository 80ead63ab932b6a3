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
static size_t read_batch(const struct lam_task_list *tasks, size_t first, char **stacks,
                         bool *incomplete)
{
    const struct lam_task_report *ranks = &tasks->ranks[first];
    struct lam_cell pids[BATCH];
    struct lam_python_word pythons[BATCH];
    const char *arguments[4 * BATCH + 2] = {"lamtrace"};
    size_t count = 0;
    for (; count < BATCH && first + count < tasks->count &&
           ranks[count].channel == ranks->channel && ranks[count].task.node == ranks->task.node;
         count++) {
        pids[count] = lam_cell_number(ranks[count].task.pid);
        pythons[count] = lam_python_format(&ranks[count].task.record.python);
        const char *words[] = {"--python", pythons[count].text, "--stack", pids[count].text};
        memcpy(&arguments[4 * count + 1], words, sizeof words);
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

char **lam_read_stacks(const struct lam_task_list *tasks, bool *incomplete)
{
    char **stacks = lam_allocate(tasks->count + 1, sizeof *stacks);
    for (size_t i = 0; i < tasks->count;)
        i += read_batch(tasks, i, stacks, incomplete);
    return stacks;
}

/* Prints each text once, with the ranks of a job that have it. */
static void print_rank_sets(const struct lam_task_list *job, char *const *texts,
                            const char *heading)
{
    struct lam_rank_set *sets = lam_rank_sets_by_text(texts, (int)job->count);
    for (const struct lam_rank_set *set = sets; set->count; set++) {
        for (int i = 0; i < set->count; i++)
            set->ranks[i] = job->ranks[set->ranks[i]].task.rank;
        printf("%s%s:\n%s\n", heading, lam_ranks_describe(set->ranks, set->count).text, set->text);
    }
    free(sets);
}

void lam_print_stacks(const struct lam_task_list *tasks, char *const *stacks)
{
    if (tasks->count == 0)
        puts("no rank is running");
    LAM_TASK_LIST_EACH_JOB(job, tasks) {
        char *program = lam_escape(job.ranks->task.program);
        char *heading = lam_format("job %d (%s), ", lam_job_number(job.ranks->task.job), program);
        print_rank_sets(&job, stacks + (job.ranks - tasks->ranks), heading);
        free(heading);
        free(program);
    }
}
