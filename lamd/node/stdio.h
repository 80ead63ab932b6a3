/* The standard streams of ranks.
 *
 * Output leaves in whole lines. A node job may have LAM_OUTPUT_WINDOW bytes on their way to mpirun;
 * past that its pipes are not read, so a slow reader slows the ranks and fills no memory. */
#pragma once

#include "liblam/protocol/wire.h"
#include "liblam/util/error.h"

struct lam_node_job;
struct lam_rank;

/* Starts from {0}, which is closed. */
struct lam_output {
    struct lam_rank *rank;
    int number; /* 1 or 2 */
    struct event *readable;
    struct lam_wire line; /* What has come of an unfinished line. */
    bool paused;
    bool may_end_in_prompt; /* Going by the length of the last read. */
    int prompt_pauses;      /* That have passed since then. */

    /* A stream of many small writes rests between reads. */
    struct event *rest;
    int rest_us;
    int quick_reads; /* In a row. */
    int64_t read_ms;
    int capacity; /* Of the pipe; -1 for a terminal, and 0 until it is needed. */
};

/* Stores the rank's ends in `stdio`, for the caller to close. Leaves -1 for /dev/null. */
int lam_stdio_open(struct lam_rank *rank, int stdio[3], struct lam_error *error);

/* Sends mpirun bytes, as if the rank had written them to descriptor `number`. */
void lam_output_send(struct lam_rank *rank, int number, const char *bytes, size_t length);

void lam_output_credit(struct lam_node_job *node_job, size_t bytes);

/* Sends what is left in the pipe, and closes it. */
void lam_output_finish(struct lam_output *output);
