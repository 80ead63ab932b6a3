/* mpitask --why: the deadlock of a job, or else why none can be proved. */
#include "liblam/util/memory.h"
#include "liblam/util/text.h"
#include "tools/common/deadlock/detector.h"
#include "tools/common/format/rank_set.h"
#include "tools/mpitask/mpitask.h"

#include <stdio.h>
#include <stdlib.h>

static char *explain(const struct lam_task_report *rank)
{
    const struct lam_task *task = &rank->task;
    if (task->stopped || task->phase == LAM_PHASE_FINALIZED)
        return lam_text_copy(lam_task_state(task));
    if (!lam_task_is_waiting(task))
        return lam_format("running, or polling with MPI_Test or the like");
    const struct lam_snapshot *snapshot = &rank->snapshot;
    const char *reason = "for what may yet come";
    if (snapshot->standing.excuse == LAM_EXCUSE_THREADS)
        reason = "but another thread may call MPI";
    else if (snapshot->standing.excuse == LAM_EXCUSE_MOVING)
        reason = "while data moves";
    return lam_format("waiting in %s, %s", lam_name_escape(task->record.wait.call).text, reason);
}

static void explain_job(const struct lam_task_list *job)
{
    printf("no deadlock can be proved");
    if (lam_tasks_quiet_s(job) > 0)
        printf(", but no message has moved for %.0f s", lam_tasks_quiet_s(job));
    putchar('\n');
    char **texts = lam_allocate(job->count, sizeof *texts);
    for (size_t i = 0; i < job->count; i++)
        texts[i] = explain(&job->ranks[i]);
    lam_print_rank_sets(job, texts, "  ", " ");
    lam_rank_texts_destroy(texts, (int)job->count);
}

void lam_print_why(struct lam_inspection *inspection)
{
    struct lam_task_list tasks =
        lam_inspection_gather(inspection, (struct lam_query){.parts = LAM_QUERY_NEEDS});
    if (tasks.count == 0)
        puts("no job is running");
    LAM_TASK_LIST_EACH_JOB(job, &tasks) {
        struct lam_detector detector = {.job = job.ranks->task.job};
        char *report = lam_detector_check(&detector, job.ranks->channel);
        printf("job %d: ", lam_job_number(detector.job));
        if (report)
            printf("deadlock: %s\n", report);
        else
            explain_job(&job);
        free(report);
        free(detector.reported);
    }
    lam_task_list_destroy(&tasks);
}
