/* Which node each rank runs on. */
#include "liblam/memory.h"
#include "tools/mpirun/options.h"

#include <stdlib.h>

static int add_group(struct lam_job *job, const struct lam_group *group,
                     const struct lam_location_list *list, struct lam_error *error)
{
    size_t count = group->program.count ? (size_t)group->program.count : list->count;
    if (job->size + count > LAM_JOB_RANKS)
        return lam_error_set(error, "a job may have %d ranks at most", LAM_JOB_RANKS);
    /* Groups that name no place go on through the CPUs from where the one before stopped. */
    size_t start = !group->locations && group->program.count ? job->size : 0;
    job->nodes = lam_reallocate(job->nodes, job->size + count, sizeof *job->nodes);
    for (size_t i = 0; i < count; i++)
        job->nodes[job->size++] = list->nodes[(start + i) % list->count];
    job->programs[job->program_count] = group->program;
    job->programs[job->program_count++].count = (int)count;
    return 0;
}

int lam_options_map(struct lam_options *options, const struct lam_view *view,
                    struct lam_error *error)
{
    options->job.programs = lam_allocate(options->group_count, sizeof(struct lam_program));
    int rc = 0;
    for (int i = 0; i < options->group_count && rc == 0; i++) {
        struct lam_location_list list = {0};
        rc = lam_view_locate(view, options->groups[i].locations, "C", &list, error);
        if (rc == 0)
            rc = add_group(&options->job, &options->groups[i], &list, error);
        free(list.nodes);
    }
    return rc;
}
