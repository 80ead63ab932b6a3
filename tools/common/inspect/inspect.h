/* Chooses ranks in every universe of the session, for mpitask, mpimsg, lamcheckpoint and lamsh. */
#pragma once

#include "tools/common/command/command.h"
#include "tools/common/inspect/task_list.h"

/* The lines of --help for the flags below. */
#define LAM_INSPECTION_USAGE                                     \
    "  --job JOB     only this job; mpitask --jobs lists them\n" \
    "  --rank 0-3,8  only these ranks\n"                         \
    "  --json        print one JSON document\n"                  \
    "  -h, --help    show this text\n"                           \
    "  --version     show the version\n"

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

/* For a struct lam_flag: takes --job, --rank, --json, pPID or a location into an inspection. */
bool lam_inspection_take_argument(void *inspection, struct lam_arguments *arguments);

/* Connects to the booted universe and the temporary ones. Returns false if there is none. */
bool lam_inspection_open(struct lam_inspection *inspection);
void lam_inspection_close(struct lam_inspection *inspection);

/* The same, but exits if there is none, or if the job that was named is not running. */
void lam_inspection_require(struct lam_inspection *inspection);

/* The chosen ranks. The query's job is filled in. */
struct lam_task_list lam_inspection_gather(struct lam_inspection *inspection,
                                           struct lam_query query);

/* Says which ranks were asked for something and did not answer. */
void lam_inspection_name_silent(const struct lam_task_list *sweep, const char *missing);
