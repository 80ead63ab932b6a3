/* The inventory: what a rank has open at its cut. */
#pragma once

#include "liblam/protocol/checkpoint.h"
#include "liblam/protocol/wire.h"
#include "libmpi/comm/comm.h"

struct lam_inventory_entry {
    struct lam_cr_tally tally;
    char *lineage; /* NULL for one of the library's own. */
};

/* Lists the communicators, and refuses the attempt if anything cannot be saved. */
void lam_inventory_take(void);
void lam_inventory_forget(void);

/* NULL if the rank had no such communicator. */
const struct lam_inventory_entry *lam_inventory_find(uint64_t context);

/* How many collectives and agreements the rank has called on the communicator by now. */
uint64_t lam_inventory_collectives(const struct lam_comm *comm);

/* Adds those counts, as they were at the cut, to the report for mpirun. */
void lam_inventory_put_tallies(struct lam_wire *report);

/* "an active request (...)" or the like, for the caller to free(); NULL if the rank has none. */
char *lam_inventory_unfinished(void);

/* Whether MPI_Mprobe has given the program a message that it has yet to receive. */
bool lam_inventory_has_probed(void);
