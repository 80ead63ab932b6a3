/* Writes the ranks' output to mpirun's own, or to files. */
#pragma once

#include "liblam/protocol/job.h"
#include "tools/common/universe/connection.h"

/* {0} passes the output on as it is. */
struct lam_output_options {
    /* What starts each line: the time, then Open MPI's "[JOB,RANK]<STREAM>: ", then a pattern. */
    bool timestamped, tagged;
    const char *label;

    const char *patterns[2]; /* The files that take standard output and standard error. */
    const char *directory;   /* DIRECTORY/JOB/rank.RANK/stdout and stderr get a copy, */
    bool without_job;        /* or the same without the JOB, */
    const char *stem;        /* or STEM.JOB.RANK.out and .err do. */
    bool only_files;         /* Those get the output itself. */
    bool appends;            /* The files are those of an earlier mpirun's job, which goes on. */
};

/* Whether any output goes to files. */
bool lam_output_has_files(const struct lam_output_options *given);

/* Call this before each run. It makes the job's files, which only the first run empties. The
 * options must last. */
int lam_output_begin(const struct lam_output_options *given, const struct lam_job *job,
                     const struct lam_connection *connection, struct lam_error *error);

/* Writes a LAM_OUTPUT message. While the reader keeps it waiting, it calls `interrupted` after each
 * signal, and drops all further output if that returns true and the reader has taken nothing.
 * A failure also sets errno. */
int lam_output_write(struct lam_wire *message, bool (*interrupted)(void), struct lam_error *error);

/* Closes the files. Some file systems report a failed write only now. */
int lam_output_close_files(struct lam_error *error);

/* Ends an unfinished line on standard error, so that our own message starts a new one. */
void lam_output_end_line(void);
