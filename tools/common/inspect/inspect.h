/* Chooses ranks in every universe of the session, for mpitask, mpimsg, lamcheckpoint and lamsh. */
#pragma once

#include "liblam/universe/location.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"
#include "tools/common/inspect/task_list.h"

#include <limits.h>

/* Start from {0}, which chooses every rank. */
struct lam_inspection {
    const char **locations;
    int job_number;
    struct lam_rank_span *spans;
    int span_count;
    long pid;
    bool json;
    bool incomplete; /* A node has failed, which has been said. */

    struct lam_inspected *universes; /* While it is open. */
    size_t universe_count;
};

/* The rows of a table of flags that fill in an inspection, and the functions that they use. */
// clang-format off
#define LAM_INSPECTION_FLAGS(inspection) \
    {"--job", "JOB", "only this job; mpitask --jobs lists them", \
     .number = &(inspection).job_number, 1, INT_MAX}, \
    {"--rank", "0-3,8", "only these ranks", .action = lam_inspection_add_ranks, &(inspection)}, \
    {"--json", .help = "print one JSON document", .on = &(inspection).json}, \
    {"pPID", .action = lam_inspection_set_pid, &(inspection), .accepts = lam_inspection_is_pid}, \
    {"NODES", .list = &(inspection).locations, .accepts = lam_location_is_word}
// clang-format on
lam_flag_action lam_inspection_add_ranks, lam_inspection_set_pid;
bool lam_inspection_is_pid(const char *word);

/* Connects to the booted universe and the temporary ones. Returns false if there is none. */
bool lam_inspection_open(struct lam_inspection *inspection);
void lam_inspection_close(struct lam_inspection *inspection);

/* The same, but exits if there is none, or if the job that was named is not running. */
void lam_inspection_require(struct lam_inspection *inspection);

/* The chosen ranks. The query's job is filled in. */
struct lam_task_list lam_inspection_gather(struct lam_inspection *inspection,
                                           struct lam_query query);

/* Says which ranks were asked for something and did not answer. */
void lam_inspection_name_silent(const struct lam_task_list *tasks, const char *missing);
