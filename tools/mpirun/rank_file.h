/* Open MPI's rank file, which has a line for each rank:
 *
 *     rank 0=oak slot=1:0-2    # comment
 *     rank 1=+n1 slot=3
 *
 * +nK is the job's Kth node. The slot is a list as in liblam/util/cpu_list.h. */
#pragma once

#include "liblam/universe/hostfile.h"

struct lam_rank_line {
    char *host;   /* NULL if the file has no line for this rank. */
    int relative; /* The K of +nK, or -1. */
    char *cpus;
};

/* Start from {0}. It needs destroying even after a failure. */
struct lam_rank_file {
    int count; /* One more than the highest rank. */
    struct lam_rank_line *ranks;
    struct lam_hostfile hosts; /* Those that it names, with a CPU for each of their ranks. */
};

/* Fails unless the file has each rank from 0 to its highest once. */
int lam_rank_file_read(struct lam_rank_file *file, const char *path, struct lam_error *error);

/* A lam_line_handler for the above. */
int lam_rank_file_add_line(char *line, void *file, struct lam_error *error);

void lam_rank_file_destroy(struct lam_rank_file *file);
