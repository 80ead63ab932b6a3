/* What mpitask, mpimsg and lamsh share: choosing ranks in every universe of the session, and
 * printing a table. */
#ifndef LAM_TOOLS_INSPECT_H
#define LAM_TOOLS_INSPECT_H

#include "tools/common/command.h"
#include "tools/common/sweep.h"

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

/* Takes --job, --rank, --json, pPID, a location or a setting, and exits at any other word. */
void lam_inspection_take_argument(struct lam_inspection *inspection,
                                  struct lam_arguments *arguments);

/* Connects to the booted universe and the temporary ones. Returns false if there is none. */
bool lam_inspection_open(struct lam_inspection *inspection);
void lam_inspection_close(struct lam_inspection *inspection);

/* The same, but exits if there is none, or if the job that was named is not running. */
void lam_inspection_require(struct lam_inspection *inspection);

/* The chosen ranks. The query's job is filled in. */
struct lam_sweep lam_inspection_sweep(struct lam_inspection *inspection, struct lam_query query);

/* Says which ranks were asked for something and did not answer. */
void lam_inspection_name_silent(const struct lam_sweep *sweep, const char *missing);

/* Prints cells, escaped, in columns of the given widths. A width of 0 ends the list. */
void lam_inspect_print_row(const int *widths, const char *const *cells);

struct lam_cell {
    char text[2 * LAM_RECORD_NAME + 32];
};

struct lam_cell lam_cell_format(const char *format, ...) LAM_PRINTF(1, 2);

/* A name from a record, without "MPI_" or "MPI_COMM_". A rank may have left it unterminated. */
struct lam_cell lam_cell_name(const char name[LAM_RECORD_NAME]);

/* The same, with a star for a collective. */
struct lam_cell lam_cell_comm(const char name[LAM_RECORD_NAME], bool collective);

/* A tag or a rank: a number, "ANY" or nothing. */
struct lam_cell lam_cell_number(int number);

/* "WORLD RANK/RANK", "ANY" or nothing. */
struct lam_cell lam_cell_ranks(int world_rank, int rank);

#endif
