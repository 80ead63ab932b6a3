/* A communicator's virtual topology. It never changes once made, so duplicates share it. */
#pragma once

#include <stdint.h>

/* This rank's neighbours in one direction, in the order of the neighbourhood collectives. */
struct lam_neighbors {
    int count;
    int *ranks;   /* Any may be MPI_PROC_NULL. */
    int *weights; /* NULL unless the topology is weighted. */
};

struct lam_topo {
    int64_t holds;
    int kind; /* MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH. */
    /* In a grid both lists are the same: for each dimension, the rank below and the rank above.
     * What is sent to neighbour i arrives there as from neighbour i ^ 1, which matters where a
     * periodic dimension of size 1 or 2 makes both the same rank. */
    struct lam_neighbors in, out;

    int ndims; /* A grid. */
    int *dims, *periods;

    int *index, *edges; /* A graph, as given to MPI_Graph_create(). */
};

/* A topology with one hold and no arrays. It will free those that it is given. */
struct lam_topo *lam_topo_create(int kind);

/* Both accept NULL. */
struct lam_topo *lam_topo_hold(struct lam_topo *topo);
void lam_topo_release(struct lam_topo *topo);
