/* What mpitask and mpimsg share: asking every universe of the session, and printing a table. */
#ifndef LAM_TOOLS_INSPECT_H
#define LAM_TOOLS_INSPECT_H

#include "liblam/channel.h"
#include "liblam/record.h"

/* Puts the question to the nodes at `locations` (all if NULL) in the booted universe and in the
 * temporary ones. Exits if there is none. Returns false, having said why, if a node failed. */
bool lam_inspect_ask(const struct lam_question *question, const char *const *locations);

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
