/* What the calls that make and query topologies share. */
#pragma once

#include "libmpi/comm/comm.h"
#include "libmpi/comm/topology.h"

/* Fails unless the communicator has a topology of this kind. */
int lam_arg_topo(const struct lam_comm *comm, int kind);

/* Fails unless each of the array's items is a rank below `size`. Like other MPIs, it also takes
 * MPI_PROC_NULL, which programs give for the neighbour beyond a border. */
int lam_arg_neighbors(const int *ranks, int64_t count, int size, const char *name);

/* Returns as many of `count` items as the program has made room for. */
void lam_ints_give(int *room, int room_count, const int *items, int count);
