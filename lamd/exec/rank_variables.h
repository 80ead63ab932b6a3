/* The variables that tell a rank where it stands, under our names and those of other launchers.
 * Wrapper scripts choose a GPU by them, and some libraries their parallel build. */
#pragma once

#include <stdbool.h>

struct lam_rank_numbers {
    int rank, size;             /* In the job. */
    int local_rank, local_size; /* Among the job's ranks on this node. */
};

enum { LAM_RANK_VARIABLES = 13 };

/* NAME=VALUE for each. An environment points to them, and they are rewritten for each rank. */
struct lam_rank_variables {
    char settings[LAM_RANK_VARIABLES][48];
};

void lam_rank_variables_write(struct lam_rank_variables *variables,
                              struct lam_rank_numbers numbers);

/* Whether NAME=VALUE leads to the PMI server of a launcher that started mpirun. A library that
 * found it would give that server our PMI_RANK. */
bool lam_rank_variables_would_mislead(const char *setting);
