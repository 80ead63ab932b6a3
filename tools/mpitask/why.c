/* mpitask --why: the deadlock or the standstill of a job, and what its other ranks are doing. */
#include "liblam/util/memory.h"
#include "liblam/util/text.h"
#include "tools/common/deadlock/detector.h"
#include "tools/common/deadlock/report.h"
#include "tools/common/format/rank_set.h"
#include "tools/common/inspect/symbolizer.h"
#include "tools/mpitask/mpitask.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

enum { STANDSTILL_LOOKS = 3, PAUSE_MS = 300 };

/* What a rank's line says after its waits, if it has any. */
static char *state_of(const struct lam_task_report *rank)
{
    const struct lam_task *task = &rank->task;
    enum lam_excuse excuse = rank->snapshot.standing.excuse;
    if (task->stopped || task->phase == LAM_PHASE_FINALIZED)
        return lam_text_copy(lam_task_state(task));
    if (task->phase != LAM_PHASE_ACTIVE)
        return lam_text_copy("running, and has not started MPI");
    if (rank->snapshot.wait_count == 0 && lam_task_is_waiting(task))
        return lam_format("running, and just now in %s",
                          lam_name_escape(task->record.wait.call).text);
    if (rank->snapshot.wait_count == 0)
        return lam_text_copy(excuse == LAM_EXCUSE_UNPROVED ? "" : "running");
    return lam_text_copy(excuse == LAM_EXCUSE_THREADS  ? ", but another thread may call MPI"
                         : excuse == LAM_EXCUSE_MOVING ? ", while data moves"
                                                       : "");
}

/* Has a line for each chosen rank that the detector has not reported. */
static void print_states(const struct lam_task_list *job, const struct lam_detector *detector)
{
    int size = job->ranks->task.size;
    struct lam_deadlock_rank *ranks = lam_allocate(size, sizeof *ranks);
    char **states = lam_allocate(size, sizeof *states);
    for (const struct lam_task_report *rank = job->ranks; rank < job->ranks + job->count; rank++) {
        if (detector->reported && detector->reported[rank->task.rank])
            continue;
        const struct lam_task_report *later = lam_task_list_find(&detector->last_look, rank);
        const struct lam_task_report *latest = later ? later : rank;
        ranks[rank->task.rank].now = latest->answered ? &latest->snapshot : NULL;
        states[rank->task.rank] = state_of(latest);
    }
    struct lam_symbolizer symbolizer = {.channel = job->ranks->channel};
    lam_deadlock_report_lines(stdout, &(struct lam_deadlock){ranks, size, lam_symbolizer_locate,
                                                             &symbolizer, .states = states});
    lam_symbolizer_destroy(&symbolizer);
    lam_rank_texts_destroy(states, size);
    free(ranks);
}

static char *find_standstill(struct lam_detector *detector, struct lam_channel *channel)
{
    char *report = lam_detector_look_for_standstill(detector, channel);
    for (int looks = 1; looks < STANDSTILL_LOOKS && !report; looks++) {
        poll(NULL, 0, PAUSE_MS);
        report = lam_detector_look_for_standstill(detector, channel);
    }
    return report;
}

static void explain_job(const struct lam_task_list *job)
{
    struct lam_detector detector = {.job = job->ranks->task.job};
    char *deadlock = lam_detector_check(&detector, job->ranks->channel), *standstill = NULL;
    if (!deadlock && detector.quiet_s > 0)
        standstill = find_standstill(&detector, job->ranks->channel);
    printf("job %d: ", lam_job_number(detector.job));
    if (deadlock || standstill)
        printf("%s: %s", deadlock ? "deadlock" : "standstill", deadlock ? deadlock : standstill);
    else if (detector.quiet_s > 0)
        printf("no deadlock can be proved, but no message has moved for %.0f s", detector.quiet_s);
    else
        printf("no deadlock can be proved");
    size_t reported = 0;
    for (size_t i = 0; detector.reported && i < job->count; i++)
        reported += detector.reported[job->ranks[i].task.rank];
    if (deadlock && reported < job->count)
        printf("\nthe other ranks:");
    if (!standstill)
        print_states(job, &detector);
    putchar('\n');
    free(deadlock);
    free(standstill);
    lam_detector_destroy(&detector);
}

void lam_print_why(struct lam_inspection *inspection)
{
    struct lam_task_list tasks =
        lam_inspection_gather(inspection, (struct lam_query){.parts = LAM_QUERY_NEEDS});
    if (tasks.count == 0)
        puts("no job is running");
    LAM_TASK_LIST_EACH_JOB(job, &tasks)
        explain_job(&job);
    lam_task_list_destroy(&tasks);
}
