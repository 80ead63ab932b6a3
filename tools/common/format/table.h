/* The tables that mpitask, mpimsg and mpirun --profile print. */
#pragma once

#include "liblam/protocol/record.h"
#include "liblam/util/error.h"

#include <stdbool.h>

/* Prints cells, escaped, in columns of the given widths. A width of 0 ends the list. */
void lam_table_print_row(const int *widths, const char *const *cells);

struct lam_cell {
    char text[2 * LAM_RECORD_NAME + 32];
};

struct lam_cell lam_cell_format(const char *format, ...) LAM_PRINTF(1, 2);

/* "0", "999", "1.2k", "34M": in powers of 1000. */
struct lam_cell lam_cell_amount(double number);

/* "850 us", "12 ms", "4.1 s", "310 s": to two digits or more. */
struct lam_cell lam_cell_duration(double time_ns);

struct lam_name_text {
    char text[4 * LAM_RECORD_NAME + 1];
};

/* A name from a record, escaped. A rank may have left it unterminated. */
struct lam_name_text lam_name_escape(const char name[LAM_RECORD_NAME]);

/* A name from a record, without "MPI_" or "MPI_COMM_". A rank may have left it unterminated. */
struct lam_cell lam_cell_name(const char name[LAM_RECORD_NAME]);

/* The same, with a star for a collective. */
struct lam_cell lam_cell_comm(const char name[LAM_RECORD_NAME], bool collective);

/* A tag or a rank: a number, "ANY" or nothing. */
struct lam_cell lam_cell_number(int number);

/* "WORLD RANK/RANK", "ANY" or nothing. */
struct lam_cell lam_cell_ranks(int world_rank, int rank);
